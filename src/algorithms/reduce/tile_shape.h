// Chooses the shape of the N-d tiles that kernels/reduce/tiled.cuh works on.
#pragma once

#include "algorithms/shared/layout.h"
#include "plan/policy.h"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

using WidestTileShape = TileShape<kMaxOperands>;

// The bytes of a TileShape that a kernel with this many operands reads.
inline size_t tile_shape_size(uint32_t operands) {
  return offsetof(WidestTileShape, inputs) + operands * sizeof(WidestTileShape::inputs[0]);
}

// Whether the tile goes to the kernel of ShortReductions, and not to that of LongReductions.
inline bool is_short(const WidestTileShape& shape, const Policy& policy) {
  return shape.outputs > policy.threads;
}

struct TiledKernel {
  const Policy& policy;
  uint32_t item_size;
  uint32_t accumulator_size;
  bool may_skew;
};

// Whether a block has enough shared memory for the kernel's tiles.
bool tile_shape_fits(const TiledKernel& kernel, uint32_t operands);

// Fills `shape`, and returns the dynamic shared memory that it needs. The choice depends on neither
// addresses nor the GPU, so neither can change the order in which a tile's items are combined.
uint32_t choose_tile_shape(const Layout& layout, const TiledKernel& kernel, WidestTileShape& shape);

}  // namespace wf
