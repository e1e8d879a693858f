#include "plan/composer.h"

#include "model/arithmetic.h"
#include "model/error.h"
#include "wf/iterator/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

bool is_strided(Use use) { return use == Use::kStridedRead || use == Use::kStridedWrite; }
bool writes(Use use) { return use == Use::kWrite || use == Use::kStridedWrite; }

}  // namespace

std::string leaf_members(const Type& type, std::string_view name, std::string_view relation) {
  if (type.kind == TypeKind::kOpaque)
    fail(Status::kTypeMismatch, "{} is null, but {} has no built-in {}", name, type.name(),
         relation);
  if (type.is_builtin()) return member_name(type);
  std::vector<std::string> names;
  for (Type member : type.members) {
    member.offset += type.offset;
    names.push_back(leaf_members(member, name, relation));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void Composer::include(std::string_view header) {
  includes_ += fmt::format("#include \"wf/{}\"\n", header);
}

uint32_t Composer::reserve(uint32_t size, uint32_t alignment) {
  const uint32_t offset = round_up(state_size_, alignment);
  state_size_ = offset + size;
  state_alignment_ = std::max(state_alignment_, alignment);
  if (state_size_ > kMaxPlanState) {
    fail(Status::kLimitExceeded,
         "the state of the iterators and operators is above the limit of {} bytes", kMaxPlanState);
  }
  return offset;
}

uint32_t Composer::add_slot(SlotList& list, Slot::Kind kind, const Type& type) {
  const uint32_t offset = kind == Slot::Kind::kValue      ? reserve(type.size, type.alignment)
                          : kind == Slot::Kind::kFlatView ? reserve(sizeof(FlatLayout), 8)
                                                          : reserve(sizeof(void*), 8);
  list.slots.push_back({kind, offset, type.size, type.alignment});
  return offset;
}

std::string Composer::call(const Operator& op, std::string_view arguments, SlotList& list,
                           std::vector<uint32_t> sizes) {
  if (op.state && !sizes.empty()) sizes.insert(sizes.begin(), op.state->size);
  const uint32_t offset = op.state ? add_slot(list, Slot::Kind::kValue, *op.state) : 0;
  roles_.push_back({fmt::format("{}_{}", kRolePrefix, roles_.size()), op,
                    fmt::format("{}{}", op.state ? "state, " : "", arguments), std::move(sizes)});
  return fmt::format("Call<{}, {}>", roles_.back().symbol, offset);
}

std::string Composer::map(const Operator& op, const Type& from, const Type& to, SlotList& list) {
  if (op.is_custom()) return call(op, "a, out", list);
  if (op.kind == OpKind::kIdentity) return "Convert";
  std::string name =
      fmt::format("Across<{}, {}", op.device_name(), op.work_type(to, "the result").device_name());
  for (const Type& member : from.members) name += ", " + member_name(member);
  return name + ">";
}

std::string Composer::test(const Operator& op, std::string_view name, std::string_view arguments,
                           SlotList& list) {
  if (!op.is_custom()) invalid("{} is {}, not a device function", name, op.name);
  return fmt::format("CustomTest<{}>", call(op, arguments, list));
}

std::string Composer::equality(const Operator* equal, const Type& type, SlotList& list) {
  if (equal != nullptr) return test(*equal, "desc.equal", "a, b, out", list);
  return fmt::format("Equal<{}>", leaf_members(type, "desc.equal", "equality"));
}

std::string Composer::cache_name(const Iterator& it) const {
  if (in_place_ != InPlace::kNever && it.modifier == CacheModifier::kReadOnly)
    return in_place_ == InPlace::kAnyTime ? "Cache::kPlain" : "Cache::kWrittenLast";
  return fmt::format("Cache{{{}}}", static_cast<int>(it.modifier));
}

// A pointer or a view.
std::string Composer::addressed(const Iterator& it, Use use, const Path& path, SlotList& list) {
  const bool view = it.kind == IteratorKind::kView;
  const bool is_operand = view && is_strided(use) && !path.indirect && operands_ < kMaxOperands;
  counts_items_ |= is_strided(use) && !is_operand;
  const uint32_t offset = add_slot(list,
                                   is_operand ? Slot::Kind::kOperandView
                                   : view     ? Slot::Kind::kFlatView
                                              : Slot::Kind::kAddress,
                                   it.type);
  Slot& slot = list.slots.back();
  slot.direct = !path.indirect;
  slot.written = writes(use);
  slot.reach = path.permuted ? Slot::Reach::kUnknown : Slot::Reach::kEach;
  slot.reversals = path.reversals;

  const std::string arguments =
      fmt::format("{}, {}, {}", it.type.device_name(), offset, cache_name(it));
  if (is_operand) return fmt::format("OperandView<{}, {}>", arguments, operands_++);
  return fmt::format("{}<{}>", view ? "FlatView" : "Pointer", arguments);
}

// Slots are added depth first, so each child is composed in a statement of its own.
std::string Composer::node(const Iterator& it, Use use, const Path& path, SlotList& list) {
  using Kind = IteratorKind;
  const std::string type = it.type.device_name();
  const auto value = [&] { return add_slot(list, Slot::Kind::kValue, it.state.value()); };
  counts_items_ |= is_strided(use) && (it.kind == Kind::kCounting || it.kind == Kind::kShuffle ||
                                       it.kind == Kind::kPermutation || it.kind == Kind::kReverse ||
                                       it.kind == Kind::kCustom);
  switch (it.kind) {
    case Kind::kPointer:
    case Kind::kView:
      return addressed(it, use, path, list);
    case Kind::kCounting:
      return fmt::format("Counting<{}, {}>", type, value());
    case Kind::kConstant:
      return fmt::format("Constant<{}, {}>", type, value());
    case Kind::kDeviceConstant: {
      const uint32_t offset = add_slot(list, Slot::Kind::kAddress, it.type);
      list.slots.back().reach = Slot::Reach::kFirst;
      return fmt::format("DeviceConstant<{}, {}, {}>", type, offset, cache_name(it));
    }
    case Kind::kDiscard:
      return fmt::format("Discard<{}>", type);
    case Kind::kShuffle:
      return fmt::format("Shuffle<{}, {}>", type, value());
    case Kind::kTransform: {
      const std::string op = map(it.op.value(), it.children[0]->type, it.type, list);
      return fmt::format("Transform<{}, {}, {}>", type, node(*it.children[0], use, path, list), op);
    }
    case Kind::kTransformOutput: {
      const std::string op = map(it.op.value(), it.type, it.children[0]->type, list);
      return fmt::format("TransformOutput<{}, {}, {}>", type,
                         node(*it.children[0], use, path, list), op);
    }
    case Kind::kZip: {
      std::string name = "Zip<" + type;
      for (size_t i = 0; i < it.children.size(); ++i) {
        name += fmt::format(", Member<{}, {}>", node(*it.children[i], use, path, list),
                            it.type.members[i].offset);
      }
      return name + ">";
    }
    case Kind::kPermutation: {
      const std::string values = node(*it.children[0], use, {true, true}, list);
      return fmt::format(
          "Permutation<{}, {}>", values,
          node(*it.children[1], Use::kRead, {true, path.permuted, path.reversals}, list));
    }
    case Kind::kReverse: {
      const uint32_t offset = value();
      Path reversed{true, path.permuted, path.reversals};
      reversed.reversals.push_back(offset);
      return fmt::format("Reverse<{}, {}>", node(*it.children[0], use, reversed, list), offset);
    }
    case Kind::kCustom: {
      const uint32_t offset = value();
      const std::string advance = call(it.op.value(), "out, a", list);
      const std::string access = writes(use) ? call(it.write.value(), "out, a", list)
                                             : call(it.read.value(), "a, out", list);
      return fmt::format("Custom<{}, {}, {}, {}, {}>", type, it.state.value().device_name(), offset,
                         advance, access);
    }
  }
  fail(Status::kInternal, "an iterator of an unknown kind");
}

void Composer::alias(std::string_view name, std::string_view type) {
  body_ += fmt::format("using {} = {};\n", name, type);
}

void Composer::kernel(const std::string& name, uint32_t threads, std::string_view launch,
                      std::string_view function) {
  kernels_.push_back(name);
  body_ += fmt::format("WF_KERNEL({}, {}, {}) {{ {}(launch, State(&state)); }}\n", name, threads,
                       launch, function);
}

Program Composer::finish() const {
  std::string source = includes_ + "using namespace wf;\n";
  for (const Role& role : roles_) source += role.declaration() + ";\n";
  source +=
      fmt::format("using StateBytes = Opaque<{}, {}>;\n{}",
                  round_up(std::max(state_size_, 1U), state_alignment_), state_alignment_, body_);
  return {{"the skeleton", source, CompileRequest::Kind::kLight, target_, {}}, kernels_, roles_};
}

}  // namespace wf
