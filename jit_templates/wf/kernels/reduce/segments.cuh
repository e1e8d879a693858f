// Reduces ragged segments in one launch, balanced by merge path: each worker block takes an equal
// share of items plus segment ends, however long the segments are.
//
// A worker goes through its share one window of items at a time. It flags the items that end a
// segment, each thread folds its own items between the flags, and a segmented scan across the block
// joins the segments that span threads.
//
// A fold that takes batches is slow to start anew at each flag. A thread then folds only the items
// after its last flag, and leaves the others to the threads that write their segments.
//
// A worker writes every segment that ends in its share but the first, which may have begun in an
// earlier share. It posts that one and its unfinished last one as its tile status. One more block
// waits for those, and joins them in order.
#pragma once

#include "wf/kernels/reduce/reduction.cuh"
#include "wf/kernels/reduce/segment_bounds.cuh"
#include "wf/kernels/reduce/segment_pieces.cuh"

namespace wf {

// What a worker posts: its folds of the two segments that may reach outside its share. `head` is
// that of the first segment that ends in it, and `tail` that of the one that is still open at its
// end.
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
  using Item = typename In::Value;
  static_assert(sizeof(Edges<Acc>) == edges_size(sizeof(Acc), alignof(Acc)));
  static constexpr int T = P::kThreads;
  static constexpr int I = P::kItems;
  static constexpr int V = P::kVector;
  // The most offsets that a thread reads at a time. Batches need the registers for their items.
  static constexpr int kRound = F::kTakesBatches ? (I + 15) / 16 : (I + 2) / 3;
  static_assert(I <= 32, "a thread's flags are one word");

  using Pieces = SegmentPieces<In, S, P>;
  static constexpr bool kTakesPieces = S::kGathered && sizeof(Item) <= kLargestItemOfPieces;

  // Each item has a cell, which is used if the item ends a segment. It first holds the segment's
  // shift (see GatheredSegments), and later its fold. For batches, all cells hold their items.
  static constexpr int kShiftBytes = S::kGathered ? 8 : 1;
  union Cell {
    Opaque<kShiftBytes, kShiftBytes> shift;
    typename Choice<F::kTakesBatches, Item, Acc>::Type value;
  };
  struct Shared {
    Cell cells[I * (T + 1)];
    u32 flags[T];              // bit j: a segment ends with this thread's item j
    u16 ends[kRound * T + 1];  // the window's begin, then the ends of its first segments
    i64 bounds[2];
    Maybe<Acc> head;
  };

  // Items [begin, end) of the T * I from `origin` on.
  struct Window {
    i64 origin;
    u32 begin, end;

    WF_INLINE bool fills_thread() const {
      return begin <= threadIdx.x * I && threadIdx.x * I + I <= end;
    }
    // The place of an offset in the window. Any offset outside it gives T * I + 1.
    WF_INLINE u32 place(i64 offset) const {
      return min(static_cast<u64>(offset - origin), u64{T * I + 1});
    }
  };

  const SegmentsLaunch& launch_;
  State s_;
  Shared& shared_ = *shared_tile<P, Shared>();
  i64 first_segment_, end_segment_;
  typename In::template Raw<V> raw_[P::kPacks] = {};
  typename S::Offset offsets_[kRound] = {};
  u32 offered_;     // offsets that the block has fetched
  bool in_pieces_;  // the warp has fetched its items as Pieces

 public:
  WF_INLINE SegmentReducer(const SegmentsLaunch& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    i64 first_item, end_item;
    find_share(first_item, end_item);

    // Windows start on pack boundaries.
    const auto window_at = [&](i64 origin, u32 begin) {
      return Window{origin, begin, static_cast<u32>(clamp(end_item - origin, i64{0}, i64{T * I}))};
    };
    const u32 skew = static_cast<u64>(first_item) % V;
    Window window = window_at(first_item - skew, skew);
    i64 segment = first_segment_;
    fetch_items(window, segment, true);
    fetch_ends(segment, kRound * T);
    Maybe<Acc> carry;
#pragma unroll 1
    do {
      const Window next = window_at(window.origin + T * I, 0);
      const i64 ended = mark_ends(window, segment);
      // The next window likely has about as many segments.
      fetch_ends(segment + ended, min(ended + ended / 4 + 32, i64{kRound * T}));
      const u32 flags = shared_.flags[threadIdx.x];
      shared_.flags[threadIdx.x] = 0;
      const Maybe<Acc> tail = fold_items(window, flags, segment, segment + ended);
      fetch_items(next, segment + ended, ended < 32);

      // The first segment that ends in a thread also has the items of the threads before it.
      const Maybe<Acc> open = block_segmented_scan<F, T>(s_, tail, flags != 0, carry);
      if constexpr (F::kTakesBatches) {
        if (flags != 0) open_folds()[threadIdx.x] = open.valid ? open.value : F::identity();
      } else if (flags != 0 && open.valid) {
        Acc& fold = cell(threadIdx.x, __ffs(flags) - 1).value;
        fold = F::combine(s_, open.value, fold);
      }
      __syncthreads();

      write_segments(window, segment, ended);
      if (ended > 0) __syncthreads();
      segment += ended;
      window = next;
    } while (window.end > 0);

    // Thread 0 wrote the head, if there is one.
    if (threadIdx.x == 0) {
      const i64 closed = segment > first_segment_ ? first_segment_ : -1;
      TileStatus<Edges<Acc>>::post(launch_.statuses, blockIdx.x, {closed, shared_.head, carry});
    }
  }

