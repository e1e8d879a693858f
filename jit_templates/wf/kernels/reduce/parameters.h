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

// One dimension of the box that a block takes from the input at a time.
struct TileAxis {
  i64 last;        // where the last tile starts: it is shifted back, so that every tile is whole
  i64 weight;      // in the output's index if the axis is kept, else in the index of an item
  Divisor extent;  // the box's extent
  Divisor tiles;   // boxes along the axis
  u32 pitch;       // in shared memory, in bytes
  u32 slab;        // outputs or positions that one unit of shifting back repeats
};

// The slab of the first kept axis. What that axis repeats is not a prefix of the outputs, so it is
// counted apart, in the high half of the word.
inline constexpr u32 kInnerSlab = 1 << 16;

// A layout gains an axis of extent 1 if it has no kept one, or no reduced one.
inline constexpr int kMaxTileRank = kMaxMergedRank + 1;

// A thread holds at most 64 items, so a box with more outputs than threads has fewer positions.
inline constexpr int kMaxFewPositions = 64;

// A block finds so many tiles at a time, and keeps twice as many.
inline constexpr int kTilesAhead = 16;

template <int Operands>
struct TileShape {
  i64 output_origin;
  u32 kept;         // axes [0, kept) are kept
  u32 rank;         // axes [kept, rank) are reduced
  u32 kept_inside;  // the first so many of each kind may have a box extent above 1
  u32 reduced_inside;
  u32 outputs;     // in a box
  u32 positions;   // in a box, for each output
  u32 lanes_log2;  // threads that share an output
  u32 table;       // byte offset in shared memory of the positions' offsets, or 0 for one axis
  u32 tiles;       // byte offset in shared memory of the tiles found ahead
  u32 run;         // items that lie one step apart
  u32 run_axes;    // bit mask of the axes that a run spans
  u32 packs;       // in a box
  Divisor run_packs;
  Divisor kept_tiles;
  u32 steps;                            // boxes along the reduced axes
  u16 few_positions[kMaxFewPositions];  // their byte offsets, if there are more outputs than
                                        // threads
  TileAxis axes[kMaxTileRank];
  struct {
    Operand operand;
    i64 strides[kMaxTileRank];
  } inputs[Operands];
};

// How the tiles are dealt to blocks. A task is one split of the steps of one kept tile.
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
};

}  // namespace wf
