#include <warpfold/sort.h>

#include "algorithms/shared/checks.h"
#include "algorithms/sort/key_order.h"
#include "algorithms/sort/sorter.h"
#include "model/arithmetic.h"
#include "plan/job.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

static_assert(same(SortMethod::kRadix, WF_SORT_RADIX) && same(SortMethod::kMerge, WF_SORT_MERGE));

// A larger value stays where it is, and its place moves with the key.
constexpr uint32_t kMaxTagSize = 16;

struct SortPlan : PlanFor<wf_sort_args> {
  SortPlan(const wf_sort_desc& desc, const BuildOptions& options);

  template <class Action>
  auto with_job(const wf_sort_args& args, Action action) const;

  Domain domain;
  int64_t index_base;
  uint64_t max_index = UINT64_MAX;
  OrderSlots order;
  SorterPlan sorter;
  SortBuffersPlan keys, values, places;
  SlotList offsets, ends;
  const PlanKernel* gather = nullptr;
  uint32_t value_words = 0;

 private:
  void check(const wf_sort_desc& desc);
  void add_gather(const Type& value, PlanBuilder& builder);
};

void SortPlan::check(const wf_sort_desc& desc) {
  check_readable(*desc.keys, "desc.keys");
  if (desc.out_keys == nullptr && desc.out_values == nullptr)
    invalid("desc.out_keys and desc.out_values are both null");
  if (desc.out_keys != nullptr)
    check_output(desc.keys->type, "desc.keys", *desc.out_keys, "desc.out_keys");
  if (desc.values != nullptr) {
    check_readable(*desc.values, "desc.values");
    check_output(desc.values->type, "desc.values", *required(desc.out_values, "desc.out_values"),
                 "desc.out_values");
  } else if (desc.out_values != nullptr) {
    max_index = check_integer_output(*desc.out_values, "desc.out_values");
  }
  check_segment_iterators(domain, desc.offsets, desc.ends);
}

SortPlan::SortPlan(const wf_sort_desc& desc, const BuildOptions& options)
    : PlanFor(options), domain(Domain{desc.domain}), index_base(first_index(desc.index_flags)) {
  check(desc);
  const Type& key = desc.keys->type;
  std::optional<Type> value;
  if (desc.out_values != nullptr)
    value = (desc.values != nullptr ? desc.values : desc.out_values)->type;
  const bool by_place = value && value->size > kMaxTagSize;

  PlanBuilder builder(*this, "sort/sort.cuh", options);
  builder.iterator("Offsets", desc.offsets, Use::kRead, "args.offsets", offsets);
  builder.iterator("Ends", desc.ends, Use::kRead, "args.ends", ends);
  builder.composer.allow_in_place();
  const KeyOrder key_order{desc.less, desc.extract, desc.extracted,
                           has_flag(desc.flags, WF_SORT_DESCENDING)};
  sorter.compose({.key = key,
                  .tag = by_place ? Type::builtin(TypeKind::kU32) : value,
                  .indexes = by_place || (value && desc.values == nullptr),
                  .radix_bits = order.compose(key_order, key, builder.composer),
                  .domain = domain,
                  .method = SortMethod{desc.method}},
                 builder);
  SortBuffersComposer buffers(builder, domain, std::max(key.size, value ? value->size : 0));
  buffers.add({"keys", key, desc.keys, "args.keys", desc.out_keys, "args.out_keys"}, keys);
  buffers.add({"values", value.value_or(Type{}), desc.values, "args.values", desc.out_values,
               "args.out_values"},
              values);
  if (by_place) add_gather(*value, builder);
  builder.finish({{"domain", domain_name(domain)}, {"input", key.name()}});
}

void SortPlan::add_gather(const Type& value, PlanBuilder& builder) {
  const uint32_t word = std::min(value.alignment, 16U);
  value_words = value.size / word;
  places.item_size = sizeof(u32);
  builder.kernel(gather, "wf_gather",
                 builder.chooser.choose(peerless_query("gather", Type::opaque(word, 1))),
                 "GatherLaunch", "gather", fmt::format("{}, {}, Offsets, Ends", value.size, word));
}

