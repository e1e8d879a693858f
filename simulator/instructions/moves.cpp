// Moves between registers, and conversions of numbers and addresses.
#include <algorithm>

#include "instructions/floats.h"

namespace sim {
namespace {

using U64 = uint64_t;

// With a vector on one side, it packs or unpacks.
Handler move(Statement& statement) {
  const Type type = statement.opcode.take_type();
  const size_t results = statement.parts_of(0), sources = statement.parts_of(1);
  if (type.kind != Type::kPredicate && results == 1 && sources == 1)
    return lanewise<U64>(statement, std::identity());
  statement.bind(results, sources);
  if (type.kind == Type::kPredicate) {
    return [](Warp& warp, const Instruction& instruction, Mask mask) {
      warp.set_predicate(instruction.out[0], mask, warp.predicate(instruction.in[0]));
    };
  }
  const uint32_t bits = type.bits * type.count;
  return [=](Warp& warp, const Instruction& instruction, Mask mask) {
    for_lanes(mask, [&](int lane) {
      __uint128_t whole = 0;
      for (size_t i = sources; i-- > 0;)
        whole =
            whole << bits / sources | (warp.at(instruction.in[i])[lane] & low_bits(bits / sources));
      for (size_t i = 0; i < results; ++i, whole >>= bits / results)
        warp.at(instruction.out[i])[lane] = whole;
    });
  };
}

U64 saturate(Type type, __int128 value) {
  const Extend limits(type);
  return std::clamp(value, -__int128{limits.sign}, __int128{limits.mask - limits.sign});
}

__int128 integer_value(Type type, U64 bits) {
  bits = Extend(type)(bits);
  return type.kind == Type::kSigned ? __int128{static_cast<int64_t>(bits)} : bits;
}

Handler integer_to_integer(Statement& statement, Type to, Type from) {
  if (statement.opcode.take("sat"))
    return lanewise<U64>(statement, [=](U64 a) { return saturate(to, integer_value(from, a)); });
  return lanewise<U64>(statement,
                       [read = Extend(from), write = Extend(to)](U64 a) { return write(read(a)); });
}

Handler integer_to_float(Statement& statement, Type to, Type from) {
  const Finish finish(statement.opcode);
  return rounded(
      take_rounding(statement.opcode), lanewise<U64>(statement, [=](U64 a) {
        __int128 value = integer_value(from, a);
        // Bits that a double has no room for are kept as one odd bit, so that the value
        // is rounded only once.
        if (to.bits < 64 && (value < 0 ? -value : value) >> 53 != 0 && (value & 2047) != 0)
          value = (value & ~__int128{2047}) | 2048;
        return finish.result(to, from.kind == Type::kSigned
                                     ? static_cast<double>(static_cast<int64_t>(value))
                                     : static_cast<double>(static_cast<U64>(value)));
      }));
}

Handler float_to_integer(Statement& statement, Type to, Type from) {
  const Finish finish(statement.opcode);
  // A NaN becomes 0, unless either type has 64 bits.
  const U64 for_nan = from.bits == 64 || to.bits == 64 ? Extend(to)(U64{1} << (to.bits - 1)) : 0;
  return rounded(take_rounding(statement.opcode, true), lanewise<U64>(statement, [=](U64 a) {
                   const double value = std::nearbyint(finish.flush(from, decode_float(from, a)));
                   if (std::isnan(value)) return for_nan;
                   return saturate(to, static_cast<__int128>(std::clamp(value, -0x1p70, 0x1p70)));
                 }));
}

Handler float_to_float(Statement& statement, Type to, Type from) {
  const Finish finish(statement.opcode);
  const int to_integer = take_rounding(statement.opcode, true);
  const int mode = to_integer != kNoRounding ? to_integer : take_rounding(statement.opcode);
  // A bf16 is the high half of an f32.
  if (from.mantissa_bits == 7 && to.bits == 32 && !finish.any())
    return lanewise<U64>(statement, [](U64 a) { return a << 16; });
  const auto convert = [=](U64 a) {
    // `.ftz` concerns only the side that is f32.
    double value = decode_float(from, a);
    if (from.bits == 32) value = finish.flush(from, value);
    if (to_integer != kNoRounding) value = std::nearbyint(value);
    if (std::isnan(value) && from.bits == 64 && to.bits == 32 && !finish.saturates())
      return to_bits(static_cast<float>(value));
    return (to.bits == 32 ? finish : finish.without_flush()).result(to, value);
  };
  if (to.count == 1) return rounded(mode, lanewise<U64>(statement, convert));
  return rounded(mode, lanewise<U64, U64>(statement, [=](U64 high, U64 low) {
                   return convert(high) << to.bits | convert(low);
                 }));
}

Handler convert(Statement& statement) {
  const Type to = statement.opcode.take_type(), from = statement.opcode.take_type();
  if (from.kind == Type::kFloat)
    return (to.kind == Type::kFloat ? float_to_float : float_to_integer)(statement, to, from);
  return (to.kind == Type::kFloat ? integer_to_float : integer_to_integer)(statement, to, from);
}

// Only a shared address differs from its generic form.
Handler convert_address(Statement& statement) {
  statement.opcode.take_type();
  const bool from_generic = statement.opcode.take("to");
  const std::string_view space =
      statement.opcode.take_any({"shared", "shared::cta", "global", "local", "const", "param"});
  if (!space.starts_with("shared")) return lanewise<U64>(statement, std::identity());
  return lanewise<uint32_t>(statement, [window = from_generic ? 0 : kSharedWindow](U64 offset) {
    return window + offset;
  });
}

Handler is_in_space(Statement& statement) {
  const std::string_view space = statement.opcode.take_any({"shared", "global", "local"});
  statement.bind(1, 1);
  return [space](Warp& warp, const Instruction& instruction, Mask mask) {
    Mask holds = 0;
    for_lanes(mask, [&](int lane) {
      const U64 window = warp.at(instruction.in[0])[lane] >> 32 << 32;
      holds |= Mask{space == (window == kSharedWindow  ? "shared"
                              : window == kLocalWindow ? "local"
                                                       : "global")}
               << lane;
    });
    warp.set_predicate(instruction.out[0], mask, holds);
  };
}

}  // namespace

std::span<const Family> move_families() {
  static constexpr Family kTable[] = {{"mov", move, Flow::kAll},
                                      {"cvt", convert},
                                      {"cvta", convert_address},
                                      {"isspacep", is_in_space}};
  return kTable;
}

}  // namespace sim
