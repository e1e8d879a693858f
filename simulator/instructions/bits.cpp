// Logic, shifts and bit fields.
#include <algorithm>

#include "instructions/lanewise.h"

namespace sim {
namespace {

using U32 = uint32_t;
using U64 = uint64_t;

template <class Logic>
Handler logic(Statement& statement) {
  if (statement.opcode.take_type().kind != Type::kPredicate)
    return lanewise<U64, U64>(statement, Logic());
  statement.bind(1, 2);
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    warp.set_predicate(
        instruction.out[0], mask,
        Logic()(warp.predicate(instruction.in[0]), warp.predicate(instruction.in[1])));
  };
}

Handler invert(Statement& statement) {
  if (statement.opcode.take_type().kind != Type::kPredicate)
    return lanewise<U64>(statement, std::bit_not());
  statement.bind(1, 1);
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    warp.set_predicate(instruction.out[0], mask, ~warp.predicate(instruction.in[0]));
  };
}

Handler is_zero(Statement& statement) {
  return lanewise<U64>(statement, [mask = low_bits(statement.opcode.take_type().bits)](U64 a) {
    return (a & mask) == 0;
  });
}

// Bit 4a + 2b + c of the table is the result for the bits a, b and c.
Handler three_way_logic(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U32, U32, U32, U32>(statement, [](U32 a, U32 b, U32 c, U32 table) {
    U32 result = 0;
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row)
      result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

// Unlike C's, PTX's shifts are defined for any distance.
Handler shift_left(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U64, U32>(statement, [](U64 a, U32 by) { return by < 64 ? a << by : 0; });
}

Handler shift_right(Statement& statement) {
  return with_integer(statement, statement.opcode.take_type(), [&]<class T>(T) {
    return lanewise<T, U32>(statement, [](T a, U32 by) -> T {
      constexpr U32 kLast = 8 * sizeof(T) - 1;
      return by <= kLast || std::is_signed_v<T> ? a >> std::min(by, kLast) : 0;
    });
  });
}

// How `.wrap` and `.clamp` bring a distance or a length into range.
auto take_limit(Opcode& opcode) {
  return [wraps = opcode.take_any({"wrap", "clamp"}) == "wrap"](U32 count) {
    return wraps ? count % 32 : std::min(count, 32U);
  };
}

Handler funnel_shift(Statement& statement) {
  statement.opcode.take_type();
  const bool left = statement.opcode.take_any({"l", "r"}) == "l";
  const auto limit = take_limit(statement.opcode);
  return lanewise<U32, U64, U32>(statement, [=](U32 low, U64 high, U32 by) {
    return (high << 32 | low) >> (left ? 32 - limit(by) : limit(by));
  });
}

Handler bit_mask(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U32, U32>(statement, [limit = take_limit(statement.opcode)](U32 at, U32 length) {
    return low_bits(limit(length)) << limit(at);
  });
}

Handler extend_low_bits(Statement& statement) {
  const bool is_signed = statement.opcode.take_type().kind == Type::kSigned;
  const auto limit = take_limit(statement.opcode);
  return lanewise<U32, U32>(statement,
                            [=](U32 a, U32 length) { return Extend(limit(length), is_signed)(a); });
}

// Each hex digit of the selector names a byte, or with its high bit that byte's sign.
Handler permute_bytes(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U32, U64, U32>(statement, [](U32 low, U64 high, U32 selector) {
    U32 result = 0;
    for (int i = 0; i < 4; ++i, selector >>= 4) {
      const auto byte = static_cast<int8_t>((high << 32 | low) >> 8 * (selector & 7));
      result |= U32{static_cast<uint8_t>(selector & 8 ? byte >> 7 : byte)} << 8 * i;
    }
    return result;
  });
}

Handler extract_field(Statement& statement) {
  const Type type = statement.opcode.take_type();
  return lanewise<U64, uint8_t, uint8_t>(statement, [type](U64 a, U32 at, U32 length) -> U64 {
    const bool is_signed = type.kind == Type::kSigned;
    if (at >= type.bits) return is_signed && length > 0 ? -(a >> (type.bits - 1) & 1) : 0;
    return Extend(std::min(length, type.bits - at), is_signed)(a >> at);
  });
}

Handler insert_field(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U64, U64, uint8_t, uint8_t>(statement, [](U64 field, U64 a, U32 at, U32 length) {
    return at >= 64 ? a : a ^ ((a ^ field << at) & low_bits(length) << at);
  });
}

Handler count_ones(Statement& statement) {
  return lanewise<U64>(statement, [mask = low_bits(statement.opcode.take_type().bits)](U64 a) {
    return std::popcount(a & mask);
  });
}

Handler leading_zeros(Statement& statement) {
  return lanewise<U64>(statement, [bits = statement.opcode.take_type().bits](U64 a) {
    return bits - std::bit_width(a & low_bits(bits));
  });
}

// The highest bit that is not a sign bit, or all ones.
Handler find_highest(Statement& statement) {
  const Type type = statement.opcode.take_type();
  const bool as_shift = statement.opcode.take("shiftamt");
  return lanewise<U64>(statement, [=, extend = Extend(type)](U64 a) -> U32 {
    const U32 width = std::bit_width(((a & extend.sign) != 0 ? ~a : a) & extend.mask);
    return as_shift && width > 0 ? type.bits - width : width - 1;
  });
}

Handler reverse_bits(Statement& statement) {
  return lanewise<U64>(statement, [bits = statement.opcode.take_type().bits](U64 a) {
    a = __builtin_bswap64(a);
    for (const auto& [by, low] : {std::pair{4, ~0ULL / 17}, {2, ~0ULL / 5}, {1, ~0ULL / 3}})
      a = (a >> by & low) | (a & low) << by;
    return a >> (64 - bits);
  });
}

}  // namespace

std::span<const Family> bit_families() {
  static constexpr Family kTable[] = {{"and", logic<std::bit_and<>>, Flow::kAll},
                                      {"or", logic<std::bit_or<>>, Flow::kAll},
                                      {"xor", logic<std::bit_xor<>>},
                                      {"not", invert},
                                      {"cnot", is_zero},
                                      {"lop3", three_way_logic, Flow::kAll},
                                      {"shl", shift_left},
                                      {"shr", shift_right},
                                      {"shf", funnel_shift, Flow::kAll},
                                      {"bmsk", bit_mask},
                                      {"szext", extend_low_bits},
                                      {"prmt", permute_bytes, Flow::kAll},
                                      {"bfe", extract_field},
                                      {"bfi", insert_field, Flow::kAll},
                                      {"popc", count_ones},
                                      {"clz", leading_zeros},
                                      {"bfind", find_highest},
                                      {"brev", reverse_bits}};
  return kTable;
}

}  // namespace sim
