#include "algorithms/rank/rank_plan.h"

#include "algorithms/shared/checks.h"

namespace wf {
namespace {

// The shared memory of these kernels beside their runs.
constexpr uint32_t kBesideRuns = 6144;

// The winners are few, so the time of their sort is that of one thread's items. On an H100 this
// takes 6 us off the top 2048 of 48 lines.
constexpr uint32_t kMostSortedItems = 9;

uint32_t threads_with_runs(uint32_t shared_bytes, uint32_t item_size) {
  return (shared_bytes - kBesideRuns) / run_bytes(item_size) / 32 * 32;
}

Type unsigned_of(uint32_t size) {
  constexpr std::array kKinds{TypeKind::kU8, TypeKind::kU16, TypeKind::kU32, TypeKind::kU64};
  return Type::builtin(kKinds.at(std::countr_zero(size)));
}

}  // namespace

void RankPlan::check(const RankDesc& desc) {
  check_readable(*desc.keys, "desc.keys");
  if (desc.out_keys == nullptr && desc.out_indices == nullptr && desc.out_values == nullptr)
    invalid("desc.out_keys, desc.out_indices and desc.out_values are all null");
  if (desc.out_keys != nullptr)
    check_output(desc.keys->type, "desc.keys", *desc.out_keys, "desc.out_keys");
  if (desc.out_indices != nullptr)
    max_index = check_integer_output(*desc.out_indices, "desc.out_indices");
  if (desc.values != nullptr || desc.out_values != nullptr) {
    check_readable(*required(desc.values, "desc.values"), "desc.values");
    check_output(desc.values->type, "desc.values", *required(desc.out_values, "desc.out_values"),
                 "desc.out_values");
  }
  if (desc.per_line != nullptr)
    check_integer(*desc.per_line, goal == RankGoal::kBest ? "desc.line_k" : "desc.line_ranks");
  check_segment_iterators(domain, desc.offsets, desc.ends);
}

void RankPlan::build(const RankDesc& desc, Plan& plan, const BuildOptions& options) {
  goal = desc.goal;
  flags = desc.flags;
  domain = desc.domain;
  index_base = first_index(desc.index_flags);
  check(desc);

  const bool sorts = has_flag(flags, kRankSorts);
  PlanBuilder builder(plan, sorts ? "rank/top_k.cuh" : "rank/rank.cuh", options);
  const Type& key = desc.keys->type;
  const Type& part = desc.order.extracted != nullptr ? *desc.order.extracted : key;
  const bool radix = order.compose(desc.order, key, builder.composer) > 0;
  const bool by_index = part.size > kMaxRankItemSize;
  if (has_flag(flags, kRankPropagatesNan) &&
      (!radix || part.is_integer() || part.kind == TypeKind::kBool))
    fail(Status::kTypeMismatch, "WF_NTH_PROPAGATE_NAN needs real float keys, and no desc.less");
  const Type item = radix ? unsigned_of(part.size) : by_index ? unsigned_of(8) : part;
  item_size = item.size;
  winner_size = radix ? item.size : size_with_word(item.size, item.alignment);
  // Under an inconsistent order, the filter may find too few.
  leaves_holes = !radix || domain == Domain::kSegments || desc.per_line != nullptr;

  if (goal != RankGoal::kRanks || by_index || desc.order.extract != nullptr ||
      desc.out_indices != nullptr || desc.values != nullptr)
    flags |= kRankListsIndices;

  const bool axes = domain == Domain::kAxes;
  builder.iterator("Keys", desc.keys,
                   axes && !by_index ? Composer::Use::kStridedRead : Composer::Use::kRead,
                   "args.keys", keys);
  builder.iterator("OutKeys", desc.out_keys, Composer::Use::kWrite, "args.out_keys", out_keys);
  builder.iterator("OutIndices", desc.out_indices, Composer::Use::kWrite, "args.out_indices",
                   out_indices);
  builder.iterator("Values", desc.values, Composer::Use::kRead, "args.values", values);
  builder.iterator("OutValues", desc.out_values, Composer::Use::kWrite, "args.out_values",
                   out_values);
  builder.iterator("PerLine", desc.per_line, Composer::Use::kRead,
                   goal == RankGoal::kBest ? "args.line_k" : "args.line_ranks", per_line);
  builder.iterator("Offsets", desc.offsets, Composer::Use::kRead, "args.offsets", offsets);
  builder.iterator("Ends", desc.ends, Composer::Use::kRead, "args.ends", ends);
  const uint32_t operands = builder.composer.operands();
  builder.composer.alias("R",
                         fmt::format("Ranking<RankGoal{{{}}}, {}, {}, {}, {}, Keys, OutKeys, "
                                     "OutIndices, Values, OutValues, PerLine, Offsets, Ends>",
                                     static_cast<int>(goal), flags, axes, operands,
                                     by_index ? "IndexItems<Keys, Order>"
                                              : fmt::format("PartItems<Keys, Order, {}>", radix)));
  const std::string launch = fmt::format("RankLaunch<{}>", operands);
  add_kernels(launch, options.target.arch, builder);
  if (sorts) {
    builder.composer.include("kernels/sort/merge_sort.cuh");
    if (radix) builder.composer.include("kernels/sort/radix_sort.cuh");
    sorter.compose(
        {.key = radix ? item : Type::opaque(winner_size, std::max(item.alignment, 4U)),
         .tag = Type::builtin(TypeKind::kI64),
         .radix_bits = radix ? 8 * item.size : 0,
         .domain = Domain::kAxes,
         .most_items = kMostSortedItems,
         .order = radix ? fmt::format("KeyOrder<{}, Convert, Less, false>", item.device_name())
                        : "WinnerOrder<R>"},
        builder);
    builder.kernel(winners, "wf_write_winners",
                   builder.chooser.choose(peerless_query("staging", Type::opaque(16, 1))), launch,
                   "write_winners", "R");
  }
  builder.finish({{"domain", domain_name(domain)}, {"input", key.name()}});
}

// CUB has no such kernels. A thread takes one run, or in the filter two of small items.
void RankPlan::add_kernels(const std::string& launch, uint32_t arch, PlanBuilder& builder) {
  const auto query_for = [&](const char* name, uint32_t threads, uint32_t runs) {
    PolicyQuery query = peerless_query(name, Type::opaque(item_size, 1));
    query.adapt = [=](Policy& policy) { policy = {{}, threads, runs * kRunItems, 1, 1}; };
    return query;
  };
  const uint32_t fitting = threads_with_runs(portable_shared_bytes(arch), item_size);
  const ChosenPolicy teams =
      builder.chooser.choose(query_for("top_k", std::min(fitting, 1024U), 1));
  most_threads = std::min(teams.policy.threads, fitting);
  builder.kernel(lines, "wf_select_in_lines", teams, launch, "select_in_lines", "R");
  builder.kernel(sample, "wf_sample_lines", teams, launch, "sample_lines", "R");

  const uint32_t runs = item_size <= 2 ? 2 : 1;
  PolicyQuery query = query_for(
      "rank_filter",
      std::min(threads_with_runs(kBlockSharedBytes, item_size) / runs, 256U) / 32 * 32, runs);
  query.needs = [&](const Policy& policy) {
    // Its window has a place for every fourth item.
    return policy.threads * filter_runs(policy.items) * (run_bytes(item_size) + 16) <=
                   fitting * run_bytes(item_size)
               ? std::optional(SharedUse{})
               : std::nullopt;
  };
  builder.kernel(filter, "wf_filter_lines", builder.chooser.choose(query), launch, "filter_lines",
                 "R");
}

}  // namespace wf
