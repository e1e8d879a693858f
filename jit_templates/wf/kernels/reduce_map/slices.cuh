// A block takes one slice of a line into its shared memory, and folds it there once for each stage.
//
// If the slice is the whole line, or the line's slices are a cluster, that is all: the blocks of a
// cluster write their accumulators to each other, and each joins them for itself. Otherwise a
// launch does one pass. Its blocks post their accumulators, and join_slices then makes the stage's
// result of them. Both ways join in the same order, and so give the same bits.
#pragma once

#include "wf/block/cluster.cuh"
#include "wf/block/reduce.cuh"
#include "wf/kernels/reduce_map/teams.cuh"

namespace wf {

// The least power of two that is not below n.
WF_INLINE int lanes_for(u32 n) { return 1 << (32 - __clz(n - 1)); }

// Each warp joins `count` values from shared memory, of which the valid ones come first.
template <class S, class Read>
WF_INLINE auto join_in_each_warp(State s, u32 count, Read read) {
  const int lanes = lanes_for(count);
  const u32 index = threadIdx.x & (lanes - 1);
  auto acc = S::nothing();
  if (index < count) acc = read(index);
  return warp_all_reduce<S>(s, acc, lanes);
}

// Each stage has shared memory of its own in these two, so one barrier is enough.
template <class S, int MostThreads>
WF_INLINE auto block_all_reduce(State s, Maybe<typename S::Acc> acc) {
  using Slot = Maybe<typename S::Acc>;
  __shared__ Opaque<sizeof(Slot), alignof(Slot)> storage[MostThreads / 32];
  Slot* const warps = reinterpret_cast<Slot*>(storage);
  if constexpr (S::kSymmetric) {
    acc.value = warp_all_reduce<S>(s, acc, 32);
  } else {
    warp_reduce<typename S::F>(s, acc, 32);
  }
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = acc;
  __syncthreads();
  return join_in_each_warp<S>(s, blockDim.x / 32, [&](u32 i) { return warps[i]; });
}

template <class S>
WF_INLINE auto cluster_all_reduce(State s, const typename S::Acc& acc, u32 rank, u32 blocks) {
  using Acc = typename S::Acc;
  constexpr int kWords = (sizeof(Acc) + 3) / 4;
  __shared__ Opaque<4 * kWords, 4> posted[kMostClusterBlocks];
  Opaque<4 * kWords, 4> words{};
  set_part(words, 0, acc);
  if constexpr (S::kIndex == 0) cluster_wait();  // for cluster_announce()
  if (threadIdx.x < blocks) store_in_block<kWords>(threadIdx.x, &posted[rank], words);
  cluster_arrive();
  cluster_wait();
  return join_in_each_warp<S>(s, blocks,
                              [&](u32 i) { return Maybe<Acc>(part_at<Acc>(posted[i], 0)); });
}

// One slice of a line, and where its values are kept between passes.
struct Slice {
  i64 number, length;  // of the line
  i64 first;           // the flat index of the line's first item
  i64 index;           // among the line's slices
  i64 results_at, partial_at;
};

template <class L, int Operands>
WF_INLINE L resume_line(const LinesLaunch<Operands>& launch, State s, const Slice& slice, int pass,
                        bool present = true) {
  L line(s, slice.number, slice.length, present);
  if (present && pass > 0)
    line.results = item_at<typename L::Results>(launch.results, slice.results_at);
  return line;
}

template <class Acc, int Operands>
WF_INLINE void post_partial(const LinesLaunch<Operands>& launch, const Slice& slice,
                            const Acc& acc) {
  reinterpret_cast<Acc*>(launch.partials)[slice.partial_at] = acc;
}

template <class L, class P, bool MayCluster, int Operands>
WF_INLINE void run_slice(const LinesLaunch<Operands>& launch, State s, const Slice& slice,
                         int pass) {
  constexpr int V = P::kVector;
  constexpr bool kClusters = MayCluster && kHasClusters;
  if constexpr (kClusters) {
    if (launch.clustered) cluster_announce();
  }
  const Team block{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)};
  const i64 position = slice.index * launch.slice_items;
  const int count = min(slice.length - position, i64{launch.slice_items});
  L line = resume_line<L>(launch, s, slice, pass);
  const Span<Operands, false> span(launch, slice.first + position, count);
  const auto items = load_span<typename L::In, V>(s, span, dynamic_shared(), block);
  __syncthreads();

  L::each_stage([&]<class S>(S) {
    if (pass != kAllPasses && pass != S::kIndex) return;
    auto acc = block_all_reduce<S, P::kThreads>(
        s, fold_share<S, V>(s, line, items, count, position, block));
    if constexpr (kClusters) {
      if (launch.clustered) acc = cluster_all_reduce<S>(s, acc, slice.index, launch.slices.value);
    }
    if (pass != kAllPasses && threadIdx.x == 0) post_partial(launch, slice, acc);
    line.template settle<S>({acc, count > 0});
  });
  if (pass == kAllPasses && slice.index == 0 && threadIdx.x == 0) line.write(s);

  if constexpr (L::kMaps) {
    if (pass != kAllPasses && pass != L::kStages) return;
    store_span<typename L::Out, V>(s, span, block, [&]<int N>(Width<N>, int i) {
      return line.template map<N>(s, items.template read<N>(i), position + i);
    });
  }
}

// Each group of `lanes` threads joins the accumulators that a line's slices have posted. `first` is
// the line's first slice, and a group that has no line has no slices.
template <class L, class P, int Operands>
WF_INLINE void join_partials(const LinesLaunch<Operands>& launch, State s, const Slice& first,
                             u32 slices, u32 lanes) {
  const u32 lane = threadIdx.x & (lanes - 1);
  L line = resume_line<L>(launch, s, first, launch.pass, slices > 0);
  L::each_stage([&]<class S>(S) {
    using F = typename S::F;
    if (launch.pass != S::kIndex) return;
    const u32 share = (slices + lanes - 1) / lanes;
    const u32 begin = F::kCommutative ? lane : lane * share;
    const u32 end = F::kCommutative ? slices : min(slices, begin + share);
    const u32 step = F::kCommutative ? lanes : 1;
    constexpr int kBatch = sizeof(typename S::Acc) <= 16 ? 8 : 1;
    Maybe<typename S::Acc> acc;
#pragma unroll 1
    for (u32 i = begin; i < end; i += kBatch * step) {
      // Past the end it loads the last one again, so that no load waits for a join.
      typename S::Acc partials[kBatch];
#pragma unroll
      for (u32 j = 0; j < kBatch; ++j) {
        partials[j] = item_at<typename S::Acc>(launch.partials,
                                               first.partial_at + min(i + j * step, end - 1));
      }
      end_batch_of_loads();
#pragma unroll
      for (u32 j = 0; j < kBatch; ++j) {
        if (i + j * step < end) join<F>(s, acc, {partials[j]});
      }
    }
    block_reduce<F, P::kThreads, true>(s, acc, lanes);
    line.template settle<S>(acc);
  });
  // The first thread overwrites the results that the others have read.
  __syncthreads();
  if (slices == 0 || lane != 0) return;
  reinterpret_cast<typename L::Results*>(launch.results)[first.results_at] = line.results;
  if (launch.pass + 1 == L::kStages) line.write(s);
}

}  // namespace wf
