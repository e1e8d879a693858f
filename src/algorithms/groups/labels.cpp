#include "algorithms/groups/labels.h"

#include "algorithms/shared/checks.h"
#include "driver/temp_storage.h"
#include "model/divisors.h"

namespace wf {
namespace {

// With no more blocks than this, the temp size holds on any GPU.
constexpr uint32_t kMostTableBlocks = 2048;
// A warp's table is worth its clearing and joining for so many items, and for one for each group.
constexpr int64_t kLeastWarpItems = 512;
// Where atomics can serve instead, a warp's table is at most so large.
constexpr uint64_t kMostTableBesideAtomics = 16 << 10;
// The threads of a block whose warps each have a cache.
constexpr uint32_t kCacheThreads = 128;
// Each pass over the items keeps a part of the words in L2. More passes would cost more than they
// save.
constexpr uint64_t kMostAtomicPasses = 4;

}  // namespace

LabelsJob::LabelsJob(const LabelsPlan& plan, int64_t count, uint64_t groups, int64_t index_base,
                     const Layout* layout)
    : plan_(plan) {
  if (groups > INT32_MAX)
    fail(Status::kLimitExceeded, "args.group_count is {}, not below 2^31", groups);
  launch_ = {.count = count, .index_base = index_base, .groups = static_cast<u32>(groups)};
  method_ = choose();
  if (plan.rows.walk == nullptr) return;
  rows_.emplace(plan.rows, count, method_ == Method::kSort ? launch_.groups : 0, layout);
  rows_->rows().index_base = index_base;
  if (method_ != Method::kSort) return;
  if (rows_->is_empty()) method_ = Method::kNothing;
  if (plan.carried_size == 0 && count > UINT32_MAX) {
    fail(Status::kLimitExceeded,
         "{} items are above the limit of 2^32 - 1 for labels that are sorted with their positions",
         count);
  }
  // Labels outside the groups sort as one more.
  if (count > 0)
    sort_.emplace(plan.sort, Lines(1, count, 1),
                  BitRange{0, static_cast<uint32_t>(std::bit_width(groups))});
}

LabelsJob::Method LabelsJob::choose() {
  const uint64_t groups = launch_.groups;
  if (groups == 0) return Method::kNothing;
  if (plan_.tables == nullptr) return Method::kSort;
  const Policy& policy = plan_.tables->policy();
  const uint64_t room = plan_.shared_limit / (policy.threads / 32);
  launch_.for_each_lane = 1;
  if (plan_.commutative && table_bytes() <= std::min(room, uint64_t{policy.lane_tables_kib} << 10))
    return Method::kTables;
  launch_.for_each_lane = 0;

  const uint64_t most = std::min(room, uint64_t{policy.table_kib} << 10);
  if (plan_.atomics == nullptr) return table_bytes() <= most ? Method::kTables : Method::kSort;
  launch_.in_shared =
      plan_.words_are_u32 &&
      groups * sizeof(u32) <=
          std::min<uint64_t>(plan_.shared_limit, plan_.atomics->policy().block_words_kib << 10) &&
      launch_.count >= static_cast<int64_t>(groups);
  return launch_.in_shared == 0 && table_bytes() <= std::min(most, kMostTableBesideAtomics)
             ? Method::kTables
             : Method::kAtomics;
}

uint64_t LabelsJob::table_bytes() const {
  const bool by_lane = launch_.for_each_lane != 0;
  return warp_table_bytes(uint64_t{launch_.groups} * (by_lane ? 32 : 1), plan_.accumulator.size,
                          !plan_.has_identity, !by_lane);
}

uint32_t LabelsJob::most_table_blocks() const {
  const int64_t block_items =
      std::max<int64_t>(launch_.groups, kLeastWarpItems) * (plan_.tables->policy().threads / 32);
  return std::clamp<int64_t>(launch_.count / block_items, 1, kMostTableBlocks);
}

uint64_t LabelsJob::word_bytes() const { return uint64_t{launch_.groups} * plan_.word_size; }

uint64_t LabelsJob::buffer_bytes(uint32_t item_size) const {
  return round_up(static_cast<uint64_t>(launch_.count) * item_size, kTempAlignment);
}

uint64_t LabelsJob::temp_bytes() const {
  switch (method_) {
    case Method::kNothing:
      return 0;
    case Method::kTables:
      return most_table_blocks() == 1
                 ? 0
                 : uint64_t{most_table_blocks()} * launch_.groups *
                       size_with_word(plan_.accumulator.size, plan_.accumulator.alignment);
    case Method::kAtomics:
      return word_bytes() + ceil_div(launch_.groups, 32) * sizeof(u32);
    case Method::kSort:
      break;
  }
  return 2 * (buffer_bytes(sizeof(u32)) + buffer_bytes(tag_size())) +
         round_up((launch_.groups + uint64_t{1}) * sizeof(i64), kTempAlignment) +
         std::max(sort_ ? sort_->temp_bytes() : 0, rows_->temp_bytes());
}

nlohmann::json LabelsJob::explain() const {
  if (method_ == Method::kNothing) return {{"kernel", nullptr}};
  if (method_ == Method::kTables)
    return {{"kernel", plan_.tables->kernel.name()},
            {"table_for_each", launch_.for_each_lane != 0 ? "lane" : "warp"}};
  if (method_ == Method::kAtomics)
    return {{"kernel", plan_.atomics->kernel.name()},
            {"words_in", launch_.in_shared != 0 ? "shared memory" : "global memory"}};
  return {{"kernel", plan_.rows.walk->kernel.name()},
          {"sorted_bits", std::bit_width(launch_.groups)}};
}

void LabelsJob::launch(const StreamContext& context, char* temp, State& state, void* const* labels,
                       void* const* items) {
  if (method_ == Method::kTables) launch_tables(context, temp, state);
  if (method_ == Method::kAtomics) launch_atomics(context, temp, state);
  if (method_ == Method::kSort) {
    launch_sort(context, temp, state, plan_.plain_labels ? labels[0] : nullptr,
                plan_.plain_items && plan_.carried_size > 0 ? items[0] : nullptr);
  }
}

uint32_t LabelsJob::share_out(const PlanKernel& kernel, uint32_t threads, uint32_t most) {
  const int64_t warps = threads / 32, count = std::max<int64_t>(launch_.count, 1);
  launch_.warp_items = round_up(ceil_div(count, warps * most), 32 * kernel.policy().items);
  return ceil_div<int64_t>(count, warps * launch_.warp_items);
}

void LabelsJob::launch_tables(const StreamContext& context, char* temp, State& state) {
  const PlanKernel& kernel = *plan_.tables;
  const uint32_t threads = kernel.policy().threads, shared = threads / 32 * table_bytes();
  launch_.blocks = share_out(
      kernel, threads, std::min(most_table_blocks(), kernel.full_grid(context.device(), shared)));
  launch_.label_bits = std::bit_width(launch_.groups - 1);
  launch_.partials = temp;
  kernel.launch(context, launch_.blocks, launch_, state, shared);
  if (launch_.blocks > 1)
    plan_.join_tables->launch(context, ceil_div(launch_.groups, threads / 32), launch_, state);
}

void LabelsJob::launch_atomics(const StreamContext& context, char* temp, State& state) {
  const PlanKernel& kernel = *plan_.atomics;
  const uint32_t groups = launch_.groups;
  clear(context, temp, temp_bytes());
  launch_.words = temp;
  launch_.present = reinterpret_cast<u32*>(temp + word_bytes());

  const bool in_shared = launch_.in_shared != 0;
  const uint32_t threads =
      std::min(kernel.policy().threads, in_shared ? UINT32_MAX : kCacheThreads);
  const uint32_t shared =
      in_shared ? word_bytes() : threads / 32 * kLabelSlots * (2 * sizeof(u32) + plan_.word_size);
  // A block with its own words must have more items than those.
  const int64_t worthwhile = std::max<int64_t>(
      launch_.count / std::max<int64_t>(in_shared ? groups : 0, threads / 32 * kLeastWarpItems), 1);
  const uint32_t blocks =
      share_out(kernel, threads,
                std::min<int64_t>(worthwhile, kernel.full_grid(context.device(), shared, threads)));
  uint64_t passes = ceil_div(word_bytes(), uint64_t{kernel.policy().pass_words_kib} << 10);
  if (in_shared || passes > kMostAtomicPasses || launch_.count < int64_t{groups}) passes = 1;
  const uint32_t part = ceil_div<uint64_t>(groups, passes);
  for (launch_.first_group = 0; launch_.first_group < groups; launch_.first_group += part) {
    launch_.groups = std::min(part, groups - launch_.first_group);
    kernel.launch(context, {blocks, threads, shared}, launch_, state);
  }
  launch_.groups = groups;
  plan_.write_groups->launch(context, ceil_div(groups, plan_.write_groups->policy().threads),
                             launch_, state);
}

void LabelsJob::launch_sort(const StreamContext& context, char* temp, State& state,
                            const void* labels, const void* items) {
  const auto take = [&](uint64_t bytes) {
    return std::exchange(temp, temp + round_up(bytes, kTempAlignment));
  };
  SortData data{{labels, {take(buffer_bytes(sizeof(u32))), take(buffer_bytes(sizeof(u32)))}},
                {items, {take(buffer_bytes(tag_size())), take(buffer_bytes(tag_size()))}},
                0,
                false,
                true};
  launch_.bounds = reinterpret_cast<i64*>(take((launch_.groups + uint64_t{1}) * sizeof(i64)));
  void* const groups = &launch_.groups;
  state.bind(plan_.groups, &groups, {0});
  state.bind(plan_.carried, plan_.carried_size > 0 ? data.tags.buffers : nullptr, {0});

  if (sort_) {
    const uint32_t start = sort_->route().start;
    if (!plan_.plain_labels)
      data.keys.in = launch_.labels = static_cast<u32*>(data.keys.buffers[start]);
    if (!plan_.plain_items) data.tags.in = launch_.items = data.tags.buffers[start];
    if (plan_.list_labels != nullptr)
      plan_.list_labels->launch(context, tiles_of(launch_.count, plan_.list_labels->policy()),
                                launch_, state);
    sort_->launch(context, data, temp, state);
  }
  launch_.labels = static_cast<u32*>(data.keys.buffers[0]);
  plan_.find_groups->launch(context, launch_.groups / plan_.find_groups->policy().threads + 1,
                            launch_, state);
  rows().bounds = launch_.bounds;
  rows().order = static_cast<u32*>(data.tags.buffers[0]);
  rows_->launch(context, temp, state, false);
}

}  // namespace wf
