#include "algorithms/reduce/reduce_plan.h"

#include <bit>

#include "algorithms/reduce/direct.h"
#include "algorithms/shared/fold.h"
#include "model/arithmetic.h"
#include "model/error.h"
#include "plan/builder.h"

namespace wf {
namespace {

using Use = Composer::Use;

// An accumulator up to this size is a few registers, and does not limit the items of a thread.
constexpr uint32_t kLightAccumulator = 32;

std::optional<Axes> fixed_axes_of(const wf_reduce_desc& desc) {
  if (desc.shape != nullptr) {
    return Axes{{desc.shape, desc.rank},
                axis_mask(desc.axes, desc.axis_count, desc.rank, "desc.axes")};
  }
  if (desc.rank != 0 || desc.axes != nullptr || desc.axis_count != 0)
    invalid("desc.shape is null, but desc.rank or desc.axes is set");
  return std::nullopt;
}

void check_desc(const wf_reduce_desc& desc) {
  const bool fixed = fixed_axes_of(desc).has_value();
  check_readable(*desc.in, "desc.in");
  check_writable(*desc.out, "desc.out");
  if (desc.init != nullptr) check_readable(*desc.init, "desc.init");
  check_segment_iterators(Domain{desc.domain}, desc.offsets, desc.ends);
  if (desc.domain == WF_DOMAIN_AXES) return;
  if (fixed) invalid("desc.shape is set, but desc.domain is not WF_DOMAIN_AXES");
  if (has_flag(desc.index_flags, WF_INDEX_COLUMN_MAJOR)) {
    invalid("WF_INDEX_COLUMN_MAJOR is set, but desc.domain is not WF_DOMAIN_AXES");
  }
}

// Composes the kernels of one plan.
class ReduceBuilder {
 public:
  ReduceBuilder(const wf_reduce_desc& desc, const BuildOptions& options, ReducePlan& plan)
      : desc_(desc),
        plan_(plan),
        builder_(plan,
                 std::array{"reduce/range.cuh", "reduce/axes.cuh", "reduce/segments.cuh"}.at(
                     static_cast<size_t>(desc.domain)),
                 options),
        fold_(compose_fold({desc.in->type, desc.out->type, *desc.op, desc.init, desc.accumulator},
                           builder_.composer, plan.op_state)) {}

  void build() {
    add_reduction();
    if (plan_.domain != Domain::kSegments) add_range();
    if (plan_.domain == Domain::kAxes) add_axes();
    if (plan_.domain == Domain::kSegments) add_segments();
    builder_.finish({{"domain", domain_name(plan_.domain)},
                     {"input", desc_.in->type.name()},
                     {"accumulator", fold_.accumulator.name()},
                     {"output", desc_.out->type.name()},
                     {"operator", desc_.op->name},
                     {"keeps_order", fold_.ordering == Ordering::kKept}});
  }

 private:
  void add_reduction() {
    using InPlace = Composer::InPlace;
    if (plan_.domain == Domain::kRange) builder_.composer.allow_in_place(InPlace::kAfterAllLoads);
    builder_.iterator("In", desc_.in,
                      plan_.domain == Domain::kAxes ? Use::kStridedRead : Use::kRead, "args.in",
                      plan_.in);
    builder_.composer.allow_in_place();
    builder_.iterator("Out", desc_.out, Use::kWrite, "args.out", plan_.out);
    builder_.iterator("Init", desc_.init, Use::kRead, "args.init", plan_.init);
    builder_.composer.allow_in_place(InPlace::kNever);
    builder_.iterator("Offsets", desc_.offsets, Use::kRead, "args.offsets", plan_.offsets);
    builder_.iterator("Ends", desc_.ends, Use::kRead, "args.ends", plan_.ends);
    builder_.composer.alias("R", fmt::format("Reduction<In, Out, Init, {}>", fold_.device_name));
    plan_.operands = builder_.composer.operands();
    plan_.counts_items = builder_.composer.counts_items();
    plan_.ordering = fold_.ordering;
    plan_.accumulator_size = fold_.accumulator.size;
    plan_.defined_when_empty = fold_.has_identity || desc_.init != nullptr;
    plan_.max_index = fold_.max_index;
  }

