// What the host hands to the kernels of transform and for-each. core/parameters.h gives the rules.
#pragma once

#include "wf/iterator/parameters.h"

namespace wf {

template <int Operands>
struct TransformLaunch {
  i64 count;
  StridedIndexer<Operands> indexer;
};

template <int Operands>
struct PacksLaunch {
  i64 count;
  u32 tiled;
  u32 row_starts;
  // The powers of two of the packs in a row: of a warp's patch, and of a block's tile.
  u32 lane_bits, width_bits;
  Divisor column_tiles;
  i64 columns, rows;                 // of the matrix that is tiled
  StridedIndexer<Operands> indexer;  // of at least two dimensions
};

}  // namespace wf
