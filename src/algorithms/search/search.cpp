#include <warpfold/search.h>

#include <bit>

#include "algorithms/shared/checks.h"
#include "plan/builder.h"
#include "plan/job.h"
#include "wf/kernels/search/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

struct SearchPlan : PlanFor<wf_search_args> {
  SearchPlan(const wf_search_desc& desc, const BuildOptions& options)
      : PlanFor(options),
        max_index(check_integer_output(*desc.out, "desc.out")),
        index_base(first_index(desc.index_flags)),
        item_size(desc.sorted->type.size) {
    check_readable(*desc.sorted, "desc.sorted");
    check_readable(*desc.needles, "desc.needles");
    const Type& item = desc.sorted->type;
    if (desc.less == nullptr && (!item.is_builtin() || item.kind != desc.needles->type.kind)) {
      fail(Status::kTypeMismatch, "desc.less is null, but {} and {} are not one built-in type",
           item.name(), desc.needles->type.name());
    }

    PlanBuilder builder(*this, "search/search.cuh", options);
    const std::string order = desc.less != nullptr ? builder.composer.test(*desc.less, "desc.less",
                                                                           "a, b, out", less_state)
                                                   : "Less";
    builder.iterator("Sorted", desc.sorted, Use::kRead, "args.sorted", sorted);
    builder.composer.allow_in_place();
    builder.iterator("Needles", desc.needles, Use::kRead, "args.needles", needles);
    builder.iterator("Out", desc.out, Use::kWrite, "args.out", out);
    const ChosenPolicy chosen = builder.chooser.choose(
        itemwise_query("search", "for_each", widest(item, {desc.needles->type.size, 16})));
    const std::string arguments = fmt::format("Sorted, Needles, Out, {}, {}", order,
                                              has_flag(desc.flags, WF_SEARCH_UPPER_BOUND));
    builder.kernel(narrow, "wf_search_32", chosen, "SearchLaunch", "search", arguments + ", u32");
    builder.kernel(wide, "wf_search_64", chosen, "SearchLaunch", "search", arguments + ", u64");
    builder.finish({{"input", item.name()}});
  }

  template <class Action>
  auto with_job(const wf_search_args& args, Action action) const;

  const PlanKernel* narrow = nullptr;
  const PlanKernel* wide = nullptr;
  SlotList sorted, needles, out, less_state{"args.less_state"};
  uint64_t max_index;
  int64_t index_base;
  uint32_t item_size;
};

class SearchJob {
 public:
  SearchJob(const SearchPlan& plan, const wf_search_args& args)
      : plan_(plan),
        args_(args),
        kernel_(args.count <= UINT32_MAX ? *plan.narrow : *plan.wide),
        launch_{checked_count(args.count, "args.count"),
                checked_count(args.needle_count, "args.needle_count"), plan.index_base},
        tiles_(tiles_of(launch_.needles, kernel_.policy())) {
    check_fits(launch_.count + plan.index_base, plan.max_index, "desc.out");
  }

  static uint64_t temp_bytes() { return 0; }

  void bind(State& state) const {
    state.bind(plan_.needles, args_.needles, {launch_.needles}, {.in_place = 1});
    state.bind(plan_.out, args_.out, {launch_.needles}, {.in_place = 1});
    state.bind(plan_.sorted, args_.sorted, {launch_.count});
    state.bind_operator(plan_.less_state, args_.less_state);
  }

  void launch(const StreamContext& context, char* /*temp*/, State& state) {
    if (tiles_ == 0) return;
    const Policy& policy = kernel_.policy();
    const uint32_t room =
        std::min(policy.tree_bytes * policy.threads, context.device().block_shared_bytes());
    // A few needles are not worth a large tree.
    const auto nodes = static_cast<uint64_t>(
        std::min<int64_t>({launch_.count, launch_.needles, room / plan_.item_size}));
    launch_.levels = std::bit_width(nodes | 1) - 1;
    const uint32_t shared_bytes = plan_.item_size << launch_.levels;
    kernel_.launch(context, std::min(tiles_, kernel_.full_grid(context.device(), shared_bytes)),
                   launch_, state, shared_bytes);
  }

 private:
  const SearchPlan& plan_;
  const wf_search_args& args_;
  const PlanKernel& kernel_;
  SearchLaunch launch_;
  uint32_t tiles_;
};

template <class Action>
auto SearchPlan::with_job(const wf_search_args& args, Action action) const {
  return action(SearchJob(*this, args));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_search_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<SearchPlan, wf_search_args>>(desc, options);
}

}  // namespace wf
