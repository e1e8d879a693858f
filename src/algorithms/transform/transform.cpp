#include <warpfold/transform.h>

#include "algorithms/shared/checks.h"
#include "algorithms/transform/packs.h"
#include "plan/builder.h"
#include "plan/job.h"

namespace wf {
namespace {

using Use = Composer::Use;

// What a transform and a for-each have in common. A for-each has no output.
struct Copy {
  Copy(Plan& plan, const wf_transform_desc& desc, const BuildOptions& options);

  SlotList in, second, out, op_state{"args.op_state"};
  const PlanKernel* dense = nullptr;
  const PlanKernel* strided = nullptr;
  const PlanKernel* packs = nullptr;
  bool counts_items;
  std::optional<uint32_t> lead;  // the operand whose order of memory is followed

 private:
  std::string mapped_input(const wf_transform_desc& desc, Composer& composer);
};

Copy::Copy(Plan& plan, const wf_transform_desc& desc, const BuildOptions& options) {
  check_readable(*desc.in, "desc.in");
  if (desc.second != nullptr) check_readable(*desc.second, "desc.second");
  if (desc.out != nullptr) check_writable(*desc.out, "desc.out");

  PlanBuilder builder(plan, "transform/transform.cuh", options);
  builder.composer.allow_in_place();
  builder.iterator("First", desc.in, Use::kStridedRead, "args.in", in);
  builder.iterator("Second", desc.second, Use::kStridedRead, "args.second", second);
  builder.iterator("Out", desc.out, Use::kStridedWrite, "args.out", out);
  builder.composer.alias("In", mapped_input(desc, builder.composer));
  counts_items = builder.composer.counts_items();
  // Scattered narrow items fill parts of sectors. L1 serves such loads, but each store goes to L2.
  if (desc.out != nullptr && desc.out->type.size <= 2) {
    if (desc.out->kind == IteratorKind::kPointer) lead = 0;
    if (desc.out->kind == IteratorKind::kView) lead = builder.composer.operands() - 1;
  }

  const Type held = widest(desc.in->type,
                           {desc.in->load_size, desc.second != nullptr ? desc.second->load_size : 0,
                            desc.out != nullptr ? desc.out->type.size : 0});
  const std::string launch = fmt::format("TransformLaunch<{}>", builder.composer.operands());
  const char* const family = desc.out != nullptr ? "transform" : "for_each";
  const char* const iterators = desc.out != nullptr ? "In, Out" : "In, Discard<u8>";
  builder.kernel(dense, "wf_transform_dense",
                 builder.chooser.choose(packed_query("transform", family, held)), launch,
                 "transform_dense", iterators);
  if (builder.composer.operands() > 1) {
    builder.kernel(
        strided, "wf_transform_strided",
        builder.chooser.choose(itemwise_query("transform_strided", family, widest(held, {8}))),
        launch, "transform_strided", iterators);
  }
  if (builder.composer.operands() > 1 && desc.out != nullptr && 16 % held.size == 0) {
    builder.composer.include("kernels/transform/packs.cuh");
    builder.kernel(packs, "wf_transform_packs", builder.chooser.choose(packs_query(family, held)),
                   fmt::format("PacksLaunch<{}>", builder.composer.operands()), "transform_packs",
                   iterators);
  }
  builder.finish({{"input", desc.in->type.name()}});
}

std::string Copy::mapped_input(const wf_transform_desc& desc, Composer& composer) {
  if (desc.out == nullptr) {
    if (!desc.op->is_custom())
      invalid("desc.op is {}, but a for-each needs a device function", desc.op->name);
    return fmt::format("Transform<u8, First, {}>", composer.call(*desc.op, "a", op_state));
  }
  const Type& result = desc.out->type;
  if (desc.second == nullptr) {
    const Operator identity = Operator::builtin(OpKind::kIdentity);
    const Operator& op = *(desc.op != nullptr ? desc.op : &identity);
    check_map(op, desc.in->type, result);
    return fmt::format("Transform<{}, First, {}>", result.device_name(),
                       composer.map(op, desc.in->type, result, op_state));
  }

  const Operator& op = *required(desc.op, "desc.op");
  const Type pair = Type::structure({desc.in->type, desc.second->type});
  check_map(op, pair, result);
  const std::string map =
      op.is_custom() ? fmt::format("Spread<{}, {}, {}>", composer.call(op, "a, b, out", op_state),
                                   member_name(pair.members[0]), member_name(pair.members[1]))
                     : composer.map(op, pair, result, op_state);
  return fmt::format("Transform<{}, Zip<{}, Member<First, 0>, Member<Second, {}>>, {}>",
                     result.device_name(), pair.device_name(), pair.members[1].offset, map);
}

class CopyJob {
 public:
  CopyJob(const Copy& copy, const wf_transform_args& args) : copy_(copy), args_(args) {
    const std::initializer_list<GivenSlots> lists{
        {copy.in, args.in}, {copy.second, args.second}, {copy.out, args.out}};
    shape_ = find_shape(args.shape, args.rank, lists);
    launch_.count = shape_ ? item_count(*shape_) : checked_count(args.count, "args.count");
    const int64_t count = launch_.count;
    const Layout layout =
        indexer_layout(shape_.value_or(Shape(&count, 1)), 0, copy.counts_items, lists, copy.lead);
    kernel_ = layout.is_dense() ? copy.dense : copy.strided;
    if (kernel_ == copy.strided && copy.packs != nullptr) {
      packs_launch_.count = count;
      if (const auto blocks = choose_packs(layout, copy.packs->policy(), packs_launch_)) {
        kernel_ = copy.packs;
        tiles_ = *blocks;
        return;
      }
    }
    fill_indexer(layout, launch_.indexer);
    tiles_ = tiles_of(count, kernel_->policy());
  }

