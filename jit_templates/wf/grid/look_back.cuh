// Decoupled look-back: gives each warp of a launch the fold of all the warps before it, in one
// pass. Each block posts the total of its tile at once, and then reads what earlier blocks have
// posted.
//
// Tiles form groups of 32. A tile folds the totals of those before it in its group, as a fixed
// tree, and the groups before its own from left to right, starting from the latest whose prefix is
// known. So the association never depends on timing, and float results repeat. A block waits only
// for tiles before its own, which tickets.cuh has given to blocks that started earlier.
//
// Many blocks read each status, so none can wipe it. In a graph, whose replays share a nonce, the
// host clears the statuses before the launch.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/grid/tickets.cuh"
#include "wf/grid/tile_status.cuh"
#include "wf/warp/reduce.cuh"

namespace wf {

template <class F, class T>
class DecoupledLookBack {
  using Status = TileStatus<T>;
  static constexpr u32 kWindow = 16;  // groups that a warp looks back over
  static constexpr u32 kPause = 40;   // nanoseconds between polls

  static WF_INLINE u64 group_slot(u32 group, bool prefix) { return gridDim.x + 2 * group + prefix; }

  // In lane 0, the fold of the tiles before this one in its group.
  static WF_INLINE Maybe<T> tiles_before(State s, const TileStatusArray& statuses) {
    const u32 tile = own_tile();
    const u32 lane = threadIdx.x % 32, rank = tile % kLookBackGroup;
    Maybe<T> fold;
    fold.valid = lane < rank;
    while (fold.valid && !Status::peek(statuses, tile - rank + lane, fold.value))
      __nanosleep(kPause);
    __syncwarp();
    warp_reduce<F>(s, fold, 32);
    return fold;
  }

  static WF_INLINE Maybe<T> groups_before(State s, const TileStatusArray& statuses) {
    const u32 lane = threadIdx.x % 32, group = own_tile() / kLookBackGroup;
    if (group == 0) return {};
    // The lower half of the warp polls the totals of the nearest groups, and the upper half their
    // inclusive prefixes. It waits for one prefix, and for the totals of all the groups after that
    // one.
    const u32 back = lane % kWindow + 1;
    T value;
    int nearest;
    bool arrived = false;
    while (true) {
      if (!arrived && back <= group)
        arrived = Status::peek(statuses, group_slot(group - back, lane >= kWindow), value);
      const u32 ready = __ballot_sync(kAllLanes, arrived);
      nearest = __ffs(ready >> kWindow) - 1;
      if (nearest >= 0 && nearest < __ffs(~ready | 1 << kWindow)) break;
      __nanosleep(kPause);
    }
    T fold = broadcast(value, kWindow + nearest);
#pragma unroll 1
    while (nearest-- > 0) fold = F::combine(s, fold, broadcast(value, nearest));
    return fold;
  }

 public:
  // The whole block calls, once, with the total of each warp in its last lane.
  template <int Threads>
  static WF_INLINE Maybe<T> exclusive_prefix(State s, const TileStatusArray& statuses,
                                             const T& warp_total) {
    constexpr int kWarps = Threads / 32;
    struct Shared {
      T warps[kWarps];  // their totals, then their inclusive prefixes
      Maybe<T> tiles, groups;
    };
    Shared& shared = *shared_array<Shared, 1>();
    const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const auto closes_group = [](u32 tile) { return tile % kLookBackGroup == kLookBackGroup - 1; };
    if (lane == 31) shared.warps[warp] = warp_total;
    __syncthreads();

    Maybe<T> group_total;
    if (warp == 0) {
      T prefix = shared.warps[min(lane, kWarps - 1)];
#pragma unroll(sizeof(T) <= 16 ? 5 : 1)
      for (int distance = 1; distance < kWarps; distance *= 2) {
        const T earlier = shuffle<true>(prefix, distance);
        if (lane >= distance && lane < kWarps) prefix = F::combine(s, earlier, prefix);
      }
      const u32 tile = own_tile();
      if (lane == kWarps - 1 && tile + 1 < gridDim.x) Status::post(statuses, tile, prefix);
      __syncwarp();
      if (lane < kWarps) shared.warps[lane] = prefix;
      group_total = tiles_before(s, statuses);
      if (lane == 0) shared.tiles = group_total;
      if (lane == 0 && closes_group(own_tile())) {
        const u32 group = own_tile() / kLookBackGroup;
        join<F>(s, group_total, Maybe<T>(shared.warps[kWarps - 1]));
        Status::post(statuses, group_slot(group, group == 0), group_total.value);
      }
    }
    if (warp == kWarps - 1) {
      const Maybe<T> groups = groups_before(s, statuses);
      if (lane == 0) shared.groups = groups;
    }
    __syncthreads();

    Maybe<T> fold = shared.groups;
    if (const u32 tile = own_tile(), group = tile / kLookBackGroup;
        threadIdx.x == 0 && closes_group(tile) && group > 0) {
      Status::post(statuses, group_slot(group, true), F::combine(s, fold.value, group_total.value));
    }
    join<F>(s, fold, shared.tiles);
    if (warp > 0) join<F>(s, fold, Maybe<T>(shared.warps[warp - 1]));
    return fold;
  }
};

}  // namespace wf
