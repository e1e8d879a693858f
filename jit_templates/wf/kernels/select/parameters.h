// What the host hands to the kernels of find-all. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"

namespace wf {

inline constexpr int kMaxFindRank = 32;

// For a flat row-major index, the shape is given as one dimension.
struct FindLaunch : CompactLaunch {
  i64 index_base;
  i64 find_stride, axis_stride;
  u32 rank;
  Divisor find_lanes;  // that share a find, each with an axis of its own
  struct {
    WideDivisor extent;
    WideDivisor inner;  // the product of the later extents
  } axes[kMaxFindRank];
};

}  // namespace wf
