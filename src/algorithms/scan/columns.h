// Deals the columns of a scan to the blocks of kernels/scan/columns.cuh, or to the threads of
// walks.cuh.
#pragma once

#include "algorithms/shared/strided_indexer.h"
#include "plan/policy.h"
#include "wf/kernels/scan/parameters.h"

namespace wf {

using WidestColumns = ColumnsLaunch<kMaxOperands>;

SharedUse columns_shared_use(const Policy& policy, uint32_t cell_size, uint32_t accumulator_size);

// If the axis runs innermost in one operand and a kept dimension in another, puts that one first.
void lead_with_columns(Layout& layout);

// Whether each column is better left to one thread.
bool suits_walks(const Layout& layout, const Policy& columns_policy, uint32_t item_size);
void choose_walks(Layout layout, const Policy& policy, uint32_t item_size,
                  WalksLaunch<kMaxOperands>& launch);

// Fills all but the statuses and the tickets.
void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch);

}  // namespace wf
