// What a build of reduce-then-map makes: its kernels, and the sizes that a launch depends on.
#pragma once

#include "algorithms/reduce_map/reduce_map.h"

namespace wf {

struct ReduceMapPlan : PlanFor<wf_reduce_map_args> {
  ReduceMapPlan(const wf_reduce_map_desc& desc, const BuildOptions& options);

  Domain domain;
  SlotList in, out, line_out, per_position, per_line, offsets, ends;
  SlotList stage_states, map_state, line_map_state;

  // For lines of one length or for segments, as the domain is. A range needs no warp tiles.
  const PlanKernel* warp_tiles = nullptr;
  const PlanKernel* slices = nullptr;
  const PlanKernel* join = nullptr;
  const PlanKernel* columns = nullptr;

  uint32_t stages;
  uint32_t item_size;
  uint32_t output_size = 0;
  uint32_t accumulator_size = 0;  // the largest
  uint32_t results_size = 0;
  bool counts_items = true;
  bool serves_empty_lines = true;
};

}  // namespace wf
