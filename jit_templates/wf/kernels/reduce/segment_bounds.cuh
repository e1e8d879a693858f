// Where the segments of a reduce begin and end, and how their work is divided among blocks.
// Segments that have gaps between them are first given the offsets that they would have without, by
// a scan of their lengths. That also tells whether separate begins and ends leave any gaps at all.
#pragma once

#include "wf/block/scan.cuh"
#include "wf/iterator/offsets.cuh"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

// In the place of the first packed offset, it says that the segments need no packing.
inline constexpr i64 kNoGaps = -1;

// Segment i is [boundary(i), boundary(i + 1)). Ends is void, or of the same type as Offsets.
template <class Offsets, class Ends>
struct AdjacentSegments {
  using Offset = typename Offsets::Value;
  static constexpr bool kGathered = false;
  static WF_INLINE bool serves(const SegmentsLaunch& launch) {
    return kSame<Ends, void> || launch.packed == nullptr || *launch.packed == kNoGaps;
  }
  // A boundary after the first as it is stored, for a caller that checks its range later.
  static WF_INLINE Offset offset(const SegmentsLaunch&, State s, i64 i) {
    if constexpr (kSame<Ends, void>) {
      return Offsets::get(s, i);
    } else {
      return Ends::get(s, i - 1);
    }
  }
  static WF_INLINE i64 boundary(const SegmentsLaunch& launch, State s, i64 i) {
    if constexpr (!kSame<Ends, void>) {
      if (i > 0) return offset_at<Ends>(s, i - 1, launch.count);
    }
    return offset_at<Offsets>(s, i, launch.count);
  }
};

// Segments with gaps, or out of order, are numbered as if they were packed one after the other.
// shift(i) leads from there to the items of segment i.
template <class Begins>
struct GatheredSegments {
  using Offset = i64;
  static constexpr bool kGathered = true;
  static WF_INLINE bool serves(const SegmentsLaunch& launch) { return *launch.packed != kNoGaps; }
  static WF_INLINE i64 offset(const SegmentsLaunch& launch, State s, i64 i) {
    return boundary(launch, s, i);
  }
  static WF_INLINE i64 boundary(const SegmentsLaunch& launch, State, i64 i) {
    return __ldg(launch.packed + i);
  }
  static WF_INLINE i64 shift(const SegmentsLaunch& launch, State s, i64 i) {
    return offset_at<Begins>(s, i, launch.count) - boundary(launch, s, i);
  }
};

// Merge path treats the items and the segments' ends as one sequence, with each end after its
// items. This returns how many ends are among the first `diagonal` entries of it. A whole warp
// calls, and probes 32 places at a time.
template <class S>
WF_INLINE i64 ends_before(const SegmentsLaunch& launch, State s, i64 first_item, i64 diagonal) {
  i64 low = 0, high = launch.segments;
#pragma unroll 1
  while (low < high) {
    const i64 stride = (high - low + 31) / 32;
    const i64 probe = low + threadIdx.x % 32 * stride;
    const bool before =
        probe < high && S::boundary(launch, s, probe + 1) - first_item + probe < diagonal;
    const int passed = __popc(__ballot_sync(kAllLanes, before));
    high = min(high, low + passed * stride);
    if (passed > 0) low += (passed - 1) * stride + 1;
  }
  return low;
}

// Leaves the total length of the block's segments, with its bits flipped if they have a gap.
template <class Begins, class Ends, class P>
WF_INLINE void sum_lengths(const LengthsLaunch& launch, State s, i64 begin, i64 end) {
  i64 sum = 0;
  bool gap = false;
#pragma unroll 4
  for (i64 i = begin + threadIdx.x; i < end; i += P::kThreads) {
    const i64 low = offset_at<Begins>(s, i, launch.count);
    const i64 high = offset_at<Ends>(s, i, launch.count);
    const i64 next = offset_at<Begins>(s, min(i + 1, launch.segments - 1), launch.count);
    sum += max(high - low, i64{0});
    gap |= high < low || (high != next && i + 1 < launch.segments);
  }
  gap = __syncthreads_or(gap);
  Maybe<i64> total{0, true};
  block_segmented_scan<Fold<i64, Plus, true>, P::kThreads>(s, {sum, true}, false, total);
  if (threadIdx.x == 0) launch.totals[blockIdx.x] = gap ? ~total.value : total.value;
}

// Writes the packed offsets of GatheredSegments. A first launch sums, and the second scans.
template <class Begins, class Ends, class P>
WF_INLINE void pack_segments(const LengthsLaunch& launch, State s) {
  using Sum = Fold<i64, Plus, true>;
  const i64 begin = blockIdx.x * launch.block_segments;
  const i64 end = min(launch.segments, begin + launch.block_segments);
  if (!launch.write_offsets) return sum_lengths<Begins, Ends, P>(launch, s, begin, end);

  Maybe<i64> carry{0, true}, part{0, true};
  bool gap = !launch.seeks_gaps;
  for (u32 b = threadIdx.x; b < (launch.seeks_gaps ? gridDim.x : blockIdx.x); b += P::kThreads) {
    const i64 total = launch.totals[b];
    gap |= total < 0;
    if (b < blockIdx.x) part.value += max(total, ~total);
  }
  gap = __syncthreads_or(gap);
  if (blockIdx.x == 0 && threadIdx.x == 0) launch.packed[0] = gap ? 0 : kNoGaps;
  if (!gap) return;
  block_segmented_scan<Sum, P::kThreads>(s, part, false, carry);
#pragma unroll 1
  for (i64 tile = begin; tile < end; tile += P::kThreads * P::kItems) {
    const i64 first = tile + threadIdx.x * P::kItems;
    i64 ends[P::kItems];
    i64 sum = 0;
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (first + j < end) {
        sum += max(i64{0}, offset_at<Ends>(s, first + j, launch.count) -
                               offset_at<Begins>(s, first + j, launch.count));
      }
      ends[j] = sum;
    }
    __syncthreads();
    const i64 before = block_segmented_scan<Sum, P::kThreads>(s, {sum, true}, false, carry).value;
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (first + j < end) launch.packed[first + j + 1] = before + ends[j];
    }
  }
}

}  // namespace wf
