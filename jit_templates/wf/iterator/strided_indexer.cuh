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

// The same for one item, in as little code as can be. It moves `at` along the dimensions from
// `first` on, of which there is at least one.
template <int Operands>
WF_INLINE Cursor<Operands> locate_from(const StridedIndexer<Operands>& indexer, u64 index,
                                       u32 first, Cursor<Operands> at) {
#pragma unroll 1
  for (u32 d = first;; ++d) {
    const bool last = d + 1 == indexer.rank;
    const u64 distance = last ? index : take_digit(index, indexer.extents[d]);
#pragma unroll
    for (int i = 0; i < Operands; ++i) at.at[i] += distance * indexer.operands[i].strides[d];
    if (last) return at;
  }
}

template <int Operands>
WF_INLINE Cursor<Operands> locate(const StridedIndexer<Operands>& indexer, u64 index) {
  return locate_from(indexer, index, 0, origin_of(indexer));
}

template <int Operands>
WF_INLINE Cursor<Operands> strides_along(const StridedIndexer<Operands>& indexer, int dimension) {
  Cursor<Operands> step;
#pragma unroll
  for (int i = 0; i < Operands; ++i) step.at[i] = indexer.operands[i].strides[dimension];
  return step;
}

// A row lies along the first dimension, and a plane along the first two. These are the breaks of a
// pack that starts `left` items before the end of a row. `row_starts` is that of parameters.h.
template <int V>
WF_INLINE u32 breaks_in_pack(u32 row_starts, u64 left) {
  return left < V ? row_starts << static_cast<u32>(left) & ((1u << V) - 1) : 0;
}

// The step of a pack that stays in its plane.
template <int Operands>
WF_INLINE LooseCursor<Operands> pack_step(const StridedIndexer<Operands>& indexer, u32 breaks) {
  const Cursor<Operands> step = strides_along(indexer, 0);
  const i64 length = indexer.extents[0].value;
  return {step, strides_along(indexer, 1).advanced(step, -length), breaks};
}

}  // namespace wf
