// Segmented reduce in one launch. Every worker takes an equal share of items plus segments, and
// walks it in windows of items. It writes the segments that end in its share, except the first,
// which may have begun before; one more block joins those across the workers, in order.
#pragma once

#include "wf/adaptors.cuh"
#include "wf/mailbox.cuh"
#include "wf/segments.cuh"

namespace wf {

// What a worker knows of the segments at the two edges of its share. The host sizes the mail by it.
template <class Acc>
struct Edges {
  i64 closed;  // the first segment that ends in the share, or -1
  Maybe<Acc> head, tail;
};

template <class R, class S, class P>
class SegmentReducer {
  using In = typename R::In;
  using F = typename R::Fold;
  using Acc = typename R::Acc;
  static constexpr int T = P::kThreads;
  static constexpr int I = P::kItems;
  static constexpr int V = P::kVector;
  static constexpr int kRound = 4;  // offsets that a thread reads at a time
  static_assert(I <= 32, "a thread's flags are one word");

  // Kept for the last item of each segment: first, if gathered, its shift; then the segment's fold.
  static constexpr int kShiftBytes = S::kGathered ? 8 : 1;
  union Cell {
    Opaque<kShiftBytes, kShiftBytes> shift;
    Acc fold;
  };
  struct Shared {
    Cell cells[I * (T + 1)];
    u32 flags[T];  // bit j: a segment ends with this thread's item j
    i64 bounds[2];
    Maybe<Acc> head;
  };

  const SegmentsLaunch& launch_;
  State s_;
  Shared& shared_ = *shared_array<Shared, 1>();
  typename In::template Raw<V> raw_[P::kPacks];

 public:
  WF_INLINE SegmentReducer(const SegmentsLaunch& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    // Find this block's share.
    const i64 first = boundary(0);
    const i64 last = max(first, boundary(launch_.segments));
    const i64 work = last - first + launch_.segments;
    const i64 share = static_cast<u64>(work + launch_.workers - 1) / launch_.workers;
    const auto diagonal = [&](u32 edge) { return min(work, (blockIdx.x + edge) * share); };
#pragma unroll 1
    for (u32 edge = threadIdx.x / 32; edge < 2; edge += T / 32) {
      const i64 ends = ends_before<S>(launch_, s_, first, diagonal(edge));
      if (threadIdx.x % 32 == 0) shared_.bounds[edge] = ends;
    }
    shared_.flags[threadIdx.x] = 0;
    if (threadIdx.x == 0) shared_.head.valid = false;
    __syncthreads();
    const i64 first_segment = shared_.bounds[0], end_segment = shared_.bounds[1];
    const i64 first_item = clamp(first + diagonal(0) - first_segment, first, last);
    const i64 end_item = clamp(first + diagonal(1) - end_segment, first_item, last);

    // Every window but the first starts on a pack boundary.
    const auto window_end = [&](i64 begin) {
      return min(end_item, begin + T * I - static_cast<i64>(static_cast<u64>(begin) % V));
    };
    Maybe<Acc> carry;
    i64 segment = first_segment, begin = first_item, end = window_end(begin);
    if constexpr (!S::kGathered) fetch(begin, end);
#pragma unroll 1
    do {
      const i64 next_segment = mark_ends(segment, end_segment, begin, end);
      const u32 flags = shared_.flags[threadIdx.x];
      shared_.flags[threadIdx.x] = 0;
      const Maybe<Acc> tail = fold_items(flags, segment, next_segment, begin, end);
      if constexpr (!S::kGathered) fetch(end, window_end(end));

      // The first segment that ends in a thread also has the items of the threads before it.
      const Maybe<Acc> open = scan_open_segment<F, T>(s_, tail, flags != 0, carry);
      if (flags != 0 && open.valid) {
        Acc& fold = cell(threadIdx.x, __ffs(flags) - 1).fold;
        fold = F::combine(s_, open.value, fold);
      }
      __syncthreads();

      write_segments(first_segment, segment, next_segment, begin, end);
      if constexpr (S::kGathered) __syncthreads();
      segment = next_segment;
      begin = end;
      end = window_end(end);
    } while (begin < end_item);

    // Thread 0 wrote the head, if there is one.
    if (threadIdx.x == 0) {
      const i64 closed = segment > first_segment ? first_segment : -1;
      Mailbox<Edges<Acc>>::post(launch_.mail, blockIdx.x, {closed, shared_.head, carry});
    }
  }

 private:
  WF_INLINE i64 boundary(i64 i) const { return S::boundary(launch_, s_, i); }
  WF_INLINE Cell& cell(u32 thread, u32 item) const {
    return shared_.cells[item * (T + 1) + thread];
  }

  static WF_INLINE int own_items(i64 begin, i64 end) {
    return static_cast<int>(end - begin) - static_cast<int>(threadIdx.x) * I;
  }

