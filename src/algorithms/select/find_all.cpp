#include <warpfold/select.h>

#include "algorithms/shared/checks.h"
#include "algorithms/shared/compaction.h"
#include "model/divisors.h"
#include "wf/kernels/select/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

struct FindAllPlan : PlanFor<wf_find_all_args>, Compaction {
  FindAllPlan(const wf_find_all_desc& desc, const BuildOptions& options)
      : PlanFor(options),
        layout(desc.layout),
        index(index_options(desc.index_flags)),
        max_index(check_integer_output(*desc.out, "desc.out")) {
    check_readable(*desc.in, "desc.in");
    PlanBuilder builder(*this, "select/select.cuh", options);
    const std::string test = compose_predicate(desc.predicate, "desc.predicate", desc.in->type,
                                               builder.composer, predicate);
    builder.iterator("In", desc.in, Use::kRead, "args.in", in);
    builder.iterator("Out", desc.out, Use::kWrite, "args.out", out);
    add_count(*desc.out_count, builder);

    const Type held = widest(desc.in->type, {desc.in->load_size});
    const auto add_kernel = [&](const PlanKernel*& added, const char* policy, auto adapt) {
      PolicyQuery query = compaction_query(policy, "select", held, sizeof(u16), payload_size);
      query.adapt = adapt;
      const ChosenPolicy chosen = builder.chooser.choose(query);
      builder.kernel(added, fmt::format("wf_{}", policy), chosen, "FindLaunch", "compact",
                     fmt::format("Finds<In, {}, Out, {}, {}>, Count", test,
                                 layout == WF_INDICES_FLAT, chosen.policy.device_name()));
    };
    add_kernel(Compaction::kernel, "find_all", nullptr);
    // The look-back passes only so many tiles a second, and small ones would leave memory idle.
    if (held.size <= 2) {
      add_kernel(for_many, "find_many", [&](Policy& policy) {
        // The places of 512 threads take 64 KiB, which would leave Turing no room for the rest.
        const uint32_t room = portable_shared_bytes(options.target.arch);
        policy = {{}, room > 64 << 10 ? 512U : 256U, 64, 16 / held.size, 1};
        policy.shared_limit = room;
      });
    }
    builder.finish({{"input", desc.in->type.name()}});
  }

  class Job : public CompactionJob<FindLaunch> {
   public:
    Job(const FindAllPlan& plan, const wf_find_all_args& args, const std::optional<Shape>& given)
        : CompactionJob(plan, given ? item_count(*given) : checked_count(args.count, "args.count"),
                        args.capacity),
          plan_(plan),
          args_(args),
          shape_(given) {
      const int64_t count = launch_.count;
      const bool flat = plan.layout == WF_INDICES_FLAT;
      const bool by_axes = given && (!flat || (plan.index.column_major && !given->empty()));
      const Shape shape = by_axes ? *given : Shape(&count, 1);
      launch_.index_base = plan.index.base_1 ? 1 : 0;
      if (shape.size() > kMaxFindRank) {
        fail(Status::kLimitExceeded, "indices along {} axes are above the limit of {}",
             shape.size(), kMaxFindRank);
      }
      launch_.rank = static_cast<u32>(shape.size());
      launch_.find_lanes =
          divisor(plan.layout == WF_INDICES_BY_ITEM ? std::max(launch_.rank, 1U) : 1);
      for (size_t axis = 0; axis < shape.size() && count > 0; ++axis) {
        check_fits((flat ? count : shape[axis]) - 1 + launch_.index_base, plan.max_index,
                   "desc.out");
        launch_.axes[axis] = {wide_divisor(shape[axis]),
                              wide_divisor(item_count(shape.subspan(axis + 1)))};
      }

      const std::array<int64_t, 2> written{
          plan.layout == WF_INDICES_BY_AXIS ? launch_.capacity : room().items,
          flat ? 1 : launch_.rank};
      written_ = item_count(checked_shape(written.data(), 2, "the output"));
      launch_.find_stride = plan.layout == WF_INDICES_BY_AXIS ? 1 : launch_.rank;
      launch_.axis_stride = plan.layout == WF_INDICES_BY_AXIS ? launch_.capacity : 1;
    }

    void bind(State& state) const {
      state.bind(plan_.in, args_.in, {launch_.count, false, shape_ ? &*shape_ : nullptr});
      state.bind(plan_.out, args_.out, {written_});
      bind_count(args_.out_count, state);
      state.bind_operator(plan_.predicate, args_.predicate_state);
    }

   private:
    const FindAllPlan& plan_;
    const wf_find_all_args& args_;
    std::optional<Shape> shape_;
    int64_t written_;
  };

  template <class Action>
  auto with_job(const wf_find_all_args& args, Action action) const {
    return action(Job(*this, args, find_shape(args.shape, args.rank, {{in, args.in}})));
  }

  wf_index_layout layout;
  IndexOptions index;
  uint64_t max_index;
  SlotList in, out, predicate{"args.predicate_state"};
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_find_all_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<FindAllPlan, wf_find_all_args>>(desc, options);
}

}  // namespace wf
