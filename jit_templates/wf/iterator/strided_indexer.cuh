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

}  // namespace wf