  WF_INLINE void fetch(i64 begin, i64 end) {
    const int items = own_items(begin, end);
    const Cursor<1> at{begin + threadIdx.x * I}, step{1};
    if (end - begin == T * I && In::template wide<V>(s_, Cursor<1>{begin}, step)) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] = In::template fetch<V, true>(s_, at.advanced(step, k * V), step, V);
      }
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] =
            In::template fetch<V, false>(s_, at.advanced(step, k * V), step, min(items - k * V, V));
      }
    }
  }

  // Flags the last item of each segment that ends in the window. Returns the first that does not.
  WF_INLINE i64 mark_ends(i64 segment, i64 end_segment, i64 begin, i64 end) const {
    int ended;
#pragma unroll 1
    do {
      const int left = clamp(end_segment - segment, i64{0}, i64{kRound * T});
      i64 ends[kRound];
#pragma unroll
      for (int j = 0; j < kRound; ++j) {
        const int i = j * T + threadIdx.x;
        ends[j] = i < left ? boundary(segment + i + 1) : end + 1;
      }
      ended = 0;
#pragma unroll
      for (int j = 0; j < kRound; ++j) {
        if (ended < j * T) break;
        const bool inside = ends[j] <= end;
        if (inside && ends[j] > begin) {
          const u32 item = ends[j] - begin - 1;
          atomicOr(&shared_.flags[item / I], 1u << item % I);
          if constexpr (S::kGathered) {
            const i64 i = segment + j * T + threadIdx.x;
            if (boundary(i) < ends[j]) {
              set_part(cell(item / I, item % I).shift, 0, S::shift(launch_, s_, i));
            }
          }
        }
        ended += __syncthreads_count(inside);
      }
      segment += ended;
    } while (ended == kRound * T);
    return segment;
  }

  // Leaves the fold of each run of this thread's items in the cell of its last item, and returns
  // the run that no flag ends.
  WF_INLINE Maybe<Acc> fold_items(u32 flags, i64 segment, i64 next_segment, i64 begin,
                                  i64 end) const {
    const int items = own_items(begin, end);
    const i64 first = begin + threadIdx.x * I;

    typename In::Value gathered[S::kGathered ? I : 1];
    if constexpr (S::kGathered) {
      if (items > 0) {
        const i64 last = first + min(items, I) - 1;
        i64 high = min(next_segment, launch_.segments - 1);
        while (segment < high) {
          const i64 middle = (segment + high) / 2;
          if (boundary(middle + 1) > last) {
            high = middle;
          } else {
            segment = middle + 1;
          }
        }
        i64 shift = S::shift(launch_, s_, segment);
#pragma unroll
        for (int j = I - 1; j >= 0; --j) {
          if (flags >> j & 1) shift = part_at<i64>(cell(threadIdx.x, j).shift, 0);
          if (j < items) gathered[j] = In::get(s_, first + j + shift);
        }
      }
    }

    Maybe<Acc> run;
#pragma unroll
    for (int j = 0; j < I; ++j) {
      if (j >= items) continue;
      if constexpr (S::kGathered) {
        absorb<F>(s_, run, gathered[j], first + j);
      } else {
        absorb<F>(s_, run, In::template item<V>(s_, raw_[j / V], j % V), first + j);
      }
      run.valid = (flags >> j & 1) == 0;
      if (!run.valid) cell(threadIdx.x, j).fold = run.value;
    }
    return run;
  }

  WF_INLINE void write_segments(i64 first_segment, i64 segment, i64 next_segment, i64 begin,
                                i64 end) const {
#pragma unroll 1
    for (i64 i = segment + threadIdx.x; i < next_segment; i += T) {
      const i64 low = boundary(i), high = boundary(i + 1);
      Maybe<Acc> fold;
      if (high > low && high > begin && high <= end) {
        const u32 item = high - begin - 1;
        fold = {cell(item / I, item % I).fold, true};
      }
      if (i == first_segment) {
        shared_.head = fold;
      } else {
        R::emit(s_, i, fold, low - launch_.index_base);
      }
    }
  }
};

template <class R, class S, class P>
WF_INLINE void reduce_segments(const SegmentsLaunch& launch, State s) {
  if (blockIdx.x < launch.workers) {
    SegmentReducer<R, S, P>(launch, s).run();
    return;
  }

  using Acc = typename R::Acc;
  Maybe<Acc> carry;
#pragma unroll 1
  for (u32 first = 0; first < launch.workers; first += P::kThreads) {
    Edges<Acc> edges;
    edges.closed = -1;
    if (first + threadIdx.x < launch.workers) {
      edges = Mailbox<Edges<Acc>>::receive(launch.mail, first + threadIdx.x);
    }
    __syncthreads();
    Maybe<Acc> fold =
        scan_open_segment<typename R::Fold, P::kThreads>(s, edges.tail, edges.closed >= 0, carry);
    if (edges.closed >= 0) {
      join<typename R::Fold>(s, fold, edges.head);
      R::emit(s, edges.closed, fold, S::boundary(launch, s, edges.closed) - launch.index_base);
    }
  }
}

}  // namespace wf
