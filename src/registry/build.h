// From the desc of any algorithm to its plan.
#pragma once

#include "desc/reader.h"
#include "plan/plan.h"
#include "registry/tables.h"

namespace wf {

void check_arch(uint32_t arch);

// The plan of a desc, which is whole as read_struct leaves it. If the desc is a blob's, `stored`
// has what the build can take in place of compiling.
PlanHandle* build_plan(const Table& table, const void* desc, const Compiled* stored = nullptr);

// Checks a desc as a build does, but compiles nothing. Returns the names of its policies.
std::vector<std::string> policy_names(const Table& table, const void* desc);

}  // namespace wf
