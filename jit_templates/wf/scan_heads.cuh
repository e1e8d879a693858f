// Where the runs of a scan begin. Each kind fills the `marks` of scan.cuh.
#pragma once

#include "wf/segments.cuh"
#include "wf/stretch.cuh"

namespace wf {

struct NoHeads {
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch&, State, const Stretch<P>&, u32* marks) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = 0;
  }
};

// Lines of one length.
struct LineHeads {
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State, const Stretch<P>& stretch, u32* marks) {
    const u64 length = launch.line.value;
    u64 index = stretch.first + stretch.place(0) + length - 1, row = 32 * P::kVector;
    u64 ahead = length - 1 - take_digit(index, launch.line);
    row = take_digit(row, launch.line);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      marks[k] = ahead < P::kVector ? launch.line_pattern << ahead & stretch.kWholePack : 0;
      ahead += (ahead < row ? length : 0) - row;
    }
  }
};

// Segments, from the bitmaps that an earlier launch has made. Ends is void for one array of
// offsets.
template <class Begins, class Ends>
struct SegmentHeads {
  template <class Launch, class P>
  static WF_INLINE void mark(const Launch& launch, State s, const Stretch<P>& stretch, u32* marks) {
    const auto bits = [&](const u32* bitmap, int k) {
      const u64 index = stretch.first + stretch.place(k);
      return __ldg(bitmap + index / 32) >> index % 32 & stretch.kWholePack;
    };
    const auto bound = [&](i64 i) -> int {
      return clamp(offset_at<Begins>(s, i, launch.count) - stretch.first, i64{0},
                   i64{stretch.kItems});
    };
    const auto below = [&](int end, int k) {
      return (1 << clamp(end - stretch.place(k), 0, P::kVector)) - 1;
    };
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) marks[k] = bits(launch.heads, k);
    if constexpr (kSame<Ends, void>) {
      const int begin = bound(0), end = bound(launch.segments);
      if (begin == 0 && end == stretch.kItems) return;
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        marks[k] |= ((below(begin, k) | ~below(end, k)) & stretch.kWholePack) * 0x10001;
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        marks[k] |= (bits(launch.inside, k) ^ stretch.kWholePack) * 0x10001;
    }
  }

  // Sets the bits of a warp's segments in the cleared bitmaps.
  template <class Launch>
  static WF_INLINE void set_bits(const Launch& launch, i64 begin, i64 end) {
    // Neighbours often share a word, and one atomic serves up to eight of them.
    const u32 lane = threadIdx.x % 32;
    const u64 word = static_cast<u64>(begin) / 32;
    u32 bits = u32{begin < end} << (begin & 31);
#pragma unroll
    for (int distance = 1; distance < 8; distance *= 2) {
      const u32 more = shuffle<false>(bits, distance);
      if (shuffle<false>(word, distance) == word) bits |= more;
    }
    const bool leads = (shuffle<true>(word, 1) != word) | (lane % 8 == 0);
    if (leads && bits != 0) atomicOr(launch.heads + word, bits);
    if constexpr (!kSame<Ends, void>) {
      const i64 last = (end - 1) >> 5;
      const u32 from = kAllLanes << (begin & 31), to = kAllLanes >> (-end & 31);
      if (begin < end) atomicOr(launch.inside + word, word == last ? from & to : from);
      if (begin < end && word < last) atomicOr(launch.inside + last, to);
        // The warp fills the words between together.
#pragma unroll 1
      for (u32 waiting = __ballot_sync(kAllLanes, begin < end && word + 1 < last); waiting != 0;
           waiting &= waiting - 1) {
        const int owner = __ffs(waiting) - 1;
        const i64 stop = broadcast(last, owner);
        for (i64 w = broadcast(word, owner) + 1 + lane; w < stop; w += 32)
          launch.inside[w] = kAllLanes;
      }
    }
  }
};

template <class Begins, class Ends, class P>
WF_INLINE void mark_segments(const ScanLaunch<1>& launch, State s) {
  i64 begins[P::kItems], ends[P::kItems];
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    // Past the last segment, threads mark that one again.
    const i64 i =
        min((i64{blockIdx.x} * P::kItems + j) * P::kThreads + threadIdx.x, launch.segments - 1);
    begins[j] = offset_at<Begins>(s, i, launch.count);
    if constexpr (kSame<Ends, void>) {
      ends[j] = offset_at<Begins>(s, i + 1, launch.count);
    } else {
      ends[j] = offset_at<Ends>(s, i, launch.count);
      if ((i64{blockIdx.x} * P::kItems + j) * P::kThreads + threadIdx.x > i) ends[j] = 0;
    }
  }
#pragma unroll
  for (int j = 0; j < P::kItems; ++j)
    SegmentHeads<Begins, Ends>::set_bits(launch, begins[j], ends[j]);
}

}  // namespace wf
