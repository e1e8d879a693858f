#include "algorithms/reduce_map/line_tiles.h"
#include "algorithms/shared/checks.h"

namespace wf {
namespace {

// What the arguments of a compute must hold.
struct LineExtents {
  Extent items, positions, lines;
};

void bind_lines(const ReduceMapPlan& plan, const wf_reduce_map_args& args,
                const LineExtents& extents, State& state) {
  state.bind(plan.in, args.in, extents.items, {.in_place = 1});
  state.bind(plan.out, args.out, extents.items, {.in_place = 1});
  state.bind(plan.per_position, args.per_position, extents.positions);
  state.bind(plan.per_line, args.per_line, extents.lines);
  state.bind(plan.line_out, args.line_out, extents.lines);
  const int64_t segments = extents.lines.items;
  state.bind(plan.offsets, args.offsets,
             {plan.ends.built || segments == 0 ? segments : segments + 1});
  state.bind(plan.ends, args.ends, {segments});
  if (plan.stage_states.slots.empty() && args.stages != nullptr)
    invalid("args.stages is set, but no stage has a state");
  state.bind(plan.stage_states, args.stages, {0});
  state.bind_operator(plan.map_state, args.map_state);
  state.bind_operator(plan.line_map_state, args.line_map_state);
}

void launch_tiles(const StreamContext& context, const LineTiles& tiles, WidestLinesLaunch& launch,
                  State& state) {
  tiles.kernel->launch(context, tiles.shape, launch, state);
}

// Lines that do not fit on the chip are read once for each stage, and once more for the map.
class Passes {
 public:
  Passes(const ReduceMapPlan& plan, uint64_t lines, uint64_t slices)
      : plan_(plan),
        partial_bytes_(round_up(slices * plan.accumulator_size, kTempAlignment)),
        result_bytes_(lines * plan.results_size) {}

  uint32_t count() const { return plan_.stages + (plan_.out.built ? 1 : 0); }
  uint64_t temp_bytes() const { return partial_bytes_ + result_bytes_; }

  void run(const StreamContext& context, const LineTiles& tiles, uint32_t join_blocks, char* temp,
           WidestLinesLaunch& launch, State& state) const {
    launch.partials = temp;
    launch.results = temp + partial_bytes_;
    for (uint32_t pass = 0; pass < count(); ++pass) {
      launch.pass = static_cast<int>(pass);
      launch.backward = pass % 2;
      launch_tiles(context, tiles, launch, state);
      if (pass < plan_.stages) plan_.join->launch(context, join_blocks, launch, state);
    }
  }

 private:
  const ReduceMapPlan& plan_;
  uint64_t partial_bytes_, result_bytes_;
};

// A range, or lines of one length.
class LinesJob {
 public:
  LinesJob(const ReduceMapPlan& plan, const wf_reduce_map_args& args, const LineExtents& extents,
           const Layout& layout)
      : plan_(plan), args_(args), extents_(extents) {
    if (layout.positions == 0 && layout.outputs > 0 && !plan.serves_empty_lines)
      invalid("the lines are empty, but the last stage's operator has no identity");
    launch_.pass = kAllPasses;
    launch_.clustered = launch_.backward = 0;
    set_lines(layout, launch_);
    tiles_ = tile_lines(plan, layout, launch_);
  }

  // A context may be too small for the cluster, so there is room to do without.
  uint64_t temp_bytes() const { return slices() > 1 ? passes().temp_bytes() : 0; }
  void bind(State& state) const { bind_lines(plan_, args_, extents_, state); }

  nlohmann::json explain() const {
    if (tiles_.kernel == nullptr) return {{"kernel", nullptr}};
    return {{"kernel", tiles_.kernel->kernel.name()},
            {"blocks", tiles_.shape.blocks},
            {"threads_per_block", tiles_.shape.threads},
            {"shared_bytes", tiles_.shape.shared_bytes},
            {"blocks_per_line", slices()},
            {"reads", slices() == tiles_.shape.cluster ? 1 : passes().count()}};
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (tiles_.kernel == nullptr) return;
    LaunchShape& shape = tiles_.shape;
    if (shape.cluster > 1 && !tiles_.kernel->kernel.fits_cluster(context, shape)) shape.cluster = 1;
    launch_.clustered = shape.cluster > 1 ? 1 : 0;
    if (slices() == shape.cluster) return launch_tiles(context, tiles_, launch_, state);
    const uint32_t groups = plan_.join->policy().threads / launch_.join_lanes;
    passes().run(context, tiles_, ceil_div<i64>(launch_.lines, groups), temp, launch_, state);
  }

 private:
  uint32_t slices() const { return launch_.slices.value; }
  Passes passes() const {
    const auto lines = static_cast<uint64_t>(launch_.lines);
    return {plan_, lines, lines * slices()};
  }

