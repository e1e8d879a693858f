// Reads the descs of a tuning file as builds record theirs, and finds entries that no build can
// use.
#pragma once

#include "plan/tuning.h"

namespace wf {

// A CanonicalDesc.
nlohmann::json canonical_desc(const Node& desc);
// Says of each entry that no build can use why that is.
std::vector<std::string> tuning_problems(const std::vector<TuningEntry>& entries);

}  // namespace wf
