// The 8-bit floats e4m3 and e5m2. They convert by integer arithmetic, which every architecture has.
// The instructions of sm_89 saturate, where these overflow as ml_dtypes does.
//
// The source of Python operators includes this file, and stored plans hold that source. So its path
// and the names E4M3, E5M2, `value` and `of` must stay.
#pragma once

namespace wf {

template <int MantissaBits>
struct Float8 {
  static constexpr int kBias = (1 << (6 - MantissaBits)) - 1;
  // e5m2 is the high half of an f16. e4m3 has no infinity, and only one NaN of each sign.
  static constexpr bool kHasInfinity = MantissaBits == 2;
  static constexpr unsigned kOverflow = kHasInfinity ? 0x7c : 0x7f;

  unsigned char bits;

  __device__ __forceinline__ float value() const {
    // As an f16 with the same mantissa, it is off only by the difference of the two biases.
    const unsigned magnitude = bits & 0x7f;
    const unsigned short half = (bits & 0x80) << 8 | magnitude << (10 - MantissaBits);
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
    if constexpr (kHasInfinity) return wide;
    return magnitude == kOverflow ? __uint_as_float(0x7fffffff) : wide * (1 << (15 - kBias));
  }

  // Rounds to the nearest, and ties to even.
  static __device__ __forceinline__ Float8 of(float wide) {
    constexpr int kDropped = 23 - MantissaBits;
    constexpr unsigned kLeastNormal = (128 - kBias) << 23;
    // A float whose last bit is worth the least subnormal, so that adding to it does the rounding.
    constexpr unsigned kCarrier = kLeastNormal + (kDropped << 23);
    const unsigned all = __float_as_uint(wide), magnitude = all & 0x7fffffff;
    const unsigned subnormal =
        __float_as_uint(__fadd_rn(__uint_as_float(magnitude), __uint_as_float(kCarrier))) -
        kCarrier;
    const unsigned bias = (1 << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
    const unsigned normal = (magnitude + bias - ((127 - kBias) << 23)) >> kDropped;
    unsigned rounded = magnitude < kLeastNormal ? subnormal : min(normal, kOverflow);
    if (kHasInfinity && magnitude > 0x7f800000) rounded = 0x7e;
    return {static_cast<unsigned char>(rounded | (all >> 24 & 0x80))};
  }
};

using E4M3 = Float8<3>;
using E5M2 = Float8<2>;

template <class T>
inline constexpr bool kFloat8 = false;
template <int MantissaBits>
inline constexpr bool kFloat8<Float8<MantissaBits>> = true;

}  // namespace wf
