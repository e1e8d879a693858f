// Group by keys: the host's side of kernels/groups/keys.cuh. Its values take a reduce by labels.
#include <warpfold/group_by.h>

#include "algorithms/groups/labels.h"
#include "algorithms/shared/checks.h"
#include "algorithms/shared/tile_status.h"
#include "algorithms/sort/merge_sort.h"
#include "plan/job.h"

namespace wf {
namespace {

constexpr uint64_t kMostKeys = (1 << 29) - 1;
// The distinct keys are mostly few, so the time of their sort is that of one thread's items.
constexpr uint32_t kMostListedItems = 7;

struct GroupByPlan : PlanFor<wf_group_by_args> {
  GroupByPlan(const wf_group_by_desc& desc, const BuildOptions& options);

  template <class Action>
  auto with_job(const wf_group_by_args& args, Action action) const;

  int64_t index_base;
  uint64_t max_count, max_label = UINT64_MAX, max_index = UINT64_MAX;
  uint32_t listed_size;
  SlotList keys, out_count, out_keys, out_labels, values, out_values, op_state{"args.op_state"},
      labels{"args.temp"};
  const PlanKernel *hash = nullptr, *write_keys = nullptr, *write_labels = nullptr;
  MergeSortKernels sort;
  LabelsPlan by_labels;

 private:
  void add_keys(const wf_group_by_desc& desc, PlanBuilder& builder);
  void add_values(const wf_group_by_desc& desc, PlanBuilder& builder, uint32_t arch);
};

GroupByPlan::GroupByPlan(const wf_group_by_desc& desc, const BuildOptions& options)
    : PlanFor(options),
      index_base(first_index(desc.index_flags)),
      max_count(check_integer_output(*desc.out_count, "desc.out_count")) {
  using Use = Composer::Use;
  check_readable(*desc.keys, "desc.keys");
  if (desc.out_keys != nullptr)
    check_output(desc.keys->type, "desc.keys", *desc.out_keys, "desc.out_keys");
  if (desc.out_labels != nullptr)
    max_label = check_integer_output(*desc.out_labels, "desc.out_labels");
  if ((desc.values == nullptr) != (desc.op == nullptr) ||
      (desc.values == nullptr) != (desc.out_values == nullptr))
    invalid("desc.values, desc.op and desc.out_values must all be set, or all be null");

  PlanBuilder builder(*this, "groups/keys.cuh", options);
  builder.iterator("Keys", desc.keys, Use::kRead, "args.keys", keys);
  builder.iterator("Count", desc.out_count, Use::kWrite, "args.out_count", out_count);
  builder.iterator("OutKeys", desc.out_keys, Use::kWrite, "args.out_keys", out_keys);
  builder.iterator("OutLabels", desc.out_labels, Use::kWrite, "args.out_labels", out_labels);
  builder.iterator("In", desc.values, Use::kRead, "args.values", values);
  builder.iterator("Out", desc.out_values, Use::kWrite, "args.out_values", out_values);
  add_keys(desc, builder);
  if (desc.values != nullptr) add_values(desc, builder, options.target.arch);
  builder.finish({{"keys", desc.keys->type.name()}});
}

void GroupByPlan::add_keys(const wf_group_by_desc& desc, PlanBuilder& builder) {
  const Type& key = desc.keys->type;
  listed_size = size_with_word(key.size, key.alignment);
  const Type listed = Type::opaque(listed_size, std::max(key.alignment, 4U));
  builder.composer.include("kernels/sort/merge_sort.cuh");
  builder.composer.alias(
      "K", fmt::format("HashedKeys<Keys, {}>",
                       leaf_members(key, "an operator to compare desc.keys", "order")));
  builder.composer.alias("S", fmt::format("Sorting<{}, u32, K, false>", listed.device_name()));
  sort.compose(listed, Type::builtin(TypeKind::kU32), false, kMostListedItems, builder);

  // CUB has no such kernel. A thread has about 64 bytes in flight.
  PolicyQuery query = peerless_query("hash_keys", Type::opaque(16, 1));
  query.adapt = [&](Policy& policy) {
    policy = {{}, 512, std::clamp(64 / key.size, 1U, 8U), 1, 1};
  };
  query.needs = [](const Policy& policy) {
    return policy.items <= 32 ? std::optional(SharedUse{}) : std::nullopt;
  };
  const ChosenPolicy chosen = builder.chooser.choose(query);
  builder.kernel(hash, "wf_hash_keys", chosen, "KeysLaunch", "hash_keys", "K");
  builder.kernel(write_keys, "wf_write_keys", chosen, "KeysLaunch", "write_keys",
                 "K, OutKeys, Count");
  if (desc.out_labels != nullptr || desc.values != nullptr)
    builder.kernel(write_labels, "wf_write_labels", chosen, "KeysLaunch", "write_labels",
                   "OutLabels");
}

void GroupByPlan::add_values(const wf_group_by_desc& desc, PlanBuilder& builder, uint32_t arch) {
  check_readable(*desc.values, "desc.values");
  check_writable(*desc.out_values, "desc.out_values");
  Composer& composer = builder.composer;
  const Fold fold = compose_fold({desc.values->type, desc.out_values->type, *desc.op, nullptr,
                                  desc.accumulator, "desc.values", "desc.out_values"},
                                 composer, op_state);
  max_index = fold.max_index;
  const Iterator::Ptr words = Iterator::leaf(IteratorKind::kPointer, Type::builtin(TypeKind::kU32));
  composer.include("kernels/reduce/reduction.cuh");
  composer.alias("Labels", composer.iterator(*words, Composer::Use::kRead, labels));
  composer.alias("Gather", "void");
  composer.alias("R", fmt::format("Reduction<In, Out, void, {}>", fold.device_name));
  by_labels.compose({*desc.values, *words, *desc.op, fold,
                     has_flag(desc.flags, WF_REDUCE_NONDETERMINISTIC), false},
                    builder, arch);
}

uint32_t capacity_of(const wf_group_by_args& args) {
  const uint64_t capacity =
      std::min(args.count, args.capacity != nullptr ? *args.capacity : UINT64_MAX);
  if (capacity > kMostKeys)
    fail(Status::kLimitExceeded, "args.capacity allows {} keys, not below 2^29", capacity);
  return capacity;
}

class GroupByJob {
 public:
  GroupByJob(const GroupByPlan& plan, const wf_group_by_args& args)
      : plan_(plan),
        args_(args),
        launch_{.count = checked_count(args.count, "args.count"),
                .capacity = capacity_of(args),
                .relabels = plan.values.built},
        sort_(plan.sort, {1, launch_.capacity, 1}) {
    check_fits(std::min<int64_t>(launch_.count, launch_.capacity + 1), plan.max_count,
               "desc.out_count");
    check_fits(launch_.capacity - int64_t{1}, plan.max_label, "desc.out_labels");
    check_fits(launch_.count - 1 + plan.index_base, plan.max_index, "desc.out_values");
    // The table is less than half full.
    launch_.slot_bits = std::bit_width(launch_.capacity | 15) + 1;
    tiles_ = tiles_of(launch_.count, plan.hash->policy());
    if (plan.values.built)
      values_.emplace(plan.by_labels, launch_.count, launch_.capacity, plan.index_base);
  }

