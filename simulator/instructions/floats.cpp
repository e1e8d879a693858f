#include "instructions/floats.h"

#include <algorithm>
#include <cfenv>

namespace sim {
namespace {

// That of the smallest normal number.
int least_exponent(Type type) { return 2 - (1 << (type.bits - type.mantissa_bits - 2)); }

uint64_t infinity_bits(Type type) {
  return low_bits(type.bits - 1) & ~low_bits(type.mantissa_bits);
}

}  // namespace

double decode_float(Type type, uint64_t bits) {
  if (type.bits == 64) return from_bits<double>(bits);
  if (type.bits == 32) return from_bits<float>(bits);
  const uint64_t magnitude = bits & low_bits(type.bits - 1);
  // Subnormals continue the steps of the first binade.
  const int binade = std::max<int>(magnitude >> type.mantissa_bits, 1) - 1;
  const int step = least_exponent(type) + binade - static_cast<int>(type.mantissa_bits);
  const double value =
      magnitude > infinity_bits(type) ? NAN
      : magnitude == infinity_bits(type)
          ? INFINITY
          : static_cast<double>(magnitude - (uint64_t{1} << type.mantissa_bits) * binade) *
                from_bits<double>(static_cast<uint64_t>(1023 + step) << 52);
  return bits >> (type.bits - 1) & 1 ? -value : value;
}

uint64_t encode_float(Type type, double value) {
  if (type.bits == 64) return to_bits(value);
  if (std::isnan(value)) return low_bits(type.bits - 1);
  if (type.bits == 32) return to_bits(static_cast<float>(value));
  const bool negative = std::signbit(value);
  uint64_t magnitude = infinity_bits(type);
  if (!std::isinf(value)) {
    const int exponent = std::max(value != 0 ? std::ilogb(value) : -2000, least_exponent(type));
    const double steps =
        std::rint(std::ldexp(value, static_cast<int>(type.mantissa_bits) - exponent));
    // The leading one, and any carry from rounding, add themselves to the exponent's field.
    magnitude = (static_cast<uint64_t>(exponent - least_exponent(type)) << type.mantissa_bits) +
                static_cast<uint64_t>(std::abs(steps));
    if (magnitude >= infinity_bits(type)) {
      const int mode = std::fegetround();
      const bool inward = mode == FE_TOWARDZERO || mode == (negative ? FE_UPWARD : FE_DOWNWARD);
      magnitude = infinity_bits(type) - (inward ? 1 : 0);
    }
  }
  return uint64_t{negative} << (type.bits - 1) | magnitude;
}

int take_rounding(Opcode& opcode, bool to_integer) {
  for (const auto& [name, mode] : {std::pair{"rn", FE_TONEAREST},
                                   {"rz", FE_TOWARDZERO},
                                   {"rm", FE_DOWNWARD},
                                   {"rp", FE_UPWARD}}) {
    if (opcode.take(std::string(name) + (to_integer ? "i" : ""))) return mode;
  }
  return kNoRounding;
}

Handler rounded(int mode, Handler handler) {
  if (mode == FE_TONEAREST || mode == kNoRounding) return handler;
  return [mode, inner = std::move(handler)](Warp& warp, const Instruction& instruction, Mask mask) {
    std::fesetround(mode);
    inner(warp, instruction, mask);
    std::fesetround(FE_TONEAREST);
  };
}

Finish::Finish(Opcode& opcode)
    : flushes_(opcode.take("ftz")),
      saturates_(opcode.take("sat")),
      rectifies_(opcode.take("relu")) {}

double Finish::flush(Type type, double value) const {
  if (!flushes_) return value;
  const double least_normal =
      from_bits<double>(static_cast<uint64_t>(1023 + least_exponent(type)) << 52);
  return std::abs(value) < least_normal ? std::copysign(0.0, value) : value;
}

uint64_t Finish::result(Type type, double value) const {
  if (saturates_) value = value > 0 ? std::min(value, 1.0) : 0;
  if (rectifies_ && value <= 0) value = 0;
  const uint64_t bits = encode_float(type, value);
  if (!flushes_ || (bits & infinity_bits(type)) != 0) return bits;
  return bits & uint64_t{1} << (type.bits - 1);
}

}  // namespace sim
