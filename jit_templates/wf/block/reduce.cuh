// Reduces across the threads of a block. Each warp reduces its lanes and leaves the result in
// shared memory, and one warp then reduces those. It keeps order, and needs no identity.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/warp/reduce.cuh"

namespace wf {

// Reduces each aligned group of `lanes` threads into its first thread. `lanes` is a power of two,
// or the whole block. If it is above 32 the whole block must call, and must synchronise before it
// calls again.
template <class F, int Threads, bool Once = false, class Acc>
WF_INLINE void block_reduce(State s, Maybe<Acc>& acc, u32 lanes) {
  Maybe<Acc>* warps = shared_array<Maybe<Acc>, Threads / 32>();
  const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  // A second round folds the warps' results, with the same code.
  u32 width = min(lanes, 32);
#pragma unroll 1
  while (true) {
    warp_reduce<F, Once>(s, acc, width);
    if (lanes <= 32) return;
    if (lane == 0) warps[warp] = acc;
    __syncthreads();
    width = 1 << (32 - __clz(lanes / 32 - 1));
    acc.valid = false;
    if ((warp & (width - 1)) == 0 && lane < lanes / 32 && warp + lane < Threads / 32) {
      acc = warps[warp + lane];
    }
    lanes = 0;
  }
}

}  // namespace wf
