#include "algorithms/reduce_plan.h"

#include <bit>

#include "algorithms/direct.h"
#include "algorithms/fold.h"
#include "model/arithmetic.h"
#include "model/error.h"

namespace wf {
namespace {

using Use = Composer::Use;

// An accumulator up to this size is a few registers, and does not limit the items of a thread.
constexpr uint32_t kLightAccumulator = 32;

void check_desc(const ReduceDesc& desc) {
  check_readable(desc.in, "desc.in");
  check_writable(desc.out, "desc.out");
  if (desc.init != nullptr) check_readable(*desc.init, "desc.init");
  if (desc.domain == Domain::kSegments) {
    check_integer(*required(desc.offsets, "desc.offsets"), "desc.offsets");
    if (desc.ends != nullptr) check_integer(*desc.ends, "desc.ends");
  } else if (desc.offsets != nullptr || desc.ends != nullptr) {
    invalid("desc.offsets or desc.ends is set, but desc.domain is not WF_DOMAIN_SEGMENTS");
  }
  if (desc.domain == Domain::kAxes) return;
  if (desc.fixed) invalid("desc.shape is set, but desc.domain is not WF_DOMAIN_AXES");
  if (desc.index.column_major) {
    invalid("WF_INDEX_COLUMN_MAJOR is set, but desc.domain is not WF_DOMAIN_AXES");
  }
}

// Composes the kernels of one plan.
class ReduceBuilder {
 public:
  ReduceBuilder(const ReduceDesc& desc, ReducePlan& plan)
      : desc_(desc),
        plan_(plan),
        composer_(std::array{"reduce.cuh", "reduce_axes.cuh", "reduce_segments.cuh"}.at(
                      static_cast<size_t>(desc.domain)),
                  desc.options.target),
        chooser_(desc.options.target.arch, desc.options.policy),
        fold_(compose_fold(desc, composer_, plan.op_state)) {}

  void build() {
    add_reduction();
    if (desc_.domain != Domain::kSegments) add_range();
    if (desc_.domain == Domain::kAxes) add_axes();
    if (desc_.domain == Domain::kSegments) add_segments();
    chooser_.check_all_used();
    plan_.compile(
        composer_.finish(), std::move(policies_),
        {{"domain", std::array{"range", "axes", "segments"}.at(static_cast<size_t>(desc_.domain))},
         {"input", desc_.in.type.name()},
         {"accumulator", fold_.accumulator.name()},
         {"output", desc_.out.type.name()},
         {"operator", desc_.op.name},
         {"keeps_order", fold_.ordering == Ordering::kKept}});
    for (size_t i = 0; i < kernels_.size(); ++i) *kernels_[i] = &plan_.kernel(i);
  }

 private:
  std::string add_iterator(const Iterator* iterator, Use use, const char* name, SlotList& list) {
    if (iterator == nullptr) return "void";
    ComposedIterator composed = composer_.iterator(*iterator, use, name);
    list = std::move(composed.list);
    if (use == Use::kWalk) {
      plan_.streams = composed.streams;
      plan_.counts_items = composed.counts_items || composed.streams == 1;
    }
    return composed.type;
  }

  void add_kernel(const PlanKernel*& kernel, const std::string& name, const ChosenPolicy& chosen,
                  std::string_view launch, std::string_view function) {
    composer_.kernel(name, chosen.policy.threads, launch, function);
    kernels_.push_back(&kernel);
    policies_.push_back(chosen);
  }

  void add_reduction() {
    const Use read = desc_.domain == Domain::kAxes ? Use::kWalk : Use::kRead;
    composer_.alias("In", add_iterator(&desc_.in, read, "args.in", plan_.in));
    composer_.alias("Out", add_iterator(&desc_.out, Use::kWrite, "args.out", plan_.out));
    composer_.alias("Init", add_iterator(desc_.init, Use::kRead, "args.init", plan_.init));
    composer_.alias("R", fmt::format("Reduction<In, Out, Init, {}>", fold_.device_name));
    plan_.op_state.name = "args.op_state";
    plan_.ordering = fold_.ordering;
    plan_.accumulator_size = fold_.accumulator.size;
    plan_.defined_when_empty = fold_.has_identity || desc_.init != nullptr;
    plan_.max_index = fold_.max_index;
  }

