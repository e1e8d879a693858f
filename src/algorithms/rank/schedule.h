// The launches of one selection, and the temp storage between them. The same code runs twice: first
// without a context, which only adds up the temp storage, and then to enqueue the work.
#pragma once

#include "algorithms/rank/rank_plan.h"
#include "driver/temp_storage.h"

namespace wf {

class RankSchedule {
 public:
  using Launch = RankLaunch<kMaxOperands>;

  RankSchedule(const RankPlan& plan, Launch& launch) : plan_(plan), launch_(launch) {}
  RankSchedule(const RankPlan& plan, Launch& launch, const StreamContext& context, char* temp,
               State& state)
      : plan_(plan), launch_(launch), context_(&context), temp_(temp), state_(&state) {}

  // Returns the temp storage that it takes. `columns` says that neighbours in memory belong to
  // neighbouring lines. `ranks` are those on the host, if any.
  uint64_t run(bool columns, const uint64_t* ranks);

 private:
  // The lines as the next launch finds them: in the input, or in a list.
  struct Source {
    int64_t length;
    bool columns;
    std::optional<RankList> list;
  };

  // teams.cpp: the host's side of kernels/rank/lines.cuh.
  uint32_t team_for(int64_t items) const;
  uint32_t last_team_for(int64_t items) const;
  int64_t capacity(bool columns) const;
  void launch_teams(TeamsStep& step, uint32_t team_size);
  TeamsStep cut(const Source& source, int64_t slice) const;
  void shorten(Source& source);
  void select_in_lines(const Source& source);
  void select_in_segments();

  // levels.cpp: the host's side of kernels/rank/sample.cuh and filter.cuh.
  struct Level;
  Level plan_level(int64_t length, uint32_t queries, int64_t fitting, bool keeps_best) const;
  void select_by_sampling(const Source& source, const SegmentList& listed, uint32_t most_threads);
  void launch_sample(LevelStep& step, uint32_t threads, uint32_t queries, uint32_t next_tiles);
  void launch_filter(uint32_t tiles);

  // schedule.cpp.
  void select(Source source, const uint64_t* ranks);
  void select_and_sort(const Source& source);

  bool is_top_k() const { return plan_.goal == RankGoal::kBest; }
  bool has_segments() const { return plan_.domain == Domain::kSegments; }
  const RankProblem& problem() const { return launch_.problem; }

  template <class T = char>
  T* take(uint64_t count) {
    T* const start = temp_ != nullptr ? reinterpret_cast<T*>(temp_ + used_) : nullptr;
    used_ += round_up(count * sizeof(T), kTempAlignment);
    peak_ = std::max(peak_, used_);
    return start;
  }
  RankList take_list(uint64_t items) {
    return {take(items * plan_.item_size),
            take<i64>((plan_.flags & kRankListsIndices) != 0 ? items : 0)};
  }
  void fill(void* memory, uint64_t bytes, uint8_t value) const;
  // A block has a run in shared memory for each thread, and `extra` bytes.
  void enqueue(const PlanKernel& kernel, uint32_t blocks, uint32_t threads, uint32_t extra = 0);
  // The grid of a launch whose blocks loop over up to `most` pieces of work.
  uint32_t looping_grid(const PlanKernel& kernel, uint32_t threads, int64_t most) const;

  const RankPlan& plan_;
  Launch& launch_;
  const StreamContext* context_ = nullptr;
  char* temp_ = nullptr;
  State* state_ = nullptr;
  uint64_t used_ = 0, peak_ = 0;
  bool counts_ = false;  // the best are sorted where they are found
};

}  // namespace wf
