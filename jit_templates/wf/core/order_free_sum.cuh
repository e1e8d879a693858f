// A float sum whose bits depend only on which items are summed, by the binned method of Demmel and
// Nguyen.
//
// The exponents are cut into bins at fixed places. An item is split into a signed digit for each
// bin, and those depend on the item alone. An accumulator adds up, as integers, the digits of the
// highest bin that any of its items reaches, and of the next few. So it is exactly associative and
// commutative.
#pragma once

#include "wf/core/folds.cuh"

namespace wf {

// It is stored as 32-bit words so that it has no padding (see Maybe).
template <class T>
class BinnedSum {
  static constexpr bool kSingle = kSame<T, float>;
  static constexpr int kBins = kSingle ? 3 : 4;
  static constexpr int kBinBits = kSingle ? 23 : 29;
  // The exponent of a digit of 1 in bin 0. The bins below that one reach the least denormal number.
  static constexpr int kLowestUnit = kSingle ? -104 : -987;
  static constexpr int kBias = kSingle ? 127 : 1023;
  // The bits of `state_` above the highest bin. A NaN sets both.
  static constexpr u32 kPositiveInfinity = 1 << 8, kNegativeInfinity = 1 << 9;

  u32 state_;
  Opaque<8 * kBins, 4> sums_;  // from the highest bin down

 public:
  static WF_INLINE BinnedSum zero(int bin = 0) {
    static_assert(sizeof(BinnedSum) == binned_sum_size(kSingle));
    BinnedSum sum{};
    sum.state_ = bin;
    return sum;
  }

  static WF_INLINE BinnedSum of(T x) {
    const int exponent =
        kSingle ? part_at<u32>(x, 0) >> 23 & 0xff : part_at<u32>(x, sizeof(T) - 4) >> 20 & 0x7ff;
    const int above = exponent - kBias + 1 - kLowestUnit;
    BinnedSum sum = zero(exponent > 2 * kBias ? 0 : max(above, 0) / kBinBits);
    sum.add(x);
    return sum;
  }

  WF_INLINE void add(T x) {
    if (!(fabs(x) < limit())) x = make_room(x);
    // Adding this number rounds to an integer, which then lies in the low bits.
    constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
    T scale = power_of_two(-kLowestUnit - kBinBits * top());
#pragma unroll
    for (int bin = 0; bin < kBins; ++bin) {
      const T rounded = fma(x, scale, kRounder);
      set_sum(bin, sum(bin) + (part_at<int>(rounded, 0) - part_at<int>(kRounder, 0)));
      x = fma(x, scale, kRounder - rounded);
      scale = 1 << kBinBits;
    }
  }

  WF_INLINE void add(BinnedSum other) {
    const int highest = max(top(), other.top());
    raise_to(highest);
    other.raise_to(highest);
    state_ |= other.state_;
#pragma unroll
    for (int bin = 0; bin < kBins; ++bin) set_sum(bin, sum(bin) + other.sum(bin));
  }

  WF_INLINE double value() const {
    constexpr u64 kInfinity = 0x7ffULL << 52;
    if (state_ >= kPositiveInfinity) {
      const bool both = state_ >= kPositiveInfinity + kNegativeInfinity;
      return part_at<double>(kInfinity | (both                          ? 1ULL << 51
                                          : state_ >= kNegativeInfinity ? 1ULL << 63
                                                                        : 0),
                             0);
    }
    // Carries leave each lower bin less than half a unit of the next, so that nothing cancels.
    double fraction = 0;
    i64 carry = 0;
#pragma unroll
    for (int bin = kBins - 1; bin > 0; --bin) {
      const i64 total = sum(bin) + carry;
      carry = (total + (1 << (kBinBits - 1))) >> kBinBits;
      fraction = __dmul_rn(__dadd_rn(fraction, static_cast<int>(total - carry * (1 << kBinBits))),
                           1.0 / (1 << kBinBits));
    }
    const double unit =
        part_at<double>(static_cast<u64>(1023 + kLowestUnit + kBinBits * top()) << 52, 0);
    return __dmul_rn(__dadd_rn(fraction, sum(0) + carry), unit);
  }

 private:
  WF_INLINE int top() const { return state_ & 0xff; }
  WF_INLINE i64 sum(int bin) const { return part_at<i64>(sums_, 8 * bin); }
  WF_INLINE void set_sum(int bin, i64 value) { set_part(sums_, 8 * bin, value); }

  static WF_INLINE T power_of_two(int exponent) {
    if constexpr (kSingle) return __int_as_float((exponent + kBias) << 23);
    return __hiloint2double((exponent + kBias) << 20, 0);
  }
  // An item below it has no digit above the highest bin. For the last bin it is infinity.
  WF_INLINE T limit() const {
    return power_of_two(min(kLowestUnit + kBinBits * (top() + 1) - 1, kBias + 1));
  }

  WF_INLINE void raise() {
    ++state_;
#pragma unroll
    for (int bin = kBins - 1; bin >= 0; --bin) set_sum(bin, bin > 0 ? sum(bin - 1) : 0);
  }
  WF_INLINE void raise_to(int bin) {
#pragma unroll 1
    while (top() < bin) raise();
  }

  // Returns what is left to add.
  WF_INLINE T make_room(T x) {
    if (!(fabs(x) < power_of_two(kBias + 1))) {
      state_ |= (x < 0 ? 0 : kPositiveInfinity) | (x > 0 ? 0 : kNegativeInfinity);
      return 0;
    }
#pragma unroll 1
    do {
      raise();
    } while (fabs(x) >= limit());
    return x;
  }
};

// A is float or double, or a complex number of those.
template <class A, class Real, int Parts = sizeof(A) / sizeof(Real)>
struct OrderFreeSum {
  struct Acc {
    BinnedSum<Real> parts[Parts];
  };
  using Local = Acc;
  static constexpr bool kIndexed = false;
  static constexpr bool kCommutative = true;
  static constexpr bool kHasIdentity = true;

  template <class T>
  static WF_INLINE Acc start(const T& item, u32) {
    Acc acc;
#pragma unroll
    for (int i = 0; i < Parts; ++i)
      acc.parts[i] = BinnedSum<Real>::of(part_at<Real>(convert<A>(item), i * sizeof(Real)));
    return acc;
  }
  template <class T>
  static WF_INLINE void append(State, Acc& acc, const T& item, u32) {
#pragma unroll
    for (int i = 0; i < Parts; ++i)
      acc.parts[i].add(part_at<Real>(convert<A>(item), i * sizeof(Real)));
  }
  template <class IndexOf>
  static WF_INLINE Acc finish(const Acc& acc, IndexOf) {
    return acc;
  }
  static WF_INLINE Acc combine(State, Acc a, const Acc& b) {
#pragma unroll
    for (int i = 0; i < Parts; ++i) a.parts[i].add(b.parts[i]);
    return a;
  }
  static WF_INLINE Acc identity() { return {}; }
  template <class T>
  static WF_INLINE Acc initial(const T& value) {
    return start(value, 0);
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64) {
    A sum;
#pragma unroll
    for (int i = 0; i < Parts; ++i)
      set_part(sum, i * sizeof(Real), static_cast<Real>(acc.parts[i].value()));
    return convert<Result>(sum);
  }
};

}  // namespace wf
