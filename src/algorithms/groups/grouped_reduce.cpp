#include "algorithms/groups/grouped_reduce.h"

#include "algorithms/groups/labels.h"
#include "algorithms/shared/checks.h"

namespace wf {
namespace {

struct GroupedPlan : PlanFor<wf_reduce_args> {
  GroupedPlan(const wf_reduce_desc& desc, const BuildOptions& options);

  template <class Action>
  auto with_job(const wf_reduce_args& args, Action action) const;

  Domain domain;
  bool along_axis;
  int64_t index_base;
  uint64_t max_index = UINT64_MAX;
  SlotList in, out, init, op_state, offsets, ends, labels, gather;
  LabelsPlan by_labels;
  RowKernels in_segments;
};

void check_grouped(const wf_reduce_desc& desc) {
  const Domain domain{desc.domain};
  check_readable(*desc.in, "desc.in");
  check_writable(*desc.out, "desc.out");
  if (desc.init != nullptr) check_readable(*desc.init, "desc.init");
  check_segment_iterators(domain, desc.offsets, desc.ends);
  if (domain == Domain::kLabels)
    check_integer(*required(desc.labels, "desc.labels"), "desc.labels");
  if (domain != Domain::kLabels && domain != Domain::kSegments)
    invalid("desc.flags has WF_REDUCE_ALONG_AXIS, which is only for segments or labels");
  if (desc.gather != nullptr) check_integer(*desc.gather, "desc.gather");
  if (desc.shape != nullptr || desc.rank != 0 || desc.axes != nullptr || desc.axis_count != 0 ||
      has_flag(desc.index_flags, WF_INDEX_COLUMN_MAJOR))
    invalid("desc has a shape or WF_INDEX_COLUMN_MAJOR, but desc.domain is not WF_DOMAIN_AXES");
}

GroupedPlan::GroupedPlan(const wf_reduce_desc& desc, const BuildOptions& options)
    : PlanFor(options),
      domain(Domain{desc.domain}),
      along_axis(has_flag(desc.flags, WF_REDUCE_ALONG_AXIS)),
      index_base(first_index(desc.index_flags)) {
  using Use = Composer::Use;
  check_grouped(desc);
  PlanBuilder builder(*this, "reduce/reduction.cuh", options);
  Composer& composer = builder.composer;
  const Fold fold = compose_fold(
      {desc.in->type, desc.out->type, *desc.op, desc.init, desc.accumulator}, composer, op_state);
  max_index = fold.max_index;
  if (along_axis) composer.add_operand();  // the index of the output
  builder.iterator("In", desc.in, along_axis ? Use::kStridedRead : Use::kRead, "args.in", in);
  builder.iterator("Offsets", desc.offsets, Use::kRead, "args.offsets", offsets);
  builder.iterator("Ends", desc.ends, Use::kRead, "args.ends", ends);
  builder.iterator("Labels", desc.labels, Use::kRead, "args.labels", labels);
  builder.iterator("Gather", desc.gather, Use::kRead, "args.gather", gather);
  composer.allow_in_place();
  builder.iterator("Out", desc.out, Use::kWrite, "args.out", out);
  builder.iterator("Init", desc.init, Use::kRead, "args.init", init);
  composer.allow_in_place(Composer::InPlace::kNever);
  composer.alias("R", fmt::format("Reduction<In, Out, Init, {}>", fold.device_name));
  if (domain == Domain::kLabels) {
    by_labels.compose({*desc.in, *desc.labels, *desc.op, fold,
                       has_flag(desc.flags, WF_REDUCE_NONDETERMINISTIC), along_axis},
                      builder, options.target.arch);
  } else {
    composer.include("kernels/groups/rows.cuh");
    in_segments.compose("reduce", "RowReduction<R, In, Offsets, Ends, Gather, false, true>",
                        std::max(desc.in->load_size, 1U), fold.accumulator.size, true, builder);
  }
  builder.finish({{"domain", domain_name(domain)},
                  {"input", desc.in->type.name()},
                  {"accumulator", fold.accumulator.name()},
                  {"output", desc.out->type.name()},
                  {"operator", desc.op->name},
                  {"keeps_order", fold.ordering == Ordering::kKept}});
}

class GroupedJob {
 public:
  // Without an axis, the shape is that of all the items.
  GroupedJob(const GroupedPlan& plan, const wf_reduce_args& args, Shape shape, size_t axis)
      : plan_(plan),
        args_(args),
        shape_(shape),
        count_(plan.gather.built ? checked_count(args.count, "args.count") : shape[axis]),
        groups_(has_labels() ? checked_count(args.group_count, "args.group_count")
                             : checked_count(args.segment_count, "args.segment_count")) {
    check_fits(count_ - 1 + plan.index_base, plan.max_index, "desc.out");
    if (count_ > 0 && shape[axis] == 0) invalid("args.gather picks from an axis that is empty");
    std::ranges::copy(shape, extents_.begin());
    extents_[axis] = groups_;
    out_shape_ = checked_shape(extents_.data(), shape.size(), "the output's shape");

    std::optional<Layout> layout;
    const View outputs(out_shape_, 1);
    if (plan.along_axis) {
      layout.emplace(shape, uint64_t{1} << axis, Ordering::kKept, false, true);
      layout->add_input(outputs, 0);
      layout->add_views({plan.in, args.in});
      layout->simplify();
    }
    const Layout* const features = layout ? &*layout : nullptr;
    if (has_labels()) {
      labels_.emplace(plan.by_labels, count_, groups_, plan.index_base, features);
    } else {
      segments_.emplace(plan.in_segments, count_, groups_, features);
    }
    if (!plan.along_axis) return;
    RowSegments& rows = has_labels() ? labels_->rows() : segments_->rows();
    rows.extent = shape[axis];
    rows.output_step = outputs.strides[axis];
    rows.index_base = plan.index_base;
  }