  // CUB sizes a thread's share by the accumulator. Where a thread holds more than that for each
  // item, CUB is asked about a type of `held_bytes`.
  ChosenPolicy choose(const char* kernel, uint32_t held_bytes,
                      std::function<bool(const Policy&)> fits) {
    const Type& accumulator = fold_.accumulator;
    return chooser_.choose(
        {kernel, held_bytes == accumulator.size ? accumulator : Type::opaque(held_bytes, 1),
         desc_.op.kind, desc_.in.load_size, accumulator.size, fold_.ordering == Ordering::kKept,
         std::move(fits)});
  }

  // The bytes of an item in the kernels that keep items in shared memory or across barriers.
  uint32_t staged_bytes() const {
    const uint32_t accumulator = fold_.accumulator.size;
    return std::max({desc_.in.load_size, desc_.in.type.size,
                     accumulator > kLightAccumulator ? accumulator : 0});
  }

  void add_range() {
    const uint32_t accumulator = fold_.accumulator.size;
    const uint32_t loaded = desc_.in.load_size;
    const ChosenPolicy chosen = choose("reduce", loaded > 2 * accumulator ? loaded : accumulator,
                                       [](const Policy&) { return true; });
    add_kernel(plan_.range, "wf_reduce_range", chosen,
               fmt::format("RangeLaunch<{}>", plan_.streams),
               fmt::format("reduce_range<R, {}>", chosen.policy.device_name()));
  }

  void add_axes() {
    const ChosenPolicy chosen = choose("reduce_axes", staged_bytes(), [&](const Policy& policy) {
      return box_fits(plan_.box_kernel(policy), plan_.streams);
    });
    const std::string launch = fmt::format("AxesLaunch<{}>", plan_.streams);
    const std::string policy = chosen.policy.device_name();
    add_kernel(plan_.long_boxes, "wf_reduce_long_boxes", chosen, launch,
               fmt::format("reduce_boxes<LongBoxes, R, {}>", policy));
    // With one item for each thread, no box has more outputs than threads.
    if (chosen.policy.items > 1) {
      add_kernel(plan_.short_boxes, "wf_reduce_short_boxes", chosen, launch,
                 fmt::format("reduce_boxes<ShortBoxes, R, {}>", policy));
    }
    if (fold_.ordering != Ordering::kKept && staged_bytes() <= kLightAccumulator) add_direct();
    if (desc_.fixed) add_fixed(*desc_.fixed, chosen, launch);
  }

  void add_direct() {
    ChosenPolicy chosen =
        choose("reduce_direct", std::max(staged_bytes(), 4U), [](const Policy&) { return true; });
    chosen.policy.threads = std::bit_floor(chosen.policy.threads);
    chosen.description["threads_per_block"] = chosen.policy.threads;
    add_kernel(plan_.direct, "wf_reduce_direct", chosen,
               fmt::format("DirectLaunch<{}>", plan_.streams),
               fmt::format("reduce_direct<R, {}>", chosen.policy.device_name()));
  }

  void add_fixed(const Axes& given, const ChosenPolicy& chosen, std::string_view launch) {
    plan_.fixed_shape.assign(given.shape.begin(), given.shape.end());
    const Axes& fixed = plan_.fixed.emplace(Axes{plan_.fixed_shape, given.reduced});
    Layout layout = plan_.layout_of(fixed);
    for (const Slot& slot : plan_.in.slots) {
      if (slot.kind == Slot::Kind::kStreamView)
        layout.add_input(View(fixed.shape, slot.size), slot.size);
    }
    layout.simplify();
    if (layout.is_range() || layout.outputs == 0) return;
    if (plan_.direct != nullptr && choose_direct(layout, plan_.direct->policy(), plan_.item_size))
      return;
    plan_.fixed_box = std::make_unique<WidestBox>();
    choose_box(layout, plan_.box_kernel(chosen.policy), *plan_.fixed_box);
    const auto words = std::bit_cast<std::array<uint64_t, sizeof(WidestBox) / 8>>(*plan_.fixed_box);
    add_kernel(
        plan_.fixed_boxes, "wf_reduce_fixed_boxes", chosen, launch,
        fmt::format("reduce_fixed_boxes<{}Boxes, R, {}, {}ull>",
                    is_short(*plan_.fixed_box, chosen.policy) ? "Short" : "Long",
                    chosen.policy.device_name(),
                    fmt::join(std::span(words).first(box_size(plan_.streams) / 8), "ull, ")));
  }

