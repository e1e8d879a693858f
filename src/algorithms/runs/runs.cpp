#include <warpfold/runs.h>

#include "algorithms/shared/checks.h"
#include "algorithms/shared/compaction.h"
#include "algorithms/shared/fold.h"

namespace wf {
namespace {

using Use = Composer::Use;

// What both algorithms have.
struct Runs : Compaction {
  // Names Keys, Values, Same, OutKeys, OutValues and Count in device code. Returns the widest item.
  template <class Desc>
  Type compose(const Desc& desc, PlanBuilder& builder) {
    check_readable(*desc.keys, "desc.keys");
    check_output(desc.keys->type, "desc.keys", *desc.out_keys, "desc.out_keys");
    if (desc.values != nullptr) check_readable(*desc.values, "desc.values");
    builder.composer.alias("Same",
                           builder.composer.equality(desc.equal, desc.keys->type, equal_state));
    builder.iterator("Keys", desc.keys, Use::kRead, "args.keys", keys);
    builder.iterator("Values", desc.values, Use::kRead, "args.values", values);
    builder.iterator("OutKeys", desc.out_keys, Use::kWrite, "args.out_keys", out_keys);
    builder.iterator("OutValues", desc.out_values, Use::kWrite, "args.out_values", out_values);
    add_count(*desc.out_count, builder);
    return widest(desc.keys->type,
                  {desc.keys->load_size, desc.values != nullptr ? desc.values->load_size : 0});
  }

  SlotList keys, values, out_keys, out_values;
  SlotList equal_state{"args.equal_state"}, op_state{"args.op_state"};
  uint64_t max_length = UINT64_MAX;
};

template <class Args>
class RunsJob : public CompactionJob<> {
  static constexpr bool kFolds = std::is_same_v<Args, wf_reduce_by_key_args>;

 public:
  RunsJob(const Runs& plan, const Args& args)
      : CompactionJob(plan, checked_count(args.count, "args.count"), args.capacity, kFolds),
        plan_(plan),
        args_(args) {
    check_fits(launch_.count, plan.max_length, "desc.out_values");
  }

  void bind(State& state) const {
    state.bind(plan_.keys, args_.keys, items());
    state.bind(plan_.values, args_.values, items());
    state.bind(plan_.out_keys, args_.out_keys, room());
    state.bind(plan_.out_values, args_.out_values, room());
    bind_count(args_.out_count, state);
    state.bind_operator(plan_.equal_state, args_.equal_state);
    if constexpr (kFolds) state.bind_operator(plan_.op_state, args_.op_state);
  }

 private:
  const Runs& plan_;
  const Args& args_;
};

template <class Args>
struct RunsPlan : PlanFor<Args>, Runs {
  using PlanFor<Args>::PlanFor;

  template <class Action>
  auto with_job(const Args& args, Action action) const {
    return action(RunsJob<Args>(*this, args));
  }
};

struct UniquePlan : RunsPlan<wf_unique_args> {
  UniquePlan(const wf_unique_desc& desc, const BuildOptions& options) : RunsPlan(options) {
    if ((desc.values == nullptr) != (desc.out_values == nullptr))
      invalid("only one of desc.values and desc.out_values is set");
    uint32_t gathered = desc.keys->type.size;
    if (desc.values != nullptr) {
      check_output(desc.values->type, "desc.values", *desc.out_values, "desc.out_values");
      gathered = Type::structure({desc.keys->type, desc.values->type}).size;
    }
    PlanBuilder builder(*this, "runs/runs.cuh", options);
    const Type held = compose(desc, builder);
    const char* const family = desc.values != nullptr ? "unique_by_key" : "select";
    const ChosenPolicy chosen =
        builder.chooser.choose(compaction_query("unique", family, held, gathered, payload_size));
    builder.kernel(Compaction::kernel, "wf_unique", chosen, "CompactLaunch", "compact",
                   fmt::format("Unique<Keys, Values, Same, OutKeys, OutValues, {}>, Count",
                               chosen.policy.device_name()));
    builder.finish({{"keys", desc.keys->type.name()}});
  }
};

struct ReduceByKeyPlan : RunsPlan<wf_reduce_by_key_args> {
  ReduceByKeyPlan(const wf_reduce_by_key_desc& desc, const BuildOptions& options)
      : RunsPlan(options) {
    if ((desc.values == nullptr) != (desc.op == nullptr))
      invalid("only one of desc.values and desc.op is set");
    const Iterator& out = *desc.out_values;
    check_writable(out, "desc.out_values");
    const bool encodes = desc.values == nullptr;
    if (encodes) max_length = check_integer_output(out, "desc.out_values");

    PlanBuilder builder(*this, "runs/runs.cuh", options);
    const Operator plus = Operator::builtin(OpKind::kPlus);
    const Fold fold = compose_plain_fold(
        {encodes ? out.type : desc.values->type, out.type, *(encodes ? &plus : desc.op), nullptr,
         desc.accumulator, "desc.values", "desc.out_values"},
        builder.composer, op_state);
    const Type held = widest(compose(desc, builder), {fold.accumulator.size});
    payload_size = open_run_size(fold.accumulator.size);
    builder.kernel(
        Compaction::kernel, "wf_reduce_by_key",
        builder.chooser.choose(
            compaction_query("reduce_by_key", encodes ? "run_length_encode" : "reduce_by_key", held,
                             desc.keys->type.size + fold.accumulator.size, payload_size)),
        "CompactLaunch", "reduce_by_key",
        fmt::format("Keys, Values, Same, {}, OutKeys, OutValues, Count", fold.device_name));
    builder.finish({{"keys", desc.keys->type.name()}, {"accumulator", fold.accumulator.name()}});
  }
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_unique_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<UniquePlan, wf_unique_args>>(desc, options);
}

std::shared_ptr<Plan> make_plan(const wf_reduce_by_key_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<ReduceByKeyPlan, wf_reduce_by_key_args>>(desc, options);
}

}  // namespace wf
