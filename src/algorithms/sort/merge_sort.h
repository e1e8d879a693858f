// The host's side of kernels/sort/merge_sort.cuh and kernels/sort/segments.cuh.
#pragma once

#include "algorithms/sort/sort_buffers.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {

// Whether a thread's items fit a mask, and fall on different banks from its neighbours'.
inline bool is_mergeable(const Policy& policy) {
  return policy.items % 2 == 1 && policy.items < 32;
}
// Of merge_tiles or sort_tile.
std::optional<SharedUse> merge_needs(const Policy& policy, uint32_t item_size);

// A merge of `listed` tiles or more first lists them in temp storage, and then has a block for
// each.
inline uint64_t task_list_bytes(uint32_t tiles, uint32_t listed) {
  return tiles >= listed ? tiles * sizeof(MergeTask) : 0;
}

// Launches a kernel of merge_tiles. `list` has task_list_bytes(), or is null.
template <class Launch>
void launch_merge(const PlanKernel& kernel, const StreamContext& context, Launch& launch,
                  char* list, State& state) {
  launch.list = {reinterpret_cast<MergeTask*>(list)};
  kernel.launch(context, std::min(launch.tiles, kernel.full_grid(context.device())), launch, state);
  if (launch.list.tasks == nullptr) return;
  launch.list.filled = 1;
  kernel.launch(context, launch.tiles, launch, state);
}

struct MergeSortKernels {
  void compose(const Type& key, const std::optional<Type>& tag, bool segments, uint32_t most_items,
               PlanBuilder& builder);

  const PlanKernel* pieces = nullptr;
  const PlanKernel* runs = nullptr;
  const PlanKernel* list = nullptr;
  const PlanKernel* windows = nullptr;
};

class MergeSort {
 public:
  MergeSort(const MergeSortKernels& kernels, const Lines& lines);

  uint32_t passes() const { return launch_.passes; }
  Route route() const { return {passes() > 0, 0, true}; }
  uint64_t temp_bytes() const {
    return passes() > 0 ? task_list_bytes(launch_.tiles, kernels_.runs->policy().listed_pass_tiles)
                        : 0;
  }
  SegmentMarks launch(const StreamContext& context, const SortData& data, char* temp, State& state);

 private:
  const MergeSortKernels& kernels_;
  MergeSortLaunch launch_{};
};

class SegmentSort {
 public:
  SegmentSort(const MergeSortKernels& kernels, int64_t count, int64_t segments, bool separate_ends);

  // Staging writes the items between segments too, so it must keep out of the output.
  static Route route() { return {true, 1, true}; }
  uint64_t temp_bytes() const { return cleared_bytes_ + launch_.tiles * sizeof(Piece); }
  SegmentMarks launch(const StreamContext& context, const SortData& data, char* temp, State& state);

 private:
  const MergeSortKernels& kernels_;
  MergeSortLaunch launch_{};
  uint32_t listing_tiles_;
  uint32_t windows_;
  uint64_t bitmap_bytes_;
  uint64_t cleared_bytes_;
};

}  // namespace wf
