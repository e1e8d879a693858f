// Finds the bin of a sample, exactly. Even bins are found by a multiplication, which is corrected
// where it may have rounded across an edge, and given edges by binary search. A sample in no bin
// gets kNoBin.
#pragma once

#include "wf/core/comparisons.cuh"
#include "wf/kernels/histogram/parameters.h"

namespace wf {

inline constexpr u32 kNoBin = 0xffffffff;

template <class T>
inline constexpr bool kInteger = !kFloat<Widened<T>>;

// Whether a <= b, exactly, for any two real types.
template <class A, class B>
WF_INLINE bool at_most(A a, B b) {
  if constexpr (kInteger<A> && kInteger<B>) {
    return (a < 0) != (b < 0) ? a < 0 : static_cast<u64>(a) <= static_cast<u64>(b);
  } else if constexpr (kInteger<B> && sizeof(B) == 8) {
    return convert<double>(a) <= (kSame<B, u64> ? __ull2double_rd(b) : __ll2double_rd(b));
  } else if constexpr (kInteger<A> && sizeof(A) == 8) {
    return (kSame<A, u64> ? __ull2double_ru(a) : __ll2double_ru(a)) <= convert<double>(b);
  } else if constexpr (kSame<Widened<A>, float> && kSame<Widened<B>, float>) {
    return convert<float>(a) <= convert<float>(b);
  } else {
    return convert<double>(a) <= convert<double>(b);
  }
}

// The last bin whose lower edge is at most the sample.
template <class T, class Edge>
WF_INLINE u32 search_edges(T sample, u32 bins, Edge edge) {
  u32 bin = 0;
#pragma unroll 1
  while (bins > 1) {
    const u32 half = bins / 2;
    if (at_most(edge(bin + half), sample)) bin += half;
    bins -= half;
  }
  return bin;
}

template <bool Closed, class T, class E>
WF_INLINE bool in_range(T sample, E lower, E upper) {
  return at_most(lower, sample) && (Closed ? at_most(sample, upper) : !at_most(upper, sample));
}

struct IndexBins {
  template <class T>
  static WF_INLINE u32 find(const HistogramLaunch& launch, State, T sample) {
    return static_cast<u64>(sample) < launch.bins ? static_cast<u32>(sample) : kNoBin;
  }
};

// Even bins of integers. The bin is floor((sample - lower) * bins / width), which it computes by
// multiplying with bins / width as a fixed-point number that is rounded up.
template <class Bound, bool Closed>
struct IntegerBins {
  template <class T>
  static WF_INLINE u32 find(const HistogramLaunch& launch, State, T sample) {
    const IntegerRange& range = launch.integers;
    if (!in_range<Closed>(sample, static_cast<Bound>(range.lower),
                          static_cast<Bound>(range.lower + range.width)))
      return kNoBin;
    const u64 distance = static_cast<u64>(sample) - range.lower;
    u32 bin = distance * range.whole + __umul64hi(distance, range.fraction);
    // Up to this width, the rounding never reaches the next bin.
    if (range.width > u64{1} << 32) {
      const u64 edge_high = __umul64hi(bin, range.width),
                own_high = __umul64hi(distance, launch.bins);
      bin -=
          edge_high != own_high ? edge_high > own_high : bin * range.width > distance * launch.bins;
    }
    return Closed ? min(bin, launch.bins - 1) : bin;
  }
};

// Even bins of floats. It estimates the bin, checks that against the edges on both sides, and
// searches if it was wrong.
template <bool Closed>
struct FloatBins {
  template <class T>
  static WF_INLINE u32 find(const HistogramLaunch& launch, State, T sample) {
    const FloatRange& range = launch.floats;
    if (!in_range<Closed>(sample, range.lower, range.upper)) return kNoBin;
    const auto edge = [&](u32 i) {
      return __dmul_rn(__dadd_rn(__dmul_rn(i, range.step), range.origin), range.scale);
    };
    const u32 bin = min(__double2uint_rz((convert<double>(sample) - range.lower) * range.inverse),
                        launch.bins - 1);
    if (at_most(edge(bin), sample) && (bin + 1 == launch.bins || !at_most(edge(bin + 1), sample)))
      return bin;
    return search_edges(sample, launch.bins, edge);
  }
};

template <class Edges, bool Closed>
struct EdgeBins {
  template <class T>
  static WF_INLINE u32 find(const HistogramLaunch& launch, State s, T sample) {
    if (!in_range<Closed>(sample, Edges::get(s, 0), Edges::get(s, launch.bins))) return kNoBin;
    return search_edges(sample, launch.bins, [&](u32 i) { return Edges::get(s, i); });
  }
};

}  // namespace wf
