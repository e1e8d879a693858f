// Evaluates CUB's policies from its headers, with NVRTC.
#pragma once

#include <array>
#include <span>

#include "jit/compiler.h"
#include "model/operator.h"

namespace wf {

// Threads in a block, items for each thread, and items in a vector load or 0.
using CubPolicy = std::array<uint32_t, 3>;

// A function of policies/tunings.cuh, with all that CUB's choice depends on beside the
// architecture. Only the reduces' depend on the operator, and only radix_sort's and merge's on a
// value.
std::string cub_query(std::string_view family, const Type& type, OpKind op,
                      const std::optional<Type>& value = {});

CompileRequest policy_request(std::span<const std::string> queries, uint32_t arch);
std::vector<CubPolicy> evaluate_policies(const CompileRequest& request);

}  // namespace wf
