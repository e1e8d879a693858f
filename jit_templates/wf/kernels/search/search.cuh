// Binary search for many needles in one sorted range. The first steps of every search probe the
// same few items, so each block copies those to shared memory, as a tree. Every search has the same
// number of steps, so a thread runs several side by side, and their loads overlap.
#pragma once

#include "wf/core/comparisons.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/search/parameters.h"

namespace wf {

// Index is u32 where the count allows, which takes fewer instructions.
template <class Sorted, class Needles, class Out, class Order, bool Upper, class Index, class P>
WF_INLINE void search(const SearchLaunch& launch, State s) {
  using Item = typename Sorted::Value;
  const auto before = [&](const Item& item, const typename Needles::Value& needle) {
    if constexpr (Upper) {
      return !Order::test(s, needle, item);
    } else {
      return Order::test(s, item, needle);
    }
  };

  // Node n of the first levels has the children 2n and 2n + 1.
  char* const memory = dynamic_shared();
  Item* const tree = reinterpret_cast<Item*>(memory);
#pragma unroll 1
  for (u32 node = threadIdx.x + 1; node < 1 << launch.levels; node += P::kThreads) {
    Index low = 0, length = launch.count;
    for (int bit = 30 - __clz(node); bit >= 0; --bit) {
      if (node >> bit & 1) low += length / 2;
      length -= length / 2;
    }
    tree[node] = Sorted::get(s, low + length / 2);
  }
  __syncthreads();

  constexpr int kTile = P::kThreads * P::kItems;
#pragma unroll 1
  for (i64 first = i64{blockIdx.x} * kTile + threadIdx.x; first < launch.needles;
       first += i64{gridDim.x} * kTile) {
    const int left = min(launch.needles - first, i64{kTile});
    typename Needles::Value needles[P::kItems];
    Index low[P::kItems];
    u32 node[P::kItems];
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      needles[j] = Needles::get(s, first + (j * P::kThreads < left ? j * P::kThreads : 0));
      low[j] = 0;
      node[j] = 1;
    }

    Index length = launch.count;
#pragma unroll 1
    for (u32 level = 0; level < launch.levels; ++level, length -= length / 2) {
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) {
        const bool passed = before(tree[node[j]], needles[j]);
        node[j] = 2 * node[j] + passed;
        low[j] += passed ? length / 2 : 0;
      }
    }
    // The last step, with one item left, asks about that item itself.
#pragma unroll 1
    for (; length > 0; length -= max(length / 2, Index{1})) {
      Item items[P::kItems];
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) items[j] = Sorted::get(s, low[j] + length / 2);
#pragma unroll
      for (int j = 0; j < P::kItems; ++j)
        low[j] += before(items[j], needles[j]) ? max(length / 2, Index{1}) : 0;
    }
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (j * P::kThreads >= left) continue;
      Out::put(s, first + j * P::kThreads,
               static_cast<typename Out::Value>(low[j] + launch.index_base));
    }
  }
}

}  // namespace wf
