// Turns the offsets of segments into bitmaps with a bit for each item, so that a later kernel need
// not search for a tile's segments. `heads` marks the items that begin a segment. If segments have
// separate ends, `inside` marks the items that lie in one. Each thread takes some segments, and
// sets their bits with atomics.
//
// Ends is void where there is one array of offsets. Marks is a struct with the fields of
// SegmentMarks.
#pragma once

#include "wf/iterator/offsets.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

// Sets the bits of a warp's segments.
template <class Ends, class Marks>
WF_INLINE void set_marks(const Marks& marks, i64 begin, i64 end) {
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
  if (leads && bits != 0) atomicOr(marks.heads + word, bits);
  if constexpr (!kSame<Ends, void>) {
    const i64 last = (end - 1) >> 5;
    const u32 from = kAllLanes << (begin & 31), to = kAllLanes >> (-end & 31);
    if (begin < end) atomicOr(marks.inside + word, word == last ? from & to : from);
    if (begin < end && word < last) atomicOr(marks.inside + last, to);
      // The warp fills the words between together.
#pragma unroll 1
    for (u32 waiting = __ballot_sync(kAllLanes, begin < end && word + 1 < last); waiting != 0;
         waiting &= waiting - 1) {
      const int owner = __ffs(waiting) - 1;
      const i64 stop = broadcast(last, owner);
      for (i64 w = broadcast(word, owner) + 1 + lane; w < stop; w += 32)
        marks.inside[w] = kAllLanes;
    }
  }
}

// Fills the bitmaps, which the host has cleared. Whole warps call visit(begin, end), once for each
// segment. Threads past the last segment call it with an empty one. With `Reverse`, items are
// counted from the last.
template <class Begins, class Ends, class P, bool Reverse = false, class Marks, class Visit>
WF_INLINE void mark_segments(const Marks& marks, State s, Visit visit) {
  i64 begins[P::kItems], ends[P::kItems];
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    const i64 own = (i64{blockIdx.x} * P::kItems + j) * P::kThreads + threadIdx.x;
    const i64 i = min(own, marks.segments - 1);
    begins[j] = offset_at<Begins>(s, i, marks.count);
    if constexpr (kSame<Ends, void>) {
      ends[j] = offset_at<Begins>(s, i + 1, marks.count);
    } else {
      ends[j] = offset_at<Ends>(s, i, marks.count);
    }
    if (own > i) ends[j] = begins[j];
    if constexpr (Reverse) {
      const i64 begin = marks.count - ends[j];
      ends[j] = marks.count - begins[j];
      begins[j] = begin;
    }
  }
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    set_marks<Ends>(marks, begins[j], ends[j]);
    visit(begins[j], ends[j]);
  }
}

// The 32 bits of a bitmap that start at bit `first`.
WF_INLINE u32 bits_from(const u32* bitmap, u64 first) {
  return __funnelshift_r(__ldg(bitmap + first / 32), __ldg(bitmap + first / 32 + 1), first % 32);
}

// Which items lie in a segment. If Begins is void, there are no segments, and all do.
template <class Begins, class Ends>
struct Coverage {
  const u32* inside;
  i64 begin, end;  // none lies outside these

  template <class Marks>
  WF_INLINE Coverage(const Marks& marks, State s)
      : inside(marks.inside), begin(0), end(marks.count) {
    if constexpr (!kSame<Begins, void> && kSame<Ends, void>) {
      begin = offset_at<Begins>(s, 0, marks.count);
      end = offset_at<Begins>(s, marks.segments, marks.count);
    }
  }

  WF_INLINE bool covers(i64 item) const {
    if constexpr (kSame<Ends, void>) {
      return kSame<Begins, void> || (begin <= item && item < end);
    } else {
      return __ldg(inside + (item >> 5)) >> (item & 31) & 1;
    }
  }
  // covers() of the 32 items from `first` on, as a bit for each.
  WF_INLINE u32 bits(i64 first) const {
    if constexpr (kSame<Ends, void>) {
      const auto below = [&](i64 bound) -> u32 {
        return (u64{1} << clamp(bound - first, i64{0}, i64{32})) - 1;
      };
      return below(end) & ~below(begin);
    } else {
      return bits_from(inside, first);
    }
  }
};

}  // namespace wf
