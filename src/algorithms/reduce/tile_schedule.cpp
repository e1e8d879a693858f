#include "algorithms/reduce/tile_schedule.h"

#include <algorithm>
#include <bit>

#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {
namespace {

// With no more split tasks than this, the temp size holds on any GPU.
constexpr uint32_t kMaxSplitTasks = 4096;

}  // namespace

uint32_t most_splits(const WidestTileShape& shape, const Policy& policy) {
  const uint32_t splits = std::min(kMaxSplitTasks / shape.kept_tiles.value, shape.steps);
  return shape.steps <= policy.unsplit_steps || splits <= 1 ? 0 : splits;
}

TileSchedule schedule_tiles(const WidestTileShape& shape, int64_t outputs, const Policy& policy,
                            uint32_t grid) {
  const uint32_t kept_tiles = shape.kept_tiles.value;
  const uint32_t most = most_splits(shape, policy);
  uint32_t splits = std::max(std::min(grid / kept_tiles, most), 1U);
  while (splits < most &&
         kept_tiles * splits * 100 < round_up(kept_tiles * splits, grid) * policy.busy_percent)
    ++splits;

  TileSchedule schedule{};
  schedule.splits = splits;
  schedule.task_steps = divisor(ceil_div(shape.steps, splits));
  schedule.full_splits = (shape.steps - 1) % splits + 1;
  schedule.tasks = kept_tiles * schedule.splits;
  // All workers get as many tasks, so that none runs alone at the end.
  schedule.workers = ceil_div(schedule.tasks, ceil_div(schedule.tasks, grid));
  if (schedule.splits > 1) {
    schedule.outputs = static_cast<u32>(outputs);
    const uint32_t lanes = std::min({std::bit_ceil(schedule.splits), policy.threads,
                                     grid / 4 * policy.threads / schedule.outputs});
    schedule.finish_lanes_log2 = std::bit_width(std::max(lanes, 1U)) - 1;
  }
  return schedule;
}

uint32_t finishing_blocks(const TileSchedule& schedule, const Policy& policy, uint32_t grid,
                          const StreamContext& context) {
  const uint32_t wanted = ceil_div(schedule.outputs, policy.threads >> schedule.finish_lanes_log2);
  if (wanted <= 1) return wanted;
  // They wait for the workers, so they must leave room for at least one.
  const uint32_t granted = context.multiprocessors(), all = context.device().multiprocessors;
  return std::min(wanted, std::max(granted == all ? grid / policy.waves : granted, 2U) - 1);
}

}  // namespace wf
