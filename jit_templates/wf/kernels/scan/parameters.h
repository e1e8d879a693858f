// What the host hands to the kernels of a scan. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"
#include "wf/iterator/parameters.h"

namespace wf {

template <int Operands>
struct ScanLaunch {
  TileStatusArray statuses;
  Tickets tickets;
  i64 count;
  WideDivisor line;  // the length of each line along an axis
  u32 line_pattern;  // bit i is set if i is a multiple of that length
  i64 segments;
  u32* heads;   // a bit for each item that begins a segment
  u32* inside;  // a bit for each item in a segment, if there are separate ends
  // Where each line or segment has its own initial value.
  i64 line_step;  // from that of a line to that of the next
  u32* owners;    // for each item that begins a segment, that segment
  i64 origins[Operands];
};

// Where the input and the output are contiguous along different dimensions, neighbouring threads
// take a patch of so many packs along the one by so many along the other.
inline constexpr u32 kPatchPacks = 8, kPatchDepth = 16;

template <int Operands>
struct WalksLaunch {
  i64 walks;
  i64 rows;
  i64 beside;         // the columns along the innermost dimension
  WideDivisor packs;  // that those make, or the patches
  i64 spacing;        // of the columns of a pack: 1, or as many as there are packs
  u32 pack_columns;
  u32 patched;
  WideDivisor deep_patches;  // along the second dimension
  StridedIndexer<Operands> indexer;
};

// A tile of columns holds inputs and then outputs, if they have one size and no more than
// accumulators.
constexpr bool stages_items(u32 input_size, u32 output_size, u32 accumulator_size) {
  return input_size == output_size && input_size <= accumulator_size;
}

template <int Operands>
struct ColumnsLaunch {
  TileStatusArray statuses;  // by chunk, then by column
  Tickets tickets;
  i64 columns;
  i64 rows;
  u32 chunks;     // of a column: one, or one for each tile
  Divisor width;  // columns of a block
  Divisor column_tiles;
  Divisor lanes;  // the threads that share a column
  u32 depth;      // the rows of each in a tile
  u32 pitch;      // of a row in shared memory, in items
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
