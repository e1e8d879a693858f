#include "algorithms/transform/packs.h"

#include <algorithm>
#include <bit>

#include "algorithms/shared/checks.h"
#include "model/divisors.h"
#include "plan/job.h"

namespace wf {
namespace {

constexpr int64_t kPatchBytes = 32;  // a sector
constexpr int kWarpBits = 5;

// Of the least power of two that is at least `n`.
int bits_for(int64_t n) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(n - 1))); }

// An operand whose neighbours in memory lie along another dimension than the innermost.
struct Transposed {
  uint32_t operand;
  size_t dimension;
  int64_t stride;
};

// The one with the widest items.
std::optional<Transposed> find_transposed(const Layout& layout) {
  const std::span<const Dimension> dims = layout.dims();
  std::optional<Transposed> found;
  for (uint32_t i = 0; i < layout.operands; ++i) {
    const int64_t size = layout.dense_step(i);
    for (size_t d = 1; d < dims.size() && std::abs(dims[0].strides[i]) > size; ++d) {
      if (std::abs(dims[d].strides[i]) == size && (!found || size > found->stride))
        found = {i, d, size};
    }
  }
  return found;
}

bool has_contiguous_packs(const Layout& layout) {
  for (uint32_t i = 0; i < layout.operands; ++i) {
    const int64_t stride = layout.dims()[0].strides[i];
    if (stride != 0 && stride != layout.dense_step(i)) return false;
  }
  return true;
}

// The innermost dimensions, which make the columns of the matrix that is tiled.
struct Columns {
  size_t rank = 0;
  int64_t count = 1;
};

// Few columns would leave many packs unfilled.
Columns choose_columns(const Layout& layout, Transposed across, const Policy& policy) {
  Columns columns;
  while (columns.rank < across.dimension && columns.count < 8 * int64_t{policy.vector})
    columns.count *= layout.dims()[columns.rank++].extent;
  return columns;
}

uint32_t cut_into_tiles(Layout layout, Transposed across, Columns inner, const Policy& policy,
                        PacksLaunch<kMaxOperands>& launch) {
  layout.sort_outer(inner.rank, across.operand);
  fill_indexer(layout, launch.indexer);
  const int64_t columns = inner.count, rows = launch.count / columns;
  const int64_t packs = ceil_div<int64_t>(columns, policy.vector);
  const int block_bits = bits_for(policy.tile() / policy.vector);

  // A patch has a sector of the transposed operand, and the tile a longer run of it.
  const auto row_bits = [&](int64_t bytes) {
    return bits_for(std::clamp<int64_t>(bytes / across.stride, 1, rows));
  };
  const int lane_bits = kWarpBits - std::min(row_bits(kPatchBytes), kWarpBits - 1);
  const int width_bits =
      std::clamp(std::min(block_bits - row_bits(policy.transposed_run_bytes), bits_for(packs)),
                 lane_bits, block_bits - kWarpBits + lane_bits);
  const int64_t column_tiles = ceil_div(packs, int64_t{1} << width_bits);
  const int64_t row_tiles = ceil_div(rows, int64_t{1} << (block_bits - width_bits));
  launch.tiled = 1;
  launch.lane_bits = lane_bits;
  launch.width_bits = width_bits;
  launch.column_tiles = divisor(column_tiles);
  launch.columns = columns;
  launch.rows = rows;
  return checked_tiles(column_tiles * row_tiles);
}

}  // namespace

PolicyQuery packs_query(const char* family, const Type& held) {
  PolicyQuery query = packed_query("transform_packs", family, held);
  query.adapt = [vector = 16 / held.size](Policy& policy) {
    policy = {{}, 256, vector, vector, 1};
  };
  // A thread notes its packs in the bits of a word.
  query.needs = [](const Policy& policy) {
    return policy.items <= 32 * policy.vector ? std::optional(SharedUse{}) : std::nullopt;
  };
  return query;
}

std::optional<uint32_t> choose_packs(const Layout& layout, const Policy& policy,
                                     PacksLaunch<kMaxOperands>& launch) {
  if (layout.dims().empty()) return std::nullopt;
  const int64_t columns = layout.dims()[0].extent;
  const std::optional<Transposed> across = find_transposed(layout);
  launch.row_starts = row_starts(columns);
  if (across && std::has_single_bit(policy.tile() / policy.vector)) {
    const Columns inner = choose_columns(layout, *across, policy);
    if (inner.count >= 4 * int64_t{policy.vector})
      return cut_into_tiles(layout, *across, inner, policy, launch);
  }
  const int64_t rows = layout.dims().size() > 1 && policy.vector >= 8 ? layout.dims()[1].extent : 1;
  const bool few_ends =
      columns % policy.vector == 0 || columns * rows >= int64_t{policy.row_packs} * policy.vector;
  // Where rows are too short for tiles, a warp has several, and so whole sectors down the columns.
  const bool coalesces = across ? across->dimension == 1 : has_contiguous_packs(layout);
  if (!coalesces || !few_ends) return std::nullopt;
  WidestIndexer& indexer = launch.indexer;
  fill_indexer(layout, indexer);
  if (indexer.rank == 1) {
    indexer.extents[indexer.rank++] = wide_divisor(1);
    for (uint32_t i = 0; i < layout.operands; ++i) indexer.operands[i].strides[1] = 0;
  }
  launch.tiled = 0;
  return tiles_of(launch.count, policy);
}

}  // namespace wf
