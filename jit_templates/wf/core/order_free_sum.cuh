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
  // Several items cost little more than their digits: they share one check, and sums of 32 bits.
  template <int N>
  WF_INLINE void add(const T (&items)[N]) {
    static_assert(sizeof(BinnedSum) == binned_sum_size(kSingle));
    bool fits = true;
#pragma unroll
    for (const T x : items) fits &= fabs(x) < limit();
    if (!fits) make_room(items);

    // Adding this number rounds to an integer, which then lies in the low bits.
    constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
    constexpr int kDigitsInWord = 1 << (31 - kBinBits);
    const T top_scale = power_of_two(-kLowestUnit - kBinBits * top());
    u32 words[kBins] = {};
#pragma unroll
    for (int j = 0; j < N; ++j) {
      T x = items[j];
#pragma unroll
      for (int bin = 0; bin < kBins; ++bin) {
        const T scale = bin == 0 ? top_scale : 1 << kBinBits, rounded = fma(x, scale, kRounder);
        words[bin] += part_at<u32>(rounded, 0) - part_at<u32>(kRounder, 0);
        x = fma(x, scale, kRounder - rounded);
        if ((j + 1) % kDigitsInWord != 0 && j + 1 < N) continue;
        set_sum(bin, sum(bin) + static_cast<int>(words[bin]));
        words[bin] = 0;
      }
    }
  }

  WF_INLINE void add(BinnedSum other) {
    if (top() != other.top()) {
      const int highest = max(top(), other.top());
      raise_to(highest);
      other.raise_to(highest);
    }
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

  WF_INLINE void raise_to(int highest) {
    const int steps = highest - top();
    state_ += steps;
#pragma unroll
    for (int bin = kBins - 1; bin >= 0; --bin) {
      i64 moved = 0;
#pragma unroll
      for (int from = 0; from <= bin; ++from) moved = bin - from == steps ? sum(from) : moved;
      set_sum(bin, moved);
    }
  }

  // Once an item is not finite, the sums no longer count.
  template <int N>
  WF_INLINE void make_room(const T (&items)[N]) {
    u32 largest = 0;
#pragma unroll
    for (const T x : items) largest = max(largest, part_at<u32>(x, sizeof(T) - 4) << 1);
    const int exponent = largest >> (kSingle ? 24 : 21);
    if (exponent <= 2 * kBias) {
      raise_to(static_cast<u32>(exponent - kBias + 1 - kLowestUnit) / kBinBits);
      return;
    }
    const T infinity = power_of_two(kBias + 1);
#pragma unroll
    for (const T x : items)
      state_ |= (x < infinity ? 0 : kPositiveInfinity) | (x > -infinity ? 0 : kNegativeInfinity);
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
  static constexpr bool kTakesBatches = true;

  template <class T>
  static WF_INLINE Acc start(const T& item, u32) {
    Acc acc = identity();
    append_batch<1>(acc, 1, [&](int) { return item; });
    return acc;
  }
  template <class T>
  static WF_INLINE void append(State, Acc& acc, const T& item, u32) {
    append_batch<1>(acc, 1, [&](int) { return item; });
  }
  template <int N, class ItemAt>
  static WF_INLINE void append_batch(Acc& acc, int count, ItemAt item_at) {
#pragma unroll
    for (int i = 0; i < Parts; ++i) {
      Real items[N];
#pragma unroll
      for (int j = 0; j < N; ++j)
        items[j] = j < count ? part_at<Real>(convert<A>(item_at(j)), i * sizeof(Real)) : 0;
      acc.parts[i].add(items);
    }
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
