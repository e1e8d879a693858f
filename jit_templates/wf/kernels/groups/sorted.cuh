// Reduces by labels that are many, or whose items are rows. A stable radix sort of only the labels'
// own bits carries small items along, or else their positions. The groups are then segments, for
// rows.cuh.
#pragma once

#include "wf/kernels/groups/labels.cuh"
#include "wf/kernels/groups/rows.cuh"

namespace wf {

// Labels outside the groups sort last.
template <class Groups>
struct LabelOrder {
  using Bits = u32;
  static constexpr int kBytes = 4;

  static WF_INLINE u32 bits(State s, u32 label) { return min(label, Groups::get(s, 0)); }
};

// Brings the labels and the items to the dense arrays that a sort reads. In is void if no items are
// carried.
template <class Labels, class In, class P>
WF_INLINE void list_labels(const LabelsLaunch& launch, State s) {
  const auto copy = [&](auto* to, auto get) {
    const i64 first = i64{blockIdx.x} * P::kThreads * P::kItems + threadIdx.x;
    decltype(get(0)) batch[P::kItems];
    if (to == nullptr) return;
#pragma unroll
    for (int j = 0; j < P::kItems; ++j)
      batch[j] = get(min(first + j * P::kThreads, launch.count - 1));
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      if (first + j * P::kThreads < launch.count) to[first + j * P::kThreads] = batch[j];
    }
  };
  copy(launch.labels, [&](i64 i) { return group_of(launch, Labels::get(s, i)); });
  if constexpr (!kSame<In, void>)
    copy(static_cast<typename In::Value*>(launch.items), [&](i64 i) { return In::get(s, i); });
}

// A thread finds where one group begins among the sorted labels.
template <class Groups, class P>
WF_INLINE void find_groups(const LabelsLaunch& launch, State) {
  const u32 group = blockIdx.x * P::kThreads + threadIdx.x;
  if (group > launch.groups) return;
  i64 low = 0;
#pragma unroll 1
  for (u64 left = launch.count; left > 0;) {
    const u64 half = left / 2;
    const bool before = __ldg(launch.labels + low + half) < group;
    low += before ? half + 1 : 0;
    left = before ? left - half - 1 : half;
  }
  launch.bounds[group] = low;
}

}  // namespace wf
