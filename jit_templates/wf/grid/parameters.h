// What the host hands to the code that spans a grid. core/parameters.h gives the rules.
#pragma once

#include "wf/iterator/parameters.h"

namespace wf {

// The status words in temp storage through which blocks pass partial results (tile_status.cuh).
struct TileStatusArray {
  void* words;
  u64 nonce;
};

// The counter from which blocks draw their tiles (tickets.cuh). It is null where all blocks fit on
// the GPU together, and their indices serve.
struct Tickets {
  u64* counter;
  u64 first;
};

// A status word holds 8 bytes of payload and the 8-byte nonce.
inline constexpr int kStatusWordBytes = 16;
inline constexpr int kStatusPayloadBytes = 8;

// The tiles in a group of look_back.cuh. A launch has one status for each tile, and two for each
// group: its total and its inclusive prefix.
inline constexpr int kLookBackGroup = 32;

struct CompactLaunch {
  TileStatusArray statuses;
  Tickets tickets;
  i64 count;
  i64 capacity;
};

// Bitmaps with a bit for each item (segment_marks.cuh).
struct SegmentMarks {
  i64 count;
  i64 segments;
  u32* heads;
  u32* inside;  // only if there are separate ends
};

// The launches of row_segments.cuh.
enum class RowPhase : u32 {
  kSegments,  // takes the short segments, and lists the long ones
  kTotals,    // of the pieces of those
  kPieces,    // for a scan: the pieces again
};

struct LongSegment {
  i64 segment;
  u32 first_piece, pieces;
};
// A segment with more pieces is very long, and a whole block joins them.
inline constexpr u32 kPiecesOfAThread = 64;

struct RowSegments {
  RowPhase phase;
  i64 count;  // of the rows that segments lie in
  i64 segments;
  i64 features;
  WideDivisor by_features;
  i64 inner;                // the features along the indexer's first dimension
  WideDivisor inner_packs;  // the packs that those make
  WideDivisor packs;        // of a whole row

  WideDivisor piece_rows;
  u64* counters;  // of the pieces and the long segments in one, and of the very long segments
  LongSegment* long_segments;
  u32* very_long_segments;  // places in that list
  u32 long_capacity, piece_capacity;
  void* totals;  // by piece, then by feature

  i64 output_step;  // from the result or the initial value of a segment to that of the next

  // For a reduce.
  const i64* bounds;  // in place of offsets
  const u32* order;   // the position of each row
  i64 extent;         // of the input's axis, from which a gather picks
  i64 index_base;
};

template <int Operands>
struct RowsLaunch {
  RowSegments rows;
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