 private:
  WF_INLINE i64 boundary(i64 i) const { return S::boundary(launch_, s_, i); }
  WF_INLINE Cell& cell(u32 thread, u32 item) const {
    return shared_.cells[item * (T + 1) + thread];
  }
  // For batches: the fold so far of the segment that is open where each thread's items begin.
  static WF_INLINE Acc* open_folds() { return shared_array<Acc, T>(); }

  WF_INLINE void find_share(i64& first_item, i64& end_item) {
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
    first_segment_ = shared_.bounds[0];
    end_segment_ = shared_.bounds[1];
    first_item = clamp(first + diagonal(0) - first_segment_, first, last);
    end_item = clamp(first + diagonal(1) - end_segment_, first_item, last);
  }

  // `segment` is the first that has not ended before the window.
  WF_INLINE void fetch_items(const Window& window, i64 segment, bool likely_long) {
    if constexpr (kTakesPieces)
      in_pieces_ = likely_long && Pieces::fetch(launch_, s_, window.origin, window.end, segment);
    if (S::kGathered || !window.fills_thread()) return;
    const Cursor<1> at{window.origin + threadIdx.x * I}, step{1};
    if (In::template wide<V>(s_, Cursor<1>{window.origin}, step)) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] = In::template fetch<V, true>(s_, at.advanced(step, k * V), step, V);
      }
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] = In::template fetch<V, false>(s_, at.advanced(step, k * V), step, V);
      }
    }
  }

  // Starts to load the ends of up to `wanted` segments.
  WF_INLINE void fetch_ends(i64 segment, u32 wanted) {
    offered_ = clamp(end_segment_ - segment, i64{0}, i64{wanted});
    const i64 own = segment + 1 + threadIdx.x;
#pragma unroll
    for (int j = 0; j < kRound; ++j) {
      if (j * T + threadIdx.x < offered_) offsets_[j] = S::offset(launch_, s_, own + j * T);
    }
  }

  // Flags the last item of each segment that ends in the window, and returns how many do.
  WF_INLINE i64 mark_ends(const Window& window, i64 segment) {
    if (threadIdx.x == 0) shared_.ends[0] = window.begin;
#pragma unroll 1
    for (i64 ended = 0;; fetch_ends(segment + ended, kRound * T)) {
      u32 inside = 0;
#pragma unroll
      for (int j = 0; j < kRound; ++j) {
        if (inside < j * T) break;
        const u32 i = j * T + threadIdx.x;
        const u32 end = i < offered_ ? window.place(offsets_[j]) : T * I + 1;
        if (ended + i < kRound * T) shared_.ends[ended + i + 1] = end;
        if (end > window.begin && end <= window.end) flag(end - 1, segment + ended + i);
        inside += __syncthreads_count(end <= window.end);
      }
      ended += inside;
      if (inside < offered_ || segment + ended >= end_segment_) return ended;
    }
  }

  WF_INLINE void flag(u32 item, i64 segment) const {
    atomicOr(&shared_.flags[item / I], 1u << item % I);
    if constexpr (S::kGathered) {
      if (boundary(segment) < boundary(segment + 1)) {
        set_part(cell(item / I, item % I).shift, 0, S::shift(launch_, s_, segment));
      }
    }
  }

  // The shift of the segment that holds `item`, which is among [low, high].
  WF_INLINE i64 shift_at(i64 item, i64 low, i64 high) const {
    high = min(high, launch_.segments - 1);
    while (low < high) {
      const i64 middle = (low + high) / 2;
      if (boundary(middle + 1) > item) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return S::shift(launch_, s_, min(low, high));
  }

  // Loads the items of a thread that has all its items, from segments with gaps.
  WF_INLINE void gather(const Window& window, u32 flags, i64 segment, i64 next_segment,
                        Item (&items)[I]) const {
    if constexpr (kTakesPieces) {
      if (in_pieces_) return Pieces::take(window.fills_thread(), items);
    }
    if (!window.fills_thread()) return;
    const i64 first = window.origin + threadIdx.x * I;
    i64 shift = shift_at(first + I - 1, segment, next_segment);
#pragma unroll
    for (int j = I - 1; j >= 0; --j) {
      if (flags >> j & 1) shift = part_at<i64>(cell(threadIdx.x, j).shift, 0);
      items[j] = In::get(s_, first + j + shift);
    }
  }

  // Leaves the fold of each run of this thread's items in the cell of its last item, and returns
  // the run that no flag ends.
  WF_INLINE Maybe<Acc> fold_items(const Window& window, u32 flags, i64 segment,
                                  i64 next_segment) const {
    const i64 first = window.origin + threadIdx.x * I;
    const int begin = window.begin - threadIdx.x * I;
    const int end = min(static_cast<int>(window.end - threadIdx.x * I), I);
    Maybe<typename F::Local> run;
    const auto take = [&](const Item& item, int j) {
      if constexpr (F::kTakesBatches) {
        cell(threadIdx.x, j).value = item;
        if (flags >> j == 0) absorb<F>(s_, run, item, j);
      } else {
        absorb<F>(s_, run, item, j);
        run.valid = (flags >> j & 1) == 0;
        if (!run.valid) cell(threadIdx.x, j).value = F::finish(run.value, counted_from(first));
      }
    };

    Item items[I];
    if constexpr (S::kGathered) gather(window, flags, segment, next_segment, items);
    const auto item = [&](int j) -> Item {
      return S::kGathered ? items[j] : In::template item<V>(s_, raw_[j / V], j % V);
    };
    if (window.fills_thread()) {
      if constexpr (F::kTakesBatches) {
#pragma unroll
        for (int j = 0; j < I; ++j) items[j] = item(j);
        return fold_tail(items, flags);
      } else {
#pragma unroll
        for (int j = 0; j < I; ++j) take(item(j), j);
      }
    } else if constexpr (I > 1) {
#pragma unroll 1
      for (int j = max(begin, 0); j < end; ++j) {
        i64 at = first + j;
        if constexpr (S::kGathered) at += shift_at(at, segment, next_segment);
        take(In::get(s_, at), j);
      }
    }
    return {F::finish(run.value, counted_from(first)), run.valid != 0};
  }

  // The same for batches, in a thread that has all its items.
  WF_INLINE Maybe<Acc> fold_tail(const Item (&items)[I], u32 flags) const {
    if (flags != 0) {
#pragma unroll
      for (int j = 0; j < I; ++j) cell(threadIdx.x, j).value = items[j];
    }
    Acc tail = F::identity();
    F::template append_batch<I>(tail, I - 32 + __clz(flags),
                                [&](int j) { return items[I - 1 - j]; });
    return tail;
  }

  // The fold of the segment that has the window's items [low, high), and those before if it began
  // earlier.
  WF_INLINE Acc segment_fold(u32 low, u32 high) const {
    const u32 thread = (high - 1) / I, first = thread * I;
    if constexpr (F::kTakesBatches) {
      constexpr int kBatch = 8;
      Acc fold = low <= first ? open_folds()[thread] : F::identity();
#pragma unroll 1
      for (u32 at = max(low, first); at < high; at += kBatch) {
        const Cell* const top = &cell(thread, at - first);
        F::template append_batch<kBatch>(fold, high - at,
                                         [&](int j) { return top[j * (T + 1)].value; });
      }
      return fold;
    } else {
      return cell(thread, high - 1 - first).value;
    }
  }

  WF_INLINE void write_segments(const Window& window, i64 segment, i64 ended) const {
#pragma unroll 1
    for (i64 i = threadIdx.x; i < ended; i += T) {
      u32 low, high;
      if (i < kRound * T) {
        low = shared_.ends[i];
        high = shared_.ends[i + 1];
      } else {
        low = window.place(boundary(segment + i));
        high = window.place(boundary(segment + i + 1));
      }
      Maybe<Acc> fold;
      if (low < high && high <= window.end) fold = segment_fold(low, high);
      if (segment + i == first_segment_) {
        shared_.head = fold;
      } else {
        R::emit(s_, segment + i, fold,
                F::kIndexed ? boundary(segment + i) - launch_.index_base : 0);
      }
    }
  }
};

template <class R, class S, class P>
WF_INLINE void reduce_segments(const SegmentsLaunch& launch, State s) {
  if (!S::serves(launch)) return;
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
      TileStatus<Edges<Acc>>::receive(launch.statuses, first + threadIdx.x, 1,
                                      [&](const Edges<Acc>& given) { edges = given; });
    }
    __syncthreads();
    Maybe<Acc> fold = block_segmented_scan<typename R::Fold, P::kThreads>(s, edges.tail,
                                                                          edges.closed >= 0, carry);
    if (edges.closed >= 0) {
      join<typename R::Fold>(s, fold, edges.head);
      R::emit(s, edges.closed, fold, S::boundary(launch, s, edges.closed) - launch.index_base);
    }
  }
}

}  // namespace wf
