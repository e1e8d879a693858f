// Builds a desc that the command has read from JSON.
#pragma once

#include "desc/reader.h"

namespace wf {

using OwnedPlan = std::unique_ptr<wf_plan, decltype(&wf_plan_cleanup)>;

OwnedPlan build_desc(const Node& desc, uint32_t arch, const FindCode& find_code = {});

}  // namespace wf
