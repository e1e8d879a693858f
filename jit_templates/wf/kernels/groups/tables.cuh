// Reduces by labels that are few. Each warp has a table of accumulators in shared memory, so it
// needs no atomics on them, and keeps the order of the items. For very few labels and a commutative
// operator, each lane has a table.
//
// A block then joins its tables in order, and a second launch those of the blocks.
#pragma once

#include "wf/kernels/groups/labels.cuh"

namespace wf {

// Leaves the fold of all lanes in the first. Any of them may be absent.
template <class F, class Acc>
WF_INLINE void join_lanes(State s, Maybe<Acc>& fold) {
#pragma unroll 1
  for (int distance = 1; distance < 32; distance *= 2) {
    const Maybe<Acc> later = shuffle<false>(fold, distance);
    if (threadIdx.x % (2 * distance) == 0) join<F>(s, fold, later);
  }
}

// Where there is an identity, every cell starts as that. Otherwise a flag says which are in use.
template <class F>
class WarpTable {
  using Acc = typename F::Acc;

 public:
  WF_INLINE WarpTable(const LabelsLaunch& launch, u32 warp)
      : size_(launch.groups * (launch.for_each_lane ? 32 : 1)) {
    char* const bytes =
        dynamic_shared() + warp * static_cast<u32>(warp_table_bytes(
                                      size_, sizeof(Acc), !F::kHasIdentity, !launch.for_each_lane));
    slots = reinterpret_cast<u32*>(bytes);
    cells_ = reinterpret_cast<Acc*>(slots + (launch.for_each_lane ? 0 : kLabelSlots));
  }

  WF_INLINE void clear() const {
#pragma unroll 1
    for (u32* slot = slots + threadIdx.x % 32; slot < reinterpret_cast<u32*>(cells_); slot += 32)
      *slot = 0;
#pragma unroll 1
    for (u32 cell = threadIdx.x % 32; cell < size_; cell += 32) {
      if constexpr (F::kHasIdentity) {
        cells_[cell] = F::identity();
      } else {
        flags()[cell] = false;
      }
    }
    __syncwarp();
  }

  WF_INLINE Maybe<Acc> operator[](u32 cell) const {
    if (!F::kHasIdentity && !flags()[cell]) return {};
    return cells_[cell];
  }

  WF_INLINE void add(State s, u32 cell, const Acc& acc) const {
    if (F::kHasIdentity || flags()[cell]) {
      cells_[cell] = F::combine(s, cells_[cell], acc);
    } else {
      cells_[cell] = acc;
      flags()[cell] = true;
    }
  }

  u32* slots;

 private:
  WF_INLINE u8* flags() const { return reinterpret_cast<u8*>(cells_ + size_); }

  u32 size_;
  Acc* cells_;
};

// The items of a label that many lanes have would take several rounds of shuffles. Under a
// commutative operator, each lane instead folds its items of one such label in a register.
template <class F>
class CrowdedGroup {
  using Acc = typename F::Acc;
  static constexpr int kLeastLanes = 8;

 public:
  WF_INLINE bool keeps(State s, u32 group, const Acc& acc) {
    if (group != group_) return false;
    join<F>(s, fold_, Maybe<Acc>(acc));
    return true;
  }

  // Changes to a label that has far more lanes than the present one.
  WF_INLINE void consider(State s, const WarpTable<F>& table, u32 group, u32 peers, bool kept) {
    if (!__any_sync(kAllLanes, __popc(peers) >= kLeastLanes)) return;
    const int keepers = __popc(__ballot_sync(kAllLanes, kept));
    const u32 better = __ballot_sync(kAllLanes, __popc(peers) >= kLeastLanes + 2 * keepers);
    if (better == 0) return;
    flush(s, table);
    group_ = broadcast(group, __ffs(better) - 1);
  }

  WF_INLINE void flush(State s, const WarpTable<F>& table) {
    join_lanes<F>(s, fold_);
    if (threadIdx.x % 32 == 0 && fold_.valid) table.add(s, group_, fold_.value);
    fold_.valid = false;
    __syncwarp();
  }

 private:
  u32 group_ = kDropped - 1;  // no item has this
  Maybe<Acc> fold_;
};

template <class R, class Labels, class P>
WF_INLINE void fold_in_tables(const LabelsLaunch& launch, State s) {
  using F = typename R::Fold;
  using Acc = typename R::Acc;
  const WarpTable<F> table(launch, threadIdx.x / 32);
  table.clear();
  if (F::kCommutative && launch.for_each_lane) {
    for_labelled_items<R, Labels, P>(launch, s, [&](u32 group, const Acc& acc) {
      if (group != kDropped) table.add(s, group * 32 + threadIdx.x % 32, acc);
    });
  } else {
    CrowdedGroup<F> crowded;
    for_labelled_items<R, Labels, P>(launch, s, [&](u32 group, Acc acc) {
      const bool kept = F::kCommutative && crowded.keeps(s, group, acc);
      if (kept) group = kDropped;
      u32 peers = lanes_in_slot(table.slots, group);
#pragma unroll 1
      for (u32 bit = kLabelSlotBits; bit < launch.label_bits; ++bit) {
        const u32 ones = __ballot_sync(kAllLanes, group >> bit & 1);
        peers &= group >> bit & 1 ? ones : ~ones;
      }
      if (fold_peers<F>(s, peers, acc)) table.add(s, group, acc);
      __syncwarp();
      if constexpr (F::kCommutative) crowded.consider(s, table, group, peers, kept);
    });
    if constexpr (F::kCommutative) crowded.flush(s, table);
  }
  __syncthreads();

  // Where each lane has a table, a warp joins a group's.
  const u32 copies = launch.for_each_lane ? 32 : 1;
#pragma unroll 1
  for (u32 cell = threadIdx.x; cell < launch.groups * copies; cell += blockDim.x) {
    Maybe<Acc> fold;
#pragma unroll 1
    for (u32 warp = 0; warp < blockDim.x / 32; ++warp)
      join<F>(s, fold, WarpTable<F>(launch, warp)[cell]);
    if (launch.for_each_lane) join_lanes<F>(s, fold);
    if (cell % copies != 0) continue;
    if (launch.blocks == 1) {
      R::emit(s, cell / copies, fold, -launch.index_base);
    } else {
      static_cast<Maybe<Acc>*>(launch.partials)[cell / copies * launch.blocks + blockIdx.x] = fold;
    }
  }
}

// A warp for each group.
template <class R, class P>
WF_INLINE void join_tables(const LabelsLaunch& launch, State s) {
  using Acc = typename R::Acc;
  static_assert(sizeof(Maybe<Acc>) == size_with_word(sizeof(Acc), alignof(Acc)));
  const u32 group = (blockIdx.x * P::kThreads + threadIdx.x) / 32,
            share = (launch.blocks + 31) / 32;
  if (group >= launch.groups) return;
  const auto* const partials =
      static_cast<const Maybe<Acc>*>(launch.partials) + group * launch.blocks;
  const u32 first = threadIdx.x % 32 * share;
  Maybe<Acc> fold;
#pragma unroll(sizeof(Acc) <= 16 ? 8 : 1)
  for (u32 block = first; block < min(first + share, launch.blocks); ++block)
    join<typename R::Fold>(s, fold, Maybe<Acc>(partials[block]));
  join_lanes<typename R::Fold>(s, fold);
  if (threadIdx.x % 32 == 0) R::emit(s, group, fold, -launch.index_base);
}

}  // namespace wf
