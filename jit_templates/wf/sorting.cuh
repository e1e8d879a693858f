// What the kernels of a sort share. They work on dense buffers, which staging.cuh fills from
// iterators and drains into them.
#pragma once

#include "wf/collectives.cuh"
#include "wf/loads.cuh"
#include "wf/orders.cuh"
#include "wf/sort_parameters.h"

namespace wf {

struct NoTag {};

// A tag moves with each key: its value, or with `Indexes` its index.
template <class K, class T, class O, bool Indexes>
struct Sorting {
  using Key = K;
  using Tag = T;
  using Order = O;
  static constexpr bool kTagged = !kSame<T, NoTag>;

  // Whether the first step makes the tags, and does not read them.
  static WF_INLINE bool makes_tags(const SortData& data) {
    return Indexes && data.tags.in == nullptr;
  }
  static WF_INLINE Tag tag_of(i64 index) {
    if constexpr (Indexes) {
      return static_cast<Tag>(index);
    } else {
      return {};
    }
  }

  // What a step writes, if `left` more come after it. The keys are null if nobody needs them.
  static WF_INLINE Key* key_target(const SortData& data, u32 left) {
    if (kTagged && left == 0 && !data.keeps_keys) return nullptr;
    return static_cast<Key*>(data.keys.buffers[left % 2]);
  }
  static WF_INLINE Tag* tag_target(const SortData& data, u32 left) {
    return static_cast<Tag*>(data.tags.buffers[left % 2]);
  }
};

template <class T>
WF_INLINE T item_at(const void* items, i64 index) {
  return load<T, Cache::kPlain>(static_cast<const char*>(items) + index * i64{sizeof(T)});
}

// Shared memory for a tile of keys, and later for its tags.
template <class S, int Count>
union TileItems {
  typename S::Key keys[Count];
  typename S::Tag tags[Count];
};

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
