// What the host hands to the kernels of a reduce. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"
#include "wf/iterator/parameters.h"

namespace wf {

template <int Operands>
struct RangeLaunch {
  TileStatusArray statuses;
  i64 count;
  i64 index_base;
  i64 warp_packs;  // the share of each warp, when order is kept
  u32 workers;
  i64 origins[Operands];
};

// One axis of a TileShape.
//
// Where the tile's extent does not divide the axis, the last tile is shifted back so that it is
// whole. It then repeats some items of the tile before it, which the kernel skips.
struct TileAxis {
  i64 last;        // where the last tile starts
  i64 weight;      // the axis's stride in the output's index if kept, else in an item's index
  Divisor extent;  // of the tile
  Divisor tiles;   // along the axis
  u32 pitch;       // the axis's stride in shared memory, in bytes
  u32 slab;        // the outputs or positions that a tile repeats for each step that it shifts back
};

// The slab of the first kept axis, where more than one kept axis may be cut. The outputs that this
// axis repeats are not the first ones of the tile, so they are counted apart, in the high half of
// PlacedTile::seen_outputs.
inline constexpr u32 kInnerSlab = 1 << 16;

// A layout gains an axis of extent 1 if it has no kept one, or no reduced one.
inline constexpr int kMaxTileRank = kMaxMergedRank + 1;

// A thread holds at most 64 items, so a tile with more outputs than threads has fewer than 64
// positions.
inline constexpr int kMaxFewPositions = 64;

// A block works out the places of this many tiles at a time, and has room for twice as many.
inline constexpr int kTilesAhead = 16;

// The N-d tile that a block takes from the input at a time. Its kept axes span some outputs, and
// its reduced axes span positions, which are the items of one output. A run is the part of a tile
// that is contiguous in the input, or in a skewed tile has only gaps of less than a pack.
template <int Operands>
struct TileShape {
  i64 output_origin;
  i64 lowest, end;  // of the input's bytes, from its origin; only set for a skewed tile
  u32 skewed;       // see tile_loader.cuh
  u32 kept;         // axes [0, kept) are kept
  u32 rank;         // axes [kept, rank) are reduced
  u32 kept_inside;  // only the first so many axes of each kind may have an extent above 1
  u32 reduced_inside;
  u32 outputs;         // in a tile
  u32 positions;       // in a tile, for each output
  u32 lanes_log2;      // of the number of threads that share an output
  u32 table;           // where in shared memory the positions' offsets lie; 0 for one reduced axis
  u32 tiles;           // where in shared memory the PlacedTiles lie
  u32 run;             // the items of a run
  u32 run_axes;        // bit mask of the axes that a run spans
  u32 packs;           // in a tile
  Divisor run_packs;   // the packs of a run
  Divisor kept_tiles;  // tiles along the kept axes
  u32 steps;           // tiles along the reduced axes
  u16 few_positions[kMaxFewPositions];  // the positions' byte offsets, for ShortReductions
  TileAxis axes[kMaxTileRank];
  struct {
    Operand operand;
    i64 strides[kMaxTileRank];
  } inputs[Operands];
};

// How tiles are dealt to the worker blocks. The tiles that share their outputs are the steps of one
// reduction. Those steps are cut into `splits` parts, and each part is a task for one worker.
struct TileSchedule {
  TileStatusArray statuses;
  i64 index_base;
  u32 workers;
  u32 tasks;
  u32 splits;
  u32 full_splits;  // the splits after these are one step short
  Divisor task_steps;
  u32 outputs;  // in all; only set when there are several splits
  u32 finish_lanes_log2;
};

template <int Operands>
struct AxesLaunch {
  TileSchedule schedule;
  TileShape<Operands> tile_shape;
};

// A small problem of one reduced dimension and up to two kept ones.
template <int Operands>
struct DirectLaunch {
  i64 index_base;
  i64 output_origin;
  i64 inner_weight, outer_weight;
  Divisor inner;  // the extent of the inner kept dimension
  u32 outputs;
  u32 positions;
  u32 lanes_log2;
  u32 outputs_log2;  // of a block, if neighbouring threads take neighbouring outputs; else 0
  struct {
    i64 origin, inner, outer, reduced;
  } strides[Operands];
};

struct SegmentsLaunch {
  TileStatusArray statuses;
  i64 count;
  i64 segments;
  i64 index_base;
  i64* packed;  // offsets that the segments would have without gaps (segment_bounds.cuh)
  u32 workers;
};

struct LengthsLaunch {
  i64 count;
  i64 segments;
  i64 block_segments;
  i64* totals;
  i64* packed;
  u32 write_offsets;
  u32 seeks_gaps;
};

// Whether tiles of such items can be skewed, if they come straight from memory.
constexpr bool may_skew(u32 size, u32 alignment, u32 vector) {
  const u32 pack = size * vector;
  return size <= 2 && alignment == size && (pack == 4 || pack == 8 || pack == 16);
}

// Of a PlacedTile (tile_loader.cuh).
constexpr u32 placed_tile_size(u32 operands) { return 8 * operands + 32; }

// Larger items fill whole sectors, and do not go through segment_pieces.cuh.
inline constexpr u32 kLargestItemOfPieces = 16;

// Of the Edges of segments.cuh, for an accumulator of this size and alignment.
constexpr u32 edges_size(u32 size, u32 alignment) {
  return padded(8, alignment) + 2 * size_with_word(size, alignment);
}

}  // namespace wf
