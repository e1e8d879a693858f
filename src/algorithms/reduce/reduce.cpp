// A reduce at compute: check, choose, launch. Each domain is a job (job.h) that can also explain
// itself.
#include "algorithms/reduce/reduce.h"

#include "algorithms/groups/grouped_reduce.h"
#include "algorithms/reduce/direct.h"
#include "algorithms/reduce/reduce_plan.h"
#include "algorithms/reduce/tile_schedule.h"
#include "algorithms/shared/tile_status.h"
#include "model/error.h"
#include "wf/kernels/reduce/parameters.h"

namespace wf {
namespace {

using nlohmann::json;
using ReduceArgs = wf_reduce_args;

// With no more workers than this, the temp size holds on any GPU.
constexpr uint32_t kMaxWorkers = 4096;

void check_index_fits(const ReducePlan& plan, int64_t items) {
  check_fits(plan.index.base_1 ? items : items - 1, plan.max_index, "desc.out");
}

// `positions` is the number of items of each output.
void check_positions(const ReducePlan& plan, int64_t positions) {
  if (positions == 0 && !plan.defined_when_empty) {
    invalid("the reduction is empty, and has neither an initial value nor an identity");
  }
  check_index_fits(plan, positions);
}

void bind_outputs(const ReducePlan& plan, const ReduceArgs& args, const Extent& extent,
                  State& state) {
  state.bind(plan.out, args.out, extent, {.in_place = 1, .written_last = true});
  state.bind(plan.init, args.init, extent, {.in_place = 1});
  state.bind_operator(plan.op_state, args.op_state);
}

class RangeJob {
 public:
  RangeJob(const ReducePlan& plan, const ReduceArgs& args, int64_t count)
      : plan_(plan), args_(args), count_(count) {
    check_positions(plan, count);
    const Policy& policy = plan.range->policy();
    const int64_t tiles = ceil_div(count / policy.vector, policy.tile() / policy.vector);
    tiles_ = tiles <= policy.solo_tiles ? 1 : tiles;
  }

  uint64_t temp_bytes() const {
    return tiles_ == 1
               ? 0
               : tile_status_bytes(std::min<int64_t>(tiles_, kMaxWorkers), plan_.accumulator_size);
  }

  json explain() const { return {{"kernel", plan_.range->kernel.name()}, {"count", count_}}; }

  void bind(State& state) const {
    // The one output depends on every item, so it is written after all have been read.
    state.bind(plan_.in, args_.in, {count_}, {.read_first = true});
    bind_outputs(plan_, args_, {1, true}, state);
  }

  void launch(const StreamContext& context, char* temp, State& state,
              const Layout* layout = nullptr) const {
    const Policy& policy = plan_.range->policy();
    RangeLaunch<kMaxOperands> launch{
        fresh_statuses(temp), count_, plan_.index.base_1 ? 1 : 0, 0, 1, {}};
    const int64_t grid = std::min(plan_.range->full_grid(context.device()), kMaxWorkers);
    // All workers get as many tiles, so that none runs alone at the end, and none is idle.
    const int64_t rounds = ceil_div(tiles_, grid);
    launch.workers = static_cast<u32>(ceil_div(tiles_, rounds));
    const int64_t warp_tile = 32 * policy.items / policy.vector;
    launch.warp_packs =
        tiles_ > 1 ? rounds * warp_tile
                   : round_up(ceil_div(count_ / policy.vector, policy.threads / 32), warp_tile);
    if (layout != nullptr) std::ranges::copy(layout->origins, launch.origins);
    plan_.range->launch(context, launch.workers + (launch.workers > 1 ? 1 : 0), launch, state);
  }

 private:
  const ReducePlan& plan_;
  const ReduceArgs& args_;
  int64_t count_;
  int64_t tiles_;
};

Axes axes_of(const ReducePlan& plan, const ReduceArgs& args) {
  const bool given = args.shape != nullptr || args.rank != 0;
  const Shape shape = plan.fixed && !given
                          ? plan.fixed->shape
                          : required_shape(find_shape(args.shape, args.rank, {{plan.in, args.in}}));
  const uint64_t reduced = axis_mask(args.axes, args.axis_count, shape.size(), "args.axes");
  if (!plan.fixed) return {shape, reduced};
  if (!std::ranges::equal(shape, plan.fixed->shape) ||
      (args.axes != nullptr && reduced != plan.fixed->reduced)) {
    invalid("args.shape or args.axes differs from what the plan was built for");
  }
  return *plan.fixed;
}

class AxesJob {
 public:
  AxesJob(const ReducePlan& plan, const ReduceArgs& args)
      : plan_(plan), args_(args), axes_(axes_of(plan, args)), layout_(plan.layout_of(axes_)) {
    layout_.add_views({plan.in, args.in});
    for (size_t i = 0; i < plan.out.slots.size(); ++i) {
      if (plan.out.slots[i].kind != Slot::Kind::kFlatView || !plan.out.slots[i].direct) continue;
      const View view = plan.out.view(args.out, i);
      check_shape(view, output_extent(), {plan.out.name, i});
      layout_.set_output(view);
    }
    layout_.simplify();

    if (layout_.outputs == 0) return;
    check_positions(plan, layout_.positions);
    if (layout_.is_range()) {
      range_.emplace(plan, args, layout_.positions);
      return;
    }
    if (plan.direct != nullptr)
      direct_ = choose_direct(layout_, plan.direct->policy(), plan.item_size);
    if (direct_) return;
    const Policy& policy = plan.long_reductions->policy();
    shared_bytes_ = choose_tile_shape(layout_, plan.tiled_kernel(policy), launch_.tile_shape);
    kernel_ = is_short(launch_.tile_shape, policy) ? plan.short_reductions : plan.long_reductions;
    if (plan.fixed_tile_shape && std::memcmp(plan.fixed_tile_shape.get(), &launch_.tile_shape,
                                             tile_shape_size(plan.operands)) == 0) {
      kernel_ = plan.fixed_tiles;
    }
  }

