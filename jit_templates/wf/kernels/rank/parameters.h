// What the host hands to the kernels that select by rank. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"
#include "wf/iterator/parameters.h"

namespace wf {

enum class RankGoal {
  kBest,       // the first k items
  kRanks,      // the items of some ranks
  kPartition,  // all items, around the one of a rank
};

// The flags of a plan.
inline constexpr u32 kRankPairs = 1, kRankPropagatesNan = 2, kRankSorts = 4;
// Without it, the items are all that the outputs need.
inline constexpr u32 kRankListsIndices = 8;

// A thread takes a run of so many neighbouring items: one for each bit of a mask.
inline constexpr int kRunItems = 32;
// Larger keys stay in the input, and their indices stand in for them.
inline constexpr u32 kMaxRankItemSize = 16;
// One launch serves so many ranks of each line.
inline constexpr int kRankBatch = 8;

// The shared memory of a run. It has room for a 16-bit place for each item, and is an odd multiple
// of 16 bytes, so that neighbouring threads read their runs from different banks.
constexpr u32 run_bytes(u32 item_size) { return kRunItems * (item_size < 2 ? 2 : item_size) + 16; }

// The neighbouring runs that a thread of the filter takes, by its policy's items.
constexpr u32 filter_runs(u32 items) { return items > kRunItems ? 2 : 1; }

// Items in temp storage, in the order that they have in their line. With no indices, it holds the
// whole line.
struct RankList {
  void* items;
  i64* indices;
};

// What holds for every launch of a call.
struct RankProblem {
  i64 lines;
  i64 length;        // of a line; for segments, the number of all items
  i64 inner;         // from an item to the next of its line, in row-major order
  WideDivisor slab;  // length * inner
  i64 width;         // the outputs of a line, which is k for a top-k
  i64 index_base;

  i64 ranks_per_line;
  i64 first_rank;  // these two give the batch
  Divisor ranks;
  i64 host_ranks[kRankBatch];

  RankList winners;  // where the best go for a separate sort, if they get one
};

struct SegmentList {
  u64* count;
  i64* segments;
  u64 capacity;
};

// A launch of lines.cuh. A unit is what one team takes: a line, or a slice of one.
struct TeamsStep {
  Divisor team_size;
  Divisor teams;  // in a block
  u32 team_bytes;
  u32 columns;  // neighbours in memory belong to neighbouring lines
  u32 copies;   // it only writes the items to `to`
  i64 units;
  WideDivisor lines;
  i64 length;  // of a line in `from`
  i64 slices;
  i64 slice;  // its length; the first `longer_slices` have one item more
  i64 longer_slices;
  RankList from;  // null items for the input
  RankList to;    // null items for the outputs
  // Segments: those to take, or null for all, and where those go that are too long.
  SegmentList listed, deferred;
};

// An item with its place in a list, which breaks ties.
struct alignas(16) RankBound {
  u64 item[kMaxRankItemSize / 8];
  i64 place;  // or kNoBound
};
inline constexpr i64 kNoBound = -1;

// The search for one rank, or one pair of ranks, of a long line.
struct RankQuery {
  // The filter keeps the items that do not come before `low`, but do come before `high`.
  RankBound low, high;
  i64 begin, length;  // of its items in this level's list
  i64 first, last;    // the ranks that it wants among them
  i64 next_begin, room;
  i64 kept_begin, kept_length;  // in the list from which the results will be written
  u64 first_tile;
  // The filter counts the items that it keeps and that come before those, and finds the first NaN,
  // whose place is counted from the end.
  u64 found, before, nan;
  u32 done;
};

// The tiles of one launch of the filter, which queries claim as they need them.
struct TileTable {
  u64* count;
  u32* queries;
  u64 capacity;
};

// The room of a query in the next level's list.
struct ListRoom {
  i64 fixed;
  i64 share;  // of its present length, in 65536ths

  constexpr i64 of(i64 length) const {
    const i64 room = fixed + (length >> 16) * share + ((length & 0xffff) * share >> 16);
    return room < length ? room : length;
  }
};

// A level of sample.cuh and filter.cuh.
struct LevelStep {
  u32 level;
  u32 holds_best;  // `from` holds all the best
  u32 keeps_best;  // and so must `to`
  u32 emits;       // the filter writes the results
  u32 samples;
  float confidence;  // a bound misses by a chance of exp(-confidence)
  Divisor block;     // its threads
  RankQuery* queries;
  SegmentList listed;
  RankList previous, from, to;  // null items for the input

  // Lines each have `room` items of `to`. Segments claim theirs from its `room`.
  i64 room;
  ListRoom segment_room;
  u64* claimed;

  u32 tile_items;
  Divisor line_tiles;  // if `tiles` has no count, every query has so many
  TileTable tiles, emitted_tiles;
  u64* counters;  // those that the first level clears, if the host has not
  u32 counter_count;
  TileStatusArray statuses;
  u64 status_words;
  Tickets tickets;
  u32 tiles_ahead;  // that the filter prefetches
};

// A launch of top_k.cuh. Neighbouring threads take the same slot of a `group` of lines.
struct WinnersStep {
  WideDivisor width;
  u32 group;  // a power of two
};

template <int Operands>
struct RankLaunch {
  RankProblem problem;
  u32 seed;  // of the samples and pivots; no result depends on it
  TeamsStep teams;
  LevelStep level;
  WinnersStep winners;
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
