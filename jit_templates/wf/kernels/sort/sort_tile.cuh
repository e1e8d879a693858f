// The first step of a merge sort. A block loads a tile of keys into shared memory, sorts it there,
// and writes it out. Tags take no part in the sort: each is fetched afterwards from where its key
// began.
#pragma once

#include "wf/block/merge_sort.cuh"
#include "wf/kernels/sort/sorting.cuh"

namespace wf {

// Sorts a tile whose item 0 is item `first` of all, and item `index` of its line or segment.
// `left` steps come after this one. Items that `covers` refuses are not written. It reads all its
// input before it writes, so it works in place.
template <class S, class P, class Segments, class Covers>
WF_INLINE void sort_tile(State s, const SortData& data, i64 first, i64 index, u32 left,
                         const Segments& segments, Covers covers) {
  using Key = typename S::Key;
  using Tag = typename S::Tag;
  constexpr int kTile = P::kThreads * P::kItems;
  auto& tile = *shared_tile<P, TileItems<S, kTile>>();
  constexpr int kOrigins = S::kTagged ? kTile : 1;
  u16* const origins = shared_array<u16, kOrigins>();
  const auto [begin, end] = segments.items;
  const auto store = [&, begin = begin, end = end](auto* out, auto item) {
#pragma unroll 4
    for (int i = begin + threadIdx.x; i < end; i += P::kThreads) {
      if (covers(i)) out[first + i] = item(i);
    }
  };

  load_tile<P>(tile.keys, begin, end, [&](int i) { return item_at<Key>(data.keys.in, first + i); });
  __syncthreads();
  const bool relative = S::makes_tags(data) && !data.absolute;
  block_merge_sort<typename S::Order, S::kTagged, P>(s, tile.keys, origins, segments, relative);
  if (Key* const out = S::key_target(data, left)) store(out, [&](int i) { return tile.keys[i]; });

  if constexpr (S::kTagged) {
    Tag* const out = S::tag_target(data, left);
    if (S::makes_tags(data)) {
      const i64 base = relative ? index + data.index_base : first;
      store(out, [&](int i) { return S::tag_of(base + origins[i]); });
    } else {
      __syncthreads();
      load_tile<P>(tile.tags, begin, end,
                   [&](int i) { return item_at<Tag>(data.tags.in, first + i); });
      __syncthreads();
      store(out, [&](int i) { return tile.tags[origins[i]]; });
    }
  }
}

}  // namespace wf
