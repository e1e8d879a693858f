// Loads long segments that have gaps between them. A thread wants neighbouring items, but those are
// not aligned for wide loads. So its warp copies them to shared memory in the order of its lanes, a
// piece of one segment at a time.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/iterator/iterators.cuh"
#include "wf/kernels/reduce/parameters.h"
#include "wf/warp/shuffle.cuh"

namespace wf {

// S is a GatheredSegments. A whole warp calls each function.
template <class In, class S, class P>
class SegmentPieces {
  using Item = typename In::Value;
  using Items = Pack<Item, P::kVector>;
  static constexpr int I = P::kItems;
  // So many cost about as much as single loads.
  static constexpr int kMostPieces = 4;

  // The items [low, high) of a window. Item i is `origin + i` of the input.
  struct Piece {
    u32 low, high;
    i64 origin;
  };

 public:
  // Starts to copy the warp's part of the `count` items from `origin` on, unless it has too many
  // pieces. Those items lie in `segment` and the later ones.
  static WF_INLINE bool fetch(const SegmentsLaunch& launch, State s, i64 origin, u32 count,
                              i64 segment) {
    const u32 lane = threadIdx.x % 32, first = (threadIdx.x - lane) * I;
    const u32 end = clamp(count, first, first + 32 * I);
    const auto place = [&](i64 i) -> u32 {
      return clamp(S::boundary(launch, s, min(i, launch.segments)) - origin, i64{first}, i64{end});
    };
    Piece own{place(segment + lane), place(segment + lane + 1), origin};
    u32 left = __ballot_sync(kAllLanes, own.low < own.high);
    if (__popc(left) > kMostPieces || broadcast(own.high, 31) < end) return false;
    if (own.low < own.high) own.origin += S::shift(launch, s, segment + lane);
    // Every lane has taken its items of the window before.
    __syncwarp();
#pragma unroll 1
    for (; left != 0; left &= left - 1) copy(s, broadcast(own, __ffs(left) - 1), first + lane);
    return true;
  }

  // Waits for the copies, and reads this thread's items if it `wants` them.
  static WF_INLINE void take(bool wants, Item (&items)[I]) {
    if constexpr (kStagesAsync<In, 1>) await_copies();
    __syncwarp();
    if (!wants) return;
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const Items pack = packs()[threadIdx.x * P::kPacks + k];
#pragma unroll
      for (int j = 0; j < P::kVector; ++j)
        items[k * P::kVector + j] = part_at<Item>(pack, j * sizeof(Item));
    }
  }

 private:
  static WF_INLINE Items* packs() { return shared_array<Items, P::kThreads * P::kPacks>(); }

  // This thread copies item `own` and every 32nd after it, as far as the piece has them.
  static WF_INLINE void copy(State s, const Piece& piece, u32 own) {
    auto* const to = reinterpret_cast<Pack<Item, 1>*>(packs()) + own;
    const auto has = [&](int j) { return own - piece.low + 32 * j < piece.high - piece.low; };
    if constexpr (kStagesAsync<In, 1>) {
      const char* const from = In::address(s, Cursor<1>{piece.origin + own});
#pragma unroll
      for (int j = 0; j < I; ++j) {
        if (has(j)) copy_async(to + 32 * j, from + 32 * j * sizeof(Item));
      }
    } else {
      // Lanes outside the piece load its nearest item, since ptxas keeps few conditional loads in
      // flight.
      Item items[I];
#pragma unroll
      for (int j = 0; j < I; ++j)
        items[j] = In::get(s, piece.origin + clamp(own + 32 * j, piece.low, piece.high - 1));
#pragma unroll
      for (int j = 0; j < I; ++j) {
        if (has(j)) to[32 * j] = part_at<Pack<Item, 1>>(items[j], 0);
      }
    }
  }
};

}  // namespace wf
