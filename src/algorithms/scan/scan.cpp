#include <warpfold/scan.h>

#include "algorithms/scan/columns.h"
#include "algorithms/shared/checks.h"
#include "algorithms/shared/fold.h"
#include "algorithms/shared/row_segments.h"
#include "algorithms/shared/tile_status.h"
#include "model/divisors.h"
#include "plan/builder.h"
#include "plan/job.h"
#include "wf/kernels/scan/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

struct ScanPlan : PlanFor<wf_scan_args> {
  ScanPlan(const wf_scan_desc& desc, const BuildOptions& options);

  template <class Action>
  auto with_job(const wf_scan_args& args, Action action) const;

  Domain domain;
  bool along_axis, reverse;
  bool seeds_each;  // whether each line or segment has its own initial value
  SlotList in, out, init, op_state, offsets, ends, keys, equal_state{"args.equal_state"};
  RowKernels rows;
  const PlanKernel* single_pass = nullptr;
  const PlanKernel* columns = nullptr;
  const PlanKernel* walks = nullptr;
  const PlanKernel* mark_segments = nullptr;
  bool counts_items = true;
  uint32_t item_size;
  uint32_t accumulator_size = 0;

 private:
  void add_kernels(const wf_scan_desc& desc, const Fold& fold, PlanBuilder& builder);
};

ScanPlan::ScanPlan(const wf_scan_desc& desc, const BuildOptions& options)
    : PlanFor(options),
      domain(Domain{desc.domain}),
      along_axis(has_flag(desc.flags, WF_SCAN_ALONG_AXIS)),
      reverse(has_flag(desc.flags, WF_SCAN_REVERSE)),
      seeds_each(domain != Domain::kRange && desc.init != nullptr &&
                 desc.init->kind != IteratorKind::kConstant &&
                 desc.init->kind != IteratorKind::kDeviceConstant),
      item_size(desc.in->load_size) {
  check_readable(*desc.in, "desc.in");
  check_writable(*desc.out, "desc.out");
  check_segment_iterators(domain, desc.offsets, desc.ends);
  if (desc.init != nullptr) check_readable(*desc.init, "desc.init");
  if (along_axis && domain != Domain::kSegments)
    invalid("desc.flags has WF_SCAN_ALONG_AXIS, which is only for segments");
  if (desc.keys != nullptr && domain != Domain::kRange)
    invalid("desc.keys is set, but desc.domain is not WF_DOMAIN_RANGE");
  if (desc.keys == nullptr && desc.equal != nullptr)
    invalid("desc.equal is set, but desc.keys is null");

  PlanBuilder builder(*this,
                      along_axis                ? "scan/rows.cuh"
                      : domain == Domain::kAxes ? "scan/columns.cuh"
                                                : "scan/single_pass.cuh",
                      options);
  keys.name = "args.keys";
  keys.built = false;
  if (desc.keys != nullptr) {
    check_readable(*desc.keys, "desc.keys");
    builder.iterator("Keys", desc.keys, Use::kRead, "args.keys", keys);
    builder.composer.alias("Same",
                           builder.composer.equality(desc.equal, desc.keys->type, equal_state));
  }
  builder.composer.allow_in_place();
  const Fold fold =
      compose_plain_fold({desc.in->type, desc.out->type, *desc.op, desc.init, desc.accumulator},
                         builder.composer, op_state);
  const bool exclusive = has_flag(desc.flags, WF_SCAN_EXCLUSIVE);
  if (exclusive && desc.init == nullptr && !fold.has_identity) {
    invalid("an exclusive scan needs desc.init, since {} has no identity", desc.op->name);
  }
  accumulator_size = fold.accumulator.size;
  const bool is_strided = domain == Domain::kAxes || along_axis;
  if (is_strided && seeds_each) builder.composer.add_operand();
  builder.iterator("In", desc.in, is_strided ? Use::kStridedRead : Use::kRead, "args.in", in);
  builder.iterator("Out", desc.out, is_strided ? Use::kStridedWrite : Use::kWrite, "args.out", out);
  builder.iterator("Init", desc.init, Use::kRead, "args.init", init);
  builder.iterator("Offsets", desc.offsets, Use::kRead, "args.offsets", offsets);
  builder.iterator("Ends", desc.ends, Use::kRead, "args.ends", ends);
  builder.composer.alias("S", fmt::format("Scan<In, Out, Init, {}, {}, {}, {}>", fold.device_name,
                                          exclusive, reverse, seeds_each));
  counts_items = builder.composer.counts_items();
  add_kernels(desc, fold, builder);
  builder.finish({{"domain", domain_name(domain)},
                  {"input", desc.in->type.name()},
                  {"accumulator", fold.accumulator.name()},
                  {"output", desc.out->type.name()},
                  {"operator", desc.op->name}});
}

