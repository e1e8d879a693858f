// Segments whose items are rows of features, for a reduce or a scan. A thread takes a pack of
// neighbouring features of one segment, and walks down its rows, so loads are coalesced along a
// row.
//
// A long segment is instead put on a list, and a second launch takes it in pieces, of which it
// leaves the totals in temp storage. A third joins those in order. The order of the list varies,
// but the pieces of a segment do not, so results repeat.
#pragma once

#include "wf/block/scan.cuh"
#include "wf/grid/parameters.h"
#include "wf/iterator/adaptors.cuh"
#include "wf/iterator/offsets.cuh"
#include "wf/iterator/strided_indexer.cuh"

namespace wf {

// Where a segment's rows begin and end. Begins is void if the launch has the bounds.
template <class Begins, class Ends>
WF_INLINE void find_rows(const RowSegments& rows, State s, i64 segment, i64& begin, i64& end) {
  if constexpr (kSame<Begins, void>) {
    begin = __ldg(rows.bounds + segment);
    end = __ldg(rows.bounds + segment + 1);
  } else {
    begin = offset_at<Begins>(s, segment, rows.count);
    end = offset_at<typename Choice<kSame<Ends, void>, Begins, Ends>::Type>(
        s, segment + kSame<Ends, void>, rows.count);
  }
}

WF_INLINE u32 long_segment_count(const RowSegments& rows) {
  return min(static_cast<u32>(rows.counters[0]), rows.long_capacity);
}

// One atomic counts the segment and claims its pieces, so the list is in the order of the pieces.
WF_INLINE void list_long_segment(const RowSegments& rows, i64 segment, i64 length) {
  u64 pieces = length + rows.piece_rows.value - 1;
  take_digit(pieces, rows.piece_rows);
  const u64 before = atomicAdd(rows.counters, pieces << 32 | 1);
  const u32 place = before, first = before >> 32;
  // Only segments that overlap can claim more than there is.
  if (place >= rows.long_capacity) return;
  if (first + pieces > rows.piece_capacity) pieces = 0;
  rows.long_segments[place] = {segment, first, static_cast<u32>(pieces)};
  if (pieces > kPiecesOfAThread)
    rows.very_long_segments[atomicAdd(rows.counters + 1, u64{1})] = place;
}

// The work of one thread: some features of the rows from `first` to `end`.
template <int Operands>
struct RowTask {
  i64 segment;
  i64 begin, last;  // of the segment
  i64 first, end;
  i64 piece = -1;  // or -1 for a whole segment
  i64 feature;     // the first of its pack
  int width;       // the features of its pack
  Cursor<Operands> at, across, down;

  // Returns whether the thread has any. `Axis` says that there is an indexer; else a row is one
  // item.
  template <class Begins, class Ends, int V, bool Axis>
  WF_INLINE bool find(const RowsLaunch<Operands>& launch, State s) {
    const RowSegments& rows = launch.rows;
    u64 unit = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    u64 pack = Axis ? take_digit(unit, rows.packs) : 0;
    segment = unit;
    if (rows.phase != RowPhase::kSegments) {
      u32 low = 0, high = long_segment_count(rows);
      if (high == 0 || unit >= rows.counters[0] >> 32) return false;
#pragma unroll 1
      while (high - low > 1)
        (rows.long_segments[(low + high) / 2].first_piece <= unit ? low : high) = (low + high) / 2;
      const LongSegment found = rows.long_segments[low];
      segment = found.segment;
      piece = unit;
      unit -= found.first_piece;
      if (unit >= found.pieces) return false;
    } else if (segment >= rows.segments) {
      return false;
    }
    find_rows<Begins, Ends>(rows, s, segment, begin, end);
    first = begin;
    last = end - 1;
    if (piece >= 0) {
      first += unit * rows.piece_rows.value;
      end = min(end, first + static_cast<i64>(rows.piece_rows.value));
    } else if (end - begin > static_cast<i64>(rows.piece_rows.value)) {
      if (pack == 0) list_long_segment(rows, segment, end - begin);
      return false;
    }

    feature = 0;
    width = 1;
    at = {0};
    down = across = {1};
    if constexpr (Axis) {
      const i64 along = take_digit(pack, rows.inner_packs) * V;
      feature = pack * rows.inner + along;
      width = min(rows.inner - along, i64{V});
      at = locate(launch.indexer, feature);
#pragma unroll
      for (int i = 0; i < Operands; ++i) {
        down.at[i] = launch.indexer.operands[i].step;
        across.at[i] = launch.indexer.operands[i].strides[0];
      }
    }
    return true;
  }

