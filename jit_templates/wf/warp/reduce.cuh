// Reduces across the lanes of a warp by a tree of shuffles. It keeps order, and needs no identity.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

// Reduces each aligned group of `lanes` lanes, a power of two, into its first lane. In each group
// the valid lanes must come first. `Once` is for code that runs only once: it leaves the loop
// rolled, which compiles faster.
template <class F, bool Once = false, class Acc>
WF_INLINE void warp_reduce(State s, Maybe<Acc>& acc, int lanes) {
  const int lane = threadIdx.x % 32;
  const int reach = min(__clz(__brev(~(__ballot_sync(kAllLanes, acc.valid) >> lane))),
                        lanes - (lane & (lanes - 1)));
#pragma unroll(sizeof(Acc) <= 16 && !Once ? 5 : 1)
  for (int distance = 1; distance < 32; distance *= 2) {
    if (distance >= lanes) break;
    const Acc next = shuffle<false>(acc.value, distance);
    if (distance < reach) acc.value = F::combine(s, acc.value, next);
  }
}

}  // namespace wf
