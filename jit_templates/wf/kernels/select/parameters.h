// What the host hands to the kernels of find-all. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"

namespace wf {

inline constexpr int kMaxFindRank = 32;

// The shape turns an item's index into its coordinates. For a flat row-major index, it is given as
// one dimension.
struct FindLaunch : CompactLaunch {
  i64 index_base;
  i64 find_stride, axis_stride;
  u32 rank;
  Divisor find_lanes;  // the lanes that share a found item, each writing other coordinates
  struct {
    WideDivisor extent;
    WideDivisor inner;  // the product of the later extents
  } axes[kMaxFindRank];
};

}  // namespace wf
