// Scans across the lanes of a warp, by the Kogge-Stone method: in each of five rounds, a lane adds
// the value of the lane that lies 1, 2, 4, 8 or 16 before it.
#pragma once

#include "wf/warp/shuffle.cuh"

namespace wf {

WF_INLINE u32 warp_inclusive_sum(u32 value) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const u32 before = shuffle<true>(value, distance);
    if (threadIdx.x % 32 >= distance) value += before;
  }
  return value;
}

// Every lane gets the sum of all.
WF_INLINE u32 warp_sum(u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  return broadcast(warp_inclusive_sum(value), 31);
#endif
}

// Scans the packs of a warp tile. The warp calls add() for each row in turn. An item that is a head
// starts a new run, and the open run is the items since the last head.
template <class F, int Rows>
struct WarpTileScan {
  using Acc = typename F::Acc;

  Acc before[Rows];  // for each row, the fold of the open run up to this thread's pack
  u32 reaching = 0;  // bit k: the run of before[k] began ahead of the warp tile
  Acc total;         // of the open run, after the rows so far
  bool any_head = false;

  // `tail` is the fold of the pack, from its last head if it has one.
  template <bool Segmented>
  WF_INLINE void add(State s, int k, Acc tail, bool has_head) {
    const int lane = threadIdx.x % 32;
    const u32 heads = Segmented ? __ballot_sync(kAllLanes, has_head) : 0;
    const u32 so_far = heads & kAllLanes >> (31 - lane);
    const int reach = Segmented ? lane - 31 + __clz(so_far | 1) : lane;
#pragma unroll(sizeof(Acc) <= 16 ? 5 : 1)
    for (int distance = 1; distance < 32; distance *= 2) {
      const Acc earlier = shuffle<true>(tail, distance);
      if (distance <= reach) tail = F::combine(s, earlier, tail);
    }
    if (k > 0 && so_far == 0) tail = F::combine(s, total, tail);
    const Acc left = shuffle<true>(tail, 1);
    before[k] = k > 0 && lane == 0 ? total : left;
    total = broadcast(tail, 31);
    reaching |= u32{!any_head && (heads & ~(kAllLanes << lane)) == 0} << k;
    any_head |= heads != 0;
  }

  // before[k], which is absent for the first pack of the warp tile.
  WF_INLINE Maybe<Acc> within(int k) const { return {before[k], k > 0 || threadIdx.x % 32 > 0}; }
};

// Counts the marked items of a warp tile. marks[k] has a bit for each item of this thread's pack in
// row k: the low half for output 0, and the high half for output 1. ranks[k] gets the number of
// marks before that pack, and the total is returned, both in the same two halves.
template <int Rows, int Ways>
WF_INLINE u32 rank_marks(const u32* marks, u32* ranks) {
  // With only one output the high half is free, so two rows share the shuffles.
  constexpr int kShared = Ways == 1 && Rows % 2 == 0 ? 2 : 1;
  u32 total = 0;
#pragma unroll
  for (int k = 0; k < Rows; k += kShared) {
    const u32 own = kShared == 2 ? __popc(marks[k]) | __popc(marks[k + kShared - 1]) << 16
                                 : __popc(marks[k] & 0xffff) | __popc(marks[k] >> 16) << 16;
    u32 sum = own;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const u32 earlier = shuffle<true>(sum, distance);
      if (threadIdx.x % 32 >= distance) sum += earlier;
    }
    const u32 row = broadcast(sum, 31);
    sum -= own;
#pragma unroll
    for (int half = 0; half < kShared; ++half) {
      const u32 keep = kShared == 2 ? 0xffff : kAllLanes;
      ranks[k + half] = total + (sum >> 16 * half & keep);
      total += row >> 16 * half & keep;
    }
  }
  return total;
}

}  // namespace wf
