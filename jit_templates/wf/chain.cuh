// Gives each warp of a launch the fold of all the warps before it, in one pass.
//
// Tiles form groups of 32. A tile folds the totals of those before it in its group, as a fixed
// tree, and the groups before its own from left to right, starting from the latest whose prefix is
// known. So the association never depends on timing, and float results repeat. A block waits only
// for tiles before its own, which tickets.cuh has given to blocks that started earlier.
//
// Many blocks read a box, so none can wipe it: the host clears the boxes for a graph (mail.h).
#pragma once

#include "wf/mailbox.cuh"
#include "wf/tickets.cuh"

namespace wf {

template <class F, class T>
class Chain {
  using Boxes = Mailbox<T>;
  static constexpr u32 kWindow = 16;  // groups that a warp looks back over
  static constexpr u32 kPause = 40;   // nanoseconds between polls

  static WF_INLINE u64 group_slot(u32 group, bool prefix) { return gridDim.x + 2 * group + prefix; }

  // In lane 0, the fold of the tiles before this one in its group.
  static WF_INLINE Maybe<T> tiles_before(State s, const Mail& mail) {
    const u32 tile = own_tile();
    const u32 lane = threadIdx.x % 32, rank = tile % kChainGroup;
    Maybe<T> fold;
    fold.valid = lane < rank;
    while (fold.valid && !Boxes::peek(mail, tile - rank + lane, fold.value)) __nanosleep(kPause);
    __syncwarp();
    fold_lanes<F>(s, fold, 32);
    return fold;
  }

  static WF_INLINE Maybe<T> groups_before(State s, const Mail& mail) {
    const u32 lane = threadIdx.x % 32, group = own_tile() / kChainGroup;
    if (group == 0) return {};
    // The lower lanes poll totals, and the upper ones prefixes.
    const u32 back = lane % kWindow + 1;
    T value;
    int nearest;
    bool arrived = false;
    while (true) {
      if (!arrived && back <= group)
        arrived = Boxes::peek(mail, group_slot(group - back, lane >= kWindow), value);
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
  static WF_INLINE Maybe<T> before(State s, const Mail& mail, const T& warp_total) {
    constexpr int kWarps = Threads / 32;
    struct Shared {
      T warps[kWarps];  // their totals, then their inclusive prefixes
      Maybe<T> tiles, groups;
    };
    Shared& shared = *shared_array<Shared, 1>();
    const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const auto closes_group = [](u32 tile) { return tile % kChainGroup == kChainGroup - 1; };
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
      if (lane == kWarps - 1 && tile + 1 < gridDim.x) Boxes::post(mail, tile, prefix);
      __syncwarp();
      if (lane < kWarps) shared.warps[lane] = prefix;
      group_total = tiles_before(s, mail);
      if (lane == 0) shared.tiles = group_total;
      if (lane == 0 && closes_group(own_tile())) {
        const u32 group = own_tile() / kChainGroup;
        join<F>(s, group_total, Maybe<T>(shared.warps[kWarps - 1]));
        Boxes::post(mail, group_slot(group, group == 0), group_total.value);
      }
    }
    if (warp == kWarps - 1) {
      const Maybe<T> groups = groups_before(s, mail);
      if (lane == 0) shared.groups = groups;
    }
    __syncthreads();

    Maybe<T> fold = shared.groups;
    if (const u32 tile = own_tile(), group = tile / kChainGroup;
        threadIdx.x == 0 && closes_group(tile) && group > 0) {
      Boxes::post(mail, group_slot(group, true), F::combine(s, fold.value, group_total.value));
    }
    join<F>(s, fold, shared.tiles);
    if (warp > 0) join<F>(s, fold, Maybe<T>(shared.warps[warp - 1]));
    return fold;
  }
};

// The fold of the items since the last head of a run, and the number of heads. It is words, so that
// it has no padding (see Maybe).
template <class F>
struct OpenRun {
  using Acc = typename F::Acc;
  using Words = Opaque<(sizeof(Acc) + 3) / 4 * 4, 4>;

  Words words;
  u32 low, high;

  static WF_INLINE OpenRun of(const Acc& fold, u64 heads) {
    OpenRun run{{}, static_cast<u32>(heads), static_cast<u32>(heads >> 32)};
    set_part(run.words, 0, fold);
    return run;
  }
  WF_INLINE Acc fold() const { return part_at<Acc>(words, 0); }
  WF_INLINE i64 heads() const { return u64{high} << 32 | low; }

  static WF_INLINE OpenRun combine(State s, const OpenRun& a, const OpenRun& b) {
    return of(b.heads() != 0 ? b.fold() : F::combine(s, a.fold(), b.fold()), a.heads() + b.heads());
  }
};

// Scans the rows of a stretch, in order. A head starts a new run.
template <class F, int Rows>
struct RowScan {
  using Acc = typename F::Acc;

  Acc before[Rows];  // the open run where this thread's pack begins; none for the stretch's first
  u32 reaching = 0;  // bit k: that run began before the stretch
  Acc total;
  bool any_head = false;

  // `tail` is the fold of the pack, from its last head if it has one.
  template <bool Segmented>
  WF_INLINE void add(State s, int k, Acc tail, bool has_head) {
    const int lane = threadIdx.x % 32;
    const u32 heads = Segmented ? __ballot_sync(kAllLanes, has_head) : 0;
    const u32 so_far = heads & kAllLanes >> (31 - lane);
    const int reach = Segmented ? lane - 31 + __clz(so_far | 1) : lane;
#pragma unroll(sizeof(Acc) <= 16 ? 5 : 1)
    for (int distance = 1; distance < 32; distance *= 2) {
      const Acc earlier = shuffle<true>(tail, distance);
      if (distance <= reach) tail = F::combine(s, earlier, tail);
    }
    if (k > 0 && so_far == 0) tail = F::combine(s, total, tail);
    const Acc left = shuffle<true>(tail, 1);
    before[k] = k > 0 && lane == 0 ? total : left;
    total = broadcast(tail, 31);
    reaching |= u32{!any_head && (heads & ~(kAllLanes << lane)) == 0} << k;
    any_head |= heads != 0;
  }

  WF_INLINE Maybe<Acc> within(int k) const { return {before[k], k > 0 || threadIdx.x % 32 > 0}; }
};

}  // namespace wf
