// Unique and reduce-by-key, as <warpfold/runs.h> states them.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

struct RunsDesc {
  const Iterator& keys;
  const Iterator& out_keys;
  const Iterator& out_count;
  const Iterator* values;
  const Iterator* out_values;
  const Operator* equal;
  BuildOptions options;
  // For reduce-by-key.
  const Operator* op;
  const Type* accumulator;
};

PlanHandle* build_unique(const RunsDesc& desc);
PlanHandle* build_reduce_by_key(const RunsDesc& desc);

}  // namespace wf
