#include "algorithms/sort/sorter.h"

#include "model/error.h"

namespace wf {

void SorterPlan::compose(const SorterDesc& desc, PlanBuilder& builder) {
  if (desc.method == SortMethod::kRadix && desc.domain != Domain::kRange)
    invalid("desc.method is WF_SORT_RADIX, which is only for the whole range");
  if (desc.method == SortMethod::kRadix && desc.radix_bits == 0) {
    invalid(
        "desc.method is WF_SORT_RADIX, which takes no desc.less, and needs keys of up to 128 bytes "
        "that are, or have extracted from them, a real built-in type");
  }
  builder.composer.alias(
      "S", fmt::format("Sorting<{}, {}, {}, {}>", desc.key.device_name(),
                       desc.tag ? desc.tag->device_name() : "NoTag", desc.order, desc.indexes));
  if (desc.method != SortMethod::kRadix)
    merge.compose(desc.key, desc.tag, desc.domain == Domain::kSegments, desc.most_items, builder);
  if (desc.method != SortMethod::kMerge && desc.radix_bits > 0 && desc.domain != Domain::kSegments)
    radix.compose(desc.key, desc.tag, desc.radix_bits, builder);
}

Sorter::Method Sorter::choose(const SorterPlan& plan, const Lines& lines, BitRange bits) {
  const bool has_range = bits.begin != 0 || bits.end != 0;
  if (has_range && plan.radix.pass == nullptr)
    invalid("args has a bit range, but this plan has no radix sort");
  if (has_range || plan.merge.pieces == nullptr) return RadixSort(plan.radix, lines, bits);

  // The sort of tiles costs about two merge passes.
  MergeSort merge(plan.merge, lines);
  if (plan.radix.pass == nullptr || merge.passes() == 0 ||
      plan.radix.pass->policy().pass_cost_percent * plan.radix.bits / kDigitBits >=
          100 * (merge.passes() + 2)) {
    return merge;
  }
  return RadixSort(plan.radix, lines, bits);
}

}  // namespace wf
