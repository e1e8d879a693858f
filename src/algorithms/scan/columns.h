// Deals the columns of a scan to the blocks of kernels/scan/columns.cuh.
#pragma once

#include "algorithms/shared/strided_indexer.h"
#include "plan/policy.h"
#include "wf/kernels/scan/parameters.h"

namespace wf {

using WidestColumns = ColumnsLaunch<kMaxOperands>;

SharedUse columns_shared_use(const Policy& policy, uint32_t accumulator_size);

// Fills all that depends on neither the GPU nor temp storage.
void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch);

// The most chunks that cut_into_chunks gives on any GPU, which sizes the temp storage.
uint32_t most_chunks(const WidestColumns& launch, const Policy& policy);
// Sets the rows of a chunk, and returns their number. `grid` blocks fill the GPU.
uint32_t cut_into_chunks(WidestColumns& launch, const Policy& policy, uint32_t grid);

}  // namespace wf
