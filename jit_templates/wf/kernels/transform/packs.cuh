// A transform in packs, of operands that are not all dense: broadcast, sliced or transposed. A pack
// lies along the innermost dimension, and each operand moves it as widely as it can.
//
// Packs usually follow one another in memory order, across the ends of rows. If some operand is
// transposed, a block takes a tile of the two innermost dimensions instead, and a warp takes a
// patch of it that is a whole sector long in both. So no shared memory is needed.
#pragma once

#include "wf/kernels/transform/transform.cuh"

namespace wf {

// Where a pack lies, and how many of its items its step reaches.
template <int Operands>
struct PackPlace {
  Cursor<Operands> at;
  u32 breaks;  // see LooseCursor
  int items;
};

// `unit` counts the packs of the block. Its bits give, from the lowest: a lane's pack and its row
// in the patch, and then the patch's column and its row in the tile.
template <int V, int Operands>
WF_INLINE PackPlace<Operands> place_in_tile(const PacksLaunch<Operands>& launch,
                                            const Cursor<Operands>& corner, i64 columns_left,
                                            i64 rows_left, u32 unit) {
  const u32 lane = unit % 32, patch = unit / 32;
  const u32 lane_bits = launch.lane_bits, patch_bits = launch.width_bits - lane_bits;
  const u32 column =
      ((lane & ((1 << lane_bits) - 1)) | (patch & ((1 << patch_bits) - 1)) << lane_bits) * V;
  const u32 row = lane >> lane_bits | patch >> patch_bits << (5 - lane_bits);
  PackPlace<Operands> place{corner};
#pragma unroll
  for (int i = 0; i < Operands; ++i) {
    const i64* const strides = launch.indexer.operands[i].strides;
    place.at.at[i] += column * strides[0] + row * strides[1];
  }
  if (row < rows_left) place.items = clamp(columns_left - column, i64{0}, i64{V});
  return place;
}

// A pack that leaves its plane is left to move an item at a time.
template <int V, int Operands>
WF_INLINE PackPlace<Operands> place_in_order(const PacksLaunch<Operands>& launch, u64 index) {
  if (index >= launch.count) return {};
  const StridedIndexer<Operands>& indexer = launch.indexer;
  const u64 column = take_digit(index, indexer.extents[0]);
  Cursor<Operands> at = origin_of(indexer).advanced(strides_along(indexer, 0), column);
  u64 row = index;
  if (indexer.rank > 2) {
    row = take_digit(index, indexer.extents[1]);
    at = locate_from(indexer, index, 2, at);
  }
  const u32 breaks = breaks_in_pack<V>(launch.row_starts, indexer.extents[0].value - column);
  const bool stays = row + __popc(breaks) < indexer.extents[1].value;
  return {at.advanced(strides_along(indexer, 1), row), breaks, stays ? V : 1};
}

template <class In, class Out, class P, int Operands>
WF_INLINE void transform_packs(const PacksLaunch<Operands>& launch, State s) {
  constexpr int V = P::kVector, T = P::kThreads, K = P::kPacks;
  static_assert(K <= 32);
  using Value = typename Out::Value;
  const StridedIndexer<Operands>& indexer = launch.indexer;

  Cursor<Operands> corner{};
  i64 columns_left = 0, rows_left = 0;
  if (launch.tiled) {
    u32 outer = blockIdx.x;
    const i64 column = (i64{take_digit(outer, launch.column_tiles)} << launch.width_bits) * V;
    const i64 row = i64{take_digit(outer, launch.row_tiles)} * (T * K >> launch.width_bits);
    const i64 columns = indexer.extents[0].value, rows = indexer.extents[1].value;
    corner = locate(indexer, (outer * rows + row) * columns + column);
    columns_left = columns - column;
    rows_left = rows - row;
  }
  const i64 first = (i64{blockIdx.x} * (T * K) + threadIdx.x) * V;
  const auto place_of = [&](int k) -> PackPlace<Operands> {
    if (launch.tiled)
      return place_in_tile<V>(launch, corner, columns_left, rows_left, k * T + threadIdx.x);
    return place_in_order<V>(launch, first + k * T * V);
  };

  // Move the whole ones.
  PackPlace<Operands> places[K];
  typename In::template Raw<V> raw[K] = {};
  u32 partial = 0;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    places[k] = place_of(k);
    if (places[k].items > 0 && places[k].items < V) partial |= 1U << k;
    if (places[k].items == V)
      raw[k] =
          In::template fetch<V, false>(s, {places[k].at}, pack_step(indexer, places[k].breaks), V);
  }
#pragma unroll
  for (int k = 0; k < K; ++k) {
    if (places[k].items < V) continue;
    Pack<Value, V> pack;
#pragma unroll
    for (int j = 0; j < V; ++j)
      set_part(pack, j * sizeof(Value), convert<Value>(In::template item<V>(s, raw[k], j)));
    Out::template store<V, false>(s, {places[k].at}, pack_step(indexer, places[k].breaks), pack,
                                  (1 << V) - 1);
  }

  // Move the others an item at a time. Outside tiles, they go on in the next row.
#pragma unroll 1
  for (; partial != 0; partial &= partial - 1) {
    const int k = __ffs(partial) - 1;
    PackPlace<Operands> place = places[0];
#pragma unroll
    for (int other = 1; other < K; ++other) place = other == k ? places[other] : place;
    const i64 index = first + k * T * V;
    const int items = launch.tiled ? place.items : min(launch.count - index, i64{V});
#pragma unroll 1
    for (int j = 0; j < items; ++j) {
      const Cursor<Operands> at = j < place.items ? place.at.advanced(strides_along(indexer, 0), j)
                                                  : locate(indexer, index + j);
      const auto item = In::template item<1>(s, In::template fetch<1, false>(s, at, at, 1), 0);
      store_item<Out>(s, at, convert<Value>(item));
    }
  }
}

}  // namespace wf
