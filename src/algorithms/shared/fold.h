// Turns a reduction's operator and types into one of the folds of core/folds.cuh.
#pragma once

#include "algorithms/shared/layout.h"

namespace wf {

struct Fold {
  std::string device_name;
  Type accumulator;  // as device code holds it
  Ordering ordering;
  bool has_identity;
  uint64_t max_index;  // that the output can hold
};

struct FoldDesc {
  const Type& in;
  const Type& out;
  const Operator& op;
  const Iterator* init;
  const Type* accumulator;
  std::string_view in_name = "desc.in";
  std::string_view out_name = "desc.out";
};

// Checks that the types go together. A custom operator's state becomes a slot of `op_state`.
Fold compose_fold(const FoldDesc& desc, Composer& composer, SlotList& op_state);
// The same for an algorithm that gives the fold no indices.
Fold compose_plain_fold(const FoldDesc& desc, Composer& composer, SlotList& op_state);

}  // namespace wf
