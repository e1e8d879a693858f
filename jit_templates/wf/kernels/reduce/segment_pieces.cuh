// Loads long segments that have gaps between them. A thread wants neighbouring items, but those are
// not aligned for wide loads. So its warp copies them to shared memory in the order of its lanes.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/iterator/iterators.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

// The items [low, high) of a window, which lie in one segment. Item i is `origin + i` of the input.
struct Piece {
  u32 low, high;
  i64 origin;
};

// A whole warp calls, and each lane brings a piece of the warp's items or an empty one. Returns the
// items of this thread.
template <class In, class P>
WF_INLINE const auto* load_pieces(State s, const Piece& own) {
  using Item = typename In::Value;
  using Items = Pack<Item, P::kVector>;
  Items* const packs = shared_array<Items, P::kThreads * P::kPacks>();
  const u32 first = threadIdx.x / 32 * 32 * P::kItems + threadIdx.x % 32;
  auto* const to = reinterpret_cast<Pack<Item, 1>*>(packs) + first;
#pragma unroll 1
  for (u32 left = __ballot_sync(kAllLanes, own.low < own.high); left != 0; left &= left - 1) {
    const Piece piece = broadcast(own, __ffs(left) - 1);
    const auto has = [&](int j) { return first - piece.low + 32 * j < piece.high - piece.low; };
    if constexpr (kStagesAsync<In, 1>) {
      const char* const from = In::address(s, Cursor<1>{piece.origin + first});
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) {
        if (has(j)) copy_async(to + 32 * j, from + 32 * j * sizeof(Item));
      }
    } else {
      // Lanes outside the piece load its nearest item, since ptxas keeps few conditional loads in
      // flight.
      Item items[P::kItems];
#pragma unroll
      for (int j = 0; j < P::kItems; ++j)
        items[j] = In::get(s, piece.origin + clamp(first + 32 * j, piece.low, piece.high - 1));
#pragma unroll
      for (int j = 0; j < P::kItems; ++j) {
        if (has(j)) to[32 * j] = part_at<Pack<Item, 1>>(items[j], 0);
      }
    }
  }
  if constexpr (kStagesAsync<In, 1>) await_copies();
  __syncwarp();
  return packs + threadIdx.x * P::kPacks;
}

}  // namespace wf
