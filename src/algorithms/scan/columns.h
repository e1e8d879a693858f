// Deals the columns of a scan to the blocks of kernels/scan/columns.cuh, or to the threads of
// walks.cuh.
#pragma once

#include "algorithms/shared/strided_indexer.h"
#include "plan/policy.h"
#include "wf/kernels/scan/parameters.h"

namespace wf {

using WidestColumns = ColumnsLaunch<kMaxOperands>;

SharedUse columns_shared_use(const Policy& policy, uint32_t accumulator_size);

// Whether each column is better left to one thread.
bool suits_walks(const Layout& layout, const Policy& columns_policy, uint32_t item_size);
void choose_walks(const Layout& layout, const Policy& policy, WalksLaunch<kMaxOperands>& launch);

// Fills all but the statuses and the tickets.
void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch);

}  // namespace wf
