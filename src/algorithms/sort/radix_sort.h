// The host's side of kernels/sort/radix_sort.cuh.
#pragma once

#include "algorithms/sort/sort_buffers.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {

struct BitRange {
  uint32_t begin = 0;
  uint32_t end = 0;  // 0 for the key's width
};

struct RadixSortKernels {
  void compose(const Type& key, const std::optional<Type>& tag, uint32_t key_bits,
               PlanBuilder& builder, const char* sorting = "S");

  const PlanKernel* pass = nullptr;
  const PlanKernel* count = nullptr;
  uint32_t bits = 0;
};

class RadixSort {
 public:
  RadixSort(const RadixSortKernels& kernels, const Lines& lines, BitRange bits);

  Route route() const { return {true, launch_.passes % 2, false}; }
  uint64_t temp_bytes() const {
    return (portions_ * (portion_starts() + launch_.passes) + 1) * sizeof(u64) +
           lines_ * line_tiles_ * kDigits * sizeof(u32);
  }
  SegmentMarks launch(const StreamContext& context, const SortData& data, char* temp, State& state);

 private:
  uint64_t portion_starts() const { return lines_ * launch_.passes * kDigits; }

  const RadixSortKernels& kernels_;
  RadixLaunch launch_{};
  uint64_t lines_;
  uint32_t line_tiles_;
  uint32_t portion_tiles_;
  uint32_t portions_;
};

}  // namespace wf
