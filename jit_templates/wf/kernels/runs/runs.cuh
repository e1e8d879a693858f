// Runs of equal keys, in one pass. A key that differs from the one before it is the head of a run.
//
// Unique keeps the heads, as a rule of the compaction in grid/compact.cuh. Reduce-by-key also makes
// a segmented scan of the values. Its decoupled look-back gives each warp both the number of
// earlier runs and the fold of the run that is still open.
#pragma once

#include "wf/grid/compact.cuh"
#include "wf/warp/runs.cuh"

namespace wf {

template <class Key, class Values>
struct KeyAndValue {
  Key key;
  typename Values::Value value;
};
template <class Key>
struct KeyAndValue<Key, void> {
  Key key;
};

template <class Keys, class Values, class Equal, class OutKeys, class OutValues, class P>
class Unique {
  static constexpr bool kValues = !kSame<Values, void>;
  State s_;
  RunKeys<Keys, Equal, P> keys_;
  WarpLoad<Values, P> values_;

 public:
  using Payload = KeyAndValue<typename Keys::Value, Values>;
  static constexpr int kWays = 1;
  static constexpr bool kRest = false;
  static constexpr bool kAnyPlace = false;
  static constexpr bool kTestsOnce = false;

  WF_INLINE Unique(const CompactLaunch&, State s, const WarpTile<P>& warp_tile)
      : s_(s), keys_(s, warp_tile), values_(s, warp_tile) {
    keys_.unpack(s, warp_tile);
    values_.unpack(s, warp_tile);
  }

  WF_INLINE u32 marks(int k, u32) { return keys_.heads(k); }
  WF_INLINE Payload payload(int k, int j) const {
    Payload both{keys_.item(k, j)};
    if constexpr (kValues) both.value = values_.item(k, j);
    return both;
  }
  template <int>
  WF_INLINE void write(i64 first, int count, const Payload* gathered) const {
    for_lanes(count, [&](int i) {
      put_converted<OutKeys>(s_, first + i, gathered[i].key);
      if constexpr (kValues) put_converted<OutValues>(s_, first + i, gathered[i].value);
    });
  }
};

// A head writes its own key, and the fold of the run that it ends. One more head, just past the
// items, ends the last run. Values is void for a run-length encode.
template <class Keys, class Values, class Equal, class F, class OutKeys, class OutValues,
          class Count, class P>
WF_INLINE void reduce_by_key(const CompactLaunch& launch, State s) {
  using Acc = typename F::Acc;
  using Run = OpenRun<F>;
  constexpr int V = P::kVector, K = P::kPacks;
  if (launch.count == 0) {
    if (threadIdx.x == 0) put_counts<Count>(s, Counts<1>{});
    return;
  }

  const WarpTile<P> warp_tile(take_tile(launch.tickets), launch.count);
  RunKeys<Keys, Equal, P> keys(s, warp_tile);
  WarpLoad<Values, P> values(s, warp_tile);
  keys.unpack(s, warp_tile);
  values.unpack(s, warp_tile);
  u32 heads[K], ranks[K];
#pragma unroll
  for (int k = 0; k < K; ++k) heads[k] = keys.heads(k);
  if (const WarpTile<P> loaded(own_tile(), launch.count); !loaded.full()) {
#pragma unroll
    for (int k = 0; k < K; ++k) {
      const u32 past = loaded.count - loaded.place(k);
      heads[k] = (heads[k] & loaded.mask(k)) | (past < V ? 1 << past : 0);
    }
  }
  const u32 count = rank_marks<K, 1>(heads, ranks);

  // Gather each head's key, and the fold of the run that it ends. The first of those runs may have
  // begun before the warp tile, and is completed after the look-back.
  struct Gathered {
    typename Keys::Value keys[WarpTile<P>::kItems];
    Acc folds[WarpTile<P>::kItems];
  };
  Gathered& gathered = shared_tile<P, Gathered, P::kThreads / 32>()[threadIdx.x / 32];
  WarpTileScan<F, K> scan;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    // Fold the pack twice: first for the warp's scan, and then from that scan's result.
    Acc run = F::start(values.item(k, 0), 0);
    const auto take = [&](int j) {
      const Acc item = F::start(values.item(k, j), 0);
      run = heads[k] >> j & 1 ? item : F::combine(s, run, item);
    };
#pragma unroll
    for (int j = 1; j < V; ++j) take(j);
    scan.template add<true>(s, k, run, heads[k] != 0);

    run = scan.before[k];
    u32 rank = ranks[k];
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (heads[k] >> j & 1) {
        gathered.keys[rank] = keys.item(k, j);
        gathered.folds[rank] = run;
      }
      rank += heads[k] >> j & 1;
      if (j == 0 && !scan.within(k).valid) {
        run = F::start(values.item(k, 0), 0);
      } else if (j + 1 < V) {
        take(j);
      }
    }
  }

  const Maybe<Run> before = DecoupledLookBack<Run, Run>::template exclusive_prefix<P::kThreads>(
      s, launch.statuses, Run::of(scan.total, count));
  const i64 first = before.valid ? before.value.heads() : 0;
  if (threadIdx.x % 32 == 0 && count > 0 && before.valid) {
    gathered.folds[0] =
        heads[0] & 1 ? before.value.fold() : F::combine(s, before.value.fold(), gathered.folds[0]);
  }
  __syncwarp();

  const WarpTile<P> written(own_tile(), launch.count);
  const bool last = written.count >= 0 && !written.full();
  if (last && threadIdx.x % 32 == 0) put_counts<Count>(s, Counts<1>{first + count - 1});
  for_lanes(with_room(first, count - last, launch.capacity),
            [&](int i) { put_converted<OutKeys>(s, first + i, gathered.keys[i]); });
  const int skipped = !before.valid;
  const i64 ended = first - 1 + skipped;
  for_lanes(with_room(ended, count - skipped, launch.capacity), [&](int i) {
    OutValues::put(s, ended + i,
                   F::template result<typename OutValues::Value>(gathered.folds[i + skipped], 0));
  });
}

}  // namespace wf
