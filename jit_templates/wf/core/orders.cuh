// The order of a sort: as a comparison, and as the bits that a radix sort reads.
#pragma once

#include "wf/core/comparisons.cuh"

namespace wf {

// A struct's members, compared one after the other.
template <class First, class... Rest>
struct Lexical {
  template <class T>
  static WF_INLINE bool test(State s, const T& a, const T& b) {
    using Part = typename First::Type;
    const Part x = part_at<Part>(a, First::kOffset), y = part_at<Part>(b, First::kOffset);
    if constexpr (sizeof...(Rest) == 0) {
      return Less::test(s, x, y);
    } else {
      return Less::test(s, x, y) || (!Less::test(s, y, x) && Lexical<Rest...>::test(s, a, b));
    }
  }
};

template <class T>
using RadixBits = typename Choice<sizeof(T) == 8, u64, u32>::Type;

// The bits of a float's greatest value, which is infinity where it has one, or 0 for another type.
template <class T>
inline constexpr u64 kGreatestBits = kSame<T, E4M3>       ? 0x7e
                                     : kSame<T, E5M2>     ? 0x7c
                                     : kSame<T, Half>     ? 0x7c00
                                     : kSame<T, BFloat16> ? 0x7f80
                                     : kSame<T, float>    ? 0x7f800000
                                     : kSame<T, double>   ? 0x7ff0000000000000
                                                          : 0;

// An unsigned number that is ordered as Less orders `value`.
template <class T>
WF_INLINE RadixBits<T> radix_bits(const T& value) {
  using Bits = RadixBits<T>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  Bits bits = 0;
  set_part(bits, 0, value);
  if constexpr (kGreatestBits<T> != 0) {
    const Bits magnitude = bits & (kSign - 1);
    if (magnitude > Bits{kGreatestBits<T>}) return kSign | (kSign - 1);
    return bits & kSign ? kSign - magnitude : kSign + magnitude;
  } else {
    return static_cast<T>(-1) < static_cast<T>(0) ? bits ^ kSign : bits;
  }
}

// The other way around. Returns false for a zero or a NaN, whose sign and payload the bits have
// lost.
template <class T>
WF_INLINE bool from_radix_bits(RadixBits<T> bits, T& value) {
  using Bits = RadixBits<T>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (kGreatestBits<T> != 0) {
    value = part_at<T>(bits & kSign ? bits - kSign : (kSign - bits) | kSign, 0);
    return bits != kSign && bits != (kSign | (kSign - 1));
  } else {
    value = part_at<T>(static_cast<T>(-1) < static_cast<T>(0) ? bits ^ kSign : bits, 0);
    return true;
  }
}

// Extract maps a key to the Part by which it is sorted.
template <class Extracted, class Extract, class Compare, bool Descending>
struct KeyOrder {
  using Part = Extracted;
  using Bits = RadixBits<Part>;
  static constexpr int kBytes = sizeof(Part);
  static constexpr bool kDescending = Descending;
  static constexpr bool kExtracts = !kSame<Extract, Convert>;

  template <class Key>
  static WF_INLINE Part part_of(State s, const Key& key) {
    return Extract::template map<Part>(s, key);
  }
  static WF_INLINE bool part_precedes(State s, const Part& a, const Part& b) {
    return Compare::test(s, Descending ? b : a, Descending ? a : b);
  }
  template <class Key>
  static WF_INLINE bool precedes(State s, const Key& a, const Key& b) {
    return Compare::test(s, Extract::template map<Part>(s, Descending ? b : a),
                         Extract::template map<Part>(s, Descending ? a : b));
  }
  // The key's bits for a radix sort. Any bits above the size of Part have no defined value.
  template <class Key>
  static WF_INLINE Bits bits(State s, const Key& key) {
    const Bits rising = radix_bits(Extract::template map<Part>(s, key));
    return Descending ? ~rising : rising;
  }
};

}  // namespace wf
