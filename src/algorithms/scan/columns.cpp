#include "algorithms/scan/columns.h"

#include <algorithm>

#include "model/arithmetic.h"
#include "model/divisors.h"
#include "plan/job.h"

namespace wf {
namespace {

// About what fills a large GPU twice.
constexpr uint32_t kFillingBlocks = 2048;

// The columns that lie side by side in memory: just one, if the axis itself runs innermost.
int64_t side_by_side(const Layout& layout) {
  return layout.dims()[0].reduced ? 1 : layout.dims()[0].extent;
}

// `line` is the most columns that a block takes, unless it needs more to employ its threads.
void share_out(const Layout& layout, const Policy& policy, int64_t line, WidestColumns& launch) {
  const int64_t beside = side_by_side(layout);
  const bool narrow = beside < line;
  const int64_t lanes =
      std::min(policy.threads / std::min(beside, line), ceil_div(layout.positions, policy.items));
  int64_t width = policy.threads / lanes;
  width -= width % std::min(beside, line);

  launch.lanes = static_cast<u32>(lanes);
  launch.width = divisor(width);
  launch.column_tiles = divisor(ceil_div(launch.columns, width));
  launch.exchanges = narrow && lanes > 1 ? 1 : 0;
}

int64_t row_tiles(const WidestColumns& launch, const Policy& policy) {
  return ceil_div(launch.rows, int64_t{launch.lanes} * policy.items);
}

}  // namespace

SharedUse columns_shared_use(const Policy& policy, uint32_t accumulator_size) {
  return {policy.threads * ((policy.items | 1) + 2) * accumulator_size};
}

bool suits_walks(const Layout& layout, const Policy& columns_policy, uint32_t item_size) {
  return layout.positions <= columns_policy.short_column ||
         (layout.outputs >= columns_policy.plenty_of_columns &&
          side_by_side(layout) * item_size >= columns_policy.row_bytes);
}

void choose_walks(const Layout& layout, const Policy& policy, WalksLaunch<kMaxOperands>& launch) {
  fill_indexer(layout, launch.indexer);
  launch.rows = layout.positions;
  launch.beside = side_by_side(layout);
  // A pack that is not aligned would only make the loads less coalesced.
  launch.pack_columns = launch.beside % policy.vector == 0 ? policy.vector : 1;
  launch.packs = wide_divisor(launch.beside / launch.pack_columns);
  launch.walks = layout.outputs / launch.pack_columns;
}

void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch) {
  fill_indexer(layout, launch.indexer);
  launch.columns = layout.outputs;
  launch.rows = layout.positions;
  launch.chunks = 1;

  const int64_t line = std::clamp<int64_t>(policy.row_bytes / item_size, 1, policy.threads);
  share_out(layout, policy, line, launch);
  if (row_tiles(launch, policy) <= policy.unchunked_tiles ||
      kFillingBlocks / launch.column_tiles.value < policy.least_chunks) {
    return;
  }
  // Each column of a tile has a status, so a tile of narrow items is made tall.
  share_out(layout, policy, std::min<int64_t>(line, policy.chunk_columns), launch);
  const int64_t chunks = row_tiles(launch, policy);
  checked_tiles(chunks * launch.column_tiles.value);
  launch.chunks = static_cast<u32>(chunks);
}

}  // namespace wf
