// Transform and for-each. The host wraps the operator in the input iterator, so the kernels only
// copy. Each block takes one tile, and a thread starts its loads before it stores. Dense, aligned
// operands move in packs, and others an item at a time. Blocks share nothing.
#pragma once

#include "wf/iterator/adaptors.cuh"
#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/transform/parameters.h"

namespace wf {

// An operator of two operands, as the map of a zip of both.
template <class Op, class First, class Second>
struct Spread {
  template <class Result, class T>
  static WF_INLINE Result map(State s, const T& pair) {
    const auto a = part_at<typename First::Type>(pair, First::kOffset);
    const auto b = part_at<typename Second::Type>(pair, Second::kOffset);
    Result out{};
    Op::call(s, &a, &b, &out);
    return out;
  }
};

// Copies items `first`, `first` + Threads, ... that are below `count`. locate(indices, places)
// finds `Batch` of them.
template <class In, class Out, int Threads, int Batch, int Operands, class Locate>
WF_INLINE void copy_items(State s, i64 first, i64 count, Locate locate) {
  const int left = min(count - first, i64{Threads * Batch});
  if (left <= 0) return;
  u64 indices[Batch];
  Cursor<Operands> places[Batch];
#pragma unroll
  for (int j = 0; j < Batch; ++j) indices[j] = first + (j * Threads < left ? j * Threads : 0);
  locate(indices, places);
  typename In::template Raw<1> raw[Batch];
#pragma unroll
  for (int j = 0; j < Batch; ++j) raw[j] = In::template fetch<1, false>(s, places[j], places[j], 1);
#pragma unroll
  for (int j = 0; j < Batch; ++j) {
    if (j * Threads < left)
      store_item<Out>(s, places[j],
                      convert<typename Out::Value>(In::template item<1>(s, raw[j], 0)));
  }
}

// The same for items that lie `step` apart.
template <class In, class Out, int Threads, int Batch, int Operands>
WF_INLINE void copy_dense_items(State s, i64 first, i64 count, const Cursor<Operands>& origin,
                                const Cursor<Operands>& step) {
  copy_items<In, Out, Threads, Batch, Operands>(s, first, count, [&](u64* indices, auto* places) {
#pragma unroll
    for (int j = 0; j < Batch; ++j) places[j] = origin.advanced(step, indices[j]);
  });
}

// The items before the first cache line of an output that is not aligned for packs.
template <class Out, int V, class At>
WF_INLINE int misaligned_head(State s, const At& origin, const At& step) {
  constexpr int kSize = sizeof(typename Out::Value), kLine = 128;
  if constexpr (kAddressed<Out> && kLine % kSize == 0) {
    if (!Out::template wide<V>(s, origin, step))
      return -reinterpret_cast<u64>(Out::address(s, origin)) % kLine / kSize;
  }
  return 0;
}

// For items that follow one another in every operand. A whole tile moves in packs if those are all
// aligned. The tiles begin after a misaligned output's head, which the first block takes too.
template <class In, class Out, class P, int Operands>
WF_INLINE void transform_dense(const TransformLaunch<Operands>& launch, State s) {
  constexpr int V = P::kVector, T = P::kThreads;
  using Value = typename Out::Value;
  const auto origin = origin_of(launch.indexer);
  const auto step = dense_step<Operands, In, Out>();
  const int head = misaligned_head<Out, V>(s, origin, step);
#pragma unroll 1
  for (int i = threadIdx.x; i < head && blockIdx.x == 0; i += T)
    copy_dense_items<In, Out, T, 1>(s, i, launch.count, origin, step);

  const auto start = origin.advanced(step, head);
  const i64 first = head + i64{blockIdx.x} * (T * P::kItems);
  if (first + T * P::kItems > launch.count || !In::template wide<V>(s, start, step) ||
      !Out::template wide<V>(s, start, step)) {
    constexpr int kBatch = P::kItems % 16 == 0 ? 16 : P::kItems;
#pragma unroll 1
    for (int done = 0; done < P::kItems; done += kBatch) {
      copy_dense_items<In, Out, T, kBatch>(s, first + done * T + threadIdx.x, launch.count, origin,
                                           step);
    }
    return;
  }

  const auto at = origin.advanced(step, first + threadIdx.x * V);
  typename In::template Raw<V> raw[P::kPacks];
#pragma unroll
  for (int k = 0; k < P::kPacks; ++k)
    raw[k] = In::template fetch<V, true>(s, at.advanced(step, k * T * V), step, V);
#pragma unroll
  for (int k = 0; k < P::kPacks; ++k) {
    Pack<Value, V> pack;
#pragma unroll
    for (int j = 0; j < V; ++j)
      set_part(pack, j * sizeof(Value), convert<Value>(In::template item<V>(s, raw[k], j)));
    Out::template store<V, true>(s, at.advanced(step, k * T * V), step, pack, (1 << V) - 1);
  }
}

template <class In, class Out, class P, int Operands>
WF_INLINE void transform_strided(const TransformLaunch<Operands>& launch, State s) {
  copy_items<In, Out, P::kThreads, P::kItems, Operands>(
      s, i64{blockIdx.x} * (P::kThreads * P::kItems) + threadIdx.x, launch.count,
      [&](u64* indices, Cursor<Operands>* places) {
        locate<P::kItems>(launch.indexer, indices, places);
      });
}

}  // namespace wf
