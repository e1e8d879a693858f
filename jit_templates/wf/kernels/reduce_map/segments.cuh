// Reduce-then-map over segments.
//
// short_segments: a warp takes a few neighbouring segments. It stages as many as fit its tile, and
// gives each to 1, 4 or 32 lanes by its length. A segment that is longer than the tile goes on a
// list in temp storage, cut into slices. long_segments: blocks take the listed slices in turn, as
// slices.cuh tells. The order of a list varies, but no result depends on it.
#pragma once

#include "wf/iterator/offsets.cuh"
#include "wf/kernels/reduce_map/slices.cuh"

namespace wf {

// The whole warp lists one segment.
WF_INLINE void list_slices(const LinesLaunch<1>& launch, i64 segment, i64 begin, i64 length) {
  const u64 slices = (length - 1) / launch.slice_items + 1;
  const SliceList& list = slices == 1 ? launch.whole : launch.sliced;
  u64 first = 0;
  if (threadIdx.x % 32 == 0) first = atomicAdd(list.count, slices);
  first = broadcast(first, 0);
#pragma unroll 1
  for (i64 i = threadIdx.x % 32; i < slices && first + i < list.capacity; i += 32)
    list.entries[first + i] = {segment, begin, length, i};
}

template <class L, class Offsets, class Ends, class P>
WF_INLINE void short_segments(const LinesLaunch<1>& launch, State s) {
  const int lane = threadIdx.x % 32;
  i64 next = (i64{blockIdx.x} * (P::kThreads / 32) + threadIdx.x / 32) * launch.tile_lines;
  const i64 stop = min(next + launch.tile_lines, launch.lines);
#pragma unroll 1
  while (next < stop) {
    // Each lane looks at one segment. The tile takes those that follow on without a gap.
    const i64 segment = min(next + lane, stop - 1);
    const i64 begin = offset_at<Offsets>(s, segment, launch.length);
    i64 end;
    if constexpr (kSame<Ends, void>) {
      end = max(begin, offset_at<Offsets>(s, segment + 1, launch.length));
    } else {
      end = max(begin, offset_at<Ends>(s, segment, launch.length));
    }
    const i64 origin = broadcast(begin, 0);
    const bool follows = (shuffle<true>(end, 1) == begin) | (lane == 0);
    const bool fits = next + lane < stop && follows && end - origin <= launch.tile_items;
    const int taken = __clz(__brev(~__ballot_sync(kAllLanes, fits)));
    if (taken == 0) {
      list_slices(launch, next++, origin, broadcast(end, 0) - origin);
      continue;
    }

    const int start = begin - origin, length = end - begin;
    const WarpTile<L, P::kVector, 1> tile(launch, s, origin, broadcast(start + length, taken - 1));
    const int wanted = length <= 16 ? 1 : length <= 128 ? 4 : 32;
#pragma unroll 1
    for (u32 left = kAllLanes >> (32 - taken); left != 0;) {
      // A round serves segments that want as many lanes as the first one that is left.
      const int lanes = broadcast(wanted, __ffs(left) - 1);
      u32 alike = left & __ballot_sync(kAllLanes, wanted == lanes);
      int owner = -1;
      if (lanes == 1) {
        if (alike >> lane & 1) owner = lane;
        left &= ~alike;
      } else {
#pragma unroll 1
        for (int group = 0; group < 32 && alike != 0; group += lanes, alike &= alike - 1) {
          if ((lane & -lanes) == group) owner = __ffs(alike) - 1;
          left &= ~(alike & -alike);
        }
      }
      tile.run(s, owner >= 0, next + owner, broadcast(start, owner & 31),
               broadcast(length, owner & 31), lanes);
    }
    tile.store(s);
    next += taken;
  }
}

WF_INLINE i64 listed_count(const SliceList& list) { return min(*list.count, list.capacity); }

WF_INLINE Slice listed_slice(const SliceList& list, i64 i) {
  const ListedSlice entry = list.entries[i];
  return {entry.segment, entry.length, entry.begin, entry.slice, i - entry.slice, i};
}

// The first pass also does all of the work on the segments that have one slice.
template <class L, class P>
WF_INLINE void long_segments(const LinesLaunch<1>& launch, State s) {
  const i64 sliced = listed_count(launch.sliced);
  const i64 all = sliced + (launch.pass == 0 ? listed_count(launch.whole) : 0);
#pragma unroll 1
  for (i64 i = blockIdx.x; i < all; i += gridDim.x) {
    const bool whole = i >= sliced;
    run_slice<L, P, false>(
        launch, s, listed_slice(whole ? launch.whole : launch.sliced, whole ? i - sliced : i),
        whole ? kAllPasses : launch.pass);
    __syncthreads();
  }
}

template <class L, class P>
WF_INLINE void join_segments(const LinesLaunch<1>& launch, State s) {
  const i64 count = listed_count(launch.sliced);
#pragma unroll 1
  for (i64 i = blockIdx.x; i < count; i += gridDim.x) {
    const Slice first = listed_slice(launch.sliced, i);
    if (first.index != 0) continue;
    const u32 slices = min((first.length - 1) / launch.slice_items + 1, count - i);
    join_partials<L, P>(launch, s, first, threadIdx.x < launch.join_lanes ? slices : 0,
                        launch.join_lanes);
  }
}

}  // namespace wf
