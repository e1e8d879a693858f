// Makes a handler from a plain function of one lane's values.
#pragma once

#include <type_traits>

#include "instructions/opcode.h"
#include "machine/warp.h"

namespace sim {

template <class T>
T from_bits(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
uint64_t to_bits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

inline constexpr uint64_t low_bits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// Widens an integer of a type that is known only at run time.
struct Extend {
  uint64_t mask, sign;

  Extend(uint32_t bits, bool is_signed)
      : mask(low_bits(bits)), sign(is_signed && bits > 0 ? uint64_t{1} << (bits - 1) : 0) {}
  explicit Extend(Type type) : Extend(type.bits, type.kind == Type::kSigned) {}
  uint64_t operator()(uint64_t bits) const { return ((bits & mask) ^ sign) - sign; }
};

// The sources are read as `Sources`, and `compute` returns the result.
template <class... Sources, class Compute>
Handler lanewise(Statement& statement, Compute compute) {
  statement.bind(1, sizeof...(Sources));
  return [&]<size_t... I>(std::index_sequence<I...>)->Handler {
    return [compute](Warp& warp, const Instruction& instruction, Mask mask) {
      const std::array in{warp.at(instruction.in[I]).data()...};
      uint64_t* out = warp.at(instruction.out[0]).data();
      // A copy can stay in the CPU's registers, where the original might be changed by `out`.
      const Compute local = compute;
      for_lanes(mask,
                [&](int lane) { out[lane] = to_bits(local(from_bits<Sources>(in[I][lane])...)); });
    };
  }
  (std::index_sequence_for<Sources...>());
}

// Calls `make` with a value of the C++ type for an integer of 16 to 64 bits.
template <class Make>
Handler with_integer(const Statement& statement, Type type, Make make) {
  const bool is_signed = type.kind == Type::kSigned;
  if (type.kind == Type::kFloat || type.count != 1) statement.opcode.reject();
  if (type.bits == 16) return is_signed ? make(int16_t{}) : make(uint16_t{});
  if (type.bits == 32) return is_signed ? make(int32_t{}) : make(uint32_t{});
  if (type.bits == 64) return is_signed ? make(int64_t{}) : make(uint64_t{});
  statement.opcode.reject();
}

}  // namespace sim