  void add_segments() {
    const Type maybe = Type::structure({fold_.accumulator, Type::builtin(TypeKind::kI32)});
    plan_.edges_size = Type::structure({Type::builtin(TypeKind::kI64), maybe, maybe}).size;
    composer_.alias("Offsets",
                    add_iterator(desc_.offsets, Use::kRead, "args.offsets", plan_.offsets));
    composer_.alias("Ends", add_iterator(desc_.ends, Use::kRead, "args.ends", plan_.ends));

    const bool gathers = desc_.ends != nullptr;
    const uint32_t cell = gathers ? round_up(fold_.accumulator.size, 8) : fold_.accumulator.size;
    const ChosenPolicy chosen =
        choose("reduce_segments", staged_bytes(), [&](const Policy& policy) {
          const uint32_t summaries = (policy.threads / 32 + 2) * (maybe.size + kMaxAlignment);
          return policy.items <= 32 && policy.items * (policy.threads + 1) * cell +
                                               (6 + policy.items) * policy.threads + summaries <=
                                           44 << 10;
        });
    const std::string policy = chosen.policy.device_name();

    // Ends that turn out to be the same array as the begins, one item on, need no gathering.
    if (!gathers || (desc_.offsets->kind == IteratorKind::kPointer &&
                     desc_.offsets->digest == desc_.ends->digest)) {
      add_kernel(plan_.segments, "wf_reduce_segments", chosen, "SegmentsLaunch",
                 fmt::format("reduce_segments<R, AdjacentSegments<Offsets>, {}>", policy));
    }
    if (!gathers) return;
    add_kernel(plan_.gathered_segments, "wf_reduce_gathered_segments", chosen, "SegmentsLaunch",
               fmt::format("reduce_segments<R, GatheredSegments<Offsets>, {}>", policy));
    const ChosenPolicy packing =
        chooser_.choose({"pack_segments", Type::opaque(16, 1), OpKind::kPlus, 16, 8, false,
                         [](const Policy&) { return true; }});
    add_kernel(plan_.pack_segments, "wf_pack_segments", packing, "LengthsLaunch",
               fmt::format("pack_segments<Offsets, Ends, {}>", packing.policy.device_name()));
  }

  const ReduceDesc& desc_;
  ReducePlan& plan_;
  Composer composer_;
  PolicyChooser chooser_;
  Fold fold_;
  std::vector<const PlanKernel**> kernels_;
  std::vector<ChosenPolicy> policies_;
};

}  // namespace

ReducePlan::ReducePlan(const ReduceDesc& desc)
    : Plan("reduce", desc.options.target),
      domain(desc.domain),
      index(desc.index),
      item_size(desc.in.type.size) {
  check_desc(desc);
  ReduceBuilder(desc, *this).build();
}

PlanHandle* build_reduce(const ReduceDesc& desc) {
  Hasher hasher;
  hasher.add("reduce").add(desc.in.digest).add(desc.out.digest).add(desc.op.digest);
  hasher.add_optional(desc.init).add_optional(desc.accumulator);
  hasher.add_optional(desc.offsets).add_optional(desc.ends).add(desc.domain).add(desc.index);
  desc.options.hash(hasher);
  if (desc.fixed) {
    hasher.add(desc.fixed->reduced);
    for (const int64_t extent : desc.fixed->shape) hasher.add(extent);
  }
  return Plan::acquire(hasher.digest(), [&] { return std::make_shared<ReducePlan>(desc); });
}

}  // namespace wf