void ScanPlan::add_kernels(const wf_scan_desc& desc, const Fold& fold, PlanBuilder& builder) {
  const uint32_t operands = builder.composer.operands();
  if (along_axis) {
    return rows.compose("scan", "S, Offsets, Ends",
                        std::max(desc.in->load_size, desc.out->type.size), accumulator_size, true,
                        builder);
  }
  const Type held = widest(fold.accumulator,
                           {desc.in->load_size, desc.in->type.size, desc.out->type.size,
                            keys.built ? std::max(desc.keys->load_size, desc.keys->type.size) : 0});
  const ChosenPolicy chosen =
      builder.chooser.choose(packed_query("scan", "scan", held, [&](const Policy& policy) {
        return SharedUse{0, look_back_shared_bytes(policy, accumulator_size)};
      }));
  builder.kernel(
      single_pass, "wf_scan_stretches", chosen, fmt::format("ScanLaunch<{}>", operands),
      "scan_single_pass",
      keys.built ? "S, RunHeads<Keys, Same>"
                 : std::array{"S, NoHeads", "S, LineHeads", "S, SegmentHeads<Offsets, Ends>"}.at(
                       static_cast<size_t>(domain)));
  if (domain == Domain::kAxes) {
    const uint32_t size = desc.in->type.size;
    const uint32_t cell =
        stages_items(size, desc.out->type.size, accumulator_size) ? size : accumulator_size;
    PolicyQuery tiled = itemwise_query(
        "scan_columns", "segmented_scan", held,
        [&](const Policy& policy) { return columns_shared_use(policy, cell, accumulator_size); });
    tiled.adapt = [&](Policy& policy) {
      // With one item fewer than a line of the banks holds, no two threads meet in one.
      policy = {{}, 256, std::clamp(128 / cell, 2U, 64U) - 1, 1, 1};
    };
    builder.kernel(columns, "wf_scan_columns", builder.chooser.choose(tiled),
                   fmt::format("ColumnsLaunch<{}>", operands), "scan_columns", "S");

    PolicyQuery walking = packed_query("scan_walks", "segmented_scan", held);
    walking.adapt = [&](Policy& policy) {
      const uint32_t vector = 16 % held.size == 0 ? std::min(16 / held.size, 4U) : 1;
      policy = {{}, 128, held.size <= 32 ? 4 * vector : 1, vector, 1};
    };
    builder.composer.include("kernels/scan/walks.cuh");
    builder.kernel(walks, "wf_scan_walks", builder.chooser.choose(walking),
                   fmt::format("WalksLaunch<{}>", operands), "scan_walks", "S");
  } else if (domain == Domain::kSegments) {
    builder.kernel(mark_segments, "wf_mark_segments",
                   builder.chooser.choose(peerless_query("mark_segments", Type::opaque(16, 1))),
                   "ScanLaunch<1>", "mark_heads", "S, Offsets, Ends");
  }
}

void bind_slots(const ScanPlan& plan, const wf_scan_args& args, const Extent& items,
                int64_t segments, const Extent& lines, State& state) {
  state.bind(plan.in, args.in, items, {.in_place = 1});
  state.bind(plan.out, args.out, items, {.in_place = 1, .written_last = true});
  // The last tile of a range waits for all the others, which have read the initial value by then.
  state.bind(plan.init, args.init,
             plan.seeds_each ? lines : Extent{std::min<int64_t>(items.items, 1)},
             {.read_before_last_item = plan.domain == Domain::kRange && !plan.reverse});
  // With separate ends, only the launch that marks the segments reads the offsets.
  const Sharing marked{.read_first = plan.ends.built && !plan.along_axis};
  state.bind(plan.offsets, args.offsets,
             {plan.ends.built || segments == 0 ? segments : segments + 1}, marked);
  state.bind(plan.ends, args.ends, {segments}, marked);
  state.bind(plan.keys, args.keys, items);
  state.bind_operator(plan.op_state, args.op_state);
  state.bind_operator(plan.equal_state, args.equal_state);
}

