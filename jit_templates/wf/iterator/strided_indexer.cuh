// Turns the index of an item of an N-d shape into its place in every operand. The index is divided
// by each extent in turn, and each remainder is multiplied by the operands' strides.
#pragma once

#include "wf/iterator/iterators.cuh"

namespace wf {

template <int Operands>
WF_INLINE Cursor<Operands> origin_of(const StridedIndexer<Operands>& indexer) {
  Cursor<Operands> at;
#pragma unroll
  for (int i = 0; i < Operands; ++i) at.at[i] = indexer.operands[i].origin;
  return at;
}

// Finds `Count` items at once, which share the loop over the dimensions. It uses up `indices`.
template <int Count, int Operands>
WF_INLINE void locate(const StridedIndexer<Operands>& indexer, u64* indices,
                      Cursor<Operands>* places) {
  const auto move = [&](int j, u32 d, u64 distance) {
#pragma unroll
    for (int i = 0; i < Operands; ++i) places[j].at[i] += distance * indexer.operands[i].strides[d];
  };
#pragma unroll
  for (int j = 0; j < Count; ++j) places[j] = origin_of(indexer);
#pragma unroll 1
  for (u32 d = 0; d + 1 < indexer.rank; ++d) {
#pragma unroll
    for (int j = 0; j < Count; ++j) move(j, d, take_digit(indices[j], indexer.extents[d]));
  }
#pragma unroll
  for (int j = 0; j < Count; ++j) move(j, indexer.rank - 1, indices[j]);
}

// The same for one item, in as little code as can be.
template <int Operands>
WF_INLINE Cursor<Operands> locate(const StridedIndexer<Operands>& indexer, u64 index) {
  Cursor<Operands> at = origin_of(indexer);
#pragma unroll 1
  for (u32 d = 0;; ++d) {
    const bool last = d + 1 == indexer.rank;
    const u64 distance = last ? index : take_digit(index, indexer.extents[d]);
#pragma unroll
    for (int i = 0; i < Operands; ++i) at.at[i] += distance * indexer.operands[i].strides[d];
    if (last) return at;
  }
}

// The step of the pack that starts at item `index`, which is at `at`. If the pack has several
// breaks, they must all be steps along the second dimension.
template <int V, int Operands>
WF_INLINE LooseCursor<Operands> pack_step(const StridedIndexer<Operands>& indexer, u64 index,
                                          const Cursor<Operands>& at) {
  LooseCursor<Operands> step;
#pragma unroll
  for (int i = 0; i < Operands; ++i) step.at[i] = indexer.operands[i].strides[0];
  if (V == 1 || indexer.rank == 1) return step;
  const u64 length = indexer.extents[0].value;
  u64 row = index;
  const u64 left = length - take_digit(row, indexer.extents[0]);
  if (left >= V) return step;
#pragma unroll 1
  for (u32 j = left; j < V; j += min(length, u64{V})) step.breaks |= 1u << j;
  step.jump = locate(indexer, index + left).advanced(at.advanced(step, left), -1);
  return step;
}

}  // namespace wf
