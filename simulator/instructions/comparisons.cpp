// Comparisons, and the choice by a predicate.
#include "instructions/floats.h"

namespace sim {
namespace {

// A comparison is the set of outcomes for which it holds.
enum Outcome : uint32_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

uint32_t take_outcomes(Opcode& opcode) {
  static constexpr std::pair<std::string_view, uint32_t> kNames[] = {
      {"lt", kLess},          {"eq", kEqual},           {"gt", kGreater},
      {"le", kLess | kEqual}, {"ne", kLess | kGreater}, {"ge", kGreater | kEqual},
      {"lo", kLess},          {"ls", kLess | kEqual},   {"num", kLess | kEqual | kGreater},
      {"hi", kGreater},       {"nan", kUnordered},      {"hs", kGreater | kEqual}};
  for (const auto& [name, outcomes] : kNames) {
    if (opcode.take(name)) return outcomes;
    if (opcode.take(std::string(name) + "u")) return outcomes | kUnordered;
  }
  opcode.reject();
}

// Gives the lanes in which it holds, idle ones too. `part` is the half of an f16x2.
using Comparison = std::function<Mask(const Register&, const Register&, uint32_t part)>;

template <class Holds>
Mask lanes_where(const Register& a, const Register& b, Holds holds) {
  Mask mask = 0;
#pragma GCC unroll 32
  for (int lane = 0; lane < kLanes; ++lane) mask |= Mask{holds(a[lane], b[lane])} << lane;
  return mask;
}

template <class T>
Comparison compare_integers(uint32_t outcomes) {
  // The other four are the opposites of these two, with the operands in either order.
  const bool by_equality = outcomes == kEqual || outcomes == (kLess | kGreater);
  const Mask opposite = std::has_single_bit(outcomes) ? 0 : kAllLanes;
  const bool swapped = outcomes == kGreater || outcomes == (kLess | kEqual);
  return [=](const Register& a, const Register& b, uint32_t) {
    return opposite ^ (by_equality ? lanes_where(a, b, std::equal_to<T>())
                                   : lanes_where(swapped ? b : a, swapped ? a : b, std::less<T>()));
  };
}

template <class Decode>
Comparison compare_floats(uint32_t outcomes, Decode decode) {
  return [=](const Register& left, const Register& right, uint32_t part) {
    return lanes_where(left, right, [&](uint64_t a_bits, uint64_t b_bits) {
      const auto a = decode(a_bits >> 16 * part), b = decode(b_bits >> 16 * part);
      const uint32_t outcome = (a < b) * kLess | (a == b) * kEqual | (a > b) * kGreater |
                               std::isunordered(a, b) * kUnordered;
      return (outcomes & outcome) != 0;
    });
  };
}

Comparison take_comparison(Opcode& opcode, Type type) {
  const uint32_t outcomes = take_outcomes(opcode);
  const Finish finish(opcode);
  if (type.kind == Type::kFloat && type.bits == 32 && !finish.any())
    return compare_floats(outcomes, [](uint64_t bits) { return from_bits<float>(bits); });
  if (type.kind == Type::kFloat) {
    return compare_floats(
        outcomes, [=](uint64_t bits) { return finish.flush(type, decode_float(type, bits)); });
  }
  const bool is_signed = type.kind == Type::kSigned;
  if (type.bits == 16)
    return (is_signed ? compare_integers<int16_t> : compare_integers<uint16_t>)(outcomes);
  if (type.bits == 32)
    return (is_signed ? compare_integers<int32_t> : compare_integers<uint32_t>)(outcomes);
  return (is_signed ? compare_integers<int64_t> : compare_integers<uint64_t>)(outcomes);
}

// `.and`, `.or` or `.xor` joins the outcome with a third operand.
class Join {
 public:
  explicit Join(Opcode& opcode) {
    const std::string_view name = opcode.take_any({"and", "or", "xor"});
    if (!name.empty()) letter_ = name[0];
  }

