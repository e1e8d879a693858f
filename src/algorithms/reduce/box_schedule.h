// Deals the tiles of a box to blocks.
#pragma once

#include "algorithms/reduce/box.h"
#include "driver/device.h"

namespace wf {

// The most partial results for each output, on any GPU: 0 if the steps are never split.
uint32_t most_splits(const WidestBox& box);

// All but the mail and the index base. `grid` is the number of blocks that fill the GPU.
BoxSchedule schedule_box(const WidestBox& box, int64_t outputs, const Policy& policy,
                         uint32_t grid);
uint32_t finishing_blocks(const BoxSchedule& schedule, const Policy& policy, uint32_t grid,
                          const StreamContext& context);

}  // namespace wf
