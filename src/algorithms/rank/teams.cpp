// Lines and segments that fit in shared memory, and the ways to make them fit.
#include <cmath>

#include "algorithms/rank/schedule.h"
#include "model/divisors.h"

namespace wf {
namespace {

// A block takes at least so many neighbouring columns, so that it reads whole sectors of most
// types. It takes a warp's worth if it then has no more than so many threads.
constexpr uint32_t kLeastColumns = 8, kColumnThreads = 512;
// A round of a tournament keeps no more than one item in so many.
constexpr int64_t kTournamentGain = 8;
// The least slice of a row or a column that is worth a team, and the longest that lets several
// blocks share a multiprocessor.
constexpr int64_t kLeastSlice = 4096, kLeastColumnSlice = 512, kLongSlice = 16384;
// Each launch over segments has teams so many times as large as the one before, up to this size.
constexpr uint32_t kTeamGrowth = 4, kMostSegmentThreads = 512;

// Two rounds of equal length take the least time.
int64_t row_slice(int64_t length, int64_t k) {
  const auto balanced =
      static_cast<int64_t>(std::sqrt(static_cast<double>(length) * static_cast<double>(k)));
  return std::max({kLeastSlice, kTournamentGain * k, std::min(balanced, kLongSlice)});
}

int64_t column_slice(int64_t k) {
  const auto least = static_cast<int64_t>(std::bit_ceil<uint64_t>(kTournamentGain * k));
  return std::max(least, std::clamp(4 * least, kLeastColumnSlice, kLongSlice / kLeastColumns));
}

// The largest team with no more threads.
uint32_t team_within(uint32_t threads) {
  return threads >= 32 ? threads / 32 * 32 : std::bit_floor(threads);
}

}  // namespace

uint32_t RankSchedule::team_for(int64_t items) const {
  const auto runs =
      static_cast<uint32_t>(std::clamp<int64_t>(ceil_div(items, kRunItems), 1, plan_.most_threads));
  return runs <= 32 ? std::bit_ceil(runs) : round_up(runs, 32);
}

// A team that sorts by counting needs room for each winner and its place.
uint32_t RankSchedule::last_team_for(int64_t items) const {
  uint32_t team = team_for(items);
  while (counts_) {
    const auto k = static_cast<uint32_t>(std::min<int64_t>(problem().width, team * kRunItems));
    const bool has_room =
        padded(2 * k, 16) + k * plan_.item_size <= team * run_bytes(plan_.item_size);
    // Where lines are few, threads are free.
    const bool is_quick =
        k <= plan_.policy().counted_best || team >= std::min(k, plan_.most_threads);
    if (has_room && is_quick) break;
    team = team_for(int64_t{2} * team * kRunItems);
  }
  return team;
}

int64_t RankSchedule::capacity(bool columns) const {
  return int64_t{team_within(plan_.most_threads / (columns ? kLeastColumns : 1))} * kRunItems;
}

void RankSchedule::launch_teams(TeamsStep& step, uint32_t team_size) {
  uint32_t teams = std::max(plan_.policy().team_block / team_size, 1U);
  if (step.columns != 0)
    teams = std::max(teams, std::clamp(kColumnThreads / team_size, kLeastColumns, 32U));
  teams = std::bit_floor(std::min(teams, plan_.most_threads / team_size));
  // The same run of neighbouring teams then lies on different banks.
  const uint32_t skew = step.columns != 0 && team_size % 2 == 0 && teams <= 128 ? 16 : 0;
  step.team_size = divisor(team_size);
  step.teams = divisor(teams);
  step.team_bytes = team_size * run_bytes(plan_.item_size) + skew;
  launch_.teams = step;
  const int64_t blocks = ceil_div<int64_t>(step.units, teams);
  enqueue(*plan_.lines,
          step.listed.capacity > 0 ? looping_grid(*plan_.lines, teams * team_size, blocks)
                                   : checked_tiles(blocks),
          teams * team_size, teams * skew);
}

// Into slices of nearly equal length, no longer than `slice`.
TeamsStep RankSchedule::cut(const Source& source, int64_t slice) const {
  const int64_t slices = ceil_div(source.length, slice);
  return {.columns = source.columns,
          .units = problem().lines * slices,
          .lines = wide_divisor(problem().lines),
          .length = source.length,
          .slices = slices,
          .slice = source.length / slices,
          .longer_slices = source.length % slices,
          .from = source.list.value_or(RankList{})};
}

// Runs the rounds of a tournament, where that suits. Other long columns are copied into rows.
void RankSchedule::shorten(Source& source) {
  const int64_t lines = problem().lines, k = problem().width;
  const bool is_small = lines * source.length <= plan_.policy().tournament_items;
  bool plays = is_small || source.columns || source.length <= plan_.policy().tournament_length;
  while (source.length > capacity(source.columns)) {
    plays = plays && is_top_k() && k <= capacity(source.columns) / kTournamentGain;
    if (!plays && !source.columns) return;

    const int64_t slice = !plays           ? 32 * kRunItems
                          : source.columns ? column_slice(k)
                                           : row_slice(source.length, k);
    TeamsStep step = cut(source, std::min(slice, capacity(source.columns)));
    step.copies = !plays;
    const int64_t length = plays ? step.slices * k : source.length;
    step.to = plays ? take_list(lines * length) : RankList{take(lines * length * plan_.item_size)};
    launch_teams(step, team_for(step.slice + (step.longer_slices > 0 ? 1 : 0)));
    source = {length, false, step.to};
    plays = plays || is_small;
  }
}

void RankSchedule::select_in_lines(const Source& source) {
  TeamsStep step = cut(source, source.length);
  launch_teams(step, last_team_for(source.length));
}

// Only the device knows the lengths. The first teams suit the mean, and each launch lists the
// segments that are too long for its own.
void RankSchedule::select_in_segments() {
  constexpr uint32_t kMostLaunches = 8;
  const int64_t count = problem().length, segments = problem().lines;
  const uint32_t most_threads = std::min(plan_.most_threads, kMostSegmentThreads);
  const int64_t most_items = int64_t{most_threads} * kRunItems, mean = count / segments;
  uint32_t team = last_team_for(std::min(mean + mean / 4, most_items));
  u64* const counts = count > team * int64_t{kRunItems} ? take<u64>(kMostLaunches) : nullptr;
  if (counts != nullptr) fill(counts, kMostLaunches * sizeof(u64), 0);

  TeamsStep step{.units = segments};
  for (uint32_t i = 0;; ++i) {
    // No more segments than these can be so long.
    const int64_t longer = std::min(segments, count / (team * kRunItems + 1));
    step.deferred = {counts != nullptr ? counts + i : nullptr, take<i64>(longer),
                     static_cast<u64>(longer)};
    launch_teams(step, team);
    if (longer == 0) return;
    if (team >= most_threads) return select_by_sampling({count}, step.deferred, most_threads);
    step = {.units = longer, .listed = step.deferred};
    team = last_team_for(std::min(int64_t{kTeamGrowth} * team * kRunItems, most_items));
  }
}

}  // namespace wf
