// Top-k and nth: their checks, and the job that both come to.
#include <warpfold/rank.h>

#include "algorithms/rank/schedule.h"
#include "algorithms/shared/checks.h"
#include "algorithms/shared/strided_indexer.h"
#include "algorithms/shared/tile_status.h"
#include "model/divisors.h"
#include "plan/job.h"

namespace wf {
namespace {

// Fewer columns than these share their sectors, and are read as rows.
constexpr int64_t kFewestColumns = 4;

// What a call wants of each line.
struct Wanted {
  int64_t outputs;  // for a partition, none but the line's own places
  int64_t ranks;    // 1 for a top-k
  const uint64_t* host_ranks;
  void* const* per_line;  // slots
};

Wanted wanted_of(const RankPlan& plan, const wf_top_k_args& args, int64_t length) {
  if (plan.domain != Domain::kSegments && args.k > static_cast<uint64_t>(length))
    invalid("args.k is {}, above the {} items to choose from", args.k, length);
  return {checked_count(args.k, "args.k"), 1, nullptr, args.line_k};
}

Wanted wanted_of(const RankPlan& plan, const wf_nth_args& args, int64_t length) {
  const int64_t ranks = checked_count(args.ranks_per_line, "args.ranks_per_line");
  if (plan.goal == RankGoal::kPartition && ranks != 1)
    invalid("args.ranks_per_line is {}, but a partition is around one rank", ranks);
  if (plan.per_line.built && args.ranks != nullptr)
    invalid("args.ranks is set, but the plan was built with desc.line_ranks");
  for (int64_t i = 0; i < ranks && !plan.per_line.built; ++i) {
    const uint64_t rank = required(args.ranks, "args.ranks")[i];
    if (plan.domain != Domain::kSegments && rank >= static_cast<uint64_t>(length))
      invalid("args.ranks[{}] is {}, beyond the {} items of a line", i, rank, length);
  }
  return {plan.goal == RankGoal::kPartition ? length : ranks * plan.span(), ranks, args.ranks,
          args.line_ranks};
}

template <class Args>
class RankJob {
 public:
  // A range or segments have the shape of all their items.
  RankJob(const RankPlan& plan, const Args& args, Shape shape, size_t axis)
      : plan_(plan),
        args_(args),
        shape_(shape),
        axis_(axis),
        wanted_(wanted_of(plan, args, shape[axis])) {
    const Lines lines(shape, axis);
    check_fits(lines.length - 1 + plan.index_base, plan.max_index, "desc.out_indices");
    RankProblem& problem = launch_.problem;
    problem = {.lines = has_segments() ? checked_count(args.segment_count, "args.segment_count")
                                       : lines.count(),
               .length = lines.length,
               .inner = lines.inner,
               .width = wanted_.outputs,
               .index_base = plan.index_base,
               .ranks_per_line = wanted_.ranks};
    const std::array<int64_t, 2> all{problem.lines, in_place() ? 1 : problem.width};
    checked_shape(all.data(), all.size(), "the outputs' shape");
    if (is_empty()) return;
    problem.slab = wide_divisor(lines.length * lines.inner);
    if (plan.domain == Domain::kAxes) {
      const Layout layout =
          indexer_layout(shape, uint64_t{1} << axis, true, {{plan.keys, args.keys}});
      fill_indexer(layout, launch_.indexer);
      columns_ = !layout.dims().empty() && !layout.dims()[0].reduced &&
                 layout.dims()[0].extent >= kFewestColumns;
    }
    temp_bytes_ = RankSchedule(plan, launch_).run(columns_, wanted_.host_ranks);
  }

  uint64_t temp_bytes() const { return temp_bytes_; }

