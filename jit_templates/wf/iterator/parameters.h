// How the host describes strided views to kernels. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

// The most dimensions of a layout, once those of extent 1 are dropped and neighbours are merged.
inline constexpr int kMaxMergedRank = 16;

// The state of a view that is addressed by its row-major index. Dimensions run innermost first.
struct FlatLayout {
  char* data;
  i64 rank;
  struct {
    i64 stride;
    WideDivisor extent;
  } dims[kMaxMergedRank];
};

// A kernel that follows strides keeps one offset for each operand. Operand 0 is the row-major index
// of the item, which pointers, counting iterators and the like use. Each further operand is the
// byte offset into one strided view. This struct says how one such offset moves.
struct Operand {
  i64 origin;  // of the first item
  i64 step;    // between the items of a pack
};

// Bit j is set if item j of a pack begins a row, where item 0 does.
constexpr u32 row_starts(i64 length) {
  u32 starts = 1;
  for (i64 j = length; j > 0 && j < 16; j += length) starts |= 1u << j;
  return starts;
}

// The extents of a shape and each operand's strides along them, from the innermost dimension. There
// is at least one dimension.
template <int Operands>
struct StridedIndexer {
  u32 rank;
  WideDivisor extents[kMaxMergedRank];
  struct {
    i64 origin;
    i64 step;  // along the axis of a scan, which is not among the dimensions
    i64 strides[kMaxMergedRank];
  } operands[Operands];
};

}  // namespace wf
