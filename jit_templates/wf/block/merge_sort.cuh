// A stable merge sort of all the segments that lie in one tile. Each thread sorts its own items in
// registers, and each round then merges pairs of sorted runs through shared memory. Items never
// leave their segment, so a round merges only the one segment that crosses from a run into the
// next.
#pragma once

#include "wf/block/merge.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

struct Interval {
  int begin, end;
};

// A thread's bits for the items of a tile that lie outside `items`.
template <class P>
WF_INLINE u32 bits_outside(Interval items) {
  const int place = threadIdx.x * P::kItems;
  return ((1U << clamp(items.begin - place, 0, P::kItems)) - 1) |
         kAllLanes << clamp(items.end - place, 0, P::kItems);
}

// This is the simplest description of a tile's segments. Each has:
//
//   items         the interval of the tile that is to be sorted
//   heads()       a bit for each item of this thread that starts a segment, or lies in none
//   around(t)     the segment that holds thread t's first item
struct OneSegment {
  Interval items;

  WF_INLINE u32 heads() const { return 0; }
  WF_INLINE Interval around(int) const { return items; }
};

// Sorts `keys`, which lie in shared memory. With `Tracks`, origins[i] gets the place that key i had
// before: within its segment if `relative`, else within the tile. It ends with a barrier.
template <class Order, bool Tracks, class P, class Key, class Segments>
WF_INLINE void block_merge_sort(State s, Key* keys, u16* origins, const Segments& segments,
                                bool relative) {
  constexpr int kItems = P::kItems;
  constexpr u32 kPairs = (1U << kItems) - 2;
  // A warp whose items cross no segment's end takes a faster path, unless large keys would make
  // that slow to compile.
  constexpr bool kHasShortcuts = sizeof(Key) <= 16;
  const int thread = threadIdx.x, place = thread * kItems;
  const u32 heads = segments.heads() | bits_outside<P>(segments.items);
  Key own[kItems];
  u32 from[kItems];
  int head = segments.around(thread).begin;
#pragma unroll
  for (int j = 0; j < kItems; ++j) {
    own[j] = keys[place + j];
    if (heads >> j & 1) head = place + j;
    from[j] = place + j - (relative ? head : 0);
  }

  // Each thread sorts its own items by odd-even transposition, for as many sweeps as its longest
  // segment needs. Bit j of `apart` keeps items j - 1 and j from swapping. Unrolled, this loop
  // would take longer to compile than all the rest.
  const auto transpose = [&](u32 apart) {
    const auto order_pair = [&](int j) {
      const Key left = own[j - 1], right = own[j];
      const u32 left_from = from[j - 1], right_from = from[j];
      const bool swaps = (apart >> j & 1) == 0 && Order::precedes(s, right, left);
      own[j - 1] = swaps ? right : left;
      own[j] = swaps ? left : right;
      from[j - 1] = swaps ? right_from : left_from;
      from[j] = swaps ? left_from : right_from;
    };
#pragma unroll 1
    for (u32 joined = ~apart & kPairs;; joined &= joined << 1) {
#pragma unroll
      for (int j = 1; j < kItems; j += 2) order_pair(j);
#pragma unroll
      for (int j = 2; j < kItems; j += 2) order_pair(j);
      joined &= joined << 1;
      if (joined == 0) break;
    }
  };
  if (kHasShortcuts && __all_sync(kAllLanes, (heads & kPairs) == 0)) {
    transpose(0);
  } else {
    transpose(heads);
  }

  // Each round merges pairs of runs, where a run is the items of `width` threads.
  bool changed = true;
#pragma unroll 1
  for (int width = 1;; width *= 2) {
    if (changed) {
#pragma unroll
      for (int j = 0; j < kItems; ++j) {
        keys[place + j] = own[j];
        if constexpr (Tracks) origins[place + j] = from[j];
      }
    }
    if (width * kItems >= segments.items.end) break;
    const auto barrier = [&] { width < 32 ? __syncwarp() : __syncthreads(); };
    barrier();

    const int second = (thread & -width) | width, middle = second * kItems;
    const Interval open = middle < segments.items.end ? segments.around(second) : Interval{0, 0};
    const int first = max(open.begin, middle - width * kItems);
    const int end = min(open.end, middle + width * kItems);
    changed = first < middle && middle < end && place < end && first < place + kItems;
    const bool is_cut = changed && (place < first || end < place + kItems);
    const bool none_is_cut = kHasShortcuts && !__any_sync(kAllLanes, is_cut);
    const auto take = [&](int j, const Key& key, int source) {
      own[j] = key;
      if constexpr (Tracks) from[j] = origins[source];
    };
    if (changed) {
      const int a = merge_path_search<Order>(s, keys, first, middle, end, max(place, first));
      none_is_cut ? serial_merge<Order, kItems, true>(s, keys, first, middle, end, place, a, take)
                  : serial_merge<Order, kItems, false>(s, keys, first, middle, end, place, a, take);
    }
    barrier();
  }
  __syncthreads();
}

}  // namespace wf
