// Folds and scans across the threads of a block. They keep order, and need no identity.
#pragma once

#include "wf/folds.cuh"

namespace wf {

inline constexpr u32 kAllLanes = 0xffffffff;

template <class T, class Move>
WF_INLINE T move_words(const T& value, Move move) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  u32 words[kWords] = {};
  set_part(words, 0, value);
#pragma unroll(kUnroll <kWords>)
  for (int i = 0; i < kWords; ++i) words[i] = move(words[i]);
  return part_at<T>(words, 0);
}

template <bool Up, class T>
WF_INLINE T shuffle(const T& value, int distance) {
  return move_words(value, [=](u32 word) {
    return Up ? __shfl_up_sync(kAllLanes, word, distance)
              : __shfl_down_sync(kAllLanes, word, distance);
  });
}

// The value of another lane.
template <class T>
WF_INLINE T broadcast(const T& value, int lane) {
  return move_words(value, [=](u32 word) { return __shfl_sync(kAllLanes, word, lane); });
}

template <bool Up, class T>
WF_INLINE Maybe<T> shuffle(const Maybe<T>& maybe, int distance) {
  return {shuffle<Up>(maybe.value, distance), shuffle<Up>(maybe.valid, distance) != 0};
}

// Shared memory for `Count` values, left unconstructed. There is one array for each signature.
template <class T, int Count>
WF_INLINE T* shared_array() {
  __shared__ Opaque<sizeof(T), alignof(T)> storage[Count];
  return reinterpret_cast<T*>(storage);
}

// Folds each aligned group of `lanes` lanes, a power of two, into its first lane. In each group the
// valid lanes come first. Code that runs once is not worth the time that it takes to unroll.
template <class F, bool Once = false, class Acc>
WF_INLINE void fold_lanes(State s, Maybe<Acc>& acc, int lanes) {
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

// The same for groups of `lanes` threads: a power of two, or the block. Above 32 the whole block
// must call, and must synchronise before it calls again.
template <class F, int Threads, bool Once = false, class Acc>
WF_INLINE void fold_group(State s, Maybe<Acc>& acc, u32 lanes) {
  Maybe<Acc>* warps = shared_array<Maybe<Acc>, Threads / 32>();
  const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  // A second round folds the warps' results, with the same code.
  u32 width = min(lanes, 32);
#pragma unroll 1
  while (true) {
    fold_lanes<F, Once>(s, acc, width);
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

// A segmented scan. A thread gives the fold of its items since the last segment that ends among
// them, and whether one does. It gets the fold of the segment that is open where its items begin.
// `carry` is that fold before the block's first thread, and becomes the one after its last.
// The block must synchronise before it calls again.
template <class F, int Threads, class Acc>
WF_INLINE Maybe<Acc> scan_open_segment(State s, Maybe<Acc> tail, bool closes, Maybe<Acc>& carry) {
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
