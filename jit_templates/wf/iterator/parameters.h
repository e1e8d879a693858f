// How the host describes strided views to kernels. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

// Dimensions of a layout, once those of extent 1 are dropped and neighbours are merged.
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

// An input is read through streams. Stream 0 counts items in row-major order, and each view of an
// axes plan has one more that counts bytes.
struct Operand {
  i64 origin;  // of the first item
  i64 step;    // between the items of a pack
};

// The dimensions of a shape from the innermost. There is at least one.
template <int Operands>
struct StridedIndexer {
  u32 rank;
  WideDivisor extents[kMaxMergedRank];
  struct {
    i64 origin;
    i64 step;  // along an axis that is left out of them
    i64 strides[kMaxMergedRank];
  } operands[Operands];
};

}  // namespace wf
