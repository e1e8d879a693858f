// How lines are divided among warps, blocks and clusters. It depends on the plan and the shape
// alone, so the bits of a result do not depend on the card.
#pragma once

#include "algorithms/reduce_map/reduce_map_plan.h"
#include "algorithms/shared/layout.h"
#include "wf/kernels/reduce_map/parameters.h"

namespace wf {

using WidestLinesLaunch = LinesLaunch<kMaxOperands>;

struct LineTiles {
  const PlanKernel* kernel = nullptr;
  LaunchShape shape{};
};

// Sets the launch's lines, its length and both of its indexers.
void set_lines(const Layout& layout, WidestLinesLaunch& launch);

// These set the rest of it. Lines of one length take whichever kernel suits them.
LineTiles tile_lines(const ReduceMapPlan& plan, const Layout& layout, WidestLinesLaunch& launch);
LineTiles tile_short_segments(const ReduceMapPlan& plan, WidestLinesLaunch& launch);
// The caller sets the number of blocks.
LineTiles tile_long_segments(const ReduceMapPlan& plan, WidestLinesLaunch& launch);

}  // namespace wf
