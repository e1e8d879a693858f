// Binary search for many needles in one sorted range. The first steps of every search probe the
// same few items, so each block copies those to shared memory, as a tree. Every search has the same
// number of steps, so a thread runs several side by side, and their loads overlap.
//
// In a range that is too large for L2, each of the last steps would wait for memory. An earlier
// launch then copies one item of each small group to an index, and only the group that a search of
// the index finds is read from the range.
#pragma once

#include "wf/core/comparisons.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/search/parameters.h"

namespace wf {

template <class Sorted, class P>
WF_INLINE void write_index(const SearchLaunch& launch, State s) {
  const i64 group = i64{blockIdx.x} * P::kThreads + threadIdx.x;
  if (group >= launch.count >> launch.group_bits) return;
  static_cast<typename Sorted::Value*>(launch.index)[group] =
      Sorted::get(s, ((group + 1) << launch.group_bits) - 1);
}

// Index is u32 where the count allows, which takes fewer instructions.
template <class Sorted, class Needles, class Out, class Order, bool Upper, class Index, class P>
WF_INLINE void search(const SearchLaunch& launch, State s) {
  using Item = typename Sorted::Value;
  const int threads = blockDim.x;
  const auto before = [&](const Item& item, const typename Needles::Value& needle) {
    if constexpr (Upper) {
      return !Order::test(s, needle, item);
    } else {
      return Order::test(s, item, needle);
    }
  };

  const auto read = [&](bool indexed, Index place) {
    if (!indexed) return Sorted::get(s, place);
    return load<Item, Cache::kReadOnly>(static_cast<const char*>(launch.index) +
                                        place * i64{sizeof(Item)});
  };
  const bool has_index = launch.group_bits > 0;
  const Index first_length = launch.count >> launch.group_bits;

  // Node n of the first levels has the children 2n and 2n + 1.
  char* const memory = dynamic_shared();
  Item* const tree = reinterpret_cast<Item*>(memory);
#pragma unroll 1
  for (u32 node = threadIdx.x + 1; node < 1 << launch.levels; node += threads) {
    Index low = 0, length = first_length;
    for (int bit = 30 - __clz(node); bit >= 0; --bit) {
      if (node >> bit & 1) low += length / 2;
      length -= length / 2;
    }
    tree[node] = read(has_index, low + length / 2);
  }
  __syncthreads();

  const int tile = threads * P::kItems;
  const i64 begin = blockIdx.x * launch.block_needles;
  const i64 end = min(begin + launch.block_needles, launch.needles);
#pragma unroll 1
  for (i64 first = begin + threadIdx.x; first < end; first += tile) {
    const int left = min(end - first, i64{tile});
    const auto needle_of = [&](int j) -> u64 {
      return first + (j * threads < left ? j * threads : 0);
    };
    const auto line_start = [&](int j) -> Index {
      if (launch.line_needles.value == 0) return 0;
      u64 line = needle_of(j);
      take_digit(line, launch.line_needles);
      return line * launch.count;
    };
    typename Needles::Value needles[P::kItems];
    Index low[P::kItems];
    u32 node[P::kItems];
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      needles[j] = Needles::get(s, needle_of(j));
      low[j] = line_start(j);
      node[j] = 1;
    }

    Index length = first_length;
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
    const auto finish = [&](bool indexed) {
#pragma unroll 1
      for (; length > 0; length -= max(length / 2, Index{1})) {
        Item items[P::kItems];
#pragma unroll
        for (int j = 0; j < P::kItems; ++j) items[j] = read(indexed, low[j] + length / 2);
#pragma unroll
        for (int j = 0; j < P::kItems; ++j)
          low[j] += before(items[j], needles[j]) ? max(length / 2, Index{1}) : 0;
      }
    };
    if (has_index) {
      finish(true);
      length = (Index{1} << launch.group_bits) - 1;
#pragma unroll
      for (int j = 0; j < P::kItems; ++j)
        low[j] = min(low[j] << launch.group_bits, static_cast<Index>(launch.count) - length);
    }
    finish(false);
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (j * threads >= left) continue;
      Out::put(s, first + j * threads,
               static_cast<typename Out::Value>(low[j] - line_start(j) + launch.index_base));
    }
  }
}

}  // namespace wf