// A scan that follows strides: along an axis, or in segments of one.
struct StridedScan {
  StridedScan(const ScanPlan& plan, const wf_scan_args& args);
  StridedScan(const StridedScan&) = delete;
  StridedScan& operator=(const StridedScan&) = delete;

  // With `numbered`, operand 1 is the index of an initial value. Otherwise it stays at zero.
  Layout layout(bool numbered) const;
  void bind(State& state) const { bind_slots(plan, args, items, segments, lines, state); }

  const ScanPlan& plan;
  const wf_scan_args& args;
  Shape shape;
  size_t axis;
  int64_t segments;
  std::array<int64_t, kMaxRank> line_extents;
  Shape line_shape;  // that of the initial values
  Extent items, lines{};
};

StridedScan::StridedScan(const ScanPlan& of, const wf_scan_args& given)
    : plan(of),
      args(given),
      shape(required_shape(
          find_shape(args.shape, args.rank, {{plan.in, args.in}, {plan.out, args.out}}))),
      axis(checked_axis(args.axis, shape)),
      segments(checked_count(args.segment_count, "args.segment_count")),
      items{item_count(shape), true, &shape} {
  if (!plan.seeds_each) return;
  std::ranges::copy(shape, line_extents.begin());
  line_extents[axis] = plan.along_axis ? segments : 1;
  line_shape = checked_shape(line_extents.data(), shape.size(), "the initial values' shape");
  lines = {item_count(line_shape), true};
}

Layout StridedScan::layout(bool numbered) const {
  Layout made(shape, uint64_t{1} << axis, Ordering::kKept, false, plan.counts_items);
  if (plan.seeds_each) {
    View indices(line_shape, numbered ? 1 : 0);
    indices.strides[axis] = 0;
    made.add_input(indices, 0);
  }
  made.add_views({plan.in, args.in});
  made.add_views({plan.out, args.out});
  made.forget_output_order();
  made.simplify();
  return made;
}

// Items that follow one another: a range, segments, or lines of one length.
class SinglePassJob {
 public:
  SinglePassJob(const ScanPlan& plan, const wf_scan_args& args, const Extent& items)
      : plan_(plan), args_(args), items_(items) {
    launch_.count = items.items;
    launch_.segments = checked_count(args.segment_count, "args.segment_count");
    lines_ = {launch_.segments, true};
    if (plan.domain == Domain::kSegments && launch_.segments == 0) return;
    tiles_ = tiles_of(items.items, plan.single_pass->policy());
    if (plan.domain == Domain::kSegments) {
      marking_tiles_ = tiles_of(launch_.segments, plan.mark_segments->policy());
      bitmap_bytes_ =
          round_up(uint64_t{tiles_} * plan.single_pass->policy().tile() / 8, kTempAlignment);
      if (plan.seeds_each) owners_bytes_ = round_up(sizeof(u32) * items.items, kTempAlignment);
      if (plan.seeds_each && launch_.segments > UINT32_MAX)
        fail(Status::kLimitExceeded,
             "segments with initial values of their own are limited to 2^32 - 1");
    }
  }

  SinglePassJob(const StridedScan& scan, const Layout& lines)
      : SinglePassJob(scan.plan, scan.args, scan.items) {
    lines_ = scan.lines;
    if (tiles_ == 0) return;
    std::ranges::copy(lines.origins, launch_.origins);
    launch_.line = wide_divisor(lines.positions);
    launch_.line_pattern = row_starts(lines.positions);
    if (plan_.seeds_each && lines.outputs > 1) launch_.line_step = lines.dims().back().strides[1];
  }