  // CUB sizes a thread's share by the accumulator. Where a thread holds more than that for each
  // item, CUB is asked about a type of `held_bytes`.
  ChosenPolicy choose(const char* kernel, const char* family, uint32_t held_bytes, Needs needs = {},
                      std::function<void(Policy&)> adapt = {}) {
    const Type& accumulator = fold_.accumulator;
    PolicyQuery query{kernel,
                      held_bytes == accumulator.size ? accumulator : Type::opaque(held_bytes, 1),
                      desc_.op->kind,
                      desc_.in->load_size,
                      accumulator.size,
                      fold_.ordering == Ordering::kKept,
                      std::move(needs),
                      family};
    query.adapt = std::move(adapt);
    return builder_.chooser.choose(query);
  }

  // The bytes of an item in the kernels that keep items in shared memory or across barriers.
  uint32_t staged_bytes() const {
    const uint32_t accumulator = fold_.accumulator.size;
    return std::max({desc_.in->load_size, desc_.in->type.size,
                     accumulator > kLightAccumulator ? accumulator : 0});
  }

  void add_range() {
    const uint32_t accumulator = fold_.accumulator.size;
    const uint32_t loaded = desc_.in->load_size;
    uint32_t held = loaded > 2 * accumulator ? loaded : accumulator;
    // It adds a whole batch of items to one accumulator.
    if (desc_.op->kind == OpKind::kOrderFreePlus) held = std::max(loaded, 4U);
    const ChosenPolicy chosen = choose("reduce", "reduce", held);
    builder_.kernel(plan_.range, "wf_reduce_range", chosen,
                    fmt::format("RangeLaunch<{}>", plan_.operands), "reduce_range", "R");
  }

  void add_axes() {
    const ChosenPolicy chosen =
        choose("reduce_axes", "segmented_reduce", staged_bytes(), [&](const Policy& policy) {
          // Each launch asks for the shared memory of its own tile shape.
          return tile_shape_fits(plan_.tiled_kernel(policy), plan_.operands)
                     ? std::optional(SharedUse{})
                     : std::nullopt;
        });
    const std::string launch = fmt::format("AxesLaunch<{}>", plan_.operands);
    builder_.kernel(plan_.long_reductions, "wf_reduce_long_boxes", chosen, launch, "reduce_tiles",
                    "LongReductions, R");
    // With one item for each thread, no tile has more outputs than threads.
    if (chosen.policy.items > 1) {
      builder_.kernel(plan_.short_reductions, "wf_reduce_short_boxes", chosen, launch,
                      "reduce_tiles", "ShortReductions, R");
    }
    if (fold_.ordering != Ordering::kKept && staged_bytes() <= kLightAccumulator) add_direct();
    if (const auto fixed = fixed_axes_of(desc_)) add_fixed(*fixed, chosen, launch);
  }

  void add_direct() {
    ChosenPolicy chosen = choose("reduce_direct", "segmented_reduce", std::max(staged_bytes(), 4U));
    chosen.policy.threads = std::bit_floor(chosen.policy.threads);
    chosen.description["threads_per_block"] = chosen.policy.threads;
    direct_policy_ = chosen.policy;
    builder_.kernel(plan_.direct, "wf_reduce_direct", chosen,
                    fmt::format("DirectLaunch<{}>", plan_.operands), "reduce_direct", "R");
  }

  void add_fixed(const Axes& given, const ChosenPolicy& chosen, std::string_view launch) {
    plan_.fixed_shape.assign(given.shape.begin(), given.shape.end());
    const Axes& fixed = plan_.fixed.emplace(Axes{plan_.fixed_shape, given.reduced});
    Layout layout = plan_.layout_of(fixed);
    for (const Slot& slot : plan_.in.slots) {
      if (slot.kind == Slot::Kind::kOperandView)
        layout.add_input(View(fixed.shape, slot.size), slot.size);
    }
    layout.simplify();
    if (layout.is_range() || layout.outputs == 0) return;
    if (direct_policy_ && choose_direct(layout, *direct_policy_, plan_.item_size)) return;
    plan_.fixed_tile_shape = std::make_unique<WidestTileShape>();
    choose_tile_shape(layout, plan_.tiled_kernel(chosen.policy), *plan_.fixed_tile_shape);
    const auto words =
        std::bit_cast<std::array<uint64_t, sizeof(WidestTileShape) / 8>>(*plan_.fixed_tile_shape);
    builder_.kernel(
        plan_.fixed_tiles, "wf_reduce_fixed_boxes", chosen, launch, "reduce_fixed_tiles",
        is_short(*plan_.fixed_tile_shape, chosen.policy) ? "ShortReductions, R"
                                                         : "LongReductions, R",
        fmt::format(
            ", {}ull",
            fmt::join(std::span(words).first(tile_shape_size(plan_.operands) / 8), "ull, ")));
  }

