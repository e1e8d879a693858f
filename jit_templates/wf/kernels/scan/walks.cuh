// Scans columns that are short or many. A thread walks down a pack of them by itself.
#pragma once

#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/scan/single_pass.cuh"

namespace wf {

// Scans up to `Rows` items of one column, from `at` on. All their loads are in flight at once.
template <class S, int Rows, int Operands>
WF_INLINE void scan_batch(State s, Maybe<typename S::Acc>& run, Cursor<Operands> at,
                          const Cursor<Operands>& down, u32 count) {
  using In = typename S::In;
  using F = typename S::Fold;
  // Past the end it loads the last row again, which costs less than a condition.
  typename In::template Raw<1> raw[Rows];
#pragma unroll
  for (u32 k = 0; k < Rows; ++k)
    raw[k] = In::template fetch<1, false>(s, at.advanced(down, min(k, count - 1)), down, 1);
  end_batch_of_loads();
#pragma unroll
  for (u32 k = 0; k < Rows; ++k, at.walk(down)) {
    if (k > 0 && k >= count) break;
    const auto fold = S::step(s, run, F::start(In::template item<1>(s, raw[k], 0), 0));
    store_item<typename S::Out>(s, at, F::template result<typename S::Out::Value>(fold, 0));
  }
}

template <class S, class P, int Operands>
WF_INLINE void scan_walks(const WalksLaunch<Operands>& launch, State s) {
  using In = typename S::In;
  using Out = typename S::Out;
  using F = typename S::Fold;
  using Value = typename Out::Value;
  constexpr int V = P::kVector, K = P::kPacks;
  const StridedIndexer<Operands>& indexer = launch.indexer;

  u64 outer = i64{blockIdx.x} * P::kThreads + threadIdx.x;
  if (outer >= launch.walks) return;
  i64 pack_index;
  if (launch.patched) {
    const u32 along = outer % kPatchPacks, deep = outer / kPatchPacks % kPatchDepth;
    outer /= kPatchPacks * kPatchDepth;
    pack_index = take_digit(outer, launch.packs) * kPatchPacks + along;
    const u64 second = take_digit(outer, launch.deep_patches) * kPatchDepth + deep;
    if (second >= indexer.extents[1].value) return;
    outer = outer * indexer.extents[1].value + second;
  } else {
    pack_index = take_digit(outer, launch.packs);
  }
  const i64 column = launch.spacing > 1 ? pack_index : pack_index * launch.pack_columns;
  int width = 0;
#pragma unroll
  for (int j = 0; j < V; ++j)
    width += j < launch.pack_columns && column + j * launch.spacing < launch.beside;
  if (width == 0) return;
  Cursor<Operands> at = locate(indexer, outer * launch.beside + column), down, across;
#pragma unroll
  for (int i = 0; i < Operands; ++i) {
    down.at[i] = indexer.operands[i].step;
    across.at[i] = indexer.operands[i].strides[0] * launch.spacing;
  }
  if constexpr (S::kReverse) turn_round(at, down, launch.rows);

  Maybe<typename S::Acc> runs[V];
#pragma unroll
  for (int j = 0; j < V; ++j) {
    if (j < width)
      runs[j] = S::seed(s, S::kSeedsEach ? at.advanced(across, j).at[S::kSeedsEach] : 0);
  }
  i64 left = launch.rows;
  if constexpr (V > 1) {
    // A single column has room for V times the rows in flight.
#pragma unroll 1
    for (; launch.pack_columns == 1 && left > K; left -= K * V, at = at.advanced(down, K * V))
      scan_batch<S, K * V>(s, runs[0], at, down, min(left, i64{K * V}));
  }
  // If two rows are aligned, all are.
  const auto is_wide = [&](const Cursor<Operands>& row) {
    return In::template wide<V>(s, row, across) && Out::template wide<V>(s, row, across);
  };
  const bool wide = V > 1 && width == V && is_wide(at) && is_wide(at.advanced(down, 1));
#pragma unroll 1
  for (; left > 0; left -= K, at = at.advanced(down, K)) {
    typename In::template Raw<V> raw[K] = {};
#pragma unroll
    for (int k = 0; k < K; ++k) {
      if (k >= left) break;
      raw[k] = wide ? In::template fetch<V, true>(s, at.advanced(down, k), across, V)
                    : In::template fetch<V, false>(s, at.advanced(down, k), across, width);
    }
#pragma unroll
    for (int k = 0; k < K; ++k) {
      if (k >= left) break;
      Pack<Value, V> pack{};
#pragma unroll
      for (int j = 0; j < V; ++j) {
        if (j >= width) continue;
        const auto fold = S::step(s, runs[j], F::start(In::template item<V>(s, raw[k], j), 0));
        set_part(pack, j * sizeof(Value), F::template result<Value>(fold, 0));
      }
      if (wide) {
        Out::template store<V, true>(s, at.advanced(down, k), across, pack, (1 << V) - 1);
      } else {
        Out::template store<V, false>(s, at.advanced(down, k), across, pack, (1 << width) - 1);
      }
    }
  }
}

}  // namespace wf
