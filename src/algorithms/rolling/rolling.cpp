#include <warpfold/rolling.h>

#include "algorithms/shared/checks.h"
#include "algorithms/shared/fold.h"
#include "algorithms/shared/strided_indexer.h"
#include "model/divisors.h"
#include "plan/builder.h"
#include "plan/job.h"
#include "wf/kernels/rolling/parameters.h"

namespace wf {
namespace {

struct RollingPlan : PlanFor<wf_rolling_args> {
  RollingPlan(const wf_rolling_desc& desc, const BuildOptions& options) : PlanFor(options) {
    check_readable(*desc.in, "desc.in");
    check_writable(*desc.out, "desc.out");
    PlanBuilder builder(*this, "rolling/rolling.cuh", options);
    const Fold fold =
        compose_plain_fold({desc.in->type, desc.out->type, *desc.op, nullptr, desc.accumulator},
                           builder.composer, op_state);
    accumulator_size = fold.accumulator.size;
    builder.iterator("In", desc.in, Composer::Use::kStridedRead, "args.in", in);
    builder.iterator("Out", desc.out, Composer::Use::kStridedWrite, "args.out", out);
    counts_items = builder.composer.counts_items();

    PolicyQuery query = peerless_query("rolling", fold.accumulator);
    query.adapt = [&](Policy& policy) {
      policy = {{}, 128, std::clamp(128 / accumulator_size, 4U, 32U), 1, 1};
    };
    query.needs = [&](const Policy& policy) -> std::optional<SharedUse> {
      if (policy.items < 2) return std::nullopt;
      return SharedUse{0, shared_bytes(policy, (3 * policy.items - 1) | 1)};
    };
    builder.kernel(kernel, "wf_rolling", builder.chooser.choose(query),
                   fmt::format("RollingLaunch<{}>", builder.composer.operands()), "roll",
                   "In, Out, " + fold.device_name);
    builder.finish({{"input", desc.in->type.name()},
                    {"accumulator", fold.accumulator.name()},
                    {"output", desc.out->type.name()},
                    {"operator", desc.op->name}});
  }

  template <class Action>
  auto with_job(const wf_rolling_args& args, Action action) const;

  uint32_t shared_bytes(const Policy& policy, uint32_t pitch) const {
    return accumulator_size > kMostSharedWindowBytes ? 0
                                                     : policy.threads * pitch * accumulator_size;
  }

  const PlanKernel* kernel = nullptr;
  SlotList in, out, op_state;
  uint32_t accumulator_size;
  bool counts_items;
};

// The windows of one line: of its items, or of the totals of the chunks of the level below.
struct WindowLevel {
  int64_t chunk;
  int64_t length, outputs;
  int64_t first_window, width;

  int64_t first_chunk() const {
    return (first_window - (first_window < 0 ? chunk - 1 : 0)) / chunk;
  }
  int64_t chunks() const { return ceil_div(first_window + outputs - first_chunk() * chunk, chunk); }
  int64_t middle_chunks() const { return std::max<int64_t>((width - 1) / chunk - 1, 0); }
  // Its outputs are this level's middles.
  WindowLevel above() const {
    return {chunk, ceil_div(length, chunk), chunks(), first_chunk() + 1, middle_chunks()};
  }
};

class RollingJob {
 public:
  RollingJob(const RollingPlan& plan, const wf_rolling_args& args)
      : plan_(plan),
        args_(args),
        count_(checked_count(args.count, "args.count")),
        shape_(find_shape(args.shape, args.rank, {{plan.in, args.in}, {plan.out, args.out}})) {
    const Shape shape = shape_.value_or(Shape(&count_, 1));
    const size_t axis = checked_axis(args.axis, shape);
    items_ = item_count(shape);
    if (items_ == 0) return;
    const Layout layout = indexer_layout(shape, uint64_t{1} << axis, plan.counts_items,
                                         {{plan.in, args.in}, {plan.out, args.out}});
    fill_indexer(layout, launch_.indexer);
    lines_ = layout.outputs;
    int64_t inner = 1;
    for (const Dimension& dim : layout.dims()) {
      if (dim.reduced) break;
      inner *= dim.extent;
    }
    launch_.inner = wide_divisor(inner);

    const Policy& policy = plan.kernel->policy();
    const int64_t length = shape[axis];
    const auto clipped = [&](uint64_t side) -> int64_t {
      return static_cast<int64_t>(std::min<uint64_t>(side, length - 1));
    };
    lowest_ = {policy.items, length, length, -clipped(args.before),
               clipped(args.before) + clipped(args.after) + 1};
    launch_.cooperates = inner < policy.least_columns && 2 * length >= policy.items ? 1 : 0;
    checked_tiles(ceil_div<int64_t>(lines_ * lowest_.chunks(), policy.threads));
  }

