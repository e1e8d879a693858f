// Merge sort of lines, or of the long segments that segments.cuh has listed. In the first launch
// each block sorts a tile. Each later launch merges pairs of sorted runs from one buffer into the
// other, which doubles their length.
#pragma once

#include "wf/kernels/sort/merge_tiles.cuh"
#include "wf/kernels/sort/sort_tile.cuh"

namespace wf {

// The tiles of a merge sort: those on the list of long segments if `Listed`, else those of lines.
template <bool Listed>
struct Pieces {
  const MergeSortLaunch& launch;

  WF_INLINE u32 count() const {
    // Only overlapping segments list more than there is room for.
    return Listed ? min(launch.totals->count, u64{launch.tiles}) : launch.tiles;
  }
  WF_INLINE Piece operator[](u32 index) const {
    if constexpr (Listed) return launch.pieces[index];
    const u32 tile = take_digit(index, launch.line_tiles);
    const i64 begin = index * launch.length;
    return {begin, min(launch.length, launch.count - begin), tile, launch.passes};
  }
};

// The segments of a tile that holds short lines of one length, for block_merge_sort.
template <class P>
struct Periodic {
  Interval items;
  Divisor period;

  WF_INLINE Interval around(int thread) const {
    const int begin = quotient(thread * P::kItems, period) * period.value;
    return {begin, min(begin + static_cast<int>(period.value), items.end)};
  }
  WF_INLINE u32 heads() const {
    const int place = threadIdx.x * P::kItems;
    u32 bits = 0;
#pragma unroll 1
    for (int j = around(threadIdx.x).begin - place; j < P::kItems; j += period.value) {
      if (j >= 0) bits |= 1U << j;
    }
    return bits;
  }
};

template <class S, bool Listed, class P>
WF_INLINE void sort_pieces(const MergeSortLaunch& launch, State s) {
  constexpr int kTile = P::kThreads * P::kItems;
  const Pieces<Listed> pieces{launch};
  const u32 count = pieces.count();
#pragma unroll 1
  for (u32 index = blockIdx.x; index < count; index += gridDim.x) {
    const Piece piece = pieces[index];
    const i64 offset = i64{piece.tile} * kTile;
    const Periodic<P> lines{{0, static_cast<int>(min(piece.length - offset, i64{kTile}))},
                            launch.period};
    sort_tile<S, P>(s, launch.data, piece.begin + offset, offset, piece.passes, lines,
                    [](int) { return true; });
    if constexpr (!Listed) return;
    __syncthreads();
  }
}

// One pass, as a problem for merge_tiles. Its `step` is the number of passes that the piece has
// after this one.
template <class S, bool Listed, int Tile>
struct MergePass {
  static constexpr bool kUneven = Listed;

  const MergeSortLaunch& launch;

  WF_INLINE RunPair runs(u32 index) const {
    const Piece piece = Pieces<Listed>{launch}[index];
    if (launch.pass >= piece.passes) return {};
    const i64 run = i64{Tile} << launch.pass;
    const i64 pair = (piece.tile >> launch.pass & ~1U) * run, begin = piece.begin + pair;
    const i64 first = min(run, piece.length - pair), second = min(run, piece.length - pair - first);
    return {begin,
            first,
            begin + first,
            second,
            begin,
            i64{piece.tile} * Tile - pair,
            piece.passes - launch.pass - 1};
  }
  WF_INLINE auto key(u32 left, bool, i64 index) const {
    return item_at<typename S::Key>(launch.data.keys.buffers[(left + 1) % 2], index);
  }
  WF_INLINE auto tag(u32 left, bool, i64 index) const {
    return item_at<typename S::Tag>(launch.data.tags.buffers[(left + 1) % 2], index);
  }
  WF_INLINE void put_key(u32 left, i64 index, const typename S::Key& key) const {
    if (!S::kTagged || left > 0 || launch.data.keeps_keys)
      static_cast<typename S::Key*>(launch.data.keys.buffers[left % 2])[index] = key;
  }
  WF_INLINE void put_tag(u32 left, i64 index, const typename S::Tag& tag) const {
    S::tag_target(launch.data, left)[index] = tag;
  }
};

template <class S, bool Listed, class P>
WF_INLINE void merge_runs(const MergeSortLaunch& launch, State s) {
  // The host launches the passes that one segment of all the items would need.
  if (Listed && launch.pass >= launch.totals->passes) return;
  merge_tiles<S, P>(s, MergePass<S, Listed, P::kThreads * P::kItems>{launch},
                    Pieces<Listed>{launch}.count(), launch.list);
}

}  // namespace wf
