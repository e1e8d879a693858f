#include "algorithms/scan/columns.h"

#include <algorithm>

#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {
namespace {

// With no more blocks than this, the temp size holds on any GPU.
constexpr uint32_t kMaxChunkedBlocks = 2048;

int64_t row_tiles(const WidestColumns& launch, const Policy& policy) {
  return ceil_div(launch.rows, int64_t{launch.lanes} * policy.items);
}

}  // namespace

SharedUse columns_shared_use(const Policy& policy, uint32_t accumulator_size) {
  return {policy.threads * ((policy.items | 1) + 2) * accumulator_size};
}

void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch) {
  fill_indexer(layout, launch.indexer);
  launch.columns = layout.outputs;
  launch.rows = layout.positions;

  // The columns that lie side by side in memory: just one, if the axis itself runs innermost.
  const int64_t beside = layout.dims()[0].reduced ? 1 : layout.dims()[0].extent;
  const int64_t line = std::clamp<int64_t>(policy.row_bytes / item_size, 1, policy.threads);
  const bool narrow = beside < line;
  int64_t lanes =
      std::min(policy.threads / std::min(beside, line), ceil_div(layout.positions, policy.items));
  if (!narrow && launch.columns >= policy.plenty_of_columns) lanes = 1;
  int64_t width = policy.threads / lanes;
  width -= width % std::min(beside, line);

  launch.lanes = static_cast<u32>(lanes);
  launch.width = divisor(width);
  launch.column_tiles = divisor(ceil_div(launch.columns, width));
  launch.exchanges = narrow && lanes > 1 ? 1 : 0;
}

uint32_t most_chunks(const WidestColumns& launch, const Policy& policy) {
  const int64_t tiles = row_tiles(launch, policy);
  if (tiles <= policy.unchunked_tiles) return 1;
  return std::clamp<int64_t>(kMaxChunkedBlocks / launch.column_tiles.value, 1, tiles);
}

uint32_t cut_into_chunks(WidestColumns& launch, const Policy& policy, uint32_t grid) {
  const uint32_t filling = grid / launch.column_tiles.value;
  const uint32_t chunks =
      filling < policy.least_chunks ? 1 : std::min(filling, most_chunks(launch, policy));
  launch.chunk_rows = ceil_div(row_tiles(launch, policy), chunks) * launch.lanes * policy.items;
  return static_cast<uint32_t>(ceil_div(launch.rows, launch.chunk_rows));
}

}  // namespace wf
