// The head flags of a scan, which say where it starts afresh. Each kind fills one word for each
// pack of a thread. Bit j is set if item j is a head. Bit 16 + j is set too if that item lies in no
// segment.
#pragma once

#include "wf/grid/segment_marks.cuh"
#include "wf/kernels/scan/parameters.h"
#include "wf/warp/runs.cuh"

namespace wf {

struct NoHeads {
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch&, State, const WarpTile<P>&, u32* marks) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = 0;
  }
};

// For a scan along an axis: the first item of each line is a head.
struct LineHeads {
  template <class Launch, class P>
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
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch&, State s, const WarpTile<P>& warp_tile, u32* marks) {
    RunKeys<Keys, Equal, P> keys(s, warp_tile);
    keys.unpack(s, warp_tile);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = keys.heads(k);
  }
};

// Segments, from the bitmaps that an earlier launch has made. Ends is void for one array of
// offsets.
template <class Begins, class Ends>
struct SegmentHeads {
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State s, const WarpTile<P>& warp_tile,
                             u32* marks) {
    const auto bits = [&](const u32* bitmap, int k) {
      const u64 index = warp_tile.first + warp_tile.place(k);
      return __ldg(bitmap + index / 32) >> index % 32 & warp_tile.kWholePack;
    };
    const auto bound = [&](i64 i) -> int {
      return clamp(offset_at<Begins>(s, i, launch.count) - warp_tile.first, i64{0},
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

template <class Begins, class Ends, class P>
WF_INLINE void mark_heads(const ScanLaunch<1>& launch, State s) {
  mark_segments<Begins, Ends, P>(launch, s, [](i64, i64) {});
}

}  // namespace wf
