// Transform and for-each, as <warpfold/transform.h> states them.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

struct TransformDesc {
  const Iterator& in;
  const Iterator* second;
  const Iterator* out;  // null for a for-each
  const Operator* op;
  BuildOptions options;
};

PlanHandle* build_transform(const TransformDesc& desc);

}  // namespace wf
