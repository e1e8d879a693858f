// Finds an item of an N-d shape in every stream.
#pragma once

#include "wf/iterators.cuh"

namespace wf {

template <int Streams>
WF_INLINE Cursor<Streams> origin_of(const Walk<Streams>& walk) {
  Cursor<Streams> at;
#pragma unroll
  for (int i = 0; i < Streams; ++i) at.at[i] = walk.streams[i].origin;
  return at;
}

// Finds `Count` items at once, which share the loop over the dimensions. It uses up `indices`.
template <int Count, int Streams>
WF_INLINE void locate(const Walk<Streams>& walk, u64* indices, Cursor<Streams>* places) {
  const auto move = [&](int j, u32 d, u64 distance) {
#pragma unroll
    for (int i = 0; i < Streams; ++i) places[j].at[i] += distance * walk.streams[i].strides[d];
  };
#pragma unroll
  for (int j = 0; j < Count; ++j) places[j] = origin_of(walk);
#pragma unroll 1
  for (u32 d = 0; d + 1 < walk.rank; ++d) {
#pragma unroll
    for (int j = 0; j < Count; ++j) move(j, d, take_digit(indices[j], walk.extents[d]));
  }
#pragma unroll
  for (int j = 0; j < Count; ++j) move(j, walk.rank - 1, indices[j]);
}

}  // namespace wf