  uint64_t temp_bytes() const {
    if (kernel_ == nullptr) return range_ ? range_->temp_bytes() : 0;
    return tile_status_bytes(most_splits(launch_.tile_shape, kernel_->policy()) * layout_.outputs,
                             plan_.accumulator_size);
  }

  json explain() const {
    if (direct_)
      return {{"kernel", plan_.direct->kernel.name()},
              {"threads_per_output", 1U << direct_->lanes_log2}};
    if (kernel_ == nullptr) return range_ ? range_->explain() : json{{"kernel", nullptr}};
    const WidestTileShape& tile_shape = launch_.tile_shape;
    json axes;
    for (u32 d = 0; d < tile_shape.rank; ++d) {
      const TileAxis& axis = tile_shape.axes[d];
      if (axis.last + axis.extent.value == 1) continue;
      axes.push_back({{"extent", axis.last + axis.extent.value},
                      {"box", axis.extent.value},
                      {"reduced", d >= tile_shape.kept}});
    }
    return {{"kernel", kernel_->kernel.name()},
            {"axes", axes},
            {"contiguous_items", tile_shape.run},
            {"skewed", tile_shape.skewed != 0},
            {"threads_per_output", 1U << tile_shape.lanes_log2},
            {"steps", tile_shape.steps},
            {"may_split", most_splits(tile_shape, kernel_->policy()) > 0},
            {"shared_bytes", shared_bytes_}};
  }

  void bind(State& state) const {
    state.bind(plan_.in, args_.in, input_extent());
    bind_outputs(plan_, args_, output_extent(), state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (range_) range_->launch(context, temp, state, &layout_);
    if (direct_) {
      direct_->index_base = plan_.index.base_1 ? 1 : 0;
      const uint32_t block_outputs = plan_.direct->policy().threads >> direct_->lanes_log2;
      plan_.direct->launch(context, ceil_div(direct_->outputs, block_outputs), *direct_, state);
    }
    if (kernel_ == nullptr) return;
    const Policy& policy = kernel_->policy();
    TileSchedule& schedule = launch_.schedule;
    const uint32_t grid = kernel_->full_grid(context.device(), shared_bytes_);
    schedule = schedule_tiles(launch_.tile_shape, layout_.outputs, policy, grid);
    schedule.statuses = fresh_statuses(temp);
    schedule.index_base = plan_.index.base_1 ? 1 : 0;
    kernel_->launch(context, schedule.workers + finishing_blocks(schedule, policy, grid, context),
                    launch_, state, shared_bytes_);
  }

 private:
  Extent input_extent() const { return {layout_.outputs * layout_.positions, true, &axes_.shape}; }
  Extent output_extent() const { return {layout_.outputs, true, &axes_.shape, axes_.reduced}; }

  const ReducePlan& plan_;
  const ReduceArgs& args_;
  Axes axes_;
  Layout layout_;
  // At most one of these three is set.
  std::optional<RangeJob> range_;
  std::optional<WidestDirect> direct_;
  const PlanKernel* kernel_ = nullptr;
  AxesLaunch<kMaxOperands> launch_;
  uint32_t shared_bytes_ = 0;
};

class SegmentsJob {
 public:
  SegmentsJob(const ReducePlan& plan, const ReduceArgs& args)
      : plan_(plan),
        args_(args),
        count_(checked_count(args.count, "args.count")),
        segments_(checked_count(args.segment_count, "args.segment_count")),
        gathers_(plan.gathered_segments != nullptr && !ends_follow_begins(plan, args)),
        kernel_(gathers_ ? *plan.gathered_segments : *plan.segments) {
    check_index_fits(plan, count_);
    if (segments_ >= int64_t{1} << 58) {
      fail(Status::kLimitExceeded, "args.segment_count is {}, not below 2^58", segments_);
    }
  }

