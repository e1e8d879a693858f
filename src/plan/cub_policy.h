// Evaluates CUB's policies from its headers, with NVRTC.
#pragma once

#include <array>
#include <span>

#include "jit/compiler.h"
#include "model/operator.h"

namespace wf {

// Threads in a block, items for each thread, items in a vector load.
using CubPolicy = std::array<uint32_t, 3>;

// All that CUB's choice depends on beside the architecture, as template arguments.
std::string reduce_query(const Type& accumulator, OpKind op);

CompileRequest policy_request(std::span<const std::string> queries, uint32_t arch);
std::vector<CubPolicy> evaluate_policies(const CompileRequest& request);

}  // namespace wf