  uint64_t temp_bytes() const { return bitmaps_bytes() + owners_bytes_ + look_back_size(); }
  void bind(State& state) const {
    bind_slots(plan_, args_, items_, launch_.segments, lines_, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (tiles_ == 0) return;
    if (plan_.domain == Domain::kSegments) {
      clear(context, temp, bitmaps_bytes());
      launch_.heads = reinterpret_cast<u32*>(temp);
      launch_.inside = reinterpret_cast<u32*>(temp + bitmap_bytes_);
      launch_.owners = reinterpret_cast<u32*>(temp + bitmaps_bytes());
      plan_.mark_segments->launch(context, marking_tiles_, launch_, state);
    }
    prepare_look_back(context, tiles_, temp + bitmaps_bytes() + owners_bytes_, look_back_size(),
                      launch_);
    plan_.single_pass->launch(context, tiles_, launch_, state);
  }

 private:
  uint64_t bitmaps_bytes() const { return bitmap_bytes_ * (plan_.ends.built ? 2 : 1); }
  uint64_t look_back_size() const {
    return look_back_bytes(tiles_, plan_.domain == Domain::kRange && !plan_.keys.built
                                       ? plan_.accumulator_size
                                       : open_run_size(plan_.accumulator_size));
  }

  const ScanPlan& plan_;
  const wf_scan_args& args_;
  Extent items_, lines_;
  ScanLaunch<kMaxOperands> launch_{};
  uint32_t tiles_ = 0;
  uint32_t marking_tiles_ = 0;
  uint64_t bitmap_bytes_ = 0;
  uint64_t owners_bytes_ = 0;
};

class ColumnsJob {
 public:
  ColumnsJob(const StridedScan& scan, const Layout& layout) : plan_(scan.plan), scan_(scan) {
    choose_columns(layout, plan_.columns->policy(), plan_.item_size, launch_);
  }

  uint64_t temp_bytes() const {
    const uint64_t words =
        tile_status_bytes((launch_.chunks - 1) * launch_.columns, plan_.accumulator_size);
    return words == 0 ? 0 : round_up(words, kCacheLine) + kCacheLine;
  }
  void bind(State& state) const { scan_.bind(state); }

  void launch(const StreamContext& context, char* temp, State& state) {
    const uint32_t blocks = launch_.chunks * launch_.column_tiles.value;
    prepare_look_back(context, blocks, temp, temp_bytes(), launch_);
    plan_.columns->launch(context, blocks, launch_, state);
  }

 private:
  const ScanPlan& plan_;
  const StridedScan& scan_;
  ColumnsLaunch<kMaxOperands> launch_;
};

class WalksJob {
 public:
  WalksJob(const StridedScan& scan, const Layout& layout) : scan_(scan) {
    const Policy& policy = scan.plan.walks->policy();
    choose_walks(layout, policy, scan.plan.item_size, launch_);
    blocks_ = checked_tiles(ceil_div<int64_t>(launch_.walks, policy.threads));
  }

  static uint64_t temp_bytes() { return 0; }
  void bind(State& state) const { scan_.bind(state); }
  void launch(const StreamContext& context, char* /*temp*/, State& state) {
    scan_.plan.walks->launch(context, blocks_, launch_, state);
  }

 private:
  const StridedScan& scan_;
  WalksLaunch<kMaxOperands> launch_;
  uint32_t blocks_;
};

class RowScanJob {
 public:
  RowScanJob(const StridedScan& scan, const Layout& layout)
      : scan_(scan), rows_(scan.plan.rows, layout.positions, scan.segments, &layout) {
    if (scan.plan.seeds_each)
      rows_.rows().output_step = item_count(scan.line_shape.subspan(scan.axis + 1));
  }

  uint64_t temp_bytes() const { return rows_.temp_bytes(); }
  void bind(State& state) const { scan_.bind(state); }
  void launch(const StreamContext& context, char* temp, State& state) {
    if (scan_.items.items > 0) rows_.launch(context, temp, state, true);
  }

 private:
  const StridedScan& scan_;
  RowsJob rows_;
};

template <class Action>
auto ScanPlan::with_job(const wf_scan_args& args, Action action) const {
  check_domain(domain, args.offsets != nullptr || args.segment_count != 0,
               !along_axis && (args.shape != nullptr || args.rank != 0 || args.axis != 0));
  if (domain != Domain::kAxes && !along_axis)
    return action(SinglePassJob(*this, args, {checked_count(args.count, "args.count")}));

  const StridedScan scan(*this, args);
  Layout layout = scan.layout(true);
  if (along_axis) return action(RowScanJob(scan, layout));
  // Lines that follow one another must do so in their initial values too.
  const bool dense = seeds_each ? scan.layout(false).is_dense() &&
                                      layout.dims().size() <= (layout.positions > 1 ? 2 : 1)
                                : layout.is_dense();
  if (scan.items.items == 0 || (dense && (layout.positions == 1 || layout.dims()[0].reduced)))
    return action(SinglePassJob(scan, layout));
  lead_with_columns(layout);
  if (suits_walks(layout, columns->policy(), item_size)) return action(WalksJob(scan, layout));
  return action(ColumnsJob(scan, layout));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_scan_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<ScanPlan, wf_scan_args>>(desc, options);
}

}  // namespace wf