  // Once the labels are written, the reduce can have the rest.
  uint64_t temp_bytes() const {
    return label_bytes() +
           std::max(table_bytes() + 2 * list_bytes() + slots() * sizeof(u32) + sort_.temp_bytes(),
                    values_ ? values_->temp_bytes() : 0);
  }

  void bind(State& state) const {
    state.bind(plan_.keys, args_.keys, {launch_.count});
    state.bind(plan_.values, args_.values, {launch_.count});
    state.bind(plan_.out_labels, args_.out_labels, {launch_.count});
    state.bind(plan_.out_count, args_.out_count, {1});
    state.bind(plan_.out_keys, args_.out_keys, {launch_.capacity});
    state.bind(plan_.out_values, args_.out_values, {launch_.capacity});
    state.bind_operator(plan_.op_state, args_.op_state);
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    if (plan_.write_labels != nullptr) launch_.slots = reinterpret_cast<u32*>(temp);
    char* const table = temp + label_bytes();
    char* const lists = table + table_bytes();
    launch_.found = reinterpret_cast<u32*>(table);
    launch_.firsts = reinterpret_cast<u64*>(table + kTempAlignment);
    launch_.listed = lists;
    launch_.listed_slots = reinterpret_cast<u32*>(lists + key_bytes());
    launch_.ranks = reinterpret_cast<u32*>(lists + 2 * list_bytes());
    // No data can be made to suit a seed that nobody knows.
    launch_.seed = fresh_statuses(nullptr).nonce;
    clear(context, table, table_bytes() + list_bytes(), 0xff);

    if (tiles_ > 0)
      plan_.hash->launch(context, std::min(tiles_, plan_.hash->full_grid(context.device())),
                         launch_, state);
    if (launch_.capacity > 0) {
      char* const second = lists + list_bytes();
      const SortData data{{lists, {lists, second}},
                          {launch_.listed_slots, {launch_.listed_slots, second + key_bytes()}},
                          0,
                          false,
                          false};
      sort_.launch(context, data, reinterpret_cast<char*>(launch_.ranks + slots()), state);
    }
    plan_.write_keys->launch(context, launch_.capacity / plan_.write_keys->policy().threads + 1,
                             launch_, state);
    if (plan_.write_labels != nullptr && tiles_ > 0)
      plan_.write_labels->launch(context, tiles_, launch_, state);
    if (!values_) return;
    void* const labels = launch_.slots;
    state.bind(plan_.labels, &labels, {0});
    values_->launch(context, table, state, &labels, args_.values);
  }

 private:
  uint64_t slots() const { return uint64_t{1} << launch_.slot_bits; }
  uint64_t label_bytes() const {
    return plan_.write_labels != nullptr ? round_up(launch_.count * sizeof(u32), kTempAlignment)
                                         : 0;
  }
  uint64_t table_bytes() const { return kTempAlignment + slots() * sizeof(u64); }
  uint64_t key_bytes() const {
    return round_up(uint64_t{launch_.capacity} * plan_.listed_size, kTempAlignment);
  }
  uint64_t list_bytes() const {
    return key_bytes() + round_up(launch_.capacity * sizeof(u32), kTempAlignment);
  }

  const GroupByPlan& plan_;
  const wf_group_by_args& args_;
  KeysLaunch launch_;
  MergeSort sort_;
  uint32_t tiles_;
  std::optional<LabelsJob> values_;
};

template <class Action>
auto GroupByPlan::with_job(const wf_group_by_args& args, Action action) const {
  return action(GroupByJob(*this, args));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_group_by_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<GroupByPlan, wf_group_by_args>>(desc, options);
}

}  // namespace wf
