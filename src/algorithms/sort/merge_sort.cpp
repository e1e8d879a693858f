#include "algorithms/sort/merge_sort.h"

#include "algorithms/shared/checks.h"
#include "driver/temp_storage.h"
#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {
namespace {

uint32_t passes_for(uint32_t tiles) { return std::bit_width(std::max(tiles, 1U) - 1); }

void merge_all_runs(const PlanKernel& kernel, const StreamContext& context, MergeSortLaunch& launch,
                    char* list, State& state) {
  for (launch.pass = 0; launch.pass < launch.passes; ++launch.pass)
    launch_merge(kernel, context, launch, list, state);
}

}  // namespace

std::optional<SharedUse> merge_needs(const Policy& policy, uint32_t item_size) {
  if (!is_mergeable(policy)) return std::nullopt;
  // Each item has a 16-bit source. Beside them lie a merge's tasks, or a window's breaks.
  constexpr uint32_t kTaskBytes = sizeof(MergeTask) + 2 * sizeof(i64);  // with its two crossings
  const uint32_t other = std::max(kTaskBytes * kMergeTasks, 9 * policy.threads) + 2 * kMaxAlignment;
  return SharedUse{policy.tile() * item_size, policy.tile() * 2 + other};
}

void MergeSortKernels::compose(const Type& key, const std::optional<Type>& tag, bool segments,
                               uint32_t most_items, PlanBuilder& builder) {
  const uint32_t item_size = std::max(key.size, tag ? tag->size : 0);
  PolicyQuery query = sort_query(
      "merge_sort", key, tag, [&](const Policy& policy) { return merge_needs(policy, item_size); });
  query.adapt = [&](Policy& policy) { policy.items = std::min(policy.items, most_items); };
  const ChosenPolicy chosen = builder.chooser.choose(query);
  const std::string arguments = fmt::format("S, {}", segments);
  builder.kernel(pieces, "wf_sort_pieces", chosen, "MergeSortLaunch", "sort_pieces", arguments);
  builder.kernel(runs, "wf_merge_runs", chosen, "MergeSortLaunch", "merge_runs", arguments);
  if (!segments) return;
  builder.kernel(windows, "wf_sort_windows", chosen, "MergeSortLaunch", "sort_windows",
                 "S, Offsets, Ends");
  builder.kernel(list, "wf_list_segments",
                 builder.chooser.choose(peerless_query("mark_segments", Type::opaque(16, 1))),
                 "MergeSortLaunch", "list_segments",
                 "Offsets, Ends, " + chosen.policy.device_name());
}

MergeSort::MergeSort(const MergeSortKernels& kernels, const Lines& lines) : kernels_(kernels) {
  if (lines.items() == 0) return;
  const int64_t tile = kernels.pieces->policy().tile();
  launch_.count = lines.items();
  launch_.length = std::max(lines.length, tile / lines.length * lines.length);
  launch_.line_tiles = divisor(ceil_div(lines.length, tile));
  launch_.period = divisor(std::min(lines.length, tile));
  launch_.tiles = checked_tiles(ceil_div(launch_.count, launch_.length) * launch_.line_tiles.value);
  launch_.passes = passes_for(launch_.line_tiles.value);
}

SegmentMarks MergeSort::launch(const StreamContext& context, const SortData& data, char* temp,
                               State& state) {
  launch_.data = data;
  kernels_.pieces->launch(context, launch_.tiles, launch_, state);
  merge_all_runs(*kernels_.runs, context, launch_, temp_bytes() > 0 ? temp : nullptr, state);
  return {launch_.count};
}

SegmentSort::SegmentSort(const MergeSortKernels& kernels, int64_t count, int64_t segments,
                         bool separate_ends)
    : kernels_(kernels), listing_tiles_(tiles_of(segments, kernels.list->policy())) {
  const Policy& policy = kernels.pieces->policy();
  const uint32_t tiles = tiles_of(count, policy);
  windows_ = checked_tiles(ceil_div(count, window_threads(policy.threads) * policy.items));
  launch_.marks = {count, segments};
  launch_.period = divisor(policy.tile());
  // Each window lists one segment at most, whose last tile may be short.
  launch_.tiles = checked_tiles(int64_t{tiles} + windows_);
  launch_.passes = passes_for(tiles);
  // The last window reads the bits of a whole tile, and two words at a time.
  bitmap_bytes_ = round_up<uint64_t>((count + policy.tile()) / 8 + 8, kTempAlignment);
  cleared_bytes_ = kTempAlignment + bitmap_bytes_ * (separate_ends ? 2 : 1);
}

SegmentMarks SegmentSort::launch(const StreamContext& context, const SortData& data, char* temp,
                                 State& state) {
  launch_.data = data;
  launch_.totals = reinterpret_cast<PieceTotals*>(temp);
  launch_.marks.heads = reinterpret_cast<u32*>(temp + kTempAlignment);
  launch_.marks.inside = reinterpret_cast<u32*>(temp + kTempAlignment + bitmap_bytes_);
  launch_.pieces = reinterpret_cast<Piece*>(temp + cleared_bytes_);
  clear(context, temp, cleared_bytes_);
  kernels_.list->launch(context, listing_tiles_, launch_, state);
  kernels_.windows->launch(context, windows_, launch_, state);
  if (launch_.passes > 0) {
    kernels_.pieces->launch(context,
                            std::min(launch_.tiles, kernels_.pieces->full_grid(context.device())),
                            launch_, state);
    merge_all_runs(*kernels_.runs, context, launch_, nullptr, state);
  }
  return launch_.marks;
}

}  // namespace wf
