// What the host hands to the code that spans a grid. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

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

}  // namespace wf
