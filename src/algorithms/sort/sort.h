// Sort, top-k and merge, as <warpfold/sort.h> states them.
#pragma once

#include "algorithms/sort/key_order.h"
#include "algorithms/sort/sorter.h"

namespace wf {

struct SortDesc {
  const Iterator& keys;
  const Iterator* out_keys;
  const Iterator* values;
  const Iterator* out_values;
  KeyOrder order;
  const Iterator* offsets;
  const Iterator* ends;
  Domain domain;
  SortMethod method;
  bool base_1;
  BuildOptions options;
};

struct TopKDesc {
  const Iterator& keys;
  const Iterator* out_keys;
  const Iterator* out_indices;
  KeyOrder order;
  Domain domain;
  bool base_1;
  BuildOptions options;
};

struct MergeDesc {
  const Iterator& first_keys;
  const Iterator& second_keys;
  const Iterator& out_keys;
  const Iterator* first_values;
  const Iterator* second_values;
  const Iterator* out_values;
  KeyOrder order;
  BuildOptions options;
};

PlanHandle* build_sort(const SortDesc& desc);
PlanHandle* build_top_k(const TopKDesc& desc);
PlanHandle* build_merge(const MergeDesc& desc);

}  // namespace wf