  uint64_t temp_bytes() const {
    return has_labels() ? labels_->temp_bytes() : segments_->temp_bytes();
  }

  nlohmann::json explain() const {
    if (has_labels()) return labels_->explain();
    return {{"kernel", segments_->is_empty()
                           ? nlohmann::json()
                           : nlohmann::json(plan_.in_segments.walk->kernel.name())}};
  }

  void bind(State& state) const {
    const bool shaped = plan_.along_axis;
    state.bind(plan_.in, args_.in, {item_count(shape_), shaped, shaped ? &shape_ : nullptr});
    state.bind(plan_.labels, args_.labels, {count_, true});
    state.bind(plan_.gather, args_.gather, {count_, true});
    state.bind(plan_.offsets, args_.offsets,
               {plan_.ends.built || groups_ == 0 ? groups_ : groups_ + 1});
    state.bind(plan_.ends, args_.ends, {groups_});
    const Extent outputs{item_count(out_shape_), true, shaped ? &out_shape_ : nullptr};
    state.bind(plan_.out, args_.out, outputs, {.in_place = 1});
    state.bind(plan_.init, args_.init, outputs, {.in_place = 1});
    state.bind_operator(plan_.op_state, args_.op_state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    has_labels() ? labels_->launch(context, temp, state, args_.labels, args_.in)
                 : segments_->launch(context, temp, state, false);
  }

 private:
  bool has_labels() const { return plan_.domain == Domain::kLabels; }

  const GroupedPlan& plan_;
  const wf_reduce_args& args_;
  Shape shape_, out_shape_;
  std::array<int64_t, kMaxRank> extents_;
  int64_t count_, groups_;
  std::optional<LabelsJob> labels_;
  std::optional<RowsJob> segments_;
};

template <class Action>
auto GroupedPlan::with_job(const wf_reduce_args& args, Action action) const {
  check_domain(domain, args.offsets != nullptr || args.ends != nullptr || args.segment_count != 0,
               !along_axis && (args.shape != nullptr || args.axes != nullptr || args.rank != 0 ||
                               args.axis_count != 0));
  if (domain != Domain::kLabels && args.group_count != 0)
    invalid("args has groups, but the plan was not built with WF_DOMAIN_LABELS");
  if (!along_axis) {
    const int64_t count = checked_count(args.count, "args.count");
    return action(GroupedJob(*this, args, {&count, 1}, 0));
  }
  const Shape shape = required_shape(find_shape(args.shape, args.rank, {{in, args.in}}));
  const uint64_t axes = axis_mask(args.axes, args.axis_count, shape.size(), "args.axes");
  if (!std::has_single_bit(axes))
    invalid("args.axes must name the one axis that the groups divide");
  return action(GroupedJob(*this, args, shape, std::countr_zero(axes)));
}

}  // namespace

std::shared_ptr<Plan> make_grouped_plan(const wf_reduce_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<GroupedPlan, wf_reduce_args>>(desc, options);
}

std::optional<nlohmann::json> explain_grouped(const PlanFor<wf_reduce_args>& plan,
                                              const wf_reduce_args& args) {
  const auto* grouped = dynamic_cast<const GroupedPlan*>(&plan);
  if (grouped == nullptr) return std::nullopt;
  return std::optional<nlohmann::json>(
      std::in_place, grouped->with_job(args, [](const auto& job) { return job.explain(); }));
}

}  // namespace wf
