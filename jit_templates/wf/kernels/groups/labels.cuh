// What the kernels that reduce by labels share. Each warp takes a contiguous share of the items, 32
// at a time and in order. The lanes whose items share a label fold those first, so that only one of
// them has to update the label's accumulator.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/groups/parameters.h"
#include "wf/warp/shuffle.cuh"

namespace wf {

inline constexpr u32 kDropped = 0xffffffff;

// Counted from the launch's first group.
template <class Label>
WF_INLINE u32 group_of(const LabelsLaunch& launch, Label label) {
  using Unsigned = typename Choice<sizeof(Label) == 8, u64, u32>::Type;
  const Unsigned group = static_cast<Unsigned>(label) - launch.first_group;
  return group < launch.groups ? group : kDropped;
}

// The whole warp calls visit(group, accumulator) with an item in each lane. A lane that has none,
// or whose label lies outside the groups, passes kDropped.
template <class R, class Labels, class P, class Visit>
WF_INLINE void for_labelled_items(const LabelsLaunch& launch, State s, Visit visit) {
  using In = typename R::In;
  using F = typename R::Fold;
  const int lane = threadIdx.x % 32;
  const i64 begin = (i64{blockIdx.x} * blockDim.x + threadIdx.x) / 32 * launch.warp_items;
  const i64 end = min(begin + launch.warp_items, launch.count);
#pragma unroll 1
  for (i64 first = begin; first < end; first += 32 * P::kItems) {
    const int count = min(end - first, i64{32 * P::kItems});
    typename Labels::Value labels[P::kItems];
    typename In::template Raw<1> raw[P::kItems];
    const auto load = [&](int j, i64 index) {
      labels[j] = Labels::get(s, index);
      raw[j] = In::template fetch<1, false>(s, Cursor<1>{index}, Cursor<1>{1}, 1);
    };
    if (count == 32 * P::kItems) {
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) load(j, first + lane + 32 * j);
    } else {
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) load(j, first + min(lane + 32 * j, count - 1));
    }
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      visit(lane + 32 * j < count ? group_of(launch, labels[j]) : kDropped,
            F::finish(F::start(In::template item<1>(s, raw[j], 0), 0),
                      counted_from(first + lane + 32 * j)));
    }
  }
}

// A bit for each lane whose group has the same low bits. `slots` is all zeros before and after.
WF_INLINE u32 lanes_in_slot(u32* slots, u32 group) {
  u32& slot = slots[group % kLabelSlots];
  const u32 own = 1U << threadIdx.x % 32;
  if (group != kDropped) atomicOr(&slot, own);
  __syncwarp();
  const u32 lanes = group != kDropped ? slot : 0;
  __syncwarp();
  if (lanes >> threadIdx.x % 32 == 1) slot = 0;
  return lanes;
}

// Gives each lane the fold of its `peers` up to itself, by pointer jumping. Returns whether it is
// the last.
template <class F, class Acc>
WF_INLINE bool fold_peers(State s, u32 peers, Acc& acc) {
  const int lane = threadIdx.x % 32;
  int previous = 31 - __clz(peers & ~(kAllLanes << lane));
#pragma unroll 1
  while (__any_sync(kAllLanes, previous >= 0)) {
    const Acc before = broadcast(acc, previous & 31);
    const int further = broadcast(previous, previous & 31);
    if (previous < 0) continue;
    acc = F::combine(s, before, acc);
    previous = further;
  }
  return peers >> lane == 1;
}

}  // namespace wf
