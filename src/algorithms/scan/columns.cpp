#include "algorithms/scan/columns.h"

#include <algorithm>

#include "model/arithmetic.h"
#include "model/divisors.h"
#include "plan/job.h"

namespace wf {
namespace {

// About what fills a large GPU twice.
constexpr uint32_t kFillingBlocks = 2048;
// About what fills it once.
constexpr int64_t kFillingThreads = 1 << 18;
// The rows of a thread that take about as long as one more round among the threads of a column.
constexpr int64_t kLeastDepth = 4;
// A thread that walks down one column of so few rows has too few loads in flight.
constexpr int64_t kFewRows = 6;
// So many threads move whole sectors of a contiguous column of all but the narrowest items.
constexpr uint32_t kLanesDown = 16;

// A kept dimension other than the innermost along which some operand is contiguous, or 0.
size_t other_contiguous_dimension(const Layout& layout) {
  const std::span dims = layout.dims();
  for (size_t d = 1; d < dims.size(); ++d) {
    for (uint32_t i = 0; i < layout.operands && !dims[d].reduced; ++i) {
      const int64_t size = layout.dense_step(i);
      if (size != 0 && dims[d].strides[i] == size && std::abs(dims[0].strides[i]) > size) return d;
    }
  }
  return 0;
}

// Whether some operand is contiguous along the axis.
bool runs_down_columns(const Layout& layout) {
  for (const Dimension& dim : layout.dims()) {
    for (uint32_t i = 0; i < layout.operands && dim.reduced; ++i) {
      if (dim.strides[i] != 0 && dim.strides[i] == layout.dense_step(i)) return true;
    }
  }
  return false;
}

// `line` is the most columns that a block takes, unless it needs more to employ its threads.
void share_out(const Layout& layout, const Policy& policy, int64_t line, WidestColumns& launch) {
  const int64_t beside = layout.neighbouring_outputs();
  const bool down = runs_down_columns(layout);
  // Neighbouring threads then move neighbouring rows, so there must be enough for each column.
  if (down) line = std::min<int64_t>(line, std::max(policy.threads / kLanesDown, 1U));
  // A row that is not much longer is taken whole, and one that is not aligned is cut evenly.
  const bool narrow = beside <= std::min<int64_t>(2 * line, policy.threads);
  const int64_t row = narrow            ? beside
                      : beside % 8 == 0 ? line
                                        : ceil_div(beside, ceil_div(beside, line));
  // Where the GPU is not full, time goes by the rows of one thread.
  const int64_t most_depth =
      std::max(layout.outputs * layout.positions / kFillingThreads, kLeastDepth);
  const int64_t wanted = ceil_div(layout.positions, std::min<int64_t>(policy.items, most_depth));
  const int64_t lanes =
      std::min(policy.threads / row,
               down ? std::max(wanted, std::min<int64_t>(layout.positions, kLanesDown)) : wanted);
  int64_t width = policy.threads / lanes;
  width -= width % row;

  launch.lanes = divisor(lanes);
  // Threads that move or fold different rows then use different banks.
  launch.pitch = static_cast<u32>(down && width >= 8 && policy.items > 1 ? width | 1 : width);
  const int64_t room = policy.tile() / (lanes * launch.pitch);
  launch.depth = static_cast<u32>(
      std::min({int64_t{policy.items}, (room - 1) | 1, ceil_div(layout.positions, lanes) | 1}));
  launch.width = divisor(width);
  launch.column_tiles = divisor(ceil_div(launch.columns, width));
}

int64_t row_tiles(const WidestColumns& launch) {
  return ceil_div(launch.rows, int64_t{launch.lanes.value} * launch.depth);
}

}  // namespace

SharedUse columns_shared_use(const Policy& policy, uint32_t cell_size, uint32_t accumulator_size) {
  // Beside the tile lies the block's ticket.
  return {
      round_up(policy.threads * (policy.items * cell_size + 2 * accumulator_size), kMaxAlignment),
      kMaxAlignment};
}

void lead_with_columns(Layout& layout) {
  if (!layout.dims()[0].reduced) return;
  if (const size_t d = other_contiguous_dimension(layout); d != 0) layout.swap_dimensions(0, d);
}

bool suits_walks(const Layout& layout, const Policy& columns_policy, uint32_t item_size) {
  return layout.positions <= columns_policy.short_column ||
         (layout.outputs >= columns_policy.plenty_of_columns && !runs_down_columns(layout) &&
          layout.neighbouring_outputs() * item_size >= columns_policy.row_bytes);
}

void choose_walks(Layout layout, const Policy& policy, uint32_t item_size,
                  WalksLaunch<kMaxOperands>& launch) {
  const size_t deep = layout.dims()[0].reduced ? 0 : other_contiguous_dimension(layout);
  const int64_t depth = layout.dims()[deep].extent;
  if (deep != 0) layout.swap_dimensions(1, deep);
  fill_indexer(layout, launch.indexer);
  launch.rows = layout.positions;
  launch.beside = layout.dims()[0].reduced ? 1 : layout.dims()[0].extent;
  launch.patched = deep != 0 ? 1 : 0;

  // Neighbouring columns in a pack that is not aligned would make the loads less coalesced. So a
  // thread takes one column, or several short ones that lie apart.
  const bool aligned = launch.beside % policy.vector == 0;
  const bool spread = !aligned && deep == 0 && launch.rows <= kFewRows &&
                      (item_size >= 4 || layout.outputs >= 4 * kFillingThreads);
  launch.pack_columns = aligned || spread ? policy.vector : 1;
  int64_t packs = ceil_div<int64_t>(launch.beside, launch.pack_columns);
  launch.spacing = spread ? packs : 1;
  launch.walks = layout.outputs / launch.beside * packs;
  if (deep != 0) {
    packs = ceil_div<int64_t>(packs, kPatchPacks);
    launch.deep_patches = wide_divisor(ceil_div<int64_t>(depth, kPatchDepth));
    launch.walks = layout.outputs / (launch.beside * depth) * packs *
                   static_cast<int64_t>(launch.deep_patches.value) * kPatchPacks * kPatchDepth;
  }
  launch.packs = wide_divisor(packs);
}

void choose_columns(const Layout& layout, const Policy& policy, uint32_t item_size,
                    WidestColumns& launch) {
  fill_indexer(layout, launch.indexer);
  launch.columns = layout.outputs;
  launch.rows = layout.positions;
  launch.chunks = 1;

  const int64_t line = std::clamp<int64_t>(policy.row_bytes / item_size, 1, policy.threads);
  share_out(layout, policy, line, launch);
  const bool few_blocks = launch.column_tiles.value < kFillingBlocks / 16;
  if (row_tiles(launch) <= (few_blocks ? 1 : policy.unchunked_tiles) ||
      kFillingBlocks / launch.column_tiles.value < policy.least_chunks) {
    return;
  }
  // Each column of a tile has a status, so a tile of narrow items is made tall.
  share_out(layout, policy, std::min<int64_t>(line, policy.chunk_columns), launch);
  const int64_t chunks = row_tiles(launch);
  checked_tiles(chunks * launch.column_tiles.value);
  launch.chunks = static_cast<u32>(chunks);
}

}  // namespace wf