  // A plan with ends always asks for room to gather, so that the size depends on no address.
  uint64_t temp_bytes() const {
    if (segments_ == 0) return 0;
    const bool may_gather = plan_.gathered_segments != nullptr;
    return edges_bytes() + (may_gather ? sizeof(i64) * (segments_ + 1 + kMaxWorkers) : 0);
  }

  json explain() const {
    return {{"kernel", segments_ > 0 ? json(kernel_.kernel.name()) : json()}};
  }

  void bind(State& state) const {
    const bool has_ends = plan_.gathered_segments != nullptr;
    state.bind(plan_.in, args_.in, {segments_ > 0 ? count_ : 0});
    state.bind(plan_.offsets, args_.offsets,
               {has_ends || segments_ == 0 ? segments_ : segments_ + 1});
    state.bind(plan_.ends, args_.ends, {segments_});
    bind_outputs(plan_, args_, {segments_, true}, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) const {
    if (segments_ == 0) return;
    auto* const packed = gathers_ ? reinterpret_cast<i64*>(temp + edges_bytes()) : nullptr;
    const auto run = [&](const PlanKernel& kernel) {
      SegmentsLaunch launch{fresh_statuses(temp),
                            count_,
                            segments_,
                            plan_.index.base_1 ? 1 : 0,
                            packed,
                            std::min(most_workers(), kernel.full_grid(context.device()))};
      kernel.launch(context, launch.workers + 1, launch, state);
    };
    // Only the device can tell whether there are gaps. One of the two kernels then ends at once.
    const bool seeks_gaps =
        gathers_ && plan_.segments != nullptr && count_ >= kernel_.policy().items_to_seek_gaps;
    if (gathers_) pack(context, packed, seeks_gaps, state);
    if (seeks_gaps) run(*plan_.segments);
    run(kernel_);
  }

 private:
  static bool ends_follow_begins(const ReducePlan& plan, const ReduceArgs& args) {
    return plan.segments != nullptr && args.offsets != nullptr && args.ends != nullptr &&
           reinterpret_cast<uintptr_t>(args.offsets[0]) + plan.offsets.slots[0].size ==
               reinterpret_cast<uintptr_t>(args.ends[0]);
  }

  uint32_t most_workers() const {
    return static_cast<uint32_t>(
        std::clamp<int64_t>((count_ + segments_) / kernel_.policy().tile(), 1, kMaxWorkers));
  }
  uint64_t edges_bytes() const { return tile_status_bytes(most_workers(), plan_.edges_size); }

  void pack(const StreamContext& context, i64* packed, bool seeks_gaps, State& state) const {
    const PlanKernel& kernel = *plan_.pack_segments;
    const int64_t grid = std::min(kernel.full_grid(context.device()), kMaxWorkers);
    const int64_t share = round_up(ceil_div(segments_, grid), kernel.policy().tile());
    const auto blocks = static_cast<uint32_t>(ceil_div(segments_, share));
    LengthsLaunch launch{count_, segments_, share, packed + segments_ + 1, packed, 0, seeks_gaps};
    if (blocks > 1 || seeks_gaps) kernel.launch(context, blocks, launch, state);
    launch.write_offsets = 1;
    kernel.launch(context, blocks, launch, state);
  }

  const ReducePlan& plan_;
  const ReduceArgs& args_;
  int64_t count_;
  int64_t segments_;
  bool gathers_;
  const PlanKernel& kernel_;
};

struct ReduceJobs : ReducePlan {
  using ReducePlan::ReducePlan;

  template <class Action>
  auto with_job(const ReduceArgs& args, Action action) const {
    check_domain(
        domain, args.offsets != nullptr || args.ends != nullptr || args.segment_count != 0,
        args.shape != nullptr || args.axes != nullptr || args.rank != 0 || args.axis_count != 0);
    if (args.labels != nullptr || args.group_count != 0 || args.gather != nullptr)
      invalid("args has labels, groups or a gather, but the plan was built without them");
    if (domain == Domain::kAxes) return action(AxesJob(*this, args));
    if (domain == Domain::kSegments) return action(SegmentsJob(*this, args));
    return action(RangeJob(*this, args, checked_count(args.count, "args.count")));
  }
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_reduce_desc& desc, const BuildOptions& options) {
  if (desc.labels != nullptr && desc.domain != WF_DOMAIN_LABELS)
    invalid("desc.labels is set, but desc.domain is not WF_DOMAIN_LABELS");
  if (desc.gather != nullptr && !has_flag(desc.flags, WF_REDUCE_ALONG_AXIS))
    invalid("desc.gather needs WF_REDUCE_ALONG_AXIS; single items can take a permutation iterator");
  if (is_grouped(desc)) return make_grouped_plan(desc, options);
  return std::make_shared<RunsJobs<ReduceJobs, wf_reduce_args>>(desc, options);
}

json explain_reduce(const PlanFor<ReduceArgs>& plan, const ReduceArgs& args) {
  if (const auto grouped = explain_grouped(plan, args)) return *grouped;
  return static_cast<const ReduceJobs&>(plan).with_job(
      args, [](const auto& job) { return job.explain(); });
}

}  // namespace wf
