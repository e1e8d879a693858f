// Top-k in one read of the keys. Each block takes a share of a line, and collects candidates in
// shared memory. When those fill half a tile, it sorts them and keeps the best k. From then on it
// admits only keys that beat the k-th. A sort of all the blocks' results finishes the job.
#pragma once

#include "wf/kernels/sort/sort.cuh"

namespace wf {

template <class Key>
struct Candidate {
  Key key;
  u32 index;
};

// Candidates arrive in any order, so their indices break ties.
template <class Order>
struct CandidateOrder {
  template <class Key>
  static WF_INLINE bool precedes(State s, const Candidate<Key>& a, const Candidate<Key>& b) {
    static_assert(sizeof(Candidate<Key>) == size_with_word(sizeof(Key), alignof(Key)));
    const bool earlier = a.index < b.index;
    return Order::precedes(s, earlier ? b.key : a.key, earlier ? a.key : b.key) != earlier;
  }
};

// Writes the best k keys of the block's share. A share has at least k keys, and k is at most half a
// tile.
template <class Keys, class S, class P>
WF_INLINE void keep_best(const TopKLaunch& launch, State s) {
  using Key = typename S::Key;
  constexpr int kTile = P::kThreads * P::kItems;
  constexpr int kRound = kTile / 2, kLoads = (P::kItems + 1) / 2;
  Candidate<Key>* const best = shared_tile<P, Candidate<Key>, kTile>();
  __shared__ int held;
  if (threadIdx.x == 0) held = 0;
  __syncthreads();

  u32 line = blockIdx.x;
  const u32 share = take_digit(line, launch.shares);
  const i64 begin = i64{share} * launch.share + min(share, launch.longer_shares);
  const int count = launch.share + (share < launch.longer_shares);
  const i64 base = line * launch.length + begin;
  Maybe<Key> threshold;
#pragma unroll 1
  for (int first = 0;; first += kRound) {
    const int end = min(first + kRound, count), own = first + threadIdx.x;
    Key keys[kLoads];
#pragma unroll
    for (int j = 0; j < kLoads; ++j)
      keys[j] = Keys::get(s, base + min(own + j * P::kThreads, end - 1));
    bool crowded = end == count;
#pragma unroll
    for (int j = 0; j < kLoads; ++j) {
      const int index = own + j * P::kThreads;
      if (index >= end || (threshold.valid && !S::Order::precedes(s, keys[j], threshold.value)))
        continue;
      const int slot = atomicAdd(&held, 1);
      best[slot] = {keys[j], static_cast<u32>(index)};
      crowded |= slot >= kTile - kRound;
    }
    if (!__syncthreads_or(crowded)) continue;

    block_merge_sort<CandidateOrder<typename S::Order>, false, P>(s, best, nullptr,
                                                                  OneSegment{{0, held}}, false);
    if (end == count) break;
    threshold = {best[launch.k - 1].key};
    if (threadIdx.x == 0) held = launch.k;
    __syncthreads();
  }

  for (u32 i = threadIdx.x; i < launch.k; i += P::kThreads) {
    const u64 place = u64{blockIdx.x} * launch.k + i;
    static_cast<Key*>(launch.keys)[place] = best[i].key;
    if constexpr (S::kTagged) {
      static_cast<typename S::Tag*>(launch.indices)[place] =
          S::tag_of(begin + best[i].index + launch.index_base);
    }
  }
}

}  // namespace wf
