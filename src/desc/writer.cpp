#include "desc/writer.h"

#include "desc/handles.h"
#include "desc/names.h"
#include "desc/stages.h"

namespace wf {
namespace {

using nlohmann::json;

static_assert(kTypeNames.size() == kBuiltinKinds.size() &&
              same(kOpNames.size(), OpKind::kOrderFreePlus) &&
              same(kIteratorNames.size() - 1, IteratorKind::kCustom));

// `first` is the value that has the first name.
template <class Enum, size_t kCount>
const char* name_in(const std::array<const char*, kCount>& names, Enum value, Enum first = {}) {
  return names.at(static_cast<size_t>(value) - static_cast<size_t>(first));
}

// NOLINTNEXTLINE(bugprone-exception-escape): making a null json does not throw.
class RecipeWriter {
 public:
  Recipe write(const Table& table, const void* desc) && {
    recipe_.desc["algorithm"] = table.algorithm;
    for (const Field& field : table.fields) {
      if (!field.is_in_desc()) continue;
      json value = write_field(field, desc);
      if (!value.is_null()) recipe_.desc[field.name] = std::move(value);
    }
    return std::move(recipe_);
  }

 private:
  // Null for the default.
  json write_field(const Field& field, const void* desc) {
    if (field.is_iterator()) return write_handle<wf_iter>(field, desc);
    if (field.kind == Field::kOperator) return write_handle<wf_op>(field, desc);
    if (field.kind == Field::kStages) return write_stages(field, desc);
    if (field.kind == Field::kType) return write_handle<wf_type>(field, desc);
    if (field.kind == Field::kFixedShape) return write_list<int64_t>(field, desc);
    if (field.kind == Field::kFixedAxes) return write_list<int32_t>(field, desc);
    const auto value = get_field<uint32_t>(desc, field.in_desc.offset);
    if (value != 0 && field.kind == Field::kEnum) return field.listed_names.at(value);
    json flags;
    for (size_t bit = 0; value >> bit != 0; ++bit) {
      if ((value >> bit & 1) != 0) flags.push_back(field.listed_names.at(bit));
    }
    return flags;
  }

  template <class Handle>
  json write_handle(const Field& field, const void* desc) {
    const auto* handle = get_field<const Handle*>(desc, field.in_desc.offset);
    return handle != nullptr ? write(*handle) : json();
  }

  json write_stages(const Field& field, const void* desc) {
    json stages;
    for_stages(field, desc, [&](const wf_stage& stage) {
      json& node = stages.emplace_back(json{{"op", write(*stage.op)}});
      if (stage.map != nullptr) node["map"] = write(*stage.map);
      if (stage.accumulator != nullptr) node["accumulator"] = write(*stage.accumulator);
    });
    return stages;
  }

  template <class T>
  static json write_list(const Field& field, const void* desc) {
    const T* items = get_field<const T*>(desc, field.in_desc.offset);
    if (items == nullptr) return {};
    return std::vector(items, items + get_field<uint32_t>(desc, field.length.offset));
  }

  static json write(const Type& type) {
    if (type.is_builtin()) return kTypeNames.at(builtin_index(type.kind));
    if (type.kind == TypeKind::kOpaque) return {{"size", type.size}, {"alignment", type.alignment}};
    json members;
    for (const Type& member : type.members) members.push_back(write(member));
    return members;
  }

  json write(const Module& module) {
    const std::string digest = digest_of(*module.code).hex();
    recipe_.code.emplace(digest, module.code);
    return {{"format", name_in(kFormatNames, module.format, CodeFormat::kLtoIr)},
            {"digest", digest}};
  }

  json write(const Operator& op) {
    if (!op.is_custom()) return name_in(kOpNames, op.kind, OpKind::kPlus);
    json node = write(op.modules.front());
    node["name"] = op.name;
    if (op.commutative) node["commutative"] = true;
    if (op.state) node["state"] = write(*op.state);
    for (size_t i = 1; i < op.modules.size(); ++i) node["modules"].push_back(write(op.modules[i]));
    return node;
  }

  json write(const Iterator& it) {
    json node{{"kind", name_in(kIteratorNames, it.kind)}};
    if (it.kind == IteratorKind::kZip) {
      for (const Iterator::Ptr& part : it.children) node["parts"].push_back(write(*part));
    } else if (it.kind == IteratorKind::kPermutation) {
      node["values"] = write(*it.children[0]);
      node["indices"] = write(*it.children[1]);
    } else if (!it.children.empty()) {
      node["base"] = write(*it.children[0]);
    }
    const bool custom = it.kind == IteratorKind::kCustom;
    if (it.children.empty() || it.op) node["type"] = write(it.type);
    if (it.op) node[custom ? "advance" : "op"] = write(*it.op);
    if (it.read) node["read"] = write(*it.read);
    if (it.write) node["write"] = write(*it.write);
    if (custom) node["state"] = write(it.state.value());
    if (it.modifier != CacheModifier::kReadOnly)
      node["modifier"] = name_in(kModifierNames, it.modifier);
    return node;
  }

  Recipe recipe_;
};

}  // namespace

Recipe write_recipe(const Table& table, const void* desc) {
  return RecipeWriter().write(table, desc);
}

}  // namespace wf
