// What the host passes to the kernels of reduce-then-map.
//
// A line is the items that are reduced together, and a position is the index of an item in its
// line. The kernels take the lines in an order that suits memory. An item's flat index counts all
// items in that order, line after line.
#pragma once

#include "wf/iterator/parameters.h"

namespace wf {

// A line that does not fit on the chip takes a launch for each stage, and one more for the map.
// Those passes are numbered from 0, and this stands for all of them at once.
inline constexpr int kAllPasses = -1;

// The most blocks in a cluster.
inline constexpr u32 kMostClusterBlocks = 16;

// A slice of a segment that is too long for a warp.
struct ListedSlice {
  i64 segment;
  i64 begin, length;  // of the whole segment
  i64 slice;
};

// Only wrong offsets make `count` pass the capacity, and the entries beyond it are dropped.
struct SliceList {
  ListedSlice* entries;
  u64* count;
  u64 capacity;
};

template <int Operands>
struct LinesLaunch;

// A range and segments need no more than this, since a flat index is an iterator's own there.
template <>
struct LinesLaunch<0> {
  i64 lines;
  i64 length;  // of a line; for segments, of all the items

  u32 tile_lines;  // that a warp takes
  u32 tile_items;  // that a warp has room for
  u32 lanes;       // the threads that share a short line

  u32 slice_items;  // of a line, in one block
  Divisor slices;   // of a line
  Divisor column_tiles, tile_columns, column_lanes;
  u32 column_packs;            // neighbouring columns move in packs (column_moves.cuh)
  u32 solo_items, quad_items;  // the longest segments for one lane, and for four
  u32 join_lanes;              // the threads that join the slices of a line

  int pass;
  u32 clustered;            // the slices of a line are a cluster
  u32 backward;             // blocks start at the end, which the pass before has left in L2
  char* partials;           // an accumulator for each slice
  char* results;            // for each line
  SliceList whole, sliced;  // segments of one slice, and of several
};

template <int Operands>
struct LinesLaunch : LinesLaunch<0> {
  u32 row_starts;                  // for the first dimension of `items`
  StridedIndexer<1> numbers;       // from a line's turn to its row-major index
  StridedIndexer<Operands> items;  // from a flat index to a place
};

constexpr bool packs_columns(u32 item_size, u32 vector) { return item_size <= 2 && vector > 1; }

// The shared memory for `items` of a tile, which may start anywhere in a pack of `vector`.
constexpr u32 staged_bytes(u32 items, u32 vector, u32 item_size) {
  return padded((items + vector - 1) * item_size, 16);
}

}  // namespace wf