class SortJob {
 public:
  SortJob(const SortPlan& plan, const wf_sort_args& args, const Extent& items, const Lines& lines)
      : plan_(plan),
        args_(args),
        items_(items),
        lines_(lines),
        segments_(checked_count(args.segment_count, "args.segment_count")),
        sorter_(plan.domain == Domain::kSegments
                    ? Sorter(plan.sorter, items.items, segments_, plan.ends.built)
                    : Sorter(plan.sorter, lines, {args.begin_bit, args.end_bit})),
        keys_(plan.keys, {args.keys, args.out_keys, args.spare_keys}, lines, sorter_.route()),
        values_(plan.values, {args.values, args.out_values, args.spare_values}, lines,
                plan.gather != nullptr ? Route{true, 1, false} : sorter_.route()),
        places_(plan.places, {}, lines, sorter_.route()) {
    check_fits(lines.length - 1 + plan.index_base, plan.max_index, "desc.out_values");
    if (plan.gather == nullptr) return;
    if (items.items > UINT32_MAX) {
      fail(Status::kLimitExceeded,
           "{} values of more than {} bytes are above the limit of 2^32 - 1", items.items,
           kMaxTagSize);
    }
    gather_tiles_ = tiles_of(items.items * plan.value_words, plan.gather->policy());
  }

  uint64_t temp_bytes() const {
    if (is_empty()) return 0;
    return keys_.temp_bytes() + values_.temp_bytes() + places_.temp_bytes() + sorter_.temp_bytes();
  }

  void bind(State& state) const {
    if (args_.spare_values != nullptr && !plan_.values.out.built)
      invalid("args.spare_values is set, but the plan was built without values");
    keys_.bind(items_, "args.spare_keys", 1, state);
    values_.bind(items_, "args.spare_values", 2, state);
    state.bind(plan_.offsets, args_.offsets,
               {plan_.ends.built || segments_ == 0 ? segments_ : segments_ + 1});
    state.bind(plan_.ends, args_.ends, {segments_});
    plan_.order.bind(args_, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (is_empty()) return;
    const bool gathers = plan_.gather != nullptr;
    const DoubleBuffer keys = keys_.load(context, temp, state);
    const DoubleBuffer values = values_.load(context, temp, state);
    const DoubleBuffer places = places_.place(temp);
    const SegmentMarks marks = sorter_.launch(
        context, {keys, gathers ? places : values, plan_.index_base, gathers, plan_.keys.out.built},
        temp, state);
    if (gathers) {
      GatherLaunch launch{values.in, values.buffers[0], static_cast<u32*>(places.buffers[0]),
                          marks};
      plan_.gather->launch(context, gather_tiles_, launch, state);
    }
    keys_.store(context, marks, state);
    values_.store(context, marks, state);
  }

 private:
  bool is_empty() const {
    return items_.items == 0 || (plan_.domain == Domain::kSegments && segments_ == 0);
  }

  const SortPlan& plan_;
  const wf_sort_args& args_;
  Extent items_;
  Lines lines_;
  int64_t segments_;
  Sorter sorter_;
  SortBuffers keys_, values_, places_;
  uint32_t gather_tiles_ = 0;
};

template <class Action>
auto SortPlan::with_job(const wf_sort_args& args, Action action) const {
  check_domain(domain, args.offsets != nullptr || args.segment_count != 0,
               args.shape != nullptr || args.rank != 0 || args.axis != 0);
  if (domain != Domain::kRange && (args.begin_bit != 0 || args.end_bit != 0))
    invalid("args has a bit range, which is only for the whole range");
  if (domain != Domain::kAxes) {
    const int64_t count = checked_count(args.count, "args.count");
    return action(SortJob(*this, args, {count}, {1, count, 1}));
  }
  const Shape shape = required_shape(find_shape(args.shape, args.rank,
                                                {{keys.in, args.keys},
                                                 {keys.out, args.out_keys},
                                                 {values.in, args.values},
                                                 {values.out, args.out_values}}));
  return action(SortJob(*this, args, {item_count(shape), true, &shape},
                        {shape, checked_axis(args.axis, shape)}));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_sort_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<SortPlan, wf_sort_args>>(desc, options);
}

}  // namespace wf
