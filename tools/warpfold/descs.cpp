// The command reads JSON with the library's reader, but has its own copy of that code. The library
// that it loads may be of a later release, so each value crosses by the public calls.
#include "descs.h"

#include "desc/stages.h"
#include "library.h"
#include "registry/tables.h"

namespace wf {
namespace {

// Makes the library's handles for values of the model, and owns them.
class Handles {
 public:
  const wf_type* of(const Type& type) {
    if (type.is_builtin()) return wf_type_builtin(static_cast<wf_type_kind>(type.kind));
    if (type.kind == TypeKind::kOpaque)
      return make(wf_type_cleanup, wf_type_opaque_create, type.size, type.alignment);
    Handles copied;  // The struct copies its members.
    std::vector<const wf_type*> members(type.members.size());
    for (size_t i = 0; i < members.size(); ++i) members[i] = copied.of(type.members[i]);
    return make(wf_type_cleanup, wf_type_struct_create, members.data(), members.size());
  }

  const wf_op* of(const Operator& op) {
    if (!op.is_custom()) return wf_op_builtin(static_cast<wf_op_kind>(op.kind));
    std::vector<wf_module> modules(op.modules.size());
    std::vector<const wf_module*> addresses(modules.size());
    for (size_t i = 0; i < modules.size(); ++i) {
      const Module& module = op.modules[i];
      modules[i] = {sizeof(wf_module), module.code->data(), module.code->size(),
                    static_cast<wf_code_format>(module.format)};
      addresses[i] = &modules[i];
    }
    const wf_op_desc desc{.struct_size = sizeof desc,
                          .name = op.name.c_str(),
                          .code = modules[0].code,
                          .size = modules[0].size,
                          .format = modules[0].format,
                          .flags = op.commutative ? uint32_t{WF_OP_COMMUTATIVE} : 0,
                          .state = of(op.state),
                          .modules = addresses.data() + 1,
                          .module_count = modules.size() - 1};
    return make(wf_op_cleanup, wf_op_create, &desc);
  }

  const wf_iter* of(const Iterator& it) {
    Handles copied;  // An iterator copies its parts.
    std::vector<const wf_iter*> parts(it.children.size());
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = copied.of(*it.children[i]);
    const wf_type* const type = copied.of(it.type);
    const wf_op* const op = copied.of(it.op);
    const auto by = [&](auto create, auto... arguments) {
      return make(wf_iter_cleanup, create, arguments...);
    };
    switch (it.kind) {
      case IteratorKind::kPointer:
        return by(wf_iter_cache_modified_create, type, static_cast<wf_cache_modifier>(it.modifier));
      case IteratorKind::kView:
        return by(wf_iter_view_create, type);
      case IteratorKind::kCounting:
        return by(wf_iter_counting_create, type);
      case IteratorKind::kConstant:
        return by(wf_iter_constant_create, type);
      case IteratorKind::kDeviceConstant:
        return by(wf_iter_device_constant_create, type);
      case IteratorKind::kDiscard:
        return by(wf_iter_discard_create, type);
      case IteratorKind::kShuffle:
        return by(wf_iter_shuffle_create, type);
      case IteratorKind::kTransform:
        return by(wf_iter_transform_create, parts[0], op, type);
      case IteratorKind::kTransformOutput:
        return by(wf_iter_transform_output_create, parts[0], op, type);
      case IteratorKind::kZip:
        return by(wf_iter_zip_create, parts.data(), parts.size());
      case IteratorKind::kPermutation:
        return by(wf_iter_permutation_create, parts[0], parts[1]);
      case IteratorKind::kReverse:
        return by(wf_iter_reverse_create, parts[0]);
      case IteratorKind::kCustom:
        break;
    }
    const wf_custom_iter_desc desc{
        sizeof desc, type, copied.of(it.state), op, copied.of(it.read), copied.of(it.write)};
    return by(wf_iter_custom_create, &desc);
  }

  template <class Value>
  auto of(const std::optional<Value>& value) -> decltype(of(*value)) {
    return value ? of(*value) : nullptr;
  }

 private:
  template <class Handle, class Create, class... Arguments>
  const Handle* make(void (*cleanup)(Handle*), Create create, Arguments... arguments) {
    Handle* made = nullptr;
    require(create(arguments..., &made));
    owned_.push_back(std::shared_ptr<Handle>(made, cleanup));
    return made;
  }

  std::vector<std::shared_ptr<void>> owned_;
};

template <class Handle, class Value>
void hand_over(const Field& field, OwnedDesc& desc, Handles& handles) {
  const Value* value = get_field<const Handle*>(desc.get(), field.in_desc.offset);
  if (value != nullptr) set_field(desc.fields.data(), field.in_desc.offset, handles.of(*value));
}

void hand_over_stages(const Field& field, OwnedDesc& desc, Handles& handles) {
  if (get_field<const void*>(desc.get(), field.in_desc.offset) == nullptr) return;
  std::vector<const wf_stage*> stages;
  for_stages(field, desc.get(), [&](wf_stage stage) {
    stage.op = handles.of(*stage.op);
    if (stage.map != nullptr) stage.map = handles.of(*stage.map);
    if (stage.accumulator != nullptr) stage.accumulator = handles.of(*stage.accumulator);
    stages.push_back(&desc.keep(stage));
  });
  set_field(desc.fields.data(), field.in_desc.offset, desc.keep(std::move(stages)).data());
}

OwnedPlan build_in_library(OwnedDesc desc) {
  Handles handles;
  for (const Field& field : desc.table->fields) {
    if (field.is_iterator()) hand_over<wf_iter, Iterator>(field, desc, handles);
    if (field.kind == Field::kOperator) hand_over<wf_op, Operator>(field, desc, handles);
    if (field.kind == Field::kStages) hand_over_stages(field, desc, handles);
    if (field.kind == Field::kType) hand_over<wf_type, Type>(field, desc, handles);
  }
  wf_plan* plan = nullptr;
#define WF_ALGORITHM(name, ...)                         \
  if (desc.table == &TableOf<wf_##name##_desc>::kTable) \
    require(wf_##name##_build(static_cast<const wf_##name##_desc*>(desc.get()), &plan));
#include "registry/algorithms.def"
#undef WF_ALGORITHM
  return {plan, wf_plan_cleanup};
}

}  // namespace

OwnedPlan build_desc(const Node& desc, uint32_t arch, const FindCode& find_code) {
  return made_at(desc, build_in_library, read_desc(desc, kTables, arch, find_code));
}

}  // namespace wf
