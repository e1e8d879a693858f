// What the build of a reduce leaves for its computes.
#pragma once

#include "algorithms/reduce/reduce.h"
#include "algorithms/reduce/tile_shape.h"

namespace wf {

struct ReducePlan : PlanFor<wf_reduce_args> {
  ReducePlan(const wf_reduce_desc& desc, const BuildOptions& options);

  // Kernels by domain, in the order in which they are built. Null where the plan has none.
  const PlanKernel* range = nullptr;
  const PlanKernel* long_reductions = nullptr;
  const PlanKernel* short_reductions = nullptr;
  const PlanKernel* direct = nullptr;
  const PlanKernel* fixed_tiles = nullptr;
  const PlanKernel* segments = nullptr;  // adjacent ones
  const PlanKernel* pack_segments = nullptr;
  const PlanKernel* gathered_segments = nullptr;

  Domain domain;
  IndexOptions index;
  Ordering ordering = Ordering::kAny;
  SlotList in, out, init, op_state, offsets, ends;
  uint32_t operands = 1;
  bool counts_items = true;
  uint32_t item_size, item_alignment;
  bool reads_memory;  // whether the input is a pointer or a view
  uint32_t accumulator_size = 0;
  uint32_t edges_size = 0;  // of Edges in kernels/reduce/segments.cuh
  bool defined_when_empty = false;
  uint64_t max_index = UINT64_MAX;  // that the output can hold

  // A shape fixed at build.
  std::vector<int64_t> fixed_shape;
  std::optional<Axes> fixed;
  std::unique_ptr<WidestTileShape> fixed_tile_shape;

  TiledKernel tiled_kernel(const Policy& policy) const {
    return {policy, item_size, accumulator_size,
            reads_memory && may_skew(item_size, item_alignment, policy.vector)};
  }

  // An axes problem with no views added.
  Layout layout_of(const Axes& problem) const {
    return {problem.shape, problem.reduced, ordering, index.column_major, counts_items};
  }
};

}  // namespace wf
