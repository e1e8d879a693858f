// A transform in packs, of operands that are not all dense: broadcast, sliced or transposed. A pack
// lies along the innermost dimension, and each operand moves it as widely as it can.
//
// Packs usually follow one another in memory order, across the ends of rows. If some operand is
// transposed, the items are seen as a matrix, down whose columns that operand runs. A block takes a
// tile of it, and a warp takes a patch that is a whole sector long both ways. So no shared memory
// is needed.
#pragma once

#include "wf/kernels/transform/transform.cuh"

namespace wf {

// Some items that follow one another in the flat index.
struct PackItems {
  u64 first;
  int count;
};

// `unit` counts the packs of the block. Its bits give, from the lowest: a lane's pack and its row
// in the patch, and then the patch's column and its row in the tile.
template <int V, int Units, int Operands>
WF_INLINE PackItems pack_in_tile(const PacksLaunch<Operands>& launch, u32 unit) {
  const u32 lane = unit % 32, patch = unit / 32;
  const u32 lane_bits = launch.lane_bits, patch_bits = launch.width_bits - lane_bits;
  u32 row_tile = blockIdx.x;
  const i64 column_tile = take_digit(row_tile, launch.column_tiles);
  const u32 pack = (lane & ((1 << lane_bits) - 1)) | (patch & ((1 << patch_bits) - 1)) << lane_bits;
  const i64 column = (column_tile << launch.width_bits | pack) * V;
  const i64 row = i64{row_tile} * (Units >> launch.width_bits) +
                  (lane >> lane_bits | patch >> patch_bits << (5 - lane_bits));
  const int count = clamp(launch.columns - column, i64{0}, i64{V});
  return {static_cast<u64>(row * launch.columns + column), row < launch.rows ? count : 0};
}

template <int V, int Units, int Operands>
WF_INLINE PackItems pack_in_order(const PacksLaunch<Operands>& launch, u32 unit) {
  const i64 first = (i64{blockIdx.x} * Units + unit) * V;
  return {static_cast<u64>(first), static_cast<int>(clamp(launch.count - first, i64{0}, i64{V}))};
}

// Where a pack lies. It is `whole` if it has all its items, and does not leave its plane.
template <int Operands>
struct PackPlace {
  Cursor<Operands> at;
  u32 breaks;  // see LooseCursor
  bool whole;
};

template <int V, int Operands>
WF_INLINE PackPlace<Operands> place_pack(const PacksLaunch<Operands>& launch, PackItems items) {
  if (items.count < V) return {};
  const StridedIndexer<Operands>& indexer = launch.indexer;
  u64 index = items.first;
  const u64 column = take_digit(index, indexer.extents[0]);
  Cursor<Operands> at = origin_of(indexer).advanced(strides_along(indexer, 0), column);
  u64 row = index;
  if (indexer.rank > 2) {
    row = take_digit(index, indexer.extents[1]);
    at = locate_from(indexer, index, 2, at);
  }
  const u32 breaks = breaks_in_pack<V>(launch.row_starts, indexer.extents[0].value - column);
  return {at.advanced(strides_along(indexer, 1), row), breaks,
          row + __popc(breaks) < indexer.extents[1].value};
}

template <class In, class Out, class P, int Operands>
WF_INLINE void transform_packs(const PacksLaunch<Operands>& launch, State s) {
  constexpr int V = P::kVector, T = P::kThreads, K = P::kPacks;
  static_assert(K <= 32);
  using Value = typename Out::Value;
  const StridedIndexer<Operands>& indexer = launch.indexer;

  const auto items_of = [&](int k) {
    return launch.tiled ? pack_in_tile<V, T * K>(launch, k * T + threadIdx.x)
                        : pack_in_order<V, T * K>(launch, k * T + threadIdx.x);
  };

  // Move the whole ones.
  PackPlace<Operands> places[K];
  typename In::template Raw<V> raw[K] = {};
  u32 partial = 0;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    const PackItems items = items_of(k);
    places[k] = place_pack<V>(launch, items);
    if (items.count > 0 && !places[k].whole) partial |= 1U << k;
    if (places[k].whole)
      raw[k] =
          In::template fetch<V, false>(s, {places[k].at}, pack_step(indexer, places[k].breaks), V);
  }
#pragma unroll
  for (int k = 0; k < K; ++k) {
    if (!places[k].whole) continue;
    Pack<Value, V> pack;
#pragma unroll
    for (int j = 0; j < V; ++j)
      set_part(pack, j * sizeof(Value), convert<Value>(In::template item<V>(s, raw[k], j)));
    Out::template store<V, false>(s, {places[k].at}, pack_step(indexer, places[k].breaks), pack,
                                  (1 << V) - 1);
  }

  // Move the others an item at a time.
#pragma unroll 1
  for (; partial != 0; partial &= partial - 1) {
    const PackItems items = items_of(__ffs(partial) - 1);
#pragma unroll 1
    for (int j = 0; j < items.count; ++j) {
      const Cursor<Operands> at = locate(indexer, items.first + j);
      const auto item = In::template item<1>(s, In::template fetch<1, false>(s, at, at, 1), 0);
      store_item<Out>(s, at, convert<Value>(item));
    }
  }
}

}  // namespace wf
