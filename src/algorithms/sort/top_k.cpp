#include <warpfold/sort.h>

#include "algorithms/shared/checks.h"
#include "algorithms/sort/key_order.h"
#include "algorithms/sort/sorter.h"
#include "model/arithmetic.h"
#include "model/divisors.h"
#include "plan/job.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {
namespace {

// With larger keys, a block holds too few candidates to gain on a sort.
constexpr uint32_t kMaxFilteredSize = 32;

struct TopKPlan : PlanFor<wf_top_k_args> {
  TopKPlan(const wf_top_k_desc& desc, const BuildOptions& options);

  template <class Action>
  auto with_job(const wf_top_k_args& args, Action action) const;

  Domain domain;
  int64_t index_base;
  uint64_t max_index = UINT64_MAX;
  OrderSlots order;
  SorterPlan sorter;
  SortBuffersPlan keys, indices;
  const PlanKernel* filter = nullptr;
};

TopKPlan::TopKPlan(const wf_top_k_desc& desc, const BuildOptions& options)
    : PlanFor(options), domain(Domain{desc.domain}), index_base(first_index(desc.index_flags)) {
  const Type& key = desc.keys->type;
  std::optional<Type> index;
  check_readable(*desc.keys, "desc.keys");
  if (desc.out_keys == nullptr && desc.out_indices == nullptr)
    invalid("desc.out_keys and desc.out_indices are both null");
  if (desc.out_keys != nullptr) check_output(key, "desc.keys", *desc.out_keys, "desc.out_keys");
  if (desc.out_indices != nullptr) {
    max_index = check_integer_output(*desc.out_indices, "desc.out_indices");
    index = desc.out_indices->type;
  }

  PlanBuilder builder(*this, "sort/top_k.cuh", options);
  builder.composer.alias("Offsets", "void");
  builder.composer.alias("Ends", "void");
  const KeyOrder key_order{desc.less, desc.extract, desc.extracted,
                           !has_flag(desc.flags, WF_TOP_K_SMALLEST)};
  sorter.compose({key, index, index.has_value(), order.compose(key_order, key, builder.composer),
                  domain, SortMethod::kAuto},
                 builder);
  SortBuffersComposer buffers(builder, domain, key.size);
  buffers.add({"keys", key, desc.keys, "args.keys", desc.out_keys, "args.out_keys", true}, keys);
  buffers.add({"indices", index.value_or(Type{}), nullptr, nullptr, desc.out_indices,
               "args.out_indices", true},
              indices);
  if (key.size <= kMaxFilteredSize) {
    const uint32_t candidate = size_with_word(key.size, key.alignment);
    PolicyQuery query = sort_query("merge_sort", key, std::nullopt, [&](const Policy& policy) {
      return is_mergeable(policy)
                 ? std::optional(SharedUse{policy.tile() * candidate, kMaxAlignment})
                 : std::nullopt;
    });
    query.kernel = "top_k";
    builder.kernel(filter, "wf_keep_best", builder.chooser.choose(query), "TopKLaunch", "keep_best",
                   "in_keys, S");
  }
  builder.finish({{"domain", domain_name(domain)}, {"input", key.name()}});
}

// Into how many shares the filter cuts a line, or 0 if the whole line is sorted.
int64_t shares_of(const TopKPlan& plan, const Lines& lines, int64_t k) {
  if (plan.filter == nullptr || lines.inner != 1 || lines.items() == 0) return 0;
  const Policy& policy = plan.filter->policy();
  const int64_t tile = policy.tile();
  if (lines.length <= tile || k > tile / 4) return 0;
  const int64_t filling = std::clamp<int64_t>(lines.length / (policy.share_tiles * tile), 1,
                                              ceil_div(int64_t{policy.filter_blocks}, lines.outer));
  return std::max(filling, ceil_div(lines.length, int64_t{1} << 30));
}

class TopKJob {
 public:
  TopKJob(const TopKPlan& plan, const wf_top_k_args& args, const Lines& lines, const Extent& in,
          const Extent& out)
      : plan_(plan),
        args_(args),
        in_(in),
        out_(out),
        lines_(lines),
        k_(static_cast<int64_t>(args.k)),
        shares_(shares_of(plan, lines, k_)),
        blocks_(checked_tiles(shares_ * lines.outer)),
        sorted_(lines.outer, shares_ > 0 || k_ == 0 ? shares_ * k_ : lines.length, lines.inner),
        sorter_(plan.sorter, sorted_),
        keys_(plan.keys, {args.keys, args.out_keys}, sorted_, route()),
        indices_(plan.indices, {nullptr, args.out_indices}, sorted_, route()) {
    check_fits(lines.length - 1 + plan.index_base, plan.max_index, "desc.out_indices");
  }

