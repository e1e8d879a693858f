// Whole-range reduce in one launch: workers fold their tiles, and one more block folds their
// results.
#pragma once

#include "wf/adaptors.cuh"
#include "wf/mailbox.cuh"

namespace wf {

// Folds the whole packs that are this thread's share.
//
// A commutative fold takes tiles in strides of the grid, with packs striped over the block. Else
// each warp takes one stretch of the input, each lane a run of it, and the warp folds every tile.
template <class R, class P, class At, class Launch>
WF_INLINE Maybe<typename R::Acc> fold_packs(const Launch& launch, State s, const At& origin,
                                            const At& step) {
  using In = typename R::In;
  using F = typename R::Fold;
  constexpr int V = P::kVector;
  constexpr int kPackStride = F::kCommutative ? P::kThreads : 1;

  i64 end = static_cast<u64>(launch.count) / V;
  i64 tile, tile_stride;
  if constexpr (F::kCommutative) {
    tile = i64{blockIdx.x} * (P::kThreads * P::kPacks);
    tile_stride = i64{launch.workers} * (P::kThreads * P::kPacks);
  } else {
    tile = (blockIdx.x * (P::kThreads / 32) + threadIdx.x / 32) * launch.warp_packs;
    tile_stride = 32 * P::kPacks;
    end = min(end, tile + launch.warp_packs);
  }
  const int first = F::kCommutative ? threadIdx.x : threadIdx.x % 32 * P::kPacks;
  const bool wide = In::template wide<V>(s, origin, step) &&
                    In::template wide<V>(s, origin.advanced(step, V), step);

  Maybe<typename R::Acc> total;
#pragma unroll 1
  for (; tile < end; tile += tile_stride) {
    const int left = static_cast<int>(min(end - tile, i64{P::kThreads * P::kPacks})) - first;
    const i64 index = (tile + first) * V;
    const At at = origin.advanced(step, index);

    // All loads start before the first item is used.
    typename In::template Raw<V> raw[P::kPacks];
    if (wide) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        if (k * kPackStride >= left) continue;
        raw[k] = In::template fetch<V, true>(s, at.advanced(step, k * kPackStride * V), step, V);
      }
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        if (k * kPackStride >= left) continue;
        raw[k] = In::template fetch<V, false>(s, at.advanced(step, k * kPackStride * V), step, V);
      }
    }

    Maybe<decltype(F::lift(In::template item<V>(s, raw[0], 0), 0))> local;
    if (left > 0) {
      local = {F::lift(In::template item<V>(s, raw[0], 0), 0), true};
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        if (k * kPackStride >= left) continue;
#pragma unroll
        for (int j = k == 0; j < V; ++j) {
          F::append(s, local.value, In::template item<V>(s, raw[k], j), k * kPackStride * V + j);
        }
      }
    }
    if constexpr (F::kIndexed) {
      join<F>(s, total, {{local.value.value, index + local.value.index}, local.valid});
    } else if constexpr (F::kCommutative) {
      join<F>(s, total, local);
    } else {
      fold_lanes<F>(s, local, 32);
      local.valid &= first == 0;
      join<F>(s, total, local);
    }
  }
  return total;
}

template <class R, class P, int Streams>
WF_INLINE void reduce_range(const RangeLaunch<Streams>& launch, State s) {
  using In = typename R::In;
  using F = typename R::Fold;
  using Acc = typename R::Acc;

  Cursor<Streams> origin{0}, step{1};
  if constexpr (Streams > 1) {
#pragma unroll
    for (int i = 0; i < Streams; ++i) {
      origin.at[i] = launch.streams[i].origin;
      step.at[i] = launch.streams[i].step;
    }
  }

  const bool worker = blockIdx.x < launch.workers;
  Maybe<Acc> acc;
  if (worker) {
    acc = fold_packs<R, P>(launch, s, origin, step);
  } else {
    const u32 share = (launch.workers + P::kThreads - 1) / P::kThreads;
    collect<F>(s, acc, launch.mail, 0, launch.workers, share, threadIdx.x);
  }
  fold_group<F, P::kThreads>(s, acc, P::kThreads, threadIdx.x == 0);
  if (threadIdx.x != 0) return;

  // The last worker adds the items past the last whole pack.
  if (blockIdx.x + 1 == launch.workers) {
#pragma unroll 1
    for (i64 i = launch.count - static_cast<u64>(launch.count) % P::kVector; i < launch.count;
         ++i) {
      const auto raw = In::template fetch<1, false>(s, origin.advanced(step, i), step, 1);
      absorb<F>(s, acc, In::template item<1>(s, raw, 0), i);
    }
  }

  if (worker && launch.workers > 1) {
    Mailbox<Acc>::post(launch.mail, blockIdx.x, acc.value);
  } else {
    R::emit(s, 0, acc, -launch.index_base);
  }
}

}  // namespace wf
