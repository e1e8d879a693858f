#include "algorithms/reduce_map/line_tiles.h"

#include <algorithm>
#include <bit>

#include "model/divisors.h"

namespace wf {
namespace {

// With fewer blocks or warps than these, a large GPU is partly idle. Time then goes by the work of
// one thread, so each gets less.
constexpr int64_t kEnoughBlocks = 256;
constexpr int64_t kEnoughWarps = 4096;

constexpr uint32_t kSectorBytes = 32;

// Adds a dimension outside those that the indexer has, and merges it with the last if it can.
template <int Operands>
void add_dimension(StridedIndexer<Operands>& indexer, uint32_t operands, int64_t extent,
                   const int64_t* strides) {
  const uint32_t last = indexer.rank - 1;
  bool merges = indexer.rank > 0;
  for (uint32_t i = 0; merges && i < operands; ++i) {
    merges =
        indexer.operands[i].strides[last] * static_cast<int64_t>(indexer.extents[last].value) ==
        strides[i];
  }
  if (merges) {
    indexer.extents[last].value *= extent;
    return;
  }
  for (uint32_t i = 0; i < operands; ++i) indexer.operands[i].strides[indexer.rank] = strides[i];
  indexer.extents[indexer.rank++].value = extent;
}

template <int Operands>
void finish_indexer(StridedIndexer<Operands>& indexer, uint32_t operands) {
  for (uint32_t i = 0; indexer.rank == 0 && i < operands; ++i) indexer.operands[i].strides[0] = 0;
  // The outermost extent is never divided by.
  for (uint32_t d = 0; d + 1 < indexer.rank; ++d)
    indexer.extents[d] = wide_divisor(static_cast<int64_t>(indexer.extents[d].value));
  indexer.rank = std::max(indexer.rank, 1U);
}

// Whether a line that is not kept on the chip would be read again.
bool rereads(const ReduceMapPlan& plan) { return plan.stages > 1 || plan.output_size > 0; }

// The shared memory in which a warp stages `items`, and their outputs if those cannot replace them.
uint32_t warp_tile_bytes(const ReduceMapPlan& plan, uint32_t items) {
  const uint32_t vector = plan.warp_tiles->policy().vector;
  const uint32_t apart = plan.output_size != plan.item_size ? plan.output_size : 0;
  return staged_bytes(items, vector, plan.item_size) + staged_bytes(items, vector, apart);
}

// The share of so many lanes, if that fits. It is zero if not even one item does.
uint32_t most_warp_items(const ReduceMapPlan& plan, uint32_t lanes = 32) {
  const Policy& policy = plan.warp_tiles->policy();
  uint32_t items = lanes * policy.items;
  while (items > 0 && warp_tile_bytes(plan, items) * (policy.threads / 32) > policy.shared_limit)
    items = items * 7 / 8;
  return items;
}

LineTiles warp_tiles(const ReduceMapPlan& plan, const WidestLinesLaunch& launch) {
  const Policy& policy = plan.warp_tiles->policy();
  const uint32_t warps = policy.threads / 32;
  return {plan.warp_tiles,
          {checked_tiles(ceil_div(launch.lines, i64{launch.tile_lines} * warps)), policy.threads,
           launch.tile_items > 0 ? warp_tile_bytes(plan, launch.tile_items) * warps : 0}};
}

LineTiles tile_short_lines(const ReduceMapPlan& plan, uint32_t most_items,
                           WidestLinesLaunch& launch) {
  const Policy& policy = plan.warp_tiles->policy();
  const auto length = static_cast<uint32_t>(launch.length);
  const uint32_t fitting = most_items / std::max(length, 1U);
  // More lanes mean more shuffles, and fewer mean more conflicts between banks.
  launch.lanes = std::bit_floor(
      std::clamp(length / (policy.vector * policy.lane_packs), 1U, policy.most_lanes));
  // A tile grows by up to a half, rather than be left half empty.
  const uint32_t stretched = std::max(most_warp_items(plan, 48), most_items);
  while (32 / launch.lanes * length > stretched) launch.lanes *= 2;
  const uint32_t round = 32 / launch.lanes;
  launch.tile_lines = round * std::clamp<int64_t>(launch.lines / (round * kEnoughWarps), 1,
                                                  std::max(fitting / round, 1U));
  launch.tile_items = launch.tile_lines * length;
  return warp_tiles(plan, launch);
}

// The items that fit `kib` of shared memory beside the kernel's own variables. `spare` more fit
// too.
uint32_t items_in(const ReduceMapPlan& plan, const PlanKernel& kernel, uint32_t kib,
                  uint32_t spare) {
  const uint32_t room = opt_in_shared_bytes(plan.arch()) - kernel.resources.shared_bytes - 16;
  const uint32_t most = room / plan.item_size;
  return std::clamp((kib << 10) / plan.item_size, 1U, std::max(most, spare + 1) - spare);
}

void cut_into_slices(int64_t slices, uint32_t multiple, const Policy& join,
                     WidestLinesLaunch& launch) {
  launch.slice_items =
      round_up(ceil_div<int64_t>(std::max<i64>(launch.length, 1), slices), multiple);
  launch.slices = divisor(ceil_div<i64>(std::max<i64>(launch.length, 1), launch.slice_items));
  launch.join_lanes = std::min(std::bit_ceil(launch.slices.value), std::bit_floor(join.threads));
}

LineTiles slice_tiles(const ReduceMapPlan& plan, uint32_t blocks, uint32_t items,
                      uint32_t thread_items) {
  const Policy& policy = plan.slices->policy();
  // Narrow items leave no time for the folds of a warp that has few of them.
  const uint32_t threads =
      ceil_div(items, thread_items) - (plan.item_size <= 2 && items > 32 * thread_items ? 16 : 0);
  return {plan.slices,
          {blocks, std::clamp(round_up(threads, 32), 32U, policy.threads),
           staged_bytes(items, policy.vector, plan.item_size)}};
}

LineTiles tile_long_lines(const ReduceMapPlan& plan, WidestLinesLaunch& launch) {
  const Policy& policy = plan.slices->policy();
  const auto slices_of = [&](uint32_t kib) {
    return ceil_div<i64>(std::max<i64>(launch.length, 1),
                         items_in(plan, *plan.slices, kib, 2 * policy.vector));
  };
  // Slices grow beyond their best size if that keeps the line on the chip, or spares it a cluster.
  const int64_t cluster = plan.arch() >= 90 && rereads(plan) ? policy.most_cluster : 1;
  int64_t slices = slices_of(policy.slice_kib);
  if (launch.lines >= kEnoughBlocks && slices_of(policy.most_slice_kib) == 1) slices = 1;
  if (slices > cluster && slices_of(policy.most_slice_kib) <= cluster) slices = cluster;
  cut_into_slices(slices, policy.vector, plan.join->policy(), launch);

  const uint32_t blocks = checked_tiles(launch.lines * launch.slices.value);
  LineTiles tiles = slice_tiles(plan, blocks, launch.slice_items,
                                blocks < kEnoughBlocks ? policy.vector : policy.items);
  if (launch.slices.value <= cluster) tiles.shape.cluster = launch.slices.value;
  return tiles;
}

// The neighbouring columns that move together. A pack must not straddle two rows, and should seldom
// be cut short by the end of the only one.
uint32_t column_pack(const ReduceMapPlan& plan, const WidestLinesLaunch& launch) {
  const uint32_t vector = plan.columns->policy().vector;
  const auto& indexer = launch.items;
  if (!packs_columns(plan.item_size, vector) || indexer.rank < 2 ||
      indexer.extents[0].value != static_cast<u64>(launch.length))
    return 1;
  const bool last = indexer.rank == 2;
  const u64 row = indexer.extents[1].value;
  return row % vector == 0 || (last && row >= uint64_t{4} * vector) ? vector : 1;
}

// `row` is the number of columns that lie side by side in memory.
LineTiles tile_columns(const ReduceMapPlan& plan, int64_t row, WidestLinesLaunch& launch) {
  const Policy& policy = plan.columns->policy();
  // Every thread has the same number of places, so each may waste one.
  const uint32_t usual = items_in(plan, *plan.columns, policy.columns_kib, policy.threads);
  const uint32_t most = items_in(plan, *plan.columns, policy.most_columns_kib, policy.threads);
  const uint32_t wanted = std::clamp(policy.run_of_row / plan.item_size, 1U, policy.threads);
  // A short row is cut as little as can be, since its pieces would not start at sectors.
  const int64_t widest = std::min(4 * wanted, policy.threads);
  uint32_t columns = row >= 8 * int64_t{wanted} ? wanted : ceil_div(row, ceil_div(row, widest));
  const uint32_t pack = column_pack(plan, launch);
  launch.column_packs = pack > 1 ? 1 : 0;
  columns = round_up(columns, pack);

  // Narrower tiles keep longer columns on the chip.
  const uint32_t narrowest = std::clamp(kSectorBytes / plan.item_size, 1U, columns);
  const bool whole = rereads(plan) && launch.length <= most / narrowest;
  while (whole && launch.length * columns > most)
    columns = std::max(round_up(columns / 2, pack), narrowest);
  cut_into_slices(whole ? 1 : ceil_div<i64>(launch.length, std::max(usual / columns, 1U)), 1,
                  plan.join->policy(), launch);

  const bool few = launch.lines / columns < kEnoughBlocks / launch.slices.value;
  const uint32_t lanes =
      std::min(ceil_div(launch.slice_items, few ? 1 : policy.items), policy.threads / columns);
  const uint32_t rows = ceil_div(launch.slice_items, lanes);
  // Short columns leave threads over, which take more of them.
  const uint32_t widenings = std::min(policy.threads, usual / rows) / (lanes * columns);
  columns = std::min<int64_t>(int64_t{columns} * std::max(widenings, 1U),
                              round_up<int64_t>(launch.lines, pack));
  launch.tile_columns = divisor(columns);
  launch.column_lanes = divisor(lanes);
  launch.column_tiles = divisor(ceil_div<i64>(launch.lines, columns));
  const uint32_t threads = columns * lanes;
  return {plan.columns,
          {checked_tiles(int64_t{launch.column_tiles.value} * launch.slices.value), threads,
           staged_bytes(threads * rows, 1, plan.item_size)}};
}

}  // namespace

void set_lines(const Layout& layout, WidestLinesLaunch& launch) {
  launch.lines = layout.outputs;
  launch.length = layout.positions;
  launch.items.rank = launch.numbers.rank = 0;
  launch.numbers.operands[0].origin = layout.output_origin;
  for (uint32_t i = 0; i < layout.operands; ++i)
    launch.items.operands[i].origin = layout.origins[i];
  for (const bool reduced : {true, false}) {
    for (const Dimension& dim : layout.dims()) {
      if (dim.reduced != reduced) continue;
      add_dimension(launch.items, layout.operands, dim.extent, dim.strides.data());
      if (!reduced) add_dimension(launch.numbers, 1, dim.extent, &dim.weight);
    }
  }
  launch.row_starts =
      launch.items.rank > 0 ? row_starts(static_cast<i64>(launch.items.extents[0].value)) : 1;
  finish_indexer(launch.items, layout.operands);
  finish_indexer(launch.numbers, 1);
}

LineTiles tile_lines(const ReduceMapPlan& plan, const Layout& layout, WidestLinesLaunch& launch) {
  launch.slices = divisor(1);
  if (launch.lines == 0) return {};
  if (plan.domain == Domain::kRange) return tile_long_lines(plan, launch);
  if (launch.length > 1 && !layout.dims()[0].reduced)
    return tile_columns(plan, layout.neighbouring_outputs(), launch);
  const uint32_t most_items = most_warp_items(plan);
  const bool few =
      launch.lines < kEnoughBlocks && launch.length > 32 * i64{plan.warp_tiles->policy().vector};
  if (few || std::max<i64>(launch.length, 1) > most_items) return tile_long_lines(plan, launch);
  return tile_short_lines(plan, most_items, launch);
}

LineTiles tile_short_segments(const ReduceMapPlan& plan, WidestLinesLaunch& launch) {
  launch.tile_items = most_warp_items(plan);
  launch.solo_items = plan.warp_tiles->policy().solo_items;
  launch.quad_items = plan.warp_tiles->policy().quad_items;
  // About two tiles of items for each warp, in whole rounds of 32 segments if there are several.
  const int64_t average = launch.length / launch.lines + 1;
  launch.tile_lines = std::clamp<int64_t>(
      std::min<int64_t>(2 * int64_t{launch.tile_items} / average, launch.lines / kEnoughWarps), 1,
      1024);
  if (launch.tile_lines > 32) launch.tile_lines = round_up(launch.tile_lines - 16, 32);
  return warp_tiles(plan, launch);
}

LineTiles tile_long_segments(const ReduceMapPlan& plan, WidestLinesLaunch& launch) {
  const Policy& policy = plan.slices->policy();
  const auto items = [&](uint32_t kib) { return items_in(plan, *plan.slices, kib, policy.vector); };
  // Most segments should fit one slice, but a larger one leaves room for fewer blocks.
  const int64_t average = launch.length / launch.lines;
  const uint32_t most = items(policy.most_slice_kib),
                 least = std::min(items(ceil_div(policy.slice_kib, 2)), most);
  launch.slice_items =
      average > most ? items(policy.slice_kib) : std::clamp<int64_t>(2 * average, least, most);
  launch.join_lanes = std::bit_floor(plan.join->policy().threads);
  return slice_tiles(plan, 0, launch.slice_items, policy.items);
}

}  // namespace wf
