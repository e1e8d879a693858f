#include "json/reader.h"

#include "model/iterator.h"

namespace wf {
namespace {

void check_at(const Node& node, wf_status status) {
  if (status != WF_OK) node.refuse(wf_last_error(), Status{status});
}

template <class T>
void set_field(char* desc, size_t offset, T value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many fields are pointers.
  std::memcpy(desc + offset, &value, sizeof value);
}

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

}  // namespace

const wf_type* DescReader::type(const Node& node) {
  uint32_t count = 0;
  return nested_type(node, count);
}

const wf_type* DescReader::nested_type(const Node& node, uint32_t& count) {
  count_node(node, count, "the types in a struct");
  if (node.value().is_string()) return wf_type_builtin(WF_BOOL + node.choice(kTypeNames));
  if (!node.value().is_structured()) node.refuse("expected a name, an array or an object");
  wf_type* made = nullptr;
  if (node.value().is_array()) {
    std::vector<const wf_type*> members;
    const size_t owned_before = owned_.size();
    for (const Node& member : node.items()) members.push_back(nested_type(member, count));
    check_at(node, wf_type_struct_create(members.data(), members.size(), &made));
    owned_.resize(owned_before);  // The struct has copied its members.
  } else {
    node.allow_only({"size", "alignment"});
    check_at(node, wf_type_opaque_create(node["size"].integer(1, INT64_MAX),
                                         node["alignment"].integer(1, INT64_MAX), &made));
  }
  owned_.push_back(std::shared_ptr<wf_type>(made, wf_type_cleanup));
  return made;
}

wf_module DescReader::module(const Node& node) {
  const std::optional<Node> text = node.find("code");
  if (text.has_value() + node.find("file").has_value() + node.find("digest").has_value() != 1)
    node.refuse(R"(exactly one of "code" and "file" is needed)");
  const std::string& code = keep(text ? text->text() : find_code_(node));
  return {sizeof(wf_module), code.c_str(), code.size(),
          WF_CODE_LTOIR + node["format"].choice(kFormatNames)};
}

const wf_op* DescReader::op(const Node& node) {
  if (node.value().is_string()) return wf_op_builtin(WF_PLUS + node.choice(kOpNames));
  node.allow_only({"name", "format", "code", "file", "digest", "commutative", "state", "modules"});
  const wf_module own = module(node);
  wf_op_desc desc{sizeof desc, node["name"].text().c_str(), own.code, own.size, own.format};
  if (is_set(node, "commutative")) desc.flags = WF_OP_COMMUTATIVE;
  if (const auto state = node.find("state")) desc.state = type(*state);
  std::vector<const wf_module*> modules;
  if (const auto list = node.find("modules")) {
    for (const Node& item : list->items()) {
      if (modules.size() > WF_MAX_MODULES) break;  // That is refused below.
      item.allow_only({"format", "code", "file", "digest"});
      modules.push_back(&keep(module(item)));
    }
  }
  desc.modules = modules.data();
  desc.module_count = modules.size();
  wf_op* made = nullptr;
  check_at(node, wf_op_create(&desc, &made));
  owned_.push_back(std::shared_ptr<wf_op>(made, wf_op_cleanup));
  return made;
}

wf_status DescReader::create_iterator(const Node& node, wf_iter** iter) {
  // A type stands for a pointer to it.
  if (!node.value().is_object() || node.find("size"))
    return wf_iter_pointer_create(type(node), iter);
  const auto leaf = [&](auto create) {
    node.allow_only({"kind", "type"});
    return create(type(node["type"]), iter);
  };
  const auto map = [&](auto create) {
    node.allow_only({"kind", "base", "op", "type"});
    return create(iterator(node["base"]), op(node["op"]), type(node["type"]), iter);
  };
  switch (IteratorKind{node["kind"].choice(kIteratorNames)}) {
    case IteratorKind::kPointer: {
      node.allow_only({"kind", "type", "modifier"});
      const auto modifier = node.find("modifier");
      return wf_iter_cache_modified_create(type(node["type"]),
                                           modifier ? modifier->choice(kModifierNames) : 0, iter);
    }
    case IteratorKind::kView:
      return leaf(wf_iter_view_create);
    case IteratorKind::kCounting:
      return leaf(wf_iter_counting_create);
    case IteratorKind::kConstant:
      return leaf(wf_iter_constant_create);
    case IteratorKind::kDeviceConstant:
      return leaf(wf_iter_device_constant_create);
    case IteratorKind::kDiscard:
      return leaf(wf_iter_discard_create);
    case IteratorKind::kShuffle:
      return leaf(wf_iter_shuffle_create);
    case IteratorKind::kTransform:
      return map(wf_iter_transform_create);
    case IteratorKind::kTransformOutput:
      return map(wf_iter_transform_output_create);
    case IteratorKind::kZip: {
      node.allow_only({"kind", "parts"});
      std::vector<const wf_iter*> parts;
      for (const Node& part : node["parts"].items()) parts.push_back(iterator(part));
      return wf_iter_zip_create(parts.data(), parts.size(), iter);
    }
    case IteratorKind::kPermutation:
      node.allow_only({"kind", "values", "indices"});
      return wf_iter_permutation_create(iterator(node["values"]), iterator(node["indices"]), iter);
    case IteratorKind::kReverse:
      node.allow_only({"kind", "base"});
      return wf_iter_reverse_create(iterator(node["base"]), iter);
    case IteratorKind::kCustom:
      break;
  }
  node.allow_only({"kind", "type", "state", "advance", "read", "write"});
  wf_custom_iter_desc desc{sizeof desc, type(node["type"]), type(node["state"]),
                           op(node["advance"])};
  if (const auto read = node.find("read")) desc.read = op(*read);
  if (const auto write = node.find("write")) desc.write = op(*write);
  return wf_iter_custom_create(&desc, iter);
}

const wf_iter* DescReader::iterator(const Node& node) {
  count_node(node, iterators_, "the iterators in a tree");
  wf_iter* made = nullptr;
  check_at(node, create_iterator(node, &made));
  owned_.push_back(std::shared_ptr<wf_iter>(made, wf_iter_cleanup));
  return made;
}

void DescReader::read_field(const DescField& field, const Node& node, char* desc) {
  const auto set_list = [&](const auto& list) {
    set_field(desc, field.offset, list.data());
    set_field<uint32_t>(desc, field.count_offset, list.size());
  };
  switch (field.kind) {
    case DescField::Kind::kIterator:
      iterators_ = 0;
      return set_field(desc, field.offset, iterator(node));
    case DescField::Kind::kOperator:
      return set_field(desc, field.offset, op(node));
    case DescField::Kind::kType:
      return set_field(desc, field.offset, type(node));
    case DescField::Kind::kEnum:
      return set_field(desc, field.offset, node.choice(field.names));
    case DescField::Kind::kShape:
      return set_list(keep(integers_of<int64_t>(node)));
    case DescField::Kind::kAxes:
      return set_list(keep(integers_of<int32_t>(node)));
    case DescField::Kind::kFlags:
      break;
  }
  uint32_t flags = 0;
  for (const Node& flag : node.items()) flags |= 1U << flag.choice(field.names);
  set_field(desc, field.offset, flags);
}

const Algorithm& DescReader::algorithm(const Node& desc) {
  std::vector<const char*> names;
  for (const Algorithm& known : algorithms()) names.push_back(known.name);
  return algorithms()[desc["algorithm"].choice(names)];
}

const void* DescReader::read(const Node& desc, uint32_t arch) {
  const Algorithm& chosen = algorithm(desc);
  std::vector keys{"algorithm", "fast_math", "policy"};
  for (const DescField& field : chosen.fields) keys.push_back(field.name);
  desc.allow_only(keys);

  std::vector<char> fields(chosen.desc_size);
  set_field<uint64_t>(fields.data(), 0, fields.size());
  for (const DescField& field : chosen.fields) {
    if (const auto given = desc.find(field.name)) read_field(field, *given, fields.data());
  }
  wf_build_options options{sizeof options, arch};
  if (is_set(desc, "fast_math")) options.flags = WF_BUILD_FAST_MATH;
  if (const auto policy = desc.find("policy"))
    options.policy = keep(policy->value().dump()).c_str();
  set_field(fields.data(), chosen.options_offset, &keep(options));
  return keep(std::move(fields)).data();
}

OwnedPlan DescReader::build(const Node& desc, uint32_t arch) {
  const void* const fields = read(desc, arch);
  wf_plan* plan = nullptr;
  check_at(desc, algorithm(desc).build(fields, &plan));
  return {plan, wf_plan_cleanup};
}

}  // namespace wf
