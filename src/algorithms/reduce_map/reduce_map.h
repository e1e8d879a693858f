// Reduce, then map, as <warpfold/reduce_map.h> states it.
#pragma once

#include <warpfold/reduce_map.h>

#include "plan/job.h"

namespace wf {

nlohmann::json explain_reduce_map(const PlanFor<wf_reduce_map_args>& plan,
                                  const wf_reduce_map_args& args);

}  // namespace wf
