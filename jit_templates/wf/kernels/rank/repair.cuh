// What a block does when the bounds of a sample have missed: it finds the exact bounds by itself,
// and writes the list that the filter should have written. It reads the items dozens of times, and
// is there only so that no result depends on luck.
#pragma once

#include "wf/kernels/rank/ranking.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

template <class R>
struct Repair {
  // A consistent order needs about 2 ln(length) rounds. This ends the search under any other.
  static constexpr int kMostRounds = 256;

  const typename R::Launch& launch;
  State s;
  const typename R::Line& line;
  const typename R::Source& source;
  i64 length;

  // An item with its place, which is kNoBound for none.
  struct Placed {
    typename R::Item item;
    i64 place;
  };

  WF_INLINE Placed at(i64 place) const { return {source.item(launch, s, line, place), place}; }
  WF_INLINE bool ranks_before(const Placed& a, const Placed& b) const {
    return a.place != kNoBound && b.place != kNoBound && a.place != b.place &&
           R::ranks_before(s, a.item, a.place, b.item, b.place);
  }
  WF_INLINE bool lies_within(const Placed& low, const Placed& own, const Placed& high) const {
    return !ranks_before(own, low) && !ranks_before(high, own);
  }

  // The item of `rank`, by quickselect. A pass counts the items before the pivot. The next pivot is
  // the item with the highest lottery number on the side that is left.
  WF_INLINE Placed find(i64 rank) const {
    __shared__ u64 highest[2], count;
    Placed low{{}, kNoBound}, high = low, pivot = low;
    i64 next = 0;
#pragma unroll 1
    for (int round = 0; round < kMostRounds; ++round) {
      pivot = at(next);
      if (threadIdx.x == 0) highest[0] = highest[1] = count = 0;
      __syncthreads();
      // A lottery number has the place in its low bits, so it is never 0, and no two are the same.
      u64 lower = 0, higher = 0, before = 0;
      const u64 places = ~u64{0} >> __clzll(length);
#pragma unroll 1
      for (i64 i = threadIdx.x; i < length; i += blockDim.x) {
        const Placed own = at(i);
        const bool is_lower = ranks_before(own, pivot);
        before += is_lower;
        if (i == pivot.place || i == low.place || i == high.place || !lies_within(low, own, high))
          continue;
        const u64 number = scramble(i + (u64{launch.seed + round} << 32)) & ~places | (i + 1);
        lower = is_lower ? max(lower, number) : lower;
        higher = is_lower ? higher : max(higher, number);
      }
      atomicMax(&highest[0], lower);
      atomicMax(&highest[1], higher);
      atomicAdd(&count, before);
      __syncthreads();
      const i64 pivot_rank = count;
      next = (highest[pivot_rank < rank] & places) - 1;
      __syncthreads();
      if (pivot_rank == rank || next < 0) break;
      if (pivot_rank < rank) {
        low = pivot;
      } else {
        high = pivot;
      }
    }
    return pivot;
  }

  // Lists the items of the ranks from `first` to `last` in `to`, from `begin` on.
  WF_INLINE void list(i64 first, i64 last, const RankList& to, i64 begin) const {
    Placed low, high{{}, kNoBound};
#pragma unroll 1
    for (int bound = first > 0 ? 0 : 1; bound < 2; ++bound) {
      low = high;
      high = find(bound == 0 ? first : last);
    }
    // One warp lists them. Under an inconsistent order they may be too few, and it fills up.
    i64 listed = 0;
#pragma unroll 1
    for (i64 base = 0; threadIdx.x < 32 && listed <= last - first; base += 32) {
      const bool fills = base >= length;
      const Placed own = at(min(base + threadIdx.x, length - 1));
      const bool keeps = fills || (base + threadIdx.x < length && lies_within(low, own, high));
      const u32 kept = __ballot_sync(kAllLanes, keeps);
      const i64 slot = listed + __popc(kept & ~(kAllLanes << threadIdx.x));
      if (keeps && slot <= last - first)
        R::append(to, begin + slot, own.item, source.index(own.place));
      listed += __popc(kept);
    }
    __syncthreads();
  }
};

}  // namespace wf
