// Deals the tiles of a reduce over axes to blocks.
#pragma once

#include "algorithms/reduce/tile_shape.h"
#include "driver/device.h"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

// The most partial results for each output, on any GPU: 0 if the steps are never split.
uint32_t most_splits(const WidestTileShape& shape, const Policy& policy);

// All but the tile statuses and the index base. `grid` is the number of blocks that fill the GPU.
TileSchedule schedule_tiles(const WidestTileShape& shape, int64_t outputs, const Policy& policy,
                            uint32_t grid);
uint32_t finishing_blocks(const TileSchedule& schedule, const Policy& policy, uint32_t grid,
                          const StreamContext& context);

}  // namespace wf
