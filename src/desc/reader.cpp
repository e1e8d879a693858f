#include "desc/reader.h"

#include "desc/names.h"

namespace wf {
namespace {

// It has an address even if it is empty, since a null list means something else.
template <class T>
std::vector<T> integers_of(const Node& node) {
  std::vector<T> list;
  list.reserve(1);
  for (const Node& item : node.items())
    list.push_back(item.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  return list;
}

bool is_set(const Node& object, const char* key) {
  const std::optional<Node> found = object.find(key);
  return found && found->boolean();
}

// A tree is refused on the way down, before all its branches have been made.
void count_node(const Node& node, uint32_t& count, const char* what) {
  if (++count <= kMaxTreeNodes) return;
  node.refuse(fmt::format("{} are above the limit of {}", what, kMaxTreeNodes),
              Status::kLimitExceeded);
}

// It counts the types that it makes in `count`.
Type nested_type(const Node& node, uint32_t& count) {
  count_node(node, count, "the types in a struct");
  if (node.value().is_string()) return Type::builtin(kBuiltinKinds.at(node.choice(kTypeNames)));
  if (!node.value().is_structured()) node.refuse("expected a name, an array or an object");
  if (node.value().is_array()) {
    std::vector<Type> members;
    for (const Node& member : node.items()) members.push_back(nested_type(member, count));
    return made_at(node, Type::structure, std::move(members));
  }
  node.allow_only({"size", "alignment"});
  return made_at(node, Type::opaque, node["size"].integer(1, INT64_MAX),
                 node["alignment"].integer(1, INT64_MAX));
}

// Reads the value of one field.
class FieldReader {
 public:
  explicit FieldReader(const FindCode& find_code) : find_code_(find_code) {}

  void read(const Field& field, const Node& node, OwnedDesc& desc) {
    const auto set = [&](auto value) {
      set_field(desc.fields.data(), field.in_desc.offset, value);
    };
    const auto set_list = [&](const auto& list) {
      set(list.data());
      set_field<uint32_t>(desc.fields.data(), field.length.offset, list.size());
    };
    if (field.is_iterator()) set(&desc.keep(wf_iter(iterator(node))));
    if (field.kind == Field::kOperator) set(&desc.keep(wf_op(op(node))));
    if (field.kind == Field::kStages) set_list(desc.keep(stages(node, desc)));
    if (field.kind == Field::kType) set(&desc.keep(wf_type(read_type(node))));
    if (field.kind == Field::kEnum) set(node.choice(field.names()));
    if (field.kind == Field::kFixedShape) set_list(desc.keep(integers_of<int64_t>(node)));
    if (field.kind == Field::kFixedAxes) set_list(desc.keep(integers_of<int32_t>(node)));
    if (field.kind == Field::kFlags) {
      uint32_t flags = 0;
      for (const Node& flag : node.items()) flags |= 1U << flag.choice(field.names());
      set(flags);
    }
  }

 private:
  std::vector<const wf_stage*> stages(const Node& node, OwnedDesc& desc) const {
    const std::vector<Node> items = node.items();
    if (items.empty() || items.size() > WF_MAX_STAGES)
      node.refuse(
          fmt::format("it has {} items, but must have 1 to {}", items.size(), int{WF_MAX_STAGES}));
    std::vector<const wf_stage*> list;
    for (const Node& item : items) {
      item.allow_only({"op", "map", "accumulator"});
      wf_stage stage{sizeof stage, &desc.keep(wf_op(op(item["op"])))};
      if (const auto map = item.find("map")) stage.map = &desc.keep(wf_op(op(*map)));
      if (const auto type = item.find("accumulator"))
        stage.accumulator = &desc.keep(wf_type(read_type(*type)));
      list.push_back(&desc.keep(stage));
    }
    return list;
  }

  Module module(const Node& node) const {
    const std::optional<Node> text = node.find("code");
    if (text.has_value() + node.find("file").has_value() + node.find("digest").has_value() != 1)
      node.refuse(R"(exactly one of "code" and "file" is needed)");
    const std::string code = text ? text->text() : find_code_(node);
    return made_at(node, Module::copy_of,
                   CodeFormat{WF_CODE_LTOIR + node["format"].choice(kFormatNames)}, code.c_str(),
                   code.size(), "desc");
  }

  Operator op(const Node& node) const {
    if (node.value().is_string()) return Operator::builtin(OpKind{WF_PLUS + node.choice(kOpNames)});
    node.allow_only(
        {"name", "format", "code", "file", "digest", "commutative", "state", "modules"});
    std::vector modules{module(node)};
    std::optional<Type> state;
    if (const auto given = node.find("state")) state = read_type(*given);
    if (const auto list = node.find("modules")) {
      const std::vector<Node> items = list->items();
      if (items.size() > kMaxModules) {
        list->refuse(
            fmt::format("it has {} items, above the limit of {}", items.size(), kMaxModules),
            Status::kLimitExceeded);
      }
      for (const Node& item : items) {
        item.allow_only({"format", "code", "file", "digest"});
        modules.push_back(module(item));
      }
    }
    return made_at(node, Operator::custom, node["name"].text(), std::move(modules),
                   std::move(state), is_set(node, "commutative"));
  }

  Iterator::Ptr iterator(const Node& node) {
    count_node(node, iterators_, "the iterators in a tree");
    const auto leaf = [&](IteratorKind kind, const Node& type, int32_t modifier = 0) {
      return made_at(node, Iterator::leaf, kind, read_type(type), CacheModifier{modifier});
    };
    // A type stands for a pointer to it.
    if (!node.value().is_object() || node.find("size")) return leaf(IteratorKind::kPointer, node);

    const IteratorKind kind{node["kind"].choice(kIteratorNames)};
    switch (kind) {
      case IteratorKind::kPointer: {
        node.allow_only({"kind", "type", "modifier"});
        const auto modifier = node.find("modifier");
        return leaf(kind, node["type"], modifier ? modifier->choice(kModifierNames) : 0);
      }
      case IteratorKind::kView:
      case IteratorKind::kCounting:
      case IteratorKind::kConstant:
      case IteratorKind::kDeviceConstant:
      case IteratorKind::kDiscard:
      case IteratorKind::kShuffle:
        node.allow_only({"kind", "type"});
        return leaf(kind, node["type"]);
      case IteratorKind::kTransform:
      case IteratorKind::kTransformOutput:
        node.allow_only({"kind", "base", "op", "type"});
        return made_at(
            node,
            kind == IteratorKind::kTransform ? Iterator::transform : Iterator::transform_output,
            iterator(node["base"]), op(node["op"]), read_type(node["type"]));
      case IteratorKind::kZip: {
        node.allow_only({"kind", "parts"});
        std::vector<Iterator::Ptr> parts;
        for (const Node& part : node["parts"].items()) parts.push_back(iterator(part));
        return made_at(node, Iterator::zip, std::move(parts));
      }
      case IteratorKind::kPermutation:
        node.allow_only({"kind", "values", "indices"});
        return made_at(node, Iterator::permutation, iterator(node["values"]),
                       iterator(node["indices"]));
      case IteratorKind::kReverse:
        node.allow_only({"kind", "base"});
        return made_at(node, Iterator::reverse, iterator(node["base"]));
      case IteratorKind::kCustom:
        break;
    }
    return custom_iterator(node);
  }

  Iterator::Ptr custom_iterator(const Node& node) const {
    node.allow_only({"kind", "type", "state", "advance", "read", "write"});
    std::optional<Operator> reads, writes;
    if (const auto given = node.find("read")) reads = op(*given);
    if (const auto given = node.find("write")) writes = op(*given);
    return made_at(node, Iterator::custom, read_type(node["type"]), read_type(node["state"]),
                   op(node["advance"]), reads ? &*reads : nullptr, writes ? &*writes : nullptr);
  }

  const FindCode& find_code_;
  uint32_t iterators_ = 0;
};

bool is_in_json(const Field& field) { return field.is_in_desc() && field.kind != Field::kReserved; }

}  // namespace

Type read_type(const Node& node) {
  uint32_t count = 0;
  return nested_type(node, count);
}

const Table& table_of(const Node& desc, Tables tables) {
  std::vector<const char*> names;
  for (const Table* table : tables) names.push_back(table->algorithm);
  return *tables[desc["algorithm"].choice(names)];
}

OwnedDesc read_desc(const Node& desc, Tables tables, uint32_t arch, const FindCode& find_code) {
  const Table& table = table_of(desc, tables);
  std::vector keys{"algorithm", "fast_math", "policy"};
  for (const Field& field : table.fields) {
    if (is_in_json(field)) keys.push_back(field.name);
  }
  desc.allow_only(keys);

  OwnedDesc read{&table, std::vector<char>(table.desc_size)};
  set_field<uint64_t>(read.fields.data(), 0, table.desc_size);
  for (const Field& field : table.fields) {
    if (!is_in_json(field)) continue;
    if (const auto given = desc.find(field.name)) FieldReader(find_code).read(field, *given, read);
  }
  wf_build_options options{sizeof options, arch};
  if (is_set(desc, "fast_math")) options.flags = WF_BUILD_FAST_MATH;
  if (const auto policy = desc.find("policy"))
    options.policy = read.keep(policy->value().dump()).c_str();
  set_field(read.fields.data(), table.options_offset, &read.keep(options));
  return read;
}

}  // namespace wf
