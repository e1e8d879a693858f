#include <warpfold/search.h>

#include <bit>

#include "algorithms/shared/checks.h"
#include "model/divisors.h"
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
    builder.kernel(indexer, "wf_write_index", chosen, "SearchLaunch", "write_index", "Sorted");
    builder.finish({{"input", item.name()}});
  }

  template <class Action>
  auto with_job(const wf_search_args& args, Action action) const;

  const PlanKernel* narrow = nullptr;
  const PlanKernel* wide = nullptr;
  const PlanKernel* indexer = nullptr;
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
        lines_(std::max<int64_t>(checked_count(args.line_count, "args.line_count"), 1)),
        items_(in_all_lines(args.count, "args.count")),
        kernel_(items_ <= UINT32_MAX ? *plan.narrow : *plan.wide),
        launch_{items_ / lines_, in_all_lines(args.needle_count, "args.needle_count"),
                plan.index_base},
        tiles_(tiles_of(launch_.needles, kernel_.policy())) {
    check_fits(launch_.count + plan.index_base, plan.max_index, "desc.out");
    if (lines_ == 1) {
      launch_.group_bits = group_bits();
    } else if (tiles_ > 0) {
      launch_.line_needles = wide_divisor(launch_.needles / lines_);
    }
  }

  uint64_t temp_bytes() const { return launch_.group_bits > 0 ? groups() * plan_.item_size : 0; }

  void bind(State& state) const {
    state.bind(plan_.needles, args_.needles, {launch_.needles}, {.in_place = 1});
    state.bind(plan_.out, args_.out, {launch_.needles}, {.in_place = 1});
    state.bind(plan_.sorted, args_.sorted, {items_});
    state.bind_operator(plan_.less_state, args_.less_state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (tiles_ == 0) return;
    const Policy& policy = kernel_.policy();
    if (launch_.group_bits > 0) {
      launch_.index = temp;
      plan_.indexer->launch(context, ceil_div<int64_t>(groups(), policy.threads), launch_, state);
    }
    // Few needles get smaller blocks, so that all multiprocessors have even shares of them.
    uint32_t threads = policy.threads;
    const int64_t blocks = int64_t{policy.least_blocks} * context.device().multiprocessors;
    while (threads % 64 == 0 && threads > kFewestThreads &&
           blocks * threads * policy.items > launch_.needles) {
      threads /= 2;
    }
    const uint32_t room =
        std::min(policy.tree_bytes * threads, context.device().block_shared_bytes());
    // A few needles are not worth a large tree.
    const auto nodes = static_cast<uint64_t>(
        std::min<int64_t>({lines_ == 1 ? groups() : 0, launch_.needles, room / plan_.item_size}));
    launch_.levels = std::bit_width(nodes | 1) - 1;
    const uint32_t shared_bytes = plan_.item_size << launch_.levels;
    const auto grid = static_cast<uint32_t>(
        std::min<int64_t>(ceil_div<int64_t>(launch_.needles, threads * policy.items),
                          kernel_.full_grid(context.device(), shared_bytes, threads)));
    launch_.block_needles = round_up(ceil_div<i64>(launch_.needles, grid), 32);
    kernel_.launch(context, {grid, threads, shared_bytes}, launch_, state);
  }

 private:
  int64_t in_all_lines(uint64_t of_one, const char* name) const {
    const std::array<int64_t, 2> shape{lines_, checked_count(of_one, name)};
    return item_count(checked_shape(shape.data(), 2, "all the lines"));
  }

  // An index pays if there is a needle for each of its items. A group is at least what one access
  // to memory brings.
  uint32_t group_bits() const {
    const int64_t room = std::max<int64_t>(kernel_.policy().index_kib * 1024 / plan_.item_size, 1);
    if (items_ <= 2 * room) return 0;
    const uint64_t group =
        std::max<int64_t>({ceil_div(items_, room), kAccessBytes / plan_.item_size, kLeastGroup});
    const uint32_t bits = std::bit_width(group - 1);
    return items_ >> bits > 0 && items_ >> bits <= launch_.needles ? bits : 0;
  }
  int64_t groups() const { return launch_.count >> launch_.group_bits; }

  static constexpr int64_t kAccessBytes = 64, kLeastGroup = 4;
  static constexpr uint32_t kFewestThreads = 128;

  const SearchPlan& plan_;
  const wf_search_args& args_;
  int64_t lines_, items_;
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
