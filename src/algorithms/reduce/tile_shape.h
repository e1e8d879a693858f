// Chooses the box that kernels/reduce/tiled.cuh works in.
#pragma once

#include "algorithms/shared/layout.h"
#include "plan/policy.h"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

using WidestTileShape = TileShape<kMaxOperands>;

// The bytes of a box that a kernel with so many operands reads.
inline size_t tile_shape_size(uint32_t operands) {
  return offsetof(WidestTileShape, inputs) + operands * sizeof(WidestTileShape::inputs[0]);
}

// Which of the two kernels takes the box.
inline bool is_short(const WidestTileShape& shape, const Policy& policy) {
  return shape.outputs > policy.threads;
}

struct TiledKernel {
  const Policy& policy;
  uint32_t item_size;
  uint32_t accumulator_size;
};

// Whether a block's shared memory is enough for it.
bool tile_shape_fits(const TiledKernel& kernel, uint32_t operands);

// Fills `box`, and returns the dynamic shared memory that it needs. Neither addresses nor the GPU
// have a say, so neither has one in how items are associated within a box.
uint32_t choose_tile_shape(const Layout& layout, const TiledKernel& kernel, WidestTileShape& shape);

}  // namespace wf