  static uint64_t temp_bytes() { return 0; }

  void bind(State& state) const {
    const Extent items{launch_.count, false, shape_ ? &*shape_ : nullptr};
    state.bind(copy_.in, args_.in, items, {.in_place = 1});
    state.bind(copy_.second, args_.second, items, {.in_place = 1});
    state.bind(copy_.out, args_.out, items, {.in_place = 1});
    state.bind_operator(copy_.op_state, args_.op_state);
  }

  void launch(const StreamContext& context, char* /*temp*/, State& state) {
    if (tiles_ == 0) return;
    if (kernel_ == copy_.packs) {
      kernel_->launch(context, tiles_, packs_launch_, state);
    } else {
      kernel_->launch(context, tiles_, launch_, state);
    }
  }

 private:
  const Copy& copy_;
  wf_transform_args args_;
  std::optional<Shape> shape_;
  TransformLaunch<kMaxOperands> launch_;
  PacksLaunch<kMaxOperands> packs_launch_;
  const PlanKernel* kernel_;
  uint32_t tiles_;
};

struct TransformPlan : PlanFor<wf_transform_args> {
  TransformPlan(const wf_transform_desc& desc, const BuildOptions& options)
      : PlanFor(options), copy(*this, desc, options) {}

  template <class Action>
  auto with_job(const wf_transform_args& args, Action action) const {
    return action(CopyJob(copy, args));
  }

  Copy copy;
};

struct ForEachPlan : PlanFor<wf_for_each_args> {
  ForEachPlan(const wf_for_each_desc& desc, const BuildOptions& options)
      : PlanFor(options), copy(*this, {.in = desc.in, .op = desc.op}, options) {}

  template <class Action>
  auto with_job(const wf_for_each_args& args, Action action) const {
    return action(CopyJob(copy, {.in = args.in,
                                 .count = args.count,
                                 .op_state = args.op_state,
                                 .shape = args.shape,
                                 .rank = args.rank}));
  }

  Copy copy;
};

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_transform_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<TransformPlan, wf_transform_args>>(desc, options);
}

std::shared_ptr<Plan> make_plan(const wf_for_each_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<ForEachPlan, wf_for_each_args>>(desc, options);
}

}  // namespace wf
