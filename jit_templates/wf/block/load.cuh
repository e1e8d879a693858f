// Visits and loads a block's tile in a striped arrangement: neighbouring threads take neighbouring
// items, so that their accesses to global memory are coalesced.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// Calls visit(j, i) for this thread's items i of a tile, below `count`. Neighbouring threads take
// neighbouring items. A whole tile has code of its own, without the tests.
template <class P, class Visit>
WF_INLINE void for_rows(int count, Visit visit) {
  const int thread = threadIdx.x;
  if (count == P::kThreads * P::kItems) {
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) visit(j, j * P::kThreads + thread);
  } else {
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (j * P::kThreads < count - thread) visit(j, j * P::kThreads + thread);
    }
  }
}

// Sets tile[i] to get(i), from `begin` to `end`. A thread's loads all start before it waits.
template <class P, class T, class Get>
WF_INLINE void load_tile(T* tile, int begin, int end, Get get) {
  T items[P::kItems];
  const int thread = threadIdx.x;
#pragma unroll
  for (int j = 0; j < P::kItems; ++j)
    items[j] = get(min(begin + j * P::kThreads + thread, end - 1));
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    if (begin + j * P::kThreads + thread < end) tile[begin + j * P::kThreads + thread] = items[j];
  }
}

}  // namespace wf
