#include "algorithms/rank/schedule.h"

#include "algorithms/shared/checks.h"
#include "model/divisors.h"

namespace wf {
namespace {

// So few lines leave most of a GPU idle. Counting then takes less time than further launches would,
// up to a larger k.
constexpr int64_t kFewLines = 256, kMostCountedOfFewLines = 256;

}  // namespace

uint64_t RankSchedule::run(bool columns, const uint64_t* ranks) {
  const Source input{problem().length, columns};
  const int64_t k = problem().width;
  const bool sorts = has_flag(plan_.flags, kRankSorts);
  const bool few = problem().lines <= kFewLines && !has_segments() &&
                   (!columns || input.length > capacity(true));
  counts_ = sorts && k <= (few ? kMostCountedOfFewLines : plan_.policy().counted_best);
  launch_.problem.winners = {};
  sorts && !counts_ ? select_and_sort(input) : select(input, ranks);
  return peak_;
}

void RankSchedule::select(Source source, const uint64_t* ranks) {
  if (!has_segments()) shorten(source);
  const uint64_t kept = used_;
  RankProblem& batch = launch_.problem;
  for (batch.first_rank = 0; batch.first_rank < batch.ranks_per_line;
       batch.first_rank += kRankBatch) {
    batch.ranks = divisor(std::min<int64_t>(batch.ranks_per_line - batch.first_rank, kRankBatch));
    if (ranks != nullptr)
      std::copy_n(ranks + batch.first_rank, batch.ranks.value, batch.host_ranks);
    used_ = kept;
    if (has_segments()) {
      select_in_segments();
    } else if (source.length <= capacity(source.columns)) {
      select_in_lines(source);
    } else {
      select_by_sampling(source, {}, plan_.most_threads);
    }
    // No later batch is larger.
    if (context_ == nullptr) break;
  }
}

// The winners of each line are listed in its order, so a stable sort settles their ties.
void RankSchedule::select_and_sort(const Source& source) {
  const int64_t lines = problem().lines, k = problem().width;
  Sorter sorter(plan_.sorter, {lines, k, 1});
  const Route route = sorter.route();
  SortData data{.keeps_keys = true};
  for (uint32_t i = 0; i < (route.two_buffers ? 2 : 1); ++i) {
    const uint64_t before = used_;
    data.keys.buffers[i] = take(lines * k * plan_.winner_size);
    data.tags.buffers[i] = take<i64>(lines * k);
    if (i == route.start && plan_.leaves_holes) fill(data.keys.buffers[i], used_ - before, 0xff);
  }
  const auto winners_in = [&](uint32_t buffer) {
    return RankList{data.keys.buffers[buffer], static_cast<i64*>(data.tags.buffers[buffer])};
  };
  launch_.problem.winners = winners_in(route.start);
  data.keys.in = problem().winners.items;
  data.tags.in = problem().winners.indices;
  const uint64_t kept = used_;
  select(source, nullptr);

  used_ = kept;
  char* const sorter_temp = take(sorter.temp_bytes());
  const uint32_t group = std::bit_floor<uint64_t>(std::min<int64_t>(problem().inner, 8));
  const uint32_t blocks =
      checked_tiles(ceil_div(round_up(lines, group) * k, plan_.winners->policy().threads));
  if (context_ == nullptr) return;
  sorter.launch(*context_, data, sorter_temp, *state_);
  launch_.problem.winners = winners_in(0);
  launch_.winners = {wide_divisor(k), group};
  plan_.winners->launch(*context_, blocks, launch_, *state_);
}

void RankSchedule::fill(void* memory, uint64_t bytes, uint8_t value) const {
  if (context_ != nullptr) clear(*context_, static_cast<char*>(memory), bytes, value);
}

void RankSchedule::enqueue(const PlanKernel& kernel, uint32_t blocks, uint32_t threads,
                           uint32_t extra) {
  if (context_ == nullptr) return;
  kernel.launch(*context_, {blocks, threads, threads * run_bytes(plan_.item_size) + extra}, launch_,
                *state_);
}

uint32_t RankSchedule::looping_grid(const PlanKernel& kernel, uint32_t threads,
                                    int64_t most) const {
  if (context_ == nullptr) return 0;
  return std::min<int64_t>(
      most, kernel.full_grid(context_->device(), threads * run_bytes(plan_.item_size), threads));
}

}  // namespace wf