  // Whether every row of the pack can move by vector instructions.
  template <class It, int V>
  WF_INLINE bool is_wide(State s) const {
    return V == 1 || (width == V && It::template wide<V>(s, at, across) &&
                      It::template wide<V>(s, at.advanced(down), across));
  }

  // Calls visit(number, raw) for each row in turn, which is row_of(first + number) of the input.
  // The loads of a batch all start before any is awaited.
  template <class In, class P, class RowOf, class Visit>
  WF_INLINE void walk(State s, RowOf row_of, Visit visit) const {
    constexpr int V = P::kVector;
    const bool wide = is_wide<In, V>(s);
    const int count = end - first;
#pragma unroll 1
    for (int done = 0; done < count; done += P::kPacks) {
      i64 rows[P::kPacks];
      typename In::template Raw<V> raw[P::kPacks];
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) rows[k] = row_of(first + min(done + k, count - 1));
      if (wide) {
#pragma unroll
        for (int k = 0; k < P::kPacks; ++k)
          raw[k] = In::template fetch<V, (V > 1)>(s, at.advanced(down, rows[k]), across, V);
      } else if constexpr (V > 1) {
#pragma unroll
        for (int k = 0; k < P::kPacks; ++k)
          raw[k] = In::template fetch<V, false>(s, at.advanced(down, rows[k]), across, width);
      }
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        if (done + k < count) visit(done + k, raw[k]);
      }
    }
  }
};

// Folds the totals of the pieces from `first` to `end`. With `Scans`, each becomes the fold before
// it, which `carry` starts.
template <class F, bool Scans, class Acc>
WF_INLINE Maybe<Acc> fold_pieces(const RowSegments& rows, State s, i64 feature, u32 first, u32 end,
                                 Maybe<Acc> carry) {
  constexpr int kBatch = sizeof(Acc) <= 16 ? 8 : 1;
  Acc* const totals = static_cast<Acc*>(rows.totals) + feature;
#pragma unroll 1
  for (; first < end; first += kBatch) {
    Acc batch[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) batch[k] = totals[min(first + k, end - 1) * rows.features];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      if (first + k >= end) break;
      if (Scans && carry.valid) totals[(first + k) * rows.features] = carry.value;
      join<F>(s, carry, Maybe<Acc>(batch[k]));
    }
  }
  return carry;
}

// Calls finish(segment, feature, fold) for each long segment. A thread joins a feature's pieces, or
// a whole block if they are many.
template <class F, bool Scans, class P, class Finish>
WF_INLINE void join_pieces(const RowSegments& rows, State s, Finish finish) {
  using Acc = typename F::Acc;
  const u64 of_threads = long_segment_count(rows) * rows.features;
#pragma unroll 1
  for (u64 turn = u64{blockIdx.x} * P::kThreads + threadIdx.x; turn < of_threads;
       turn += u64{gridDim.x} * P::kThreads) {
    u64 place = turn;
    const i64 feature = take_digit(place, rows.by_features);
    const LongSegment own = rows.long_segments[place];
    if (own.pieces > kPiecesOfAThread) continue;
    finish(own.segment, feature,
           fold_pieces<F, Scans, Acc>(rows, s, feature, own.first_piece,
                                      own.first_piece + own.pieces, {}));
  }
#pragma unroll 1
  for (u64 turn = blockIdx.x; turn < rows.counters[1] * rows.features; turn += gridDim.x) {
    u64 place = turn;
    const i64 feature = take_digit(place, rows.by_features);
    const LongSegment own = rows.long_segments[rows.very_long_segments[place]];
    const u32 share = (own.pieces + P::kThreads - 1) / P::kThreads;
    const u32 first = own.first_piece + min(threadIdx.x * share, own.pieces),
              end = min(first + share, own.first_piece + own.pieces);
    Maybe<Acc> whole;
    const Maybe<Acc> before = block_segmented_scan<F, P::kThreads>(
        s, fold_pieces<F, false, Acc>(rows, s, feature, first, end, {}), false, whole);
    if constexpr (Scans) fold_pieces<F, true>(rows, s, feature, first, end, before);
    if (threadIdx.x == 0) finish(own.segment, feature, whole);
    __syncthreads();
  }
}

}  // namespace wf
