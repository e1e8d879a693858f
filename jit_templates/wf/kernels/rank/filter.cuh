// Lists the items of long lines that lie between the bounds of sample.cuh, in their order, and
// counts those that come before. A block loads a tile, and each thread compares its run with the
// bounds. A decoupled look-back, which starts afresh at each query, tells each warp where its items
// go.
#pragma once

#include "wf/grid/look_back.cuh"
#include "wf/kernels/rank/sample.cuh"

namespace wf {

// A count whose top bit says that a query starts within it.
struct QueryCount {
  static constexpr u64 kStarts = u64{1} << 63;
  u64 word;

  static WF_INLINE QueryCount combine(State, QueryCount a, QueryCount b) {
    return {(b.word & kStarts) != 0 ? b.word : a.word + b.word};
  }
};

WF_INLINE int count_of(u32 mask) { return __popc(mask); }
WF_INLINE int count_of(u64 mask) { return __popcll(mask); }
WF_INLINE int lowest_of(u32 mask) { return __ffs(mask) - 1; }
WF_INLINE int lowest_of(u64 mask) { return __ffsll(mask) - 1; }

// Sets `bit` if `x` comes before `bound`, which is not a NaN. For floats this is assembly, so that
// fast math cannot flush denormal numbers, which the bit planes tell apart.
template <bool Descending, class T>
WF_INLINE void mark_if_before(u32& mask, u32 bit, T x, T bound) {
  if constexpr (!kSame<T, float>) {
    if (Descending ? !(x <= bound) : x < bound) mask |= bit;
  } else if constexpr (Descending) {
    asm("{ .reg .pred p; setp.gtu.f32 p, %1, %2; @p or.b32 %0, %0, %3; }"
        : "+r"(mask)
        : "f"(x), "f"(bound), "r"(bit));
  } else {
    asm("{ .reg .pred p; setp.lt.f32 p, %1, %2; @p or.b32 %0, %0, %3; }"
        : "+r"(mask)
        : "f"(x), "f"(bound), "r"(bit));
  }
}

// Calls visit(j, item) for all 32 radix items of a run, which it reads with wide loads.
template <class R, class Visit>
WF_INLINE void for_whole_run(Run<R> run, Visit visit) {
  using Item = typename R::Item;
  constexpr int kPacked = 16 / sizeof(Item);
#pragma unroll
  for (int first = 0; first < kRunItems; first += kPacked) {
    const uint4 pack = run.template as<uint4>()[first / kPacked];
#pragma unroll
    for (int j = 0; j < kPacked; ++j)
      visit(first + j, convert<Widened<Item>>(part_at<Item>(pack, j * sizeof(Item))));
  }
}

// The mask of the `count` items of a run that come before `bound`. Its first item has the place
// `first`.
template <class R>
WF_INLINE u32 items_before(State s, Run<R> run, i64 first, int count, const RankBound& bound) {
  using Item = typename R::Item;
  const auto item = part_at<Item>(bound.item, 0);
  const int place = clamp(bound.place - first, i64{0}, i64{kRunItems});
  u32 mask = 0;
  if constexpr (R::kRadix) {
    // Ties count in a run that lies wholly before the bound. The next value then serves as a strict
    // bound, so one comparison for each item is enough.
    constexpr bool kDescending = R::Order::kDescending;
    const typename R::Number number = radix_bits(item), next = number + (place == 0    ? 0
                                                                         : kDescending ? -1
                                                                                       : 1);
    if (place != 0 && (kDescending ? next > number : next < number)) {
      if (place == kRunItems) return lowest_bits(count);
    } else if (Item strict; place % kRunItems == 0 && !kSame<Item, bool>) {
      from_radix_bits(next, strict);
      const auto wide = convert<Widened<Item>>(strict);
      if (wide == wide) {
        for_whole_run(run, [&](int j, Widened<Item> x) {
          mark_if_before<kDescending>(mask, 1U << j, x, wide);
        });
        return mask & lowest_bits(count);
      }
    }
  }
#pragma unroll(R::kRadix ? 4 : 1)
  for (int j = 0; j < count; ++j)
    mask |= u32{R::ranks_before(s, Item{run[j]}, j, item, place)} << j;
  return mask;
}

// Notes the run's first NaN, unless an earlier one is known. `left` items follow from its start on.
template <class R>
WF_INLINE void note_nan(Run<R> run, i64 left, RankQuery& query) {
  bool any = false;
  for_whole_run(run, [&](int, auto x) { any |= x != x; });
  if (!any || static_cast<volatile u64&>(query.nan) >= left) return;
  int j = 0;
  while (!is_nan(convert<Widened<typename R::Item>>(run[j]))) ++j;
  atomicMax(&query.nan, static_cast<u64>(left - j));
}

// Calls visit(i, place, index_of(place)) for each of the `total` items that the warp's lanes have
// marked: the i-th, at its place among the warp's items. Their places are first listed in `window`,
// so that neighbouring lanes can take neighbouring i. If all fit, each lane lists its own.
// Otherwise the warp lists some runs at a time.
template <int Window, class Mask, class IndexOf, class Visit>
WF_INLINE void for_marked(Mask mask, u32 total, u16* window, IndexOf index_of, Visit visit) {
  constexpr u32 kItems = 8 * sizeof(Mask);
  const u32 lane = threadIdx.x % 32;
  u32 run = 0;
#pragma unroll 1
  for (u32 done = 0, listed; done < total; done += listed) {
    if (total <= Window) {
      listed = total;
      u32 next = warp_inclusive_sum(count_of(mask)) - count_of(mask);
#pragma unroll 1
      for (; mask != 0; mask &= mask - 1) window[next++] = lane * kItems + lowest_of(mask);
    } else {
      listed = 0;
#pragma unroll 4
      for (int j = 0; j < Window / kRunItems; ++j, ++run) {
        const u32 marks =
            broadcast(static_cast<u32>(mask >> run * kRunItems % kItems), run * kRunItems / kItems);
        if (marks >> lane & 1)
          window[listed + __popc(marks & ~(kAllLanes << lane))] = run * kRunItems + lane;
        listed += __popc(marks);
      }
    }
    __syncwarp();
    i64 next_index = lane < listed ? index_of(window[lane]) : 0;
#pragma unroll 1
    for (u32 i = lane; i < listed; i += 32) {
      // The next index is on its way while this item is written.
      const i64 index = next_index;
      if (i + 32 < listed) next_index = index_of(window[i + 32]);
      visit(done + i, window[i], index);
    }
    __syncwarp();
  }
}

// Blocks wait for one another, so they tend to load at the same time and to compute at the same
// time. A warp keeps the memory busy meanwhile: it asks L2 for a tile that a later block will draw.
template <class R, int Tile>
WF_INLINE void prefetch_tile(const typename R::Launch& launch, State s, u32 id) {
  // A prefetch brings 64 bytes.
  constexpr int kBytes = sizeof(typename R::Keys::Value), kLine = kBytes < 64 ? 64 / kBytes : 1;
  if (launch.level.tiles_ahead == 0 || id >= gridDim.x) return;
  const i64 first = i64{take_digit(id, launch.level.line_tiles)} * Tile;
  u32 which;
  const typename R::Line line(launch, s, line_of_query<R>(launch, id, which));
  const typename R::At step = R::step(launch), start = line.at.advanced(step, first);
  const u32 count = min(line.length - first, i64{Tile});
#pragma unroll 1
  for (u32 i = threadIdx.x % 32 * kLine; i < count; i += 32 * kLine)
    R::Keys::prefetch(s, start.advanced(step, i));
}

template <class R, class P>
WF_INLINE void filter_lines(const typename R::Launch& launch, State s) {
  constexpr int kRuns = filter_runs(P::kItems), kItems = kRuns * kRunItems;
  constexpr int kWarps = P::kThreads / 32, kWarpItems = 32 * kItems;
  using Mask = typename Choice<kRuns == 2, u64, u32>::Type;
  const LevelStep& step = launch.level;
  const bool claimed = step.tiles.count != nullptr;
  if (claimed && blockIdx.x >= *step.tiles.count) return;

  // At the first level, lines can start their loads without waiting for their query.
  u32 id = take_tile(step.tickets), tile, which;
  if (claimed) {
    tile = id;
    id = step.tiles.queries[tile];
    tile -= step.queries[id].first_tile;
  } else {
    tile = take_digit(id, step.line_tiles);
  }
  RankQuery& query = step.queries[id];
  const i64 number = line_of_query<R>(launch, id, which);
  const typename R::Line line(launch, s, number);
  const i64 length = claimed ? query.length : line.length;
  const bool from_list = step.from.items != nullptr;
  const typename R::Source source(step.from, claimed ? query.begin : number * length);

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const i64 warp_first = (i64{tile} * kWarps + warp) * kWarpItems,
            first = warp_first + lane * kItems;
  const int warp_count = clamp(length - warp_first, i64{0}, i64{kWarpItems});
  const Run<R> runs = Run<R>{dynamic_shared()} + warp * 32 * kRuns;
#pragma unroll 1
  for (int part = 0; part < kRuns; ++part) {
    constexpr int kPart = 32 * kRunItems;
    load_rows<R>(launch, s, runs + 32 * part, line, source, from_list, warp_first + part * kPart,
                 clamp(warp_count - part * kPart, 0, kPart), 32);
  }

  if (warp == kWarps / 2 && !claimed && !from_list)
    prefetch_tile<R, kWarps * kWarpItems>(launch, s, own_tile() + step.tiles_ahead);

  const RankBound low = query.low, high = query.high;
  const bool live = claimed || !query.done;
  const i64 room = query.room, next_begin = query.next_begin;
  Mask kept = 0, rest = 0;
  u32 below = 0;
#pragma unroll 1
  for (int part = 0; part < kRuns; ++part) {
    const int run = lane * kRuns + part, count = items_in_run(warp_count, run);
    if (!live || count == 0) break;
    const i64 place = first + part * kRunItems;
    u32 masks[2] = {};
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const RankBound bound = side == 0 ? low : high;
      masks[0] = masks[1];
      masks[1] = bound.place != kNoBound ? items_before<R>(s, runs + run, place, count, bound)
                 : side == 0             ? 0
                                         : lowest_bits(count);
    }
    below += __popc(masks[0]);
    kept |= Mask{masks[1] & ~masks[0]} << part * kRunItems;
    rest |= Mask{lowest_bits(count) & ~masks[1]} << part * kRunItems;
    if constexpr (R::kPropagatesNan) {
      if (step.level == 0) note_nan<R>(runs + run, length - place, query);
    }
  }

