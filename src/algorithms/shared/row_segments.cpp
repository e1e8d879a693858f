#include "algorithms/shared/row_segments.h"

#include "driver/temp_storage.h"
#include "model/divisors.h"

namespace wf {
namespace {

// The rows of a piece. A thread counts them in 32 bits, and fewer would not pay for their total.
constexpr int64_t kLeastPieceRows = 32, kMostPieceRows = 1 << 24;

}  // namespace

// CUB has no such kernels. A pack is 16 bytes of a row, and a thread has up to 128 bytes in flight.
void RowKernels::compose(const std::string& name, const std::string& arguments, uint32_t item_size,
                         uint32_t accumulator, bool axis, PlanBuilder& builder) {
  accumulator_size = accumulator;
  PolicyQuery query = peerless_query("rows", Type::opaque(16, 1));
  query.adapt = [&](Policy& policy) {
    const uint32_t vector =
        axis ? std::bit_floor(std::clamp(std::min(16 / item_size, 64 / accumulator), 1U, 8U)) : 1;
    policy = {{},
              128,
              vector * std::clamp(128 / (vector * std::max(item_size, accumulator)), 1U, 8U),
              vector,
              1};
  };
  query.needs = [&](const Policy& policy) {
    const SharedUse scan{0, policy.threads / 32 * (accumulator + 2 * kMaxAlignment)};
    return axis || policy.vector == 1 ? std::optional(scan) : std::nullopt;
  };
  const ChosenPolicy chosen = builder.chooser.choose(query);
  const std::string launch = fmt::format("RowsLaunch<{}>", builder.composer.operands());
  builder.kernel(walk, fmt::format("wf_{}_rows", name), chosen, launch, name + "_rows", arguments);
  builder.kernel(join, fmt::format("wf_{}_totals", name), chosen, launch, name + "_totals",
                 arguments);
}

RowsJob::RowsJob(const RowKernels& kernels, int64_t count, int64_t segments, const Layout* layout)
    : kernels_(kernels) {
  const Policy& policy = kernels.walk->policy();
  RowSegments& rows = launch_.rows = {
      .count = count, .segments = segments, .features = layout != nullptr ? layout->outputs : 1};
  if (is_empty()) return;
  rows.inner = 1;
  if (layout != nullptr) {
    fill_indexer(*layout, launch_.indexer);
    if (rows.features > 1) rows.inner = static_cast<i64>(launch_.indexer.extents[0].value);
  }
  const int64_t inner_packs = ceil_div<int64_t>(rows.inner, policy.vector),
                packs = rows.features / rows.inner * inner_packs;
  rows.by_features = wide_divisor(rows.features);
  rows.inner_packs = wide_divisor(inner_packs);
  rows.packs = wide_divisor(packs);
  const auto blocks_for = [&](int64_t units) {
    const std::array threads{units, packs};
    return checked_tiles(ceil_div(
        item_count(checked_shape(threads.data(), 2, "the outputs' shape")), policy.threads));
  };
  segment_blocks_ = blocks_for(segments);

  // One segment of all the rows would make just enough pieces to fill the GPU.
  const int64_t piece = std::clamp(ceil_div(count, ceil_div(int64_t{policy.piece_threads}, packs)),
                                   kLeastPieceRows, kMostPieceRows);
  rows.piece_rows = wide_divisor(piece);
  rows.long_capacity = checked_tiles(std::min(segments, count / (piece + 1)));
  rows.piece_capacity =
      rows.long_capacity > 0 ? checked_tiles(count / piece + rows.long_capacity) : 0;
  piece_blocks_ = blocks_for(rows.piece_capacity);
}

uint64_t RowsJob::list_bytes() const {
  return kTempAlignment +
         round_up(launch_.rows.long_capacity * (sizeof(LongSegment) + sizeof(u32)), kTempAlignment);
}

uint64_t RowsJob::temp_bytes() const {
  const RowSegments& rows = launch_.rows;
  return piece_blocks_ == 0
             ? 0
             : list_bytes() + rows.piece_capacity * rows.features * kernels_.accumulator_size;
}

void RowsJob::launch(const StreamContext& context, char* temp, State& state, bool scans) {
  if (is_empty()) return;
  RowSegments& rows = launch_.rows;
  if (piece_blocks_ > 0) {
    rows.counters = reinterpret_cast<u64*>(temp);
    rows.long_segments = reinterpret_cast<LongSegment*>(temp + kTempAlignment);
    rows.very_long_segments = reinterpret_cast<u32*>(rows.long_segments + rows.long_capacity);
    rows.totals = temp + list_bytes();
    clear(context, temp, 2 * sizeof(u64));
  }
  rows.phase = RowPhase::kSegments;
  kernels_.walk->launch(context, segment_blocks_, launch_, state);
  if (piece_blocks_ == 0) return;
  rows.phase = RowPhase::kTotals;
  kernels_.walk->launch(context, piece_blocks_, launch_, state);
  kernels_.join->launch(
      context, std::min(piece_blocks_, kernels_.join->full_grid(context.device())), launch_, state);
  rows.phase = RowPhase::kPieces;
  if (scans) kernels_.walk->launch(context, piece_blocks_, launch_, state);
}

}  // namespace wf
