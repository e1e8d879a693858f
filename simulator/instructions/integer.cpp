// Integer arithmetic. It wraps, so sums and low products are done on all 64 bits for any type.
#include <algorithm>

#include "instructions/lanewise.h"

namespace sim {
namespace {

using U32 = uint32_t;
using U64 = uint64_t;

// Twice as wide as a T, or more.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8,
                                std::conditional_t<std::is_signed_v<T>, __int128, __uint128_t>,
                                std::conditional_t<std::is_signed_v<T>, int64_t, U64>>;

template <class T>
U64 high_product(T a, T b) {
  return static_cast<U64>(Wide<T>{a} * b >> 8 * sizeof(T));
}

// The forms that take or give a carry: add.cc, addc, sub.cc, subc, mad.cc and madc.
Handler with_carry(Statement& statement, bool takes, bool gives) {
  Opcode& opcode = statement.opcode;
  const bool subtracts = opcode.family().starts_with("sub");
  const std::string_view half = opcode.take_any({"lo", "hi"});
  const bool multiplies = !half.empty(), high = half == "hi";
  const Type type = opcode.take_type();
  statement.bind(1, multiplies ? 3 : 2);
  return [=, extend = Extend(type)](Warp& warp, const Instruction& instruction, Mask mask) {
    for_lanes(mask, [&](int lane) {
      const auto source = [&](int i) -> __uint128_t {
        const U64 value = extend(warp.at(instruction.in[i])[lane]);
        return type.kind == Type::kSigned ? __int128{static_cast<int64_t>(value)} : value;
      };
      const __uint128_t a =
          (multiplies ? source(0) * source(1) >> (high ? type.bits : 0) : source(0)) & extend.mask;
      const __uint128_t b =
          (source(multiplies ? 2 : 1) & extend.mask) + (takes ? warp.carry >> lane & 1 : 0);
      const __uint128_t result = subtracts ? a - b : a + b;
      warp.at(instruction.out[0])[lane] = result;
      if (gives) warp.carry = (warp.carry & ~(1U << lane)) | Mask{result >> type.bits != 0} << lane;
    });
  };
}

Handler carrying(Statement& statement) {
  return with_carry(statement, true, statement.opcode.take("cc"));
}

template <bool Subtracts>
Handler add(Statement& statement) {
  if (statement.opcode.take("cc")) return with_carry(statement, false, true);
  statement.opcode.take_type();
  if (statement.opcode.take("sat")) {
    return lanewise<int32_t, int32_t>(statement, [](int64_t a, int64_t b) {
      return std::clamp<int64_t>(Subtracts ? a - b : a + b, INT32_MIN, INT32_MAX);
    });
  }
  return lanewise<U64, U64>(statement, [](U64 a, U64 b) { return Subtracts ? a - b : a + b; });
}

// mul, and with an `Addend` mad.
template <class... Addend>
Handler multiply(Statement& statement) {
  if (statement.opcode.take("cc")) return with_carry(statement, false, true);
  const Type type = statement.opcode.take_type();
  if (statement.opcode.take("lo")) {
    return lanewise<U64, U64, Addend...>(
        statement, [](U64 a, U64 b, Addend... c) { return ((a * b) + ... + c); });
  }
  if (statement.opcode.take("wide")) {
    return lanewise<U64, U64, Addend...>(statement,
                                         [extend = Extend(type)](U64 a, U64 b, Addend... c) {
                                           return ((extend(a) * extend(b)) + ... + c);
                                         });
  }
  if (!statement.opcode.take("hi")) statement.opcode.reject();
  return with_integer(statement, type, [&]<class T>(T) {
    return lanewise<T, T, Addend...>(
        statement, [](T a, T b, Addend... c) { return (high_product(a, b) + ... + c); });
  });
}

template <class... Addend>
Handler multiply_24(Statement& statement) {
  const Extend extend(24, statement.opcode.take_type().kind == Type::kSigned);
  const int shift = statement.opcode.take_any({"lo", "hi"}) == "hi" ? 16 : 0;
  return lanewise<U64, U64, Addend...>(statement, [=](U64 a, U64 b, Addend... c) {
    return ((extend(a) * extend(b) >> shift) + ... + c);
  });
}

// PTX leaves a division by zero unspecified, and does not trap. An H100 gives all ones.
template <bool Remainder>
Handler divide(Statement& statement) {
  return with_integer(statement, statement.opcode.take_type(), [&]<class T>(T) {
    return lanewise<T, T>(statement, [](T a, T b) -> U64 {
      if (b == 0) return ~U64{0};
      if (std::is_signed_v<T> && b == T(-1)) return Remainder ? 0 : -static_cast<U64>(a);
      return Remainder ? a % b : a / b;
    });
  });
}

template <bool Largest>
Handler extreme(Statement& statement) {
  const bool relu = statement.opcode.take("relu");
  return with_integer(statement, statement.opcode.take_type(), [&]<class T>(T) {
    const T least = relu ? 0 : std::numeric_limits<T>::min();
    return lanewise<T, T>(statement, [least](T a, T b) {
      return std::max(Largest ? std::max(a, b) : std::min(a, b), least);
    });
  });
}

Handler absolute(Statement& statement) {
  return lanewise<U64>(statement, [extend = Extend(statement.opcode.take_type())](U64 a) {
    return (a & extend.sign) != 0 ? -a : a;
  });
}

Handler negate(Statement& statement) {
  statement.opcode.take_type();
  return lanewise<U64>(statement, [](U64 a) { return -a; });
}

Handler sum_of_differences(Statement& statement) {
  return with_integer(statement, statement.opcode.take_type(), [&]<class T>(T) {
    return lanewise<T, T, U64>(statement, [](T a, T b, U64 c) {
      return c + static_cast<U64>(std::max(a, b)) - static_cast<U64>(std::min(a, b));
    });
  });
}

// dp4a and dp2a: the parts of `a` times as many bytes of `b`.
template <int Parts>
Handler dot_product(Statement& statement) {
  const int skipped = statement.opcode.take_any({"lo", "hi"}) == "hi" ? 16 : 0;
  const Extend part(32 / Parts, statement.opcode.take_type().kind == Type::kSigned);
  const Extend byte(8, statement.opcode.take_type().kind == Type::kSigned);
  return lanewise<U32, U32, U64>(statement, [=](U32 a, U32 b, U64 sum) {
    for (int i = 0; i < Parts; ++i) sum += part(a >> 32 / Parts * i) * byte(b >> (skipped + 8 * i));
    return sum;
  });
}

}  // namespace

std::span<const Family> integer_families() {
  static constexpr Family kTable[] = {
      {"add", add<false>},      {"sub", add<true>},          {"addc", carrying},
      {"subc", carrying},       {"madc", carrying},          {"mul", multiply<>},
      {"mad", multiply<U64>},   {"mul24", multiply_24<>},    {"mad24", multiply_24<U64>},
      {"div", divide<false>},   {"rem", divide<true>},       {"min", extreme<false>},
      {"max", extreme<true>},   {"abs", absolute},           {"neg", negate},
      {"dp4a", dot_product<4>}, {"sad", sum_of_differences}, {"dp2a", dot_product<2>}};
  return kTable;
}

}  // namespace sim
