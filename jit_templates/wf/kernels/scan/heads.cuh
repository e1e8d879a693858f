// The head flags of a scan, which say where it starts afresh. Each kind fills one word for each
// pack of a thread. Bit j is set if item j is a head. Bit 16 + j is set too if that item lies in no
// segment. Items are counted in the order of the scan. Where lines or segments have initial values
// of their own, owner() gives the index of the one that starts at a head.
#pragma once

#include "wf/grid/segment_marks.cuh"
#include "wf/iterator/descending.cuh"
#include "wf/kernels/scan/parameters.h"
#include "wf/warp/runs.cuh"

namespace wf {

struct NoHeads {
  template <bool Reverse, class Launch, class P>
  static WF_INLINE void mark(const Launch&, State, const WarpTile<P>&, u32* marks) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = 0;
  }
};

// For a scan along an axis: the first item of each line is a head.
struct LineHeads {
  template <bool Reverse, class Launch>
  static WF_INLINE i64 owner(const Launch& launch, i64 head) {
    head = min(head, launch.count - 1);
    u64 line = Reverse ? launch.count - 1 - head : head;
    take_digit(line, launch.line);
    return launch.origins[1] + line * launch.line_step;
  }

  template <bool Reverse, class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State, const WarpTile<P>& warp_tile,
                             u32* marks) {
    const u64 length = launch.line.value;
    u64 index = warp_tile.first + warp_tile.place(0) + length - 1, row = 32 * P::kVector;
    u64 ahead = length - 1 - take_digit(index, launch.line);
    row = take_digit(row, launch.line);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      marks[k] = ahead < P::kVector ? launch.line_pattern << ahead & warp_tile.kWholePack : 0;
      ahead += (ahead < row ? length : 0) - row;
    }
  }
};

// For a scan within runs of equal keys.
template <class Keys, class Equal>
struct RunHeads {
  template <bool Reverse, class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State s, const WarpTile<P>& warp_tile,
                             u32* marks) {
    Cursor<1> origin{0}, step{1};
    if constexpr (Reverse) turn_round(origin, step, launch.count);
    RunKeys<Directed<Keys, Reverse>, Equal, P> keys(s, warp_tile, origin, step);
    keys.unpack(s, warp_tile);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = keys.heads(k);
  }
};

// Segments, from the bitmaps that an earlier launch has made. Ends is void for one array of
// offsets.
template <class Begins, class Ends>
struct SegmentHeads {
  template <bool Reverse, class Launch>
  static WF_INLINE i64 owner(const Launch& launch, i64 head) {
    return __ldg(launch.owners + head);
  }

  template <bool Reverse, class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State s, const WarpTile<P>& warp_tile,
                             u32* marks) {
    const auto bits = [&](const u32* bitmap, int k) {
      const u64 index = warp_tile.first + warp_tile.place(k);
      return __ldg(bitmap + index / 32) >> index % 32 & warp_tile.kWholePack;
    };
    const auto bound = [&](i64 i) -> int {
      const i64 offset = offset_at<Begins>(s, Reverse ? launch.segments - i : i, launch.count);
      return clamp((Reverse ? launch.count - offset : offset) - warp_tile.first, i64{0},
                   i64{warp_tile.kItems});
    };
    const auto below = [&](int end, int k) {
      return (1 << clamp(end - warp_tile.place(k), 0, P::kVector)) - 1;
    };
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = bits(launch.heads, k);
    if constexpr (kSame<Ends, void>) {
      const int begin = bound(0), end = bound(launch.segments);
      if (begin == 0 && end == warp_tile.kItems) return;
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        marks[k] |= ((below(begin, k) | ~below(end, k)) & warp_tile.kWholePack) * 0x10001;
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        marks[k] |= (bits(launch.inside, k) ^ warp_tile.kWholePack) * 0x10001;
    }
  }
};

template <class S, class Begins, class Ends, class P>
WF_INLINE void mark_heads(const ScanLaunch<1>& launch, State s) {
  u32 segment = blockIdx.x * (P::kItems * P::kThreads) + threadIdx.x;
  mark_segments<Begins, Ends, P, S::kReverse>(launch, s, [&](i64 begin, i64 end) {
    if (S::kSeedsEach && begin < end) launch.owners[begin] = segment;
    segment += P::kThreads;
  });
}

}  // namespace wf
