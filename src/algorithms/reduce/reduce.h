// Reduce, as <warpfold/reduce.h> states it.
#pragma once

#include <warpfold/reduce.h>

#include "algorithms/shared/checks.h"
#include "plan/job.h"

namespace wf {

// A shape, and a bit for each of its axes that is reduced.
struct Axes {
  Shape shape;
  uint64_t reduced;
};

nlohmann::json explain_reduce(const PlanFor<wf_reduce_args>& plan, const wf_reduce_args& args);

}  // namespace wf
