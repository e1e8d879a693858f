#include <warpfold/select.h>

#include "algorithms/shared/checks.h"
#include "algorithms/shared/compaction.h"

namespace wf {
namespace {

using Use = Composer::Use;

struct SelectPlan : PlanFor<wf_select_args>, Compaction {
  SelectPlan(const wf_select_desc& desc, const BuildOptions& options) : PlanFor(options) {
    check_readable(*desc.in, "desc.in");
    if (desc.flags != nullptr) check_readable(*desc.flags, "desc.flags");
    check_output(desc.in->type, "desc.in", *desc.out, "desc.out");
    if (desc.rest != nullptr) check_output(desc.in->type, "desc.in", *desc.rest, "desc.rest");
    if ((desc.second_out == nullptr) != (desc.second_predicate == nullptr)) {
      invalid("only one of desc.second_out and desc.second_predicate is set");
    }

    PlanBuilder builder(*this, "select/select.cuh", options);
    const Type& tested = desc.flags != nullptr ? desc.flags->type : desc.in->type;
    const std::string test =
        compose_predicate(desc.predicate, "desc.predicate", tested, builder.composer, state);
    std::string second_test = "void";
    if (desc.second_out != nullptr) {
      check_output(desc.in->type, "desc.in", *desc.second_out, "desc.second_out");
      second_test = compose_predicate(desc.second_predicate, "desc.second_predicate", tested,
                                      builder.composer, second_state);
      counts = 2;
      payload_size = 16;
    }
    builder.iterator("In", desc.in, Use::kRead, "args.in", in);
    builder.iterator("Flags", desc.flags, Use::kRead, "args.flags", flags);
    builder.iterator("Out", desc.out, Use::kWrite, "args.out", out);
    builder.iterator("SecondOut", desc.second_out, Use::kWrite, "args.second_out", second_out);
    builder.iterator("Rest", desc.rest, Use::kWrite, "args.rest", rest);
    add_count(*desc.out_count, builder);

    const Type held = widest(
        desc.in->type, {desc.in->load_size, desc.flags != nullptr ? desc.flags->load_size : 0});
    const char* const family = desc.second_out != nullptr ? "three_way_partition"
                               : desc.rest != nullptr     ? "partition"
                                                          : "select";
    const ChosenPolicy chosen = builder.chooser.choose(
        compaction_query("select", family, held, desc.in->type.size, payload_size));
    builder.kernel(Compaction::kernel, "wf_select", chosen, "CompactLaunch", "compact",
                   fmt::format("Selection<In, Flags, {}, {}, Out, SecondOut, Rest, {}>, Count",
                               test, second_test, chosen.policy.device_name()));
    builder.finish({{"input", desc.in->type.name()}});
  }

  struct Job : CompactionJob<> {
    Job(const SelectPlan& of, const wf_select_args& given)
        : CompactionJob(of, checked_count(given.count, "args.count"), given.capacity),
          plan(of),
          args(given) {}

    void bind(State& bound) const {
      bound.bind(plan.in, args.in, items());
      bound.bind(plan.flags, args.flags, items());
      const Sharing share{.takes_a_share = true};
      bound.bind(plan.out, args.out, room(), share);
      bound.bind(plan.second_out, args.second_out, room(), share);
      bound.bind(plan.rest, args.rest, room(), share);
      bind_count(args.out_count, bound);
      bound.bind_operator(plan.state, args.predicate_state);
      bound.bind_operator(plan.second_state, args.second_predicate_state);
    }

    const SelectPlan& plan;
    const wf_select_args& args;
  };

  template <class Action>
  auto with_job(const wf_select_args& args, Action action) const {
    return action(Job(*this, args));
  }

  SlotList in, flags, out, second_out, rest;
  SlotList state{"args.predicate_state"}, second_state{"args.second_predicate_state"};
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_select_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<SelectPlan, wf_select_args>>(desc, options);
}

}  // namespace wf
