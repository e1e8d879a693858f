// Sorts dense lines or segments, by the method that suits their shape.
#pragma once

#include <variant>

#include "algorithms/sort/merge_sort.h"
#include "algorithms/sort/radix_sort.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {

// The values of wf_sort_method.
enum class SortMethod : int32_t { kAuto, kRadix, kMerge };

struct SorterDesc {
  Type key;
  std::optional<Type> tag;
  bool indexes;         // the tags may be the keys' indices
  uint32_t radix_bits;  // 0 if there can be no radix sort
  Domain domain;
  SortMethod method;
  uint32_t most_items = UINT32_MAX;  // for each thread of a merge sort
  std::string order = "Order";       // in device code
};

struct SorterPlan {
  // For segments, Offsets and Ends are named in device code. It names the Sorting S.
  void compose(const SorterDesc& desc, PlanBuilder& builder);

  MergeSortKernels merge;
  RadixSortKernels radix;
};

class Sorter {
 public:
  // A `bits` that is not all zero asks for a radix sort.
  Sorter(const SorterPlan& plan, const Lines& lines, BitRange bits = {})
      : method_(choose(plan, lines, bits)) {}
  Sorter(const SorterPlan& plan, int64_t count, int64_t segments, bool separate_ends)
      : method_(SegmentSort(plan.merge, count, segments, separate_ends)) {}

  Route route() const {
    return std::visit([](const auto& method) { return method.route(); }, method_);
  }
  uint64_t temp_bytes() const {
    return std::visit([](const auto& method) { return method.temp_bytes(); }, method_);
  }
  // Returns where the segments are marked, if there are any.
  SegmentMarks launch(const StreamContext& context, const SortData& data, char* temp,
                      State& state) {
    return std::visit([&](auto& method) { return method.launch(context, data, temp, state); },
                      method_);
  }

 private:
  using Method = std::variant<MergeSort, SegmentSort, RadixSort>;

  static Method choose(const SorterPlan& plan, const Lines& lines, BitRange bits);

  Method method_;
};

}  // namespace wf
