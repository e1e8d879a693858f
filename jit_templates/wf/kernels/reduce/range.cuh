// Reduces a whole range in one launch. Each worker block folds its tiles in registers, reduces
// across its threads, and posts the result as its tile status. One more block waits for all of
// those, folds them in a fixed order and writes the output. A lone worker writes the output itself.
#pragma once

#include "wf/kernels/reduce/reduction.cuh"

namespace wf {

// Folds the whole packs that are this thread's share.
//
// For a commutative fold, the block takes its tiles in a grid-stride loop, and neighbouring threads
// take neighbouring packs. To keep order, each warp takes one contiguous part of the input. Within
// each tile of it, a lane takes neighbouring packs, and the warp reduces across its lanes.
template <class R, class P, class At, class Launch>
WF_INLINE Maybe<typename R::Acc> fold_packs(const Launch& launch, State s, const At& origin,
                                            const At& step) {
  using In = typename R::In;
  using F = typename R::Fold;
  constexpr int V = P::kVector;
  constexpr int kPackStride = F::kCommutative ? P::kThreads : 1;
  constexpr int kTile = (F::kCommutative ? P::kThreads : 32) * P::kPacks;

  i64 end = static_cast<u64>(launch.count) / V;
  i64 tile = i64{blockIdx.x} * kTile;
  if constexpr (!F::kCommutative) {
    tile = (blockIdx.x * (P::kThreads / 32) + threadIdx.x / 32) * launch.warp_packs;
    end = min(end, tile + launch.warp_packs);
  }
  const u32 first = F::kCommutative ? threadIdx.x : threadIdx.x % 32 * P::kPacks;
  const bool wide = In::template wide<V>(s, origin, step);

  Maybe<typename R::Acc> total;
#pragma unroll 1
  for (; tile < end; tile += F::kCommutative ? i64{launch.workers} * kTile : kTile) {
    const u32 packs = min(end - tile, i64{kTile});
    const At at = origin.advanced(step, tile * V);

    // All loads start before the first item is used. Past the end, they repeat the last pack.
    typename In::template Raw<V> raw[P::kPacks];
    const auto pack_at = [&](int k) {
      return at.advanced(step, min(first + k * kPackStride, packs - 1) * V);
    };
    if (wide) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        raw[k] = In::template fetch<V, true>(s, pack_at(k), step, V);
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k)
        raw[k] = In::template fetch<V, false>(s, pack_at(k), step, V);
    }

    if constexpr (F::kTakesBatches) {
      if (packs == kTile) {
        if (!total.valid) total = F::identity();
        F::template append_batch<P::kPacks * V>(total.value, P::kPacks * V, [&](int j) {
          return In::template item<V>(s, raw[j / V], j % V);
        });
        continue;
      }
    }
    auto local = F::start(In::template item<V>(s, raw[0], 0), 0);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (k > 0 && first + k * kPackStride >= packs) continue;
#pragma unroll
      for (int j = k == 0; j < V; ++j) {
        F::append(s, local, In::template item<V>(s, raw[k], j), k * kPackStride * V + j);
      }
    }
    Maybe<typename R::Acc> part(F::finish(local, counted_from((tile + first) * V)), first < packs);
    if constexpr (!F::kCommutative) {
      warp_reduce<F>(s, part, 32);
      part.valid &= first == 0;
    }
    join<F>(s, total, part);
  }
  return total;
}

template <class R, class P, int Operands>
WF_INLINE void reduce_range(const RangeLaunch<Operands>& launch, State s) {
  using In = typename R::In;
  using F = typename R::Fold;
  using Acc = typename R::Acc;

  // Views come here only if they are dense.
  Cursor<Operands> origin{0}, step{1};
  In::densify(step);
#pragma unroll
  for (int i = 1; i < Operands; ++i) origin.at[i] = launch.origins[i];

  const bool worker = blockIdx.x < launch.workers;
  Maybe<Acc> acc;
  if (worker) {
    acc = fold_packs<R, P>(launch, s, origin, step);
  } else {
    const u32 share = (launch.workers + P::kThreads - 1) / P::kThreads;
    fold_statuses<F, 1>(s, acc, launch.statuses, 0, launch.workers, share, threadIdx.x);
  }
  block_reduce<F, P::kThreads>(s, acc, P::kThreads);
  if (threadIdx.x != 0) return;

  // The last worker adds the items past the last whole pack.
  if (blockIdx.x + 1 == launch.workers) {
#pragma unroll 1
    for (i64 i = launch.count - static_cast<u64>(launch.count) % P::kVector; i < launch.count;
         ++i) {
      const auto raw = In::template fetch<1, false>(s, origin.advanced(step, i), step, 1);
      const auto local = F::start(In::template item<1>(s, raw, 0), 0);
      join<F>(s, acc, Maybe<Acc>(F::finish(local, counted_from(i))));
    }
  }

  if (worker && launch.workers > 1) {
    TileStatus<Acc>::post(launch.statuses, blockIdx.x, acc.value);
  } else {
    R::emit(s, 0, acc, -launch.index_base);
  }
}

}  // namespace wf
