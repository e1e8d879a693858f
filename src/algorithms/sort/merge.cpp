#include <warpfold/sort.h>

#include "algorithms/shared/checks.h"
#include "algorithms/sort/key_order.h"
#include "algorithms/sort/merge_sort.h"
#include "plan/job.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

// The iterators of the keys, or of the values.
struct MergedSlots {
  // Names them `name` in device code. `arguments` hold the slots of the three.
  void compose(const char* name, const std::array<const Iterator*, 3>& iterators,
               const std::array<const char*, 3>& arguments, PlanBuilder& builder) {
    for (size_t i = 0; i < lists.size(); ++i) {
      builder.iterator(fmt::format("{}{}", name, i), iterators[i], i < 2 ? Use::kRead : Use::kWrite,
                       arguments[i], lists[i]);
    }
    builder.composer.alias(name, fmt::format("Merged<{0}0, {0}1, {0}2>", name));
  }

  void bind(const std::array<void* const*, 3>& given, const MergeLaunch& counts,
            State& state) const {
    state.bind(lists[0], given[0], {counts.first_count});
    state.bind(lists[1], given[1], {counts.second_count});
    state.bind(lists[2], given[2], {counts.first_count + counts.second_count});
  }

  std::array<SlotList, 3> lists;
};

void check_input(const Iterator* in, const char* name, const Iterator* out, const char* out_name) {
  check_readable(*required(in, name), name);
  check_output(in->type, name, *required(out, out_name), out_name);
}

struct MergePlan : PlanFor<wf_merge_args> {
  MergePlan(const wf_merge_desc& desc, const BuildOptions& options) : PlanFor(options) {
    const Type& key = desc.out_keys->type;
    std::optional<Type> value;
    check_input(desc.first_keys, "desc.first_keys", desc.out_keys, "desc.out_keys");
    check_input(desc.second_keys, "desc.second_keys", desc.out_keys, "desc.out_keys");
    if (desc.first_values != nullptr || desc.second_values != nullptr ||
        desc.out_values != nullptr) {
      check_input(desc.first_values, "desc.first_values", desc.out_values, "desc.out_values");
      check_input(desc.second_values, "desc.second_values", desc.out_values, "desc.out_values");
      value = desc.out_values->type;
    }

    PlanBuilder builder(*this, "sort/merge.cuh", options);
    order.compose(
        {desc.less, desc.extract, desc.extracted, has_flag(desc.flags, WF_SORT_DESCENDING)}, key,
        builder.composer);
    keys.compose("Keys", {desc.first_keys, desc.second_keys, desc.out_keys},
                 {"args.first_keys", "args.second_keys", "args.out_keys"}, builder);
    values.compose("Values", {desc.first_values, desc.second_values, desc.out_values},
                   {"args.first_values", "args.second_values", "args.out_values"}, builder);
    const ChosenPolicy chosen = builder.chooser.choose(sort_query(
        "merge", key, value, [&](const Policy& policy) { return merge_needs(policy, key.size); }));
    builder.kernel(tiles, "wf_merge", chosen, "MergeLaunch", "merge", "Keys, Values, Order");
    builder.finish({{"input", key.name()}});
  }

  template <class Action>
  auto with_job(const wf_merge_args& args, Action action) const;

  const PlanKernel* tiles = nullptr;
  OrderSlots order;
  MergedSlots keys, values;
};

class MergeJob {
 public:
  MergeJob(const MergePlan& plan, const wf_merge_args& args)
      : plan_(plan),
        args_(args),
        launch_{checked_count(args.first_count, "args.first_count"),
                checked_count(args.second_count, "args.second_count")} {
    launch_.tiles = tiles_of(checked_count(args.first_count + args.second_count, "the total count"),
                             plan.tiles->policy());
  }

  uint64_t temp_bytes() const {
    return task_list_bytes(launch_.tiles, plan_.tiles->policy().listed_tiles);
  }

  void bind(State& state) const {
    plan_.keys.bind({args_.first_keys, args_.second_keys, args_.out_keys}, launch_, state);
    plan_.values.bind({args_.first_values, args_.second_values, args_.out_values}, launch_, state);
    plan_.order.bind(args_, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (launch_.tiles > 0)
      launch_merge(*plan_.tiles, context, launch_, temp_bytes() > 0 ? temp : nullptr, state);
  }

 private:
  const MergePlan& plan_;
  const wf_merge_args& args_;
  MergeLaunch launch_;
};

template <class Action>
auto MergePlan::with_job(const wf_merge_args& args, Action action) const {
  return action(MergeJob(*this, args));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_merge_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<MergePlan, wf_merge_args>>(desc, options);
}

}  // namespace wf