  ChosenPolicy choose_for_segments(bool gathers) {
    const uint32_t accumulator = fold_.accumulator.size;
    const bool batches = desc_.op->kind == OpKind::kOrderFreePlus;
    const uint32_t held = batches ? desc_.in->type.size : accumulator;
    const uint32_t cell = gathers ? round_up(held, 8) : held;
    const auto needs = [&](const Policy& policy) -> std::optional<SharedUse> {
      if (policy.items > 32) return std::nullopt;
      const uint32_t cells = policy.items * (policy.threads + 1) * cell;
      const uint32_t marks = (6 + policy.items) * policy.threads;
      const uint32_t summary =
          size_with_word(accumulator, fold_.accumulator.alignment) + kMaxAlignment;
      const uint32_t open_folds = batches ? policy.threads * accumulator : 0;
      const uint32_t size = desc_.in->type.size;
      const uint32_t pieces = gathers && size <= kLargestItemOfPieces ? policy.tile() * size : 0;
      constexpr uint32_t kRest = 2 << 10;  // of each, for the small arrays and padding
      return SharedUse{cells + marks + summary + kRest,
                       (policy.threads / 32 + 1) * summary + open_folds + pieces + kRest};
    };
    if (!batches) return choose("reduce_segments", "segmented_reduce", staged_bytes(), needs);
    // Long batches pay for the block's scan of their large accumulators. On an H100, 28 floats take
    // two thirds of the time of 12, and nine tenths of that of 32.
    const uint32_t item = std::max(desc_.in->load_size, desc_.in->type.size);
    return choose("reduce_segments", "segmented_reduce", item, needs, [&](Policy& policy) {
      policy.threads = 128;
      policy.items = std::clamp(112 / item, 1U, 32U);
      policy.vector = std::max(16 / item, 1U);
    });
  }

  void add_segments() {
    plan_.edges_size = edges_size(fold_.accumulator.size, fold_.accumulator.alignment);
    const bool gathers = desc_.ends != nullptr;
    const ChosenPolicy chosen = choose_for_segments(gathers);

    // Ends that turn out to be the next segments' begins need no gathering.
    if (!gathers || (desc_.offsets->kind == IteratorKind::kPointer &&
                     desc_.offsets->digest == desc_.ends->digest)) {
      builder_.kernel(
          plan_.segments, "wf_reduce_segments", chosen, "SegmentsLaunch", "reduce_segments",
          gathers ? "R, AdjacentSegments<Offsets, Ends>" : "R, AdjacentSegments<Offsets, void>");
    }
    if (!gathers) return;
    builder_.kernel(plan_.gathered_segments, "wf_reduce_gathered_segments", chosen,
                    "SegmentsLaunch", "reduce_segments", "R, GatheredSegments<Offsets>");
    const ChosenPolicy packing =
        builder_.chooser.choose(peerless_query("pack_segments", Type::opaque(16, 1)));
    builder_.kernel(plan_.pack_segments, "wf_pack_segments", packing, "LengthsLaunch",
                    "pack_segments", "Offsets, Ends");
  }

  const wf_reduce_desc& desc_;
  ReducePlan& plan_;
  PlanBuilder builder_;
  Fold fold_;
  std::optional<Policy> direct_policy_;  // the plan's kernels are null until the builder finishes
};

}  // namespace

ReducePlan::ReducePlan(const wf_reduce_desc& desc, const BuildOptions& options)
    : PlanFor(options),
      domain(Domain{desc.domain}),
      index(index_options(desc.index_flags)),
      item_size(desc.in->type.size),
      item_alignment(desc.in->type.alignment),
      reads_memory(desc.in->kind == IteratorKind::kPointer ||
                   desc.in->kind == IteratorKind::kView) {
  check_desc(desc);
  ReduceBuilder(desc, options, *this).build();
}

}  // namespace wf