  void bind(State& state) const {
    const int64_t lines = launch_.problem.lines;
    const bool axes = plan_.domain == Domain::kAxes;
    const Extent items{lines > 0 ? item_count(shape_) : 0, axes, axes ? &shape_ : nullptr};
    std::array<int64_t, kMaxRank> extents;
    std::ranges::copy(shape_, extents.begin());
    const Shape narrowed(extents.data(), shape_.size());
    const auto for_each_line = [&](int64_t count) {
      extents[axis_] = count;
      return Extent{lines * count, axes, axes ? &narrowed : nullptr};
    };
    state.bind(plan_.keys, args_.keys, items);
    state.bind(plan_.values, args_.values, items);
    Extent per_line = for_each_line(wanted_.ranks);
    if (plan_.goal == RankGoal::kBest) per_line.dropped = uint64_t{1} << axis_;
    state.bind(plan_.per_line, wanted_.per_line, per_line);
    const Extent outputs = in_place() ? items : for_each_line(wanted_.outputs);
    state.bind(plan_.out_keys, args_.out_keys, outputs);
    state.bind(plan_.out_indices, args_.out_indices, outputs);
    state.bind(plan_.out_values, args_.out_values, outputs);
    state.bind(plan_.offsets, args_.offsets, {plan_.ends.built || lines == 0 ? lines : lines + 1});
    state.bind(plan_.ends, args_.ends, {lines});
    plan_.order.bind(args_, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (is_empty()) return;
    // No data can be made to suit a seed that nobody knows.
    launch_.seed = fresh_statuses(nullptr).nonce >> 32;
    RankSchedule(plan_, launch_, context, temp, state).run(columns_, wanted_.host_ranks);
  }

 private:
  bool has_segments() const { return plan_.domain == Domain::kSegments; }
  // Whether the outputs have the places of the keys.
  bool in_place() const { return plan_.goal == RankGoal::kPartition; }
  bool is_empty() const {
    return launch_.problem.lines == 0 || launch_.problem.length == 0 || wanted_.outputs == 0;
  }

  const RankPlan& plan_;
  const Args& args_;
  Shape shape_;
  size_t axis_;
  Wanted wanted_;
  RankSchedule::Launch launch_;
  bool columns_ = false;
  uint64_t temp_bytes_ = 0;
};

template <class Args>
struct RankJobs : PlanFor<Args> {
  RankJobs(const RankDesc& desc, const BuildOptions& options) : PlanFor<Args>(options) {
    plan.build(desc, *this, options);
  }

  template <class Action>
  auto with_job(const Args& args, Action action) const {
    check_domain(plan.domain, args.offsets != nullptr || args.segment_count != 0,
                 args.shape != nullptr || args.rank != 0 || args.axis != 0);
    const bool axes = plan.domain == Domain::kAxes;
    const int64_t count = axes ? 0 : checked_count(args.count, "args.count");
    const Shape shape =
        axes ? required_shape(find_shape(args.shape, args.rank, {{plan.keys, args.keys}}))
             : Shape(&count, 1);
    return action(RankJob<Args>(plan, args, shape, checked_axis(args.axis, shape)));
  }

  RankPlan plan;
};

template <class Args, class Desc>
std::shared_ptr<Plan> make_rank_plan(const Desc& desc, const BuildOptions& options, RankGoal goal,
                                     uint32_t flags, bool descending, const Iterator* per_line) {
  return std::make_shared<RunsJobs<RankJobs<Args>, Args>>(
      RankDesc{goal,
               flags,
               Domain{desc.domain},
               desc.index_flags,
               {desc.less, desc.extract, desc.extracted, descending},
               desc.keys,
               desc.out_keys,
               desc.out_indices,
               desc.values,
               desc.out_values,
               desc.offsets,
               desc.ends,
               per_line},
      options);
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_top_k_desc& desc, const BuildOptions& options) {
  return make_rank_plan<wf_top_k_args>(desc, options, RankGoal::kBest,
                                       has_flag(desc.flags, WF_TOP_K_UNSORTED) ? 0 : kRankSorts,
                                       !has_flag(desc.flags, WF_TOP_K_SMALLEST), desc.line_k);
}

std::shared_ptr<Plan> make_plan(const wf_nth_desc& desc, const BuildOptions& options) {
  static_assert(kRankPairs == WF_NTH_PAIRS && kRankPropagatesNan == WF_NTH_PROPAGATE_NAN);
  const bool parts = has_flag(desc.flags, WF_NTH_PARTITION);
  if (parts && desc.flags != WF_NTH_PARTITION)
    invalid("desc.flags has WF_NTH_PARTITION, which goes with no other flag");
  return make_rank_plan<wf_nth_args>(desc, options, parts ? RankGoal::kPartition : RankGoal::kRanks,
                                     parts ? 0 : desc.flags, false, desc.line_ranks);
}

}  // namespace wf