  // The pivot of a partition is the last item before its bound, and has been written.
  const bool parts = R::kGoal == RankGoal::kPartition && step.emits;
  const i64 pivot = high.place - 1;
  if (parts && static_cast<u64>(pivot - first) < kItems) kept &= ~(Mask{1} << (pivot - first));

  __shared__ u32 counts_below[kWarps];
  const u32 totals = warp_sum(count_of(kept) | below << 16), total = totals & 0xffff;
  if (lane == 0) counts_below[warp] = totals >> 16;
  const bool starts = tile == 0 && warp == 0;
  const Maybe<QueryCount> earlier =
      DecoupledLookBack<QueryCount, QueryCount>::template exclusive_prefix<P::kThreads>(
          s, step.statuses, {total | (starts ? QueryCount::kStarts : 0)});
  if (!live) return;
  const i64 listed = starts ? 0 : earlier.value.word & ~QueryCount::kStarts;
  if (warp == kWarps - 1) {
    const u32 before = warp_sum(lane < kWarps ? counts_below[lane] : 0);
    if (lane == 0 && before > 0) atomicAdd(&query.before, u64{before});
    if (lane == 0 && warp_first + kWarpItems >= length) query.found = listed + total;
  }

  const auto index_of = [&](u32 place) { return source.index(warp_first + place); };
  constexpr int kWindow = kWarpItems / 4;
  u16* const window = shared_array<u16, kWarps * kWindow>() + warp * kWindow;
  if (R::kGoal == RankGoal::kRanks || !step.emits) {
    // A list that overflows will be written again.
    if (listed + total > room) return;
    for_marked<kWindow>(kept, total, window, index_of, [&](u32 i, u32 place, i64 index) {
      R::append(step.to, next_begin + listed + i, runs[place], index);
    });
  } else if constexpr (R::kBest) {
    const i64 slots = line.best(launch, s) - listed;
    for_marked<kWindow>(kept, total, window, index_of, [&](u32 i, u32 place, i64 index) {
      if (i < slots) R::award(launch, s, line, number, listed + i, index, runs[place]);
    });
  } else if constexpr (R::kGoal == RankGoal::kPartition) {
    const i64 later = line.rank(launch, s, 0) + 1 + warp_first - listed - (pivot < warp_first);
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const i64 slot = side == 0 ? listed : later;
      for_marked<kWindow>(side == 0 ? kept : rest, side == 0 ? total : warp_sum(count_of(rest)),
                          window, index_of, [&](u32 i, u32 place, i64 index) {
                            if (static_cast<u64>(slot + i) < static_cast<u64>(length))
                              line.deliver(launch, s, slot + i, index, runs[place]);
                          });
    }
  }
}

}  // namespace wf
