// Compaction in one pass. A warp marks the items of its warp tile that go to each output, and
// gathers them in shared memory. The decoupled look-back tells it how many came before, and it then
// writes them with coalesced stores.
//
// A rule says what is marked and written:
//
//   Payload                              what is gathered of an item
//   kWays, kRest                         1 or 2 outputs; whether a further one takes the rest
//   Rule(launch, state, warp_tile)       loads the warp tile
//   marks(k, real)                       a bit for each item of a pack, the low half for output 0
//   kTestsOnce                           whether it must test only the items with a bit in `real`
//   kAnyPlace                            whether payload() is quick for a j that is no constant
//   payload(k, j)                        of item j of a pack
//   write<Way>(first, count, gathered)   called by the warp; Way is kWays for the rest
#pragma once

#include "wf/core/comparisons.cuh"
#include "wf/grid/look_back.cuh"
#include "wf/warp/scan.cuh"
#include "wf/warp/tile.cuh"

namespace wf {

template <int Ways>
struct Counts {
  i64 of[Ways];

  static WF_INLINE Counts combine(State, const Counts& a, const Counts& b) {
    Counts sum;
#pragma unroll
    for (int way = 0; way < Ways; ++way) sum.of[way] = a.of[way] + b.of[way];
    return sum;
  }
};

template <class Count, int Ways>
WF_INLINE void put_counts(State s, const Counts<Ways>& counts) {
#pragma unroll
  for (int way = 0; way < Ways; ++way)
    Count::put(s, way, static_cast<typename Count::Value>(counts.of[way]));
}

// How many of `count` items from `first` on there is room for.
WF_INLINE int with_room(i64 first, int count, i64 capacity) {
  return max(min(capacity - first, i64{count}), i64{0});
}

// The lanes of a warp share out the numbers below `count`.
template <class Visit>
WF_INLINE void for_lanes(int count, Visit visit) {
#pragma unroll 2
  for (int i = threadIdx.x % 32; i < count; i += 32) visit(i);
}

template <class Rule, class Count, class P, class Launch>
WF_INLINE void compact(const Launch& launch, State s) {
  using Payload = typename Rule::Payload;
  using Totals = Counts<Rule::kWays>;
  constexpr int K = P::kPacks;
  if (launch.count == 0) {
    if (threadIdx.x == 0) put_counts<Count>(s, Totals{});
    return;
  }

  const WarpTile<P> warp_tile(take_tile(launch.tickets), launch.count);
  Rule rule(launch, s, warp_tile);
  u32 marks[K], ranks[K];
  if (Rule::kTestsOnce && !warp_tile.full()) {
#pragma unroll
    for (int k = 0; k < K; ++k) marks[k] = rule.marks(k, warp_tile.mask(k));
  } else {
#pragma unroll
    for (int k = 0; k < K; ++k) marks[k] = rule.marks(k, warp_tile.kWholePack);
  }
  if (!Rule::kTestsOnce && !warp_tile.full()) {
#pragma unroll
    for (int k = 0; k < K; ++k) marks[k] &= warp_tile.mask(k) * 0x10001;
  }
  const u32 total = rank_marks<K, Rule::kWays>(marks, ranks);
  const u32 firsts = total & 0xffff, seconds = Rule::kWays == 2 ? total >> 16 : 0;

  // Gather the items of the first output, then those of the second, then the rest.
  Payload* gathered =
      shared_tile<P, Payload, P::kThreads * P::kItems>() + threadIdx.x / 32 * warp_tile.kItems;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    u32 first = ranks[k] & 0xffff, second = Rule::kWays == 2 ? ranks[k] >> 16 : 0;
    u32 rest = firsts + seconds + warp_tile.place(k) - first - second;
    second += firsts;
    if constexpr (Rule::kAnyPlace && P::kVector >= 8) {
      if (firsts < warp_tile.kItems / 16) {
#pragma unroll 1
        for (u32 left = marks[k]; left != 0; left &= left - 1)
          gathered[first++] = rule.payload(k, __ffs(left) - 1);
        continue;
      }
    }
#pragma unroll
    for (int j = 0; j < P::kVector; ++j) {
      const bool to_first = marks[k] >> j & 1,
                 to_second = Rule::kWays == 2 && marks[k] >> (16 + j) & 1;
      if (to_first || to_second || Rule::kRest) {
        gathered[to_first ? first : to_second ? second : rest] = rule.payload(k, j);
      }
      first += to_first;
      second += to_second;
      rest += !to_first && !to_second;
    }
  }

  Totals own{firsts};
  if constexpr (Rule::kWays == 2) own.of[1] = seconds;
  const Maybe<Totals> earlier =
      DecoupledLookBack<Totals, Totals>::template exclusive_prefix<P::kThreads>(s, launch.statuses,
                                                                                own);
  const Totals before = earlier.valid ? earlier.value : Totals{};
  if (own_tile() + 1 == gridDim.x && threadIdx.x + 1 == P::kThreads)
    put_counts<Count>(s, Totals::combine(s, before, own));

  rule.template write<0>(before.of[0], with_room(before.of[0], firsts, launch.capacity), gathered);
  i64 rest = warp_tile.first - before.of[0];
  if constexpr (Rule::kWays == 2) {
    rule.template write<1>(before.of[1], with_room(before.of[1], seconds, launch.capacity),
                           gathered + firsts);
    rest -= before.of[1];
  }
  if constexpr (Rule::kRest) {
    rule.template write<Rule::kWays>(
        rest, with_room(rest, warp_tile.count - firsts - seconds, launch.capacity),
        gathered + firsts + seconds);
  }
}

}  // namespace wf
