// The kernels of a top-k or an nth, which are one engine.
#pragma once

#include "algorithms/sort/key_order.h"
#include "algorithms/sort/sorter.h"
#include "wf/kernels/rank/parameters.h"

namespace wf {

// What the two descs have in common.
struct RankDesc {
  RankGoal goal;
  uint32_t flags;  // kRankPairs and the like
  Domain domain;
  uint32_t index_flags;
  KeyOrder order;
  const Iterator *keys, *out_keys, *out_indices, *values, *out_values, *offsets, *ends;
  const Iterator* per_line;  // the k or the ranks of each line
};

struct RankPlan {
  void build(const RankDesc& desc, Plan& plan, const BuildOptions& options);

  const Policy& policy() const { return lines->policy(); }
  uint32_t span() const { return (flags & kRankPairs) != 0 ? 2 : 1; }

  RankGoal goal;
  uint32_t flags;
  Domain domain;
  int64_t index_base;
  uint64_t max_index = UINT64_MAX;
  uint32_t item_size;
  uint32_t winner_size;
  uint32_t most_threads;  // of a block that holds a run for each
  bool leaves_holes;      // a line may have fewer winners than k
  OrderSlots order;
  SlotList keys, out_keys, out_indices, values, out_values, per_line, offsets, ends;
  const PlanKernel *lines = nullptr, *sample = nullptr, *filter = nullptr, *winners = nullptr;
  SorterPlan sorter;

 private:
  void check(const RankDesc& desc);
  void add_kernels(const std::string& launch, uint32_t arch, PlanBuilder& builder);
};

}  // namespace wf
