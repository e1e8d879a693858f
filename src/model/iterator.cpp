#include "model/iterator.h"

#include <algorithm>

#include "model/error.h"

namespace wf {
namespace {

using Kind = IteratorKind;

Iterator start(Kind kind, const Type& type, std::vector<Iterator::Ptr> children = {}) {
  check_item_size(type, "an item");
  Iterator iterator;
  iterator.kind = kind;
  iterator.type = type;
  iterator.children = std::move(children);
  iterator.load_size = type.size;
  return iterator;
}

Iterator::Ptr finish(Iterator it) {
  const bool addressed =
      it.kind == Kind::kPointer || it.kind == Kind::kView || it.kind == Kind::kDeviceConstant;
  it.slots = addressed || it.state ? 1 : 0;
  Hasher hasher;
  hasher.add(it.kind).add(it.type.digest).add(it.modifier);
  hasher.add_optional(it.state ? &*it.state : nullptr);
  for (const auto* op : {&it.op, &it.read, &it.write}) hasher.add_optional(*op ? &**op : nullptr);
  for (const Iterator::Ptr& child : it.children) {
    hasher.add(child->digest);
    it.slots += child->slots;
    it.nodes += child->nodes;
  }
  if (it.nodes > kMaxTreeNodes) {
    fail(Status::kLimitExceeded, "a tree of {} iterators is above the limit of {}", it.nodes,
         kMaxTreeNodes);
  }
  it.digest = hasher.digest();
  return std::make_shared<const Iterator>(std::move(it));
}

}  // namespace

Iterator::Ptr Iterator::leaf(Kind kind, const Type& type, CacheModifier modifier) {
  if (modifier < CacheModifier::kReadOnly || modifier > CacheModifier::kVolatile) {
    fail(Status::kUnsupported, "cache modifier {} is unknown", static_cast<int>(modifier));
  }
  Iterator it = start(kind, type);
  it.modifier = modifier;
  it.readable = kind != Kind::kDiscard;
  it.writable = kind == Kind::kPointer || kind == Kind::kView || kind == Kind::kDiscard;
  if (kind == Kind::kCounting && type.kind != TypeKind::kF32 && type.kind != TypeKind::kF64 &&
      !type.is_integer()) {
    fail(Status::kTypeMismatch, "a counting iterator cannot count in {}", type.name());
  }
  if (kind == Kind::kCounting || kind == Kind::kConstant) it.state = type;
  if (kind == Kind::kShuffle) {
    check_integer(it, "a shuffle iterator");
    it.state = Type::opaque(16, 8);
  }
  return finish(std::move(it));
}

Iterator::Ptr Iterator::transform(Ptr base, const Operator& op, const Type& type) {
  check_readable(*base, "base");
  check_map(op, base->type, type);
  Iterator it = start(Kind::kTransform, type, {std::move(base)});
  it.op = op;
  it.state = op.state;
  it.readable = true;
  it.load_size = it.children[0]->load_size;
  return finish(std::move(it));
}

Iterator::Ptr Iterator::transform_output(Ptr base, const Operator& op, const Type& type) {
  check_writable(*base, "base");
  check_map(op, type, base->type);
  Iterator it = start(Kind::kTransformOutput, type, {std::move(base)});
  it.op = op;
  it.state = op.state;
  it.writable = true;
  return finish(std::move(it));
}

Iterator::Ptr Iterator::zip(std::vector<Ptr> parts) {
  std::vector<Type> members(parts.size());
  std::transform(parts.begin(), parts.end(), members.begin(),
                 [](const Ptr& part) { return part->type; });
  Iterator it = start(Kind::kZip, Type::structure(std::move(members)), std::move(parts));
  it.readable = it.writable = true;
  it.load_size = 0;
  for (const Ptr& part : it.children) {
    it.readable &= part->readable;
    it.writable &= part->writable;
    it.load_size += part->load_size;
  }
  if (!it.readable && !it.writable) invalid("a zip mixes input-only and output-only iterators");
  return finish(std::move(it));
}

Iterator::Ptr Iterator::permutation(Ptr values, Ptr indices) {
  check_integer(*indices, "indices");
  const Iterator& base = *values;
  Iterator it = start(Kind::kPermutation, base.type, {std::move(values), std::move(indices)});
  it.readable = base.readable;
  it.writable = base.writable;
  return finish(std::move(it));
}

Iterator::Ptr Iterator::reverse(Ptr base) {
  const Iterator& forward = *base;
  Iterator it = start(Kind::kReverse, forward.type, {std::move(base)});
  it.state = Type::builtin(TypeKind::kI64);
  it.readable = forward.readable;
  it.writable = forward.writable;
  return finish(std::move(it));
}

Iterator::Ptr Iterator::custom(const Type& type, const Type& state, const Operator& advance,
                               const Operator* read, const Operator* write) {
  if (read == nullptr && write == nullptr) invalid("desc.read and desc.write are both null");
  for (const Operator* op : {&advance, read, write}) {
    if (op != nullptr && (!op->is_custom() || op->state)) {
      invalid("{} cannot serve a custom iterator: that needs a device function with no state type",
              op->name);
    }
  }
  Iterator it = start(Kind::kCustom, type);
  it.state = state;
  it.op = advance;
  if (read != nullptr) it.read = *read;
  if (write != nullptr) it.write = *write;
  it.readable = read != nullptr;
  it.writable = write != nullptr;
  return finish(std::move(it));
}

void check_map(const Operator& op, const Type& from, const Type& to) {
  if (op.is_custom()) return;
  if (op.kind == OpKind::kIdentity) return check_converts(from, "the operand", to, "the result");
  if (!op.is_binary_builtin()) invalid("{} is a reduction, not a transform", op.name);
  if (from.members.empty()) {
    fail(Status::kTypeMismatch, "{} as a transform needs a struct or a zip, not {}", op.name,
         from.name());
  }
  const Type work = op.work_type(to, "the result");
  for (const Type& member : from.members) check_converts(member, "a member", work, "the result");
}

void check_readable(const Iterator& iterator, std::string_view what) {
  if (!iterator.readable) invalid("{} is an output iterator, and cannot be read", what);
}

void check_writable(const Iterator& iterator, std::string_view what) {
  if (!iterator.writable) invalid("{} is an input iterator, and cannot be written", what);
}

void check_integer(const Iterator& iterator, std::string_view what) {
  check_readable(iterator, what);
  if (!iterator.type.is_integer()) {
    fail(Status::kTypeMismatch, "{} must have an integer type, not {}", what, iterator.type.name());
  }
}

}  // namespace wf
