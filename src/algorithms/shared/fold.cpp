#include "algorithms/shared/fold.h"

#include "model/error.h"
#include "wf/core/parameters.h"

namespace wf {
namespace {

constexpr std::string_view kAccumulator = "the accumulator";

// The type in which an operator that picks among the items compares them.
Type compared_type(const FoldDesc& desc) {
  Type type = desc.op.work_type(desc.accumulator != nullptr ? *desc.accumulator : desc.in,
                                desc.accumulator != nullptr ? kAccumulator : desc.in_name);
  check_converts(desc.in, desc.in_name, type, kAccumulator);
  return type;
}

Fold arg_fold(const FoldDesc& desc) {
  if (desc.init != nullptr)
    invalid("desc.init is set, but {} takes no initial value", desc.op.name);
  const Type value = compared_type(desc);
  const Type& out = desc.out;
  const bool paired = out.members.size() == 2;
  const Type& index = paired ? out.members[1] : out;
  if (!index.is_integer()) {
    fail(Status::kTypeMismatch,
         "{} writes an integer, or a struct or zip of a value and an integer, but desc.out has "
         "type {}",
         desc.op.name, out.name());
  }
  std::string members;
  if (paired) {
    check_converts(value, kAccumulator, out.members[0], "the first member of desc.out");
    members = fmt::format(", {}, {}", member_name(out.members[0]), member_name(index));
  }
  return {fmt::format("ArgFold<{}, {}{}>", value.device_name(), desc.op.kind == OpKind::kArgMax,
                      members),
          Type::structure({value, Type::builtin(TypeKind::kI64)}), Ordering::kIndexed, false,
          index.max_value()};
}

Fold minmax_fold(const FoldDesc& desc) {
  const Type value = compared_type(desc);
  const Type& out = desc.out;
  if (out.members.size() != 2) {
    fail(Status::kTypeMismatch, "{} writes a struct or zip of two, but desc.out has type {}",
         desc.op.name, out.name());
  }
  for (const Type& member : out.members)
    check_converts(value, kAccumulator, member, "a member of desc.out");
  const Type accumulator = Type::structure({value, value});
  // An opaque initial value is laid out as the output is.
  const bool own_members = desc.init != nullptr && desc.init->type.kind == TypeKind::kStruct;
  const Type& init = own_members ? desc.init->type : out;
  if (desc.init != nullptr) {
    if (!own_members) check_converts(desc.init->type, "desc.init", out, desc.out_name);
    check_converts(init, "desc.init", accumulator, kAccumulator);
  }
  return {fmt::format("MinMaxFold<{}, {}, {}, {}, {}>", value.device_name(),
                      member_name(out.members[0]), member_name(out.members[1]),
                      member_name(init.members[0]), member_name(init.members[1])),
          accumulator, Ordering::kAny, false, UINT64_MAX};
}

// `sum` is a real or complex float of 32 or 64 bits.
Fold order_free_fold(const Type& sum, Composer& composer) {
  const uint32_t parts = sum.is_complex() ? 2 : 1;
  const bool single = sum.size == 4 * parts;
  composer.include("core/order_free_sum.cuh");
  return {fmt::format("OrderFreeSum<{}, {}>", sum.device_name(), single ? "float" : "double"),
          Type::opaque(uint64_t{parts} * binned_sum_size(single), 4), Ordering::kAny, true,
          UINT64_MAX};
}

}  // namespace

Fold compose_fold(const FoldDesc& desc, Composer& composer, SlotList& op_state) {
  const Operator& op = desc.op;
  op_state.name = "args.op_state";
  if (op.kind == OpKind::kIdentity) invalid("{} is a transform, not a reduction", op.name);
  if (op.kind == OpKind::kArgMin || op.kind == OpKind::kArgMax) return arg_fold(desc);
  if (op.kind == OpKind::kMinMax) return minmax_fold(desc);

  Type accumulator = desc.accumulator != nullptr ? *desc.accumulator : desc.out;
  if (!op.is_custom()) accumulator = op.work_type(accumulator, kAccumulator);
  check_item_size(accumulator, kAccumulator);
  const bool counts = op.kind == OpKind::kCount;
  check_converts(desc.in, desc.in_name, counts ? Type::builtin(TypeKind::kBool) : accumulator,
                 counts ? "a test for zero" : kAccumulator);
  if (desc.init != nullptr) check_converts(desc.init->type, "desc.init", accumulator, kAccumulator);
  check_converts(accumulator, kAccumulator, desc.out, desc.out_name);

  const bool has_floats = accumulator.is_complex() || accumulator.kind == TypeKind::kF32 ||
                          accumulator.kind == TypeKind::kF64;
  if (op.kind == OpKind::kOrderFreePlus && has_floats)
    return order_free_fold(accumulator, composer);

  const std::string name =
      op.is_custom() ? composer.call(op, "a, b, out", op_state) : op.device_name();
  return {
      fmt::format("Fold<{}, {}, {}, {}>", accumulator.device_name(), name, op.commutative, counts),
      accumulator, op.commutative ? Ordering::kAny : Ordering::kKept,
      !op.is_custom() && op.kind != OpKind::kMin && op.kind != OpKind::kMax, UINT64_MAX};
}

Fold compose_plain_fold(const FoldDesc& desc, Composer& composer, SlotList& op_state) {
  if (desc.op.kind == OpKind::kArgMin || desc.op.kind == OpKind::kArgMax)
    invalid("{} serves only a reduce", desc.op.name);
  return compose_fold(desc, composer, op_state);
}

}  // namespace wf