  const ReduceMapPlan& plan_;
  const wf_reduce_map_args& args_;
  LineExtents extents_;
  WidestLinesLaunch launch_;
  LineTiles tiles_;
};

class RaggedLinesJob {
 public:
  RaggedLinesJob(const ReduceMapPlan& plan, const wf_reduce_map_args& args, int64_t count)
      : plan_(plan), args_(args) {
    launch_.length = count;
    launch_.lines = checked_count(args.segment_count, "args.segment_count");
    if (launch_.lines == 0) return;
    short_ = tile_short_segments(plan, launch_);
    long_ = tile_long_segments(plan, launch_);
    // No more segments than these can be so long. Each wastes less than one slice.
    launch_.whole.capacity = std::min<i64>(launch_.lines, count / (launch_.tile_items + 1));
    launch_.sliced.capacity =
        count > launch_.slice_items ? 2 * (count / launch_.slice_items) + 1 : 0;
  }

  uint64_t temp_bytes() const { return lists_any() ? list_bytes() + passes().temp_bytes() : 0; }
  void bind(State& state) const {
    bind_lines(plan_, args_, {{launch_.lines > 0 ? launch_.length : 0}, {}, {launch_.lines, true}},
               state);
  }

  nlohmann::json explain() const {
    if (short_.kernel == nullptr) return {{"kernel", nullptr}};
    return {{"kernel", short_.kernel->kernel.name()},
            {"most_items_in_a_warp", launch_.tile_items},
            {"most_items_read_once", std::max(launch_.slice_items, launch_.tile_items)}};
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (launch_.lines == 0) return;
    if (!lists_any()) return launch_tiles(context, short_, launch_, state);
    clear(context, temp, 2 * sizeof(u64));
    launch_.whole.count = reinterpret_cast<u64*>(temp);
    launch_.sliced.count = launch_.whole.count + 1;
    launch_.whole.entries = reinterpret_cast<ListedSlice*>(temp + kTempAlignment);
    launch_.sliced.entries = launch_.whole.entries + launch_.whole.capacity;
    launch_tiles(context, short_, launch_, state);

    // Only the device knows how long the lists are, so blocks loop over them.
    const auto grid = [&](const PlanKernel& kernel, uint32_t threads, uint32_t shared,
                          uint64_t most) {
      return std::min<uint64_t>(kernel.full_grid(context.device(), shared, threads), most);
    };
    long_.shape.blocks = grid(*plan_.slices, long_.shape.threads, long_.shape.shared_bytes,
                              launch_.whole.capacity + launch_.sliced.capacity);
    if (launch_.sliced.capacity == 0) return launch_tiles(context, long_, launch_, state);
    passes().run(context, long_,
                 grid(*plan_.join, plan_.join->policy().threads, 0, launch_.sliced.capacity),
                 temp + list_bytes(), launch_, state);
  }

 private:
  bool lists_any() const { return launch_.whole.capacity > 0; }
  uint64_t list_bytes() const {
    const uint64_t entries = launch_.whole.capacity + launch_.sliced.capacity;
    return kTempAlignment + round_up(entries * sizeof(ListedSlice), kTempAlignment);
  }
  // A segment's results lie at the index of its first slice.
  Passes passes() const { return {plan_, launch_.sliced.capacity, launch_.sliced.capacity}; }

  const ReduceMapPlan& plan_;
  const wf_reduce_map_args& args_;
  WidestLinesLaunch launch_{};
  LineTiles short_, long_;
};

struct ReduceMapJobs : ReduceMapPlan {
  using ReduceMapPlan::ReduceMapPlan;

  template <class Action>
  auto with_job(const wf_reduce_map_args& args, Action action) const {
    check_domain(
        domain, args.offsets != nullptr || args.segment_count != 0,
        args.shape != nullptr || args.rank != 0 || args.axes != nullptr || args.axis_count != 0);
    if (domain != Domain::kAxes) {
      const int64_t count = checked_count(args.count, "args.count");
      if (domain == Domain::kSegments) return action(RaggedLinesJob(*this, args, count));
      Layout layout({&count, 1}, 1, Ordering::kKept, false, true);
      layout.simplify();
      return action(LinesJob(*this, args, {{count}, {count}, {1, true}}, layout));
    }

    const Shape shape =
        required_shape(find_shape(args.shape, args.rank, {{in, args.in}, {out, args.out}}));
    const uint64_t axes = axis_mask(args.axes, args.axis_count, shape.size(), "args.axes");
    // Positions count in row-major order, so the reduced axes keep theirs.
    Layout layout(shape, axes, Ordering::kKept, false, counts_items);
    layout.add_views({in, args.in});
    layout.add_views({out, args.out});
    layout.simplify();
    const LineExtents extents{{item_count(shape), true, &shape},
                              {layout.outputs > 0 ? layout.positions : 0, true, &shape, ~axes},
                              {layout.outputs, true, &shape, axes}};
    return action(LinesJob(*this, args, extents, layout));
  }
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_reduce_map_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<ReduceMapJobs, wf_reduce_map_args>>(desc, options);
}

nlohmann::json explain_reduce_map(const PlanFor<wf_reduce_map_args>& plan,
                                  const wf_reduce_map_args& args) {
  return static_cast<const ReduceMapJobs&>(plan).with_job(
      args, [](const auto& job) { return job.explain(); });
}

}  // namespace wf
