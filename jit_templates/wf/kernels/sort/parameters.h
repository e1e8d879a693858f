// What the host hands to the kernels of sort and merge. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"

namespace wf {

// The buffers of a sort's keys, or of the tags that move with them. They hold dense lines. Each
// step reads one buffer and writes the other. The result must end in buffer 0, so a step that has n
// more after it writes buffer n % 2.
struct DoubleBuffer {
  const void* in;  // null for tags that are the keys' indices
  void* buffers[2];
};

struct SortData {
  DoubleBuffer keys, tags;
  i64 index_base;
  u32 absolute;    // indices count from the first item of all, not from that of a line
  u32 keeps_keys;  // else the last step need not write them
};

// A piece is one tile of a line or of a long segment, with the extent of that line or segment.
struct Piece {
  i64 begin, length;  // of the line or segment
  u32 tile;           // this tile's number within it
  u32 passes;         // the merge passes that it needs
};

struct PieceTotals {
  u64 count;
  u32 passes;  // the most that any piece needs
};

// One tile of a merge's output: where its items start in each run and in the output, how many come
// from the first run, and how many there are in all.
struct MergeTask {
  i64 first, second, out;
  u16 first_count, count;
  u32 step;
};

// A large merge takes two launches: one fills the list, and one merges a tile in each block. With
// no list, blocks find their own tiles.
struct TaskList {
  MergeTask* tasks;
  u32 filled;
};

struct MergeSortLaunch {
  SortData data;
  u32 pass;
  u32 tiles;  // for segments, the room in `pieces`

  // Lines. Short ones share a tile: `length` is then that of all that fit.
  i64 count;
  i64 length;
  Divisor line_tiles;
  Divisor period;  // the items of a tile that are sorted together
  u32 passes;

  // Segments.
  SegmentMarks marks;
  PieceTotals* totals;
  Piece* pieces;

  TaskList list;
};

// A window of segments.cuh is a sixteenth shorter than a tile. It is the items of this many
// threads.
constexpr int window_threads(int threads) { return threads - threads / 16; }

// A block finds so many tiles of a merge at a time, at most.
inline constexpr int kMergeTasks = 64;

struct MergeLaunch {
  i64 first_count, second_count;
  u32 tiles;
  TaskList list;
};

inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;
// A status word of a radix pass holds a count in this many bits, below two bits of state.
inline constexpr int kDigitCountBits = 30;

struct RadixLaunch {
  SortData data;
  i64 length;
  Divisor line_blocks;
  u32 passes;
  u32 begin_bit;
  u64 mask;              // of the bits from there on
  u64* starts;           // where each digit's keys start: by line, by pass, by digit
  u32* needed_passes;    // a bit for each pass in whose digit the keys of some line differ
  u32 starts_in_buffer;  // the input lies in one of the two buffers

  // A status word counts fewer than 2^30 keys. So longer lines are cut into portions, and each pass
  // takes a launch for each portion.
  u32 pass;
  i64 portion_begin;
  u32* digit_statuses;
  Tickets tickets;
  u64* next_starts;  // null for the last portion
};

// Moves items between an iterator's (outer, length, inner) and a buffer's (outer, inner, length).
struct StagingLaunch {
  void* buffer;
  i64 count;  // the threads' turns, each of which moves at most one item
  i64 inner;
  WideDivisor group;  // neighbours along `inner` that threads take together
  WideDivisor length;
  WideDivisor groups;
  SegmentMarks marks;
};

struct GatherLaunch {
  const void* in;
  void* out;
  const u32* sources;
  SegmentMarks marks;
};

}  // namespace wf