  size_t sources() const { return letter_ != 0 ? 3 : 2; }
  Mask operator()(const Warp& warp, const Instruction& instruction, Mask holds) const {
    if (letter_ == 0) return holds;
    const Mask other = warp.predicate(instruction.in[2]);
    return letter_ == 'a' ? holds & other : letter_ == 'o' ? holds | other : holds ^ other;
  }

 private:
  char letter_ = 0;
};

// A second result is the opposite of the first, or for an f16x2 the outcome of its high half.
Handler set_predicate(Statement& statement) {
  const Type type = statement.opcode.take_type();
  const Comparison compare = take_comparison(statement.opcode, type);
  const Join join(statement.opcode);
  statement.bind(statement.parts_of(0), join.sources());
  return [=](Warp& warp, const Instruction& instruction, Mask mask) {
    const Register &a = warp.at(instruction.in[0]), &b = warp.at(instruction.in[1]);
    const Mask holds = compare(a, b, 0), first = join(warp, instruction, holds);
    if (instruction.out.size() == 2) {
      warp.set_predicate(instruction.out[1], mask,
                         join(warp, instruction, type.count == 2 ? compare(a, b, 1) : ~holds));
    }
    warp.set_predicate(instruction.out[0], mask, first);
  };
}

// True is 1.0 as a float, and all ones as an integer.
Handler set_value(Statement& statement) {
  Type result = statement.opcode.take_type();
  const Type type = statement.opcode.take_type();
  if (type.count == 2) result.bits = 16;
  const uint64_t truth =
      result.kind == Type::kFloat ? encode_float(result, 1) : low_bits(result.bits);
  const Comparison compare = take_comparison(statement.opcode, type);
  const Join join(statement.opcode);
  statement.bind(1, join.sources());
  return [=](Warp& warp, const Instruction& instruction, Mask mask) {
    const Register &a = warp.at(instruction.in[0]), &b = warp.at(instruction.in[1]);
    const Mask low = join(warp, instruction, compare(a, b, 0));
    const Mask high = type.count == 2 ? join(warp, instruction, compare(a, b, 1)) : 0;
    Register& out = warp.at(instruction.out[0]);
    for_lanes(mask, [&](int lane) {
      out[lane] = (low >> lane & 1) * truth | (high >> lane & 1) * truth << 16;
    });
  };
}

Handler test_float(Statement& statement) {
  const Type type = statement.opcode.take_type();
  const std::string_view test = statement.opcode.take_any(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  statement.bind(1, 1);
  return [=](Warp& warp, const Instruction& instruction, Mask mask) {
    Mask holds = 0;
    for_lanes(mask, [&](int lane) {
      const uint64_t bits = warp.at(instruction.in[0])[lane];
      const int kind = type.bits == 32 ? std::fpclassify(from_bits<float>(bits))
                                       : std::fpclassify(from_bits<double>(bits));
      const bool passes = kind == FP_NAN ? test == "notanumber"
                          : kind == FP_INFINITE
                              ? test == "infinite" || test == "number"
                              : test == "finite" || test == "number" ||
                                    test == (kind == FP_SUBNORMAL ? "subnormal" : "normal");
      holds |= Mask{passes} << lane;
    });
    warp.set_predicate(instruction.out[0], mask, holds);
  };
}

Handler select(Statement& statement) {
  statement.opcode.take_type();
  statement.bind(1, 3);
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    const Register &a = warp.at(instruction.in[0]), &b = warp.at(instruction.in[1]);
    const Mask chosen = warp.predicate(instruction.in[2]);
    Register& out = warp.at(instruction.out[0]);
    for_lanes(mask, [&](int lane) {
      out[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & -uint64_t{chosen >> lane & 1});
    });
  };
}

}  // namespace

std::span<const Family> comparison_families() {
  static constexpr Family kTable[] = {{"setp", set_predicate},
                                      {"set", set_value},
                                      {"testp", test_float},
                                      {"selp", select, Flow::kSelect}};
  return kTable;
}

}  // namespace sim
