// Sorts ragged segments. The items are cut into windows, each a little shorter than a tile. A block
// loads the tile that starts with its window, and sorts at once all the segments that begin in the
// window and end in the tile.
//
// At most one segment of each window is too long for that. An earlier launch, which also marks
// where segments begin, puts the tiles of those on a list for merge_sort.cuh.
#pragma once

#include "wf/grid/segment_marks.cuh"
#include "wf/kernels/sort/sort_tile.cuh"

namespace wf {

// Marks all segments, and lists the tiles of those that are too long for sort_windows. Sorter is
// the policy of the kernels that sort.
template <class Begins, class Ends, class Sorter, class P>
WF_INLINE void list_segments(const MergeSortLaunch& launch, State s) {
  constexpr u32 kTile = Sorter::kThreads * Sorter::kItems;
  constexpr u32 kWindow = window_threads(Sorter::kThreads) * Sorter::kItems;
  mark_segments<Begins, Ends, P>(launch.marks, s, [&](i64 begin, i64 end) {
    if (!__any_sync(kAllLanes, end - begin > kTile - kWindow)) return;
    const bool listed = end - begin + static_cast<i64>(static_cast<u64>(begin) % kWindow) > kTile;
    const u32 tiles = listed ? static_cast<u64>(end - begin + kTile - 1) / kTile : 1;
    const u32 passes = 32 - __clz(tiles - 1);
    u64 first = 0;
    if (listed) first = atomicAdd(&launch.totals->count, u64{tiles});
    if (passes > 0) atomicMax(&launch.totals->passes, passes);
#pragma unroll 1
    for (u32 waiting = __ballot_sync(kAllLanes, listed); waiting != 0; waiting &= waiting - 1) {
      const int owner = __ffs(waiting) - 1;
      const u64 at = broadcast(first, owner);
      Piece piece{broadcast(begin, owner), broadcast(end - begin, owner), threadIdx.x % 32,
                  broadcast(passes, owner)};
      for (const u32 all = broadcast(tiles, owner);
           piece.tile < all && at + piece.tile < launch.tiles; piece.tile += 32) {
        launch.pieces[at + piece.tile] = piece;
      }
    }
  });
}

// The segments of a tile, for block_merge_sort. It finds them from the breaks, which are the items
// that begin a segment or lie in none.
template <class P>
class Window {
  static constexpr int kTile = P::kThreads * P::kItems;

  u32 breaks_;
  Interval* nearest_;  // the breaks at or before, and at or after, each thread's first item

 public:
  Interval items;

  // `breaks` has a bit for each of this thread's items, and one for the item after them.
  WF_INLINE explicit Window(u32 breaks)
      : breaks_(breaks), nearest_(shared_array<Interval, P::kThreads>()) {
    constexpr int kNone = kTile + 1;
    __shared__ Interval warps[P::kThreads / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, place = threadIdx.x * P::kItems;
    breaks &= kAllLanes >> (31 - P::kItems);
    const int last = place + 31 - __clz(breaks), next = place + __ffs(breaks) - 1;
    const u32 some = __ballot_sync(kAllLanes, breaks != 0);
    const u32 below = some & ~(kAllLanes << lane), above = some & kAllLanes << lane;
    Interval found{broadcast(last, 31 - __clz(below | 1)), broadcast(next, __ffs(above) - 1 & 31)};
    const Interval all{broadcast(last, 31 - __clz(some | 1)),
                       broadcast(next, __ffs(some) - 1 & 31)};
    if (lane == 0) warps[warp] = some != 0 ? all : Interval{0, kNone};
    __syncthreads();
    if (below == 0) found.begin = 0;
    if (above == 0) found.end = kNone;
#pragma unroll
    for (int w = 0; w < P::kThreads / 32; ++w) {
      if (w < warp) found.begin = max(found.begin, warps[w].begin);
      if (w > warp) found.end = min(found.end, warps[w].end);
    }
    if (breaks & 1) found.begin = place;
    nearest_[threadIdx.x] = found;
    __syncthreads();
    const Interval edge = nearest_[window_threads(P::kThreads)];
    items = {nearest_[0].end, edge.end != kNone ? edge.end : edge.begin};
  }

  WF_INLINE u32 heads() const { return breaks_; }
  WF_INLINE Interval around(int thread) const {
    return {max(nearest_[thread].begin, items.begin), min(nearest_[thread].end, items.end)};
  }
};

template <class S, class Begins, class Ends, class P>
WF_INLINE void sort_windows(const MergeSortLaunch& launch, State s) {
  const i64 first = i64{blockIdx.x} * window_threads(P::kThreads) * P::kItems;
  const i64 own = first + threadIdx.x * P::kItems;
  const Coverage<Begins, Ends> coverage(launch.marks, s);
  Window<P> window(bits_from(launch.marks.heads, own) | ~coverage.bits(own));
  window.items.end = min(i64{window.items.end}, coverage.end - first);
  if (window.items.begin >= window.items.end) return;
  sort_tile<S, P>(s, launch.data, first, 0, 0, window,
                  [&](int i) { return coverage.covers(first + i); });
}

}  // namespace wf
