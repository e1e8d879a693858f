// Long lines and segments, which levels of sampling and filtering narrow until they fit in a block.
// The host knows only how long each level's lists can be. That fixes the launches, and the device
// leaves out those that it does not need.
#include <cmath>

#include "algorithms/rank/schedule.h"
#include "algorithms/shared/tile_status.h"
#include "model/divisors.h"

namespace wf {
namespace {

constexpr uint32_t kLeastSamples = 512;
// A sample reads a sector, so beyond one in so many items it costs as much as a level.
constexpr int64_t kItemsPerSample = 16;
// One block samples so many times as slowly as the whole of an H100.
constexpr double kSampleCost = 50;
// A list that keeps all the best has room for 2k. So that it ends in a block, k is at most this
// part of what a block holds.
constexpr int64_t kBlockPerBest = 4;
// A larger k keeps its first list, from which the results are written, if it is at most this part
// of the line.
constexpr int64_t kLinePerBest = 8;
// So few queries leave most of a GPU idle, so a large block costs them nothing.
constexpr uint32_t kFewQueries = 128;

// The room that a list overflows no more often than a bound misses. sample.cuh puts its bounds so
// many samples apart at most, and the items in that many gaps follow a gamma distribution.
ListRoom room_for(uint32_t samples, double confidence, std::optional<int64_t> best) {
  const double third = confidence / 3;
  const double gaps = 2 * (third + std::sqrt(third * third + confidence * samples / 2)) + 4;
  // For the best k, the spread grows as the root of k. It stays below k and so many gaps.
  const double bound =
      best ? 5 * confidence + 8 : gaps + std::sqrt(2 * confidence * gaps) + confidence;
  return {best ? 2 * *best : 2, static_cast<i64>(std::ceil(65536 * bound / samples))};
}

}  // namespace

struct RankSchedule::Level {
  uint32_t samples;
  ListRoom room;
};

// A sample costs a random read, and more of them make a shorter list. This balances the two, and
// then takes more samples if those save a level.
RankSchedule::Level RankSchedule::plan_level(int64_t length, uint32_t queries, int64_t fitting,
                                             bool keeps_best) const {
  const Policy& policy = plan_.policy();
  const auto most = static_cast<uint32_t>(std::min<int64_t>(policy.most_samples, fitting));
  const auto level_of = [&](uint32_t samples) {
    return Level{samples, room_for(samples, policy.confidence,
                                   keeps_best ? std::optional(problem().width) : std::nullopt)};
  };
  const auto levels_with = [&](const Level& level) {
    int count = 0;
    for (int64_t left = length; left > std::max<int64_t>(fitting, 2 * level.room.fixed); ++count)
      left = level.room.of(left);
    return count;
  };
  // With few queries, the reads of one block cost more than their share of the bandwidth.
  const double items = static_cast<double>(length) * std::min(queries / kSampleCost, 1.0);
  const double balanced = keeps_best ? 2 * std::sqrt(items) : std::cbrt(items * items);
  Level best = level_of(static_cast<uint32_t>(std::clamp<double>(balanced, kLeastSamples, most)));
  for (uint32_t samples = best.samples;
       samples < std::min<int64_t>(most, length / kItemsPerSample);) {
    samples = std::min(samples + samples / 2, most);
    if (levels_with(level_of(samples)) < levels_with(best)) best = level_of(samples);
  }
  return best;
}

// Each launch of the sample kernel clears the statuses of the filter that follows it.
void RankSchedule::launch_sample(LevelStep& step, uint32_t threads, uint32_t queries,
                                 uint32_t next_tiles) {
  const uint64_t status_bytes = look_back_bytes(next_tiles, sizeof(u64));
  step.status_words = status_bytes / kStatusWordBytes;
  step.block = divisor(threads);
  if (context_ != nullptr && next_tiles > 0) {
    char* const end = static_cast<char*>(step.statuses.words) + status_bytes;
    step.tickets =
        tickets_for(*context_, next_tiles, status_bytes > 0 ? end - kCacheLine : nullptr, 0);
  }
  enqueue(*plan_.sample, has_segments() ? looping_grid(*plan_.sample, threads, queries) : queries,
          threads);
  step.counter_count = 0;
}

void RankSchedule::launch_filter(uint32_t tiles) {
  const Policy& policy = plan_.filter->policy();
  enqueue(*plan_.filter, tiles, policy.threads,
          (filter_runs(policy.items) - 1) * policy.threads * run_bytes(plan_.item_size));
}

void RankSchedule::select_by_sampling(const Source& source, const SegmentList& listed,
                                      uint32_t most_threads) {
  const int64_t k = problem().width, fitting = int64_t{most_threads} * kRunItems;
  const uint32_t ranks = problem().ranks.value;
  const uint32_t queries = checked_tiles(
      (has_segments() ? static_cast<int64_t>(listed.capacity) : problem().lines) * ranks);
  const uint32_t keeping_levels = !is_top_k()                    ? 0
                                  : k <= fitting / kBlockPerBest ? UINT32_MAX
                                  : !has_segments() && k <= source.length / kLinePerBest ? 1
                                                                                         : 0;
  uint32_t levels = 0;
  for (int64_t length = source.length; length > fitting; ++levels)
    length = plan_level(length, queries, fitting, levels < keeping_levels).room.of(length);

  // The longest list of a query, and the sum of all.
  int64_t length = source.length, total = length * (has_segments() ? ranks : queries);
  const uint32_t tile =
      plan_.filter->policy().threads * filter_runs(plan_.filter->policy().items) * kRunItems;
  const auto tiles_now = [&] {
    return checked_tiles(has_segments() ? total / tile + queries
                                        : ceil_div<int64_t>(length, tile) * queries);
  };
  const uint32_t counter_count = 2 * levels + 1;
  u64* const counters = take<u64>(counter_count);
  const auto counter = [&](uint32_t i) { return counters != nullptr ? counters + i : nullptr; };
  if (has_segments()) fill(counters, counter_count * sizeof(u64), 0);
  LevelStep& step = launch_.level = {
      .confidence = static_cast<float>(plan_.policy().confidence),
      .queries = take<RankQuery>(queries),
      .listed = listed,
      .from = source.list.value_or(RankList{}),
      .tile_items = tile,
      .line_tiles = divisor(ceil_div<int64_t>(length, tile)),
      .counters = counters,
      .counter_count = has_segments() ? 0 : counter_count,
      .statuses = fresh_statuses(take(look_back_bytes(tiles_now(), sizeof(u64)))),
      .tiles_ahead = (plan_.filter->policy().prefetch_kib << 10) / (tile * plan_.item_size)};

  // The filter writes the results from the last list that holds them all.
  const bool emits = plan_.goal != RankGoal::kRanks && keeping_levels < levels;
  RankList kept{};
  for (;; ++step.level) {
    step.holds_best = step.level <= keeping_levels;
    step.keeps_best = step.level < keeping_levels;
    const uint32_t tiles = tiles_now();
    const bool is_kept = emits && step.level == keeping_levels;
    if (is_kept) {
      kept = step.from;
      step.emitted_tiles = {counter(2 * levels), take<u32>(tiles), tiles};
    }
    const uint32_t whole_block = std::max(std::min(team_for(length), most_threads), 32U);
    if (step.level == levels) {
      launch_sample(step, whole_block, queries, step.emitted_tiles.capacity);
      break;
    }

    const Level level = plan_level(length, queries, fitting, step.keeps_best != 0);
    const bool claims = has_segments() || step.level > 0;
    step.tiles = claims ? TileTable{counter(2 * step.level), take<u32>(tiles), tiles} : TileTable{};
    step.samples = level.samples;
    step.segment_room = level.room;
    step.claimed = counter(2 * step.level + 1);
    // A list is mostly far shorter than its room, so a large block may finish early.
    const bool may_finish =
        step.level > 0 && (has_segments() || (queries <= kFewQueries && length <= 4 * fitting));
    length = level.room.of(length);
    total = has_segments()
                ? std::min<int64_t>(total, level.room.of(total) + level.room.fixed * queries)
                : length * queries;
    step.room = has_segments() ? total : length;
    step.to = take_list(total);
    launch_sample(
        step,
        may_finish ? whole_block
                   : std::clamp(team_for(level.samples * kRunItems / plan_.policy().sample_loads),
                                32U, most_threads),
        queries, tiles);

    // Later levels then give the item of the last rank by its place in the kept list.
    if (is_kept) step.from.indices = nullptr;
    launch_filter(tiles);
    step.previous = std::exchange(step.from, step.to);
  }
  if (!emits) return;
  step.emits = 1;
  step.from = kept;
  step.tiles = step.emitted_tiles;
  launch_filter(step.tiles.capacity);
}

}  // namespace wf
