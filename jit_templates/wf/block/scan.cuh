// Scans across the threads of a block. Each warp scans its lanes and leaves its total in shared
// memory, and every thread then adds the totals of the warps before its own. It needs no identity.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

// An exclusive segmented scan. `closes` says whether a segment ends among this thread's items, and
// `tail` is the fold of its items after the last such end. The result is the fold so far of the
// segment that is open where the thread's items begin.
//
// `carry` is that fold before the block's first thread, and becomes the one after its last. The
// block must synchronise before it calls again.
template <class F, int Threads, class Acc>
WF_INLINE Maybe<Acc> block_segmented_scan(State s, Maybe<Acc> tail, bool closes,
                                          Maybe<Acc>& carry) {
  struct Summary {
    Maybe<Acc> tail;
    bool closes;
  };
  const int lane = threadIdx.x % 32;
  const u32 closing = __ballot_sync(kAllLanes, closes);
  const int start = 31 - __clz((closing | 1) & (kAllLanes >> (31 - lane)));
#pragma unroll(sizeof(Acc) <= 16 ? 5 : 1)
  for (int distance = 1; distance < 32; distance *= 2) {
    Maybe<Acc> before = shuffle<true>(tail, distance);
    before.valid &= lane - distance >= start;
    join<F>(s, before, tail);
    tail = before;
  }

  Summary* warps = shared_array<Summary, Threads / 32>();
  if (lane == 31) warps[threadIdx.x / 32] = {tail, closing != 0};
  __syncthreads();
  Maybe<Acc> open;
#pragma unroll(sizeof(Acc) <= 16 ? Threads / 32 : 1)
  for (int w = 0; w < Threads / 32; ++w) {
    if (w == threadIdx.x / 32) open = carry;
    carry.valid &= !warps[w].closes;
    join<F>(s, carry, warps[w].tail);
  }

  Maybe<Acc> before = shuffle<true>(tail, 1);
  before.valid &= lane > 0;
  open.valid &= (closing & ~(kAllLanes << lane)) == 0;
  join<F>(s, open, before);
  return open;
}

}  // namespace wf
