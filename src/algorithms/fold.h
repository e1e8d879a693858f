// Turns a reduction's operator and types into one of the folds of folds.cuh.
#pragma once

#include "algorithms/layout.h"
#include "algorithms/reduce.h"

namespace wf {

struct Fold {
  std::string device_name;
  Type accumulator;  // as device code holds it
  Ordering ordering;
  bool has_identity;
  uint64_t max_index;  // that the output can hold
};

// Checks that the types go together. A custom operator's state becomes a slot of `op_state`.
Fold compose_fold(const ReduceDesc& desc, Composer& composer, SlotList& op_state);

}  // namespace wf
