// A reduce by labels, or within segments along an axis.
#pragma once

#include <warpfold/reduce.h>

#include "plan/job.h"

namespace wf {

inline bool is_grouped(const wf_reduce_desc& desc) {
  return desc.domain == WF_DOMAIN_LABELS || (desc.flags & WF_REDUCE_ALONG_AXIS) != 0;
}

std::shared_ptr<Plan> make_grouped_plan(const wf_reduce_desc& desc, const BuildOptions& options);
// Nothing, if the plan is of another kind.
std::optional<nlohmann::json> explain_grouped(const PlanFor<wf_reduce_args>& plan,
                                              const wf_reduce_args& args);

}  // namespace wf
