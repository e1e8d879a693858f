// The host's side of kernels/transform/packs.cuh.
#pragma once

#include "algorithms/shared/strided_indexer.h"
#include "plan/policy.h"
#include "wf/kernels/transform/parameters.h"

namespace wf {

// For operands of which the widest has items like `held`.
PolicyQuery packs_query(const char* family, const Type& held);

// Fills `launch`, which has its count, and returns the number of blocks. It returns nothing if the
// layout is better taken an item at a time.
std::optional<uint32_t> choose_packs(const Layout& layout, const Policy& policy,
                                     PacksLaunch<kMaxOperands>& launch);

}  // namespace wf