  uint64_t temp_bytes() const {
    uint64_t bytes = 0;
    for (WindowLevel level = lowest_; level.middle_chunks() > 0; level = level.above())
      bytes += bytes_of(level.above().length) + bytes_of(level.above().outputs);
    return bytes;
  }

  void bind(State& state) const {
    const Extent items = shape_ ? Extent{items_, true, &*shape_} : Extent{items_};
    state.bind(plan_.in, args_.in, items);
    state.bind(plan_.out, args_.out, items);
    state.bind_operator(plan_.op_state, args_.op_state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (items_ > 0) roll(context, lowest_, nullptr, nullptr, temp, state);
  }

 private:
  uint64_t bytes_of(int64_t for_each_line) const {
    return round_up<uint64_t>(lines_ * for_each_line * plan_.accumulator_size, kTempAlignment);
  }

  // NOLINTNEXTLINE(misc-no-recursion): each level at least halves the width.
  void roll(const StreamContext& context, const WindowLevel& level, const char* source,
            char* target, char* temp, State& state) {
    if (level.middle_chunks() > 0) {
      const WindowLevel above = level.above();
      char* const totals = temp + bytes_of(above.outputs);
      launch_.sums = 1;
      run(context, {level.chunk, level.length, level.length, 0, 1}, source, totals, state);
      roll(context, above, totals, temp, totals + bytes_of(above.length), state);
    }
    launch_.sums = 0;
    launch_.middles = temp;
    run(context, level, source, target, state);
  }

  void run(const StreamContext& context, const WindowLevel& level, const void* source, void* target,
           State& state) {
    const Policy& policy = plan_.kernel->policy();
    launch_.tasks = lines_ * level.chunks();
    launch_.chunks = wide_divisor(level.chunks());
    launch_.length = level.length;
    launch_.outputs = level.outputs;
    launch_.first_window = level.first_window;
    launch_.first_chunk = level.first_chunk() * level.chunk;
    launch_.skipped = level.middle_chunks() * level.chunk;
    launch_.reach = static_cast<u32>(level.width - 1 - launch_.skipped);
    launch_.pitch = (policy.items + launch_.reach) | 1;
    launch_.source = source;
    launch_.target = target;
    plan_.kernel->launch(context, ceil_div<int64_t>(launch_.tasks, policy.threads), launch_, state,
                         plan_.shared_bytes(policy, launch_.pitch));
  }

  const RollingPlan& plan_;
  const wf_rolling_args& args_;
  int64_t count_;
  std::optional<Shape> shape_;
  int64_t items_, lines_ = 0;
  WindowLevel lowest_{1, 0, 0, 0, 1};
  RollingLaunch<kMaxOperands> launch_{};
};

template <class Action>
auto RollingPlan::with_job(const wf_rolling_args& args, Action action) const {
  return action(RollingJob(*this, args));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_rolling_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<RollingPlan, wf_rolling_args>>(desc, options);
}

}  // namespace wf
