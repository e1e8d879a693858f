#include "desc/key.h"

#include "desc/handles.h"
#include "desc/stages.h"
#include "model/view.h"

namespace wf {
namespace {

template <class Handle>
Digest handle_digest(const Field& field, const void* desc) {
  const auto* handle = get_field<const void*>(desc, field.in_desc.offset);
  if (handle == nullptr && field.presence == Field::kOptional) return {};
  return unwrap<Handle>(handle, field.label).digest;
}

template <class T>
void hash_list(const Field& field, const void* desc, Hasher& key) {
  const T* items = get_field<const T*>(desc, field.in_desc.offset);
  const auto length = get_field<uint32_t>(desc, field.length.offset);
  // A null list differs from an empty one.
  key.add(uint64_t{length} << 1 | (items != nullptr ? 1 : 0));
  if (items == nullptr) return;
  if constexpr (std::is_same_v<T, int64_t>) {
    checked_shape(items, length, field.label);
  } else if (length > kMaxRank) {
    invalid("{} has {} axes, but no shape has more than {}", field.label, length, kMaxRank);
  }
  for (const T item : std::span(items, length)) key.add(item);
}

void hash_stages(const Field& field, const void* desc, Hasher& key) {
  key.add(get_field<uint32_t>(desc, field.length.offset));
  for_stages(field, desc, [&](const wf_stage& stage) {
    key.add(unwrap<wf_op>(stage.op, "a stage's op").digest);
    key.add(stage.map != nullptr ? unwrap<wf_op>(stage.map, "a stage's map").digest : Digest{});
    key.add(stage.accumulator != nullptr
                ? unwrap<wf_type>(stage.accumulator, "a stage's accumulator").digest
                : Digest{});
  });
}

uint32_t checked_option(const Table& table, const Field& field, const void* desc) {
  const auto value = get_field<uint32_t>(desc, field.in_desc.offset);
  if (value == 0) return value;
  if (field.kind != Field::kEnum) {
    check_flags(value, (1U << field.names().size()) - 1, field.label);
  } else if (value >= field.names().size()) {
    fail(Status::kUnsupported, "{} {} is unknown to {}", field.label, static_cast<int32_t>(value),
         table.algorithm);
  }
  return value;
}

}  // namespace

void check_and_hash(const Table& table, const void* desc, Hasher& key) {
  key.add(table.algorithm);
  for (const Field& field : table.fields) {
    switch (field.kind) {
      case Field::kInput:
      case Field::kOutput:
        key.add(handle_digest<wf_iter>(field, desc));
        break;
      case Field::kOperator:
        key.add(handle_digest<wf_op>(field, desc));
        break;
      case Field::kStages:
        hash_stages(field, desc, key);
        break;
      case Field::kType:
        key.add(handle_digest<wf_type>(field, desc));
        break;
      case Field::kEnum:
      case Field::kFlags:
      case Field::kReserved:
        key.add(checked_option(table, field, desc));
        break;
      case Field::kFixedShape:
        hash_list<int64_t>(field, desc, key);
        break;
      case Field::kFixedAxes:
        hash_list<int32_t>(field, desc, key);
        break;
      // With no default, the compiler points here when a kind is added.
      case Field::kNumber:
      case Field::kValue:
      case Field::kSpare:
      case Field::kShape:
      case Field::kAxes:
        break;
    }
  }
}

}  // namespace wf