  uint64_t temp_bytes() const {
    return out_.items == 0 ? 0 : keys_.temp_bytes() + indices_.temp_bytes() + sorter_.temp_bytes();
  }

  void bind(State& state) const {
    state.bind(plan_.keys.in, args_.keys, in_);
    state.bind(plan_.keys.out, args_.out_keys, out_);
    state.bind(plan_.indices.out, args_.out_indices, out_);
    plan_.order.bind(args_, state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (out_.items == 0) return;
    SortData data{shares_ > 0 ? keys_.place(temp) : keys_.load(context, temp, state),
                  indices_.place(temp), plan_.index_base, false, plan_.keys.out.built};
    if (shares_ > 0) {
      const uint32_t start = sorter_.route().start;
      TopKLaunch launch{.keys = data.keys.buffers[start],
                        .indices = data.tags.buffers[start],
                        .index_base = plan_.index_base,
                        .length = lines_.length,
                        .shares = divisor(shares_),
                        .share = static_cast<u32>(lines_.length / shares_),
                        .longer_shares = static_cast<u32>(lines_.length % shares_),
                        .k = static_cast<u32>(k_)};
      plan_.filter->launch(context, blocks_, launch, state);
      data.keys.in = launch.keys;
      data.tags.in = launch.indices;
    }
    const SegmentMarks marks = sorter_.launch(context, data, temp, state);
    keys_.store(context, k_, marks, state);
    indices_.store(context, k_, marks, state);
  }

 private:
  // The filter writes a buffer even where the sort would need none.
  Route route() const {
    Route route = sorter_.route();
    route.two_buffers |= shares_ > 0;
    return route;
  }

  const TopKPlan& plan_;
  const wf_top_k_args& args_;
  Extent in_, out_;
  Lines lines_;
  int64_t k_, shares_;
  uint32_t blocks_;
  Lines sorted_;
  Sorter sorter_;
  SortBuffers keys_, indices_;
};

template <class Action>
auto TopKPlan::with_job(const wf_top_k_args& args, Action action) const {
  check_domain(domain, false, args.shape != nullptr || args.rank != 0 || args.axis != 0);
  const bool axes = domain == Domain::kAxes;
  const int64_t count = axes ? 0 : checked_count(args.count, "args.count");
  const Shape shape =
      axes ? required_shape(find_shape(args.shape, args.rank, {{keys.in, args.keys}}))
           : Shape(&count, 1);
  const size_t axis = checked_axis(args.axis, shape);
  if (args.k > static_cast<uint64_t>(shape[axis]))
    invalid("args.k is {}, above the {} items to choose from", args.k, shape[axis]);

  std::array<int64_t, kMaxRank> extents;
  std::ranges::copy(shape, extents.begin());
  extents[axis] = static_cast<int64_t>(args.k);
  const Shape kept(extents.data(), shape.size());
  return action(TopKJob(*this, args, {shape, axis},
                        {item_count(shape), axes, axes ? &shape : nullptr},
                        {item_count(kept), axes, axes ? &kept : nullptr}));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_top_k_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<TopKPlan, wf_top_k_args>>(desc, options);
}

}  // namespace wf
