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
WF_INLINE void list_slices(const LinesLaunch<0>& launch, i64 segment, i64 begin, i64 length) {
  const u64 slices = (length - 1) / launch.slice_items + 1;
  const SliceList& list = slices == 1 ? launch.whole : launch.sliced;
  u64 first = 0;
  if (threadIdx.x % 32 == 0) first = atomicAdd(list.count, slices);
  first = broadcast(first, 0);
#pragma unroll 1
  for (i64 i = threadIdx.x % 32; i < slices && first + i < list.capacity; i += 32)
    list.entries[first + i] = {segment, begin, length, i};
}

// Takes up to 32 segments through the job. Lane i knows where segment `first` + i lies in the tile.
template <class Tile>
WF_INLINE void run_segments(const LinesLaunch<0>& launch, State s, const Tile& tile, i64 first,
                            int count, int start, int length) {
  const int lane = threadIdx.x % 32;
  const int wanted = length <= launch.solo_items ? 1 : length <= launch.quad_items ? 4 : 32;
#pragma unroll 1
  for (u32 left = kAllLanes >> (32 - count); left != 0;) {
    // A round serves segments that want as many lanes as the first one that is left.
    const int lanes = broadcast(wanted, __ffs(left) - 1);
    u32 alike = left & __ballot_sync(kAllLanes, wanted == lanes);
    int owner = alike >> lane & 1 ? lane : -1;
    if (lanes > 1) {
      // Each group strikes out the segments of the groups before it.
#pragma unroll
      for (int group = 1; group < 8; ++group) alike &= alike - (lane >= group * lanes);
      owner = __ffs(alike) - 1;
      // All up to that of the last group are served.
      const u32 last = broadcast(alike, 31);
      left = (left & ~broadcast(alike, 0)) | (last & (last - 1));
    } else {
      left &= ~alike;
    }
    tile.run(s, owner >= 0, first + owner, broadcast(start, owner & 31),
             broadcast(length, owner & 31), lanes);
  }
}

template <class L, class Offsets, class Ends, class P>
WF_INLINE void short_segments(const LinesLaunch<0>& launch, State s) {
  const int lane = threadIdx.x % 32;
  i64 next = (i64{blockIdx.x} * (P::kThreads / 32) + threadIdx.x / 32) * launch.tile_lines;
  const i64 stop = min(next + launch.tile_lines, launch.lines);
  const auto offset = [&](i64 i) { return offset_at<Offsets>(s, min(i, stop), launch.length); };
  const auto leading = [](bool holds) { return __clz(__brev(~__ballot_sync(kAllLanes, holds))); };
#pragma unroll 1
  while (next < stop) {
    // Each lane looks at one segment. The tile takes those that follow on without a gap.
    const i64 segment = min(next + lane, stop - 1);
    const i64 begin = offset(segment);
    i64 end, far = 0;
    if constexpr (kSame<Ends, void>) {
      end = max(begin, offset(segment + 1));
      far = offset(next + 32 * (lane + 1));
    } else {
      end = max(begin, offset_at<Ends>(s, segment, launch.length));
    }
    const i64 origin = broadcast(begin, 0);
    const bool follows = (shuffle<true>(end, 1) == begin) | (lane == 0);
    int taken = leading(next + lane < stop && follows && end - origin <= launch.tile_items);
    if (taken == 0) {
      list_slices(launch, next++, origin, broadcast(end, 0) - origin);
      continue;
    }

    int start = begin - origin, length = end - begin;
    int items = broadcast(start + length, taken - 1);
    if (kSame<Ends, void> && taken == 32) {
      // One array of offsets leaves no gaps, so the tile takes as many rounds of 32 as fit.
      const int rounds = leading(far >= origin + items && far - origin <= launch.tile_items);
      taken = min(i64{32} * max(rounds, 1), stop - next);
      if (rounds > 1) items = broadcast(static_cast<int>(far - origin), rounds - 1);
    }
    const WarpTile<L, P::kVector, 0> tile(launch, s, origin, items);
#pragma unroll 1
    for (int done = 0; done < taken; done += 32) {
      if (done > 0) {
        const auto within = [&](i64 i) -> int {
          return min(static_cast<u64>(offset(i) - origin), u64(items));
        };
        start = within(next + done + lane);
        length = max(within(next + done + lane + 1) - start, 0);
      }
      run_segments(launch, s, tile, next + done, min(taken - done, 32), start, length);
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
WF_INLINE void long_segments(const LinesLaunch<0>& launch, State s) {
  const i64 sliced = listed_count(launch.sliced);
  const i64 all = sliced + (launch.pass == 0 ? listed_count(launch.whole) : 0);
#pragma unroll 1
  for (i64 turn = blockIdx.x; turn < all; turn += gridDim.x) {
    const i64 i = launch.backward ? all - 1 - turn : turn;
    const bool whole = i >= sliced;
    run_slice<L, P, false>(
        launch, s, listed_slice(whole ? launch.whole : launch.sliced, whole ? i - sliced : i),
        whole ? kAllPasses : launch.pass);
    __syncthreads();
  }
}

template <class L, class P>
WF_INLINE void join_segments(const LinesLaunch<0>& launch, State s) {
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
