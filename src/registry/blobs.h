// From a plan to a blob and back. Both build the plan's recipe again.
#pragma once

#include "plan/plan.h"

namespace wf {

// With kernels for each of `archs`, or if there are none, for the plan's own.
Blob store_plan(const Plan& plan, std::span<const uint32_t> archs);
// An `arch` of 0 is the GPU's, or with no GPU the first that the blob has.
PlanHandle* restore_plan(const Blob& blob, uint32_t arch);

}  // namespace wf
