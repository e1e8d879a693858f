// Selects among the items that a team holds in shared memory. Radix items go by their bit planes,
// and all others by quickselect. Neither moves an item: each thread keeps masks of its own 32.
#pragma once

#include "wf/block/bit_planes.cuh"
#include "wf/kernels/rank/runs.cuh"

namespace wf {

// With `WholeBlock`, the team is the block.
template <class R, bool WholeBlock = false>
class HeldItems {
  using Item = typename R::Item;
  static constexpr int kBits = 8 * sizeof(Item);

 public:
  // `runs` are the team's, and hold `count` items.
  WF_INLINE HeldItems(Team& team, Run<R> runs, int count)
      : team_(team),
        runs_(runs),
        count_(count),
        own_(lowest_bits(items_in_run(count, team.member))) {
    if constexpr (!R::kRadix) {
      team.sync();
    } else if (own_ != 0) {
      make_planes();
    }
  }

  // The start of a search for the item of `rank`. A negative rank finds nothing.
  WF_INLINE RankSearch search_for(int rank) const {
    return {rank >= 0 ? own_ : 0, rank >= 0 ? static_cast<u32>(count_) : 0,
            static_cast<u32>(max(rank, 0))};
  }

  // Finds the item, and those before it. With `Prefix`, the one that is found may be any of those
  // up to the rank. `start` becomes that of a search for the item `gap` ranks further on.
  template <bool Prefix>
  WF_INLINE RankSearch select(State s, RankSearch& start, u32 gap, u32 seed) const {
    RankSearch search = start;
    if constexpr (!R::kRadix) {
      while (team_.any(search.size > 1)) split(s, search, seed = scramble(seed + 1));
    } else {
      if (WholeBlock || team_.size > 32) {
        radix_select<kBits, Prefix, Team::kWarps>(planes(), team_, search, gap, start);
      } else if (team_.size >= 16) {
        radix_select<kBits, Prefix, Team::kWarp>(planes(), team_, search, gap, start);
      } else if (team_.size > 1) {
        radix_select<kBits, Prefix, Team::kLanes>(planes(), team_, search, gap, start);
      } else {
        radix_select<kBits, Prefix, Team::kThread>(planes(), team_, search, gap, start);
      }
      break_ties(team_, search);
    }
    start.rank += gap;
    return search;
  }

  // The place of the lowest item in one of this thread's masks.
  WF_INLINE int place_of(u32 mask) const { return team_.member * kRunItems + __ffs(mask) - 1; }

  // Of the whole team.
  WF_INLINE int nans() const { return team_.sum(__popc(nans_ & own_)); }

  // Replaces the items with a list of places: those of the first `rank` items, that of the item of
  // the rank, and those of the rest. Without `Rest`, the first two parts are one, in the order of
  // the line. A barrier must come before the list is read.
  template <bool Rest>
  WF_INLINE void list_places(const RankSearch& search, int rank) const {
    const u32 first = Rest ? search.before : search.before | search.active;
    // The high half counts the item of the rank.
    const u32 earlier = team_.exclusive_sum(__popc(first) | (Rest && search.active != 0) << 16);
    team_.sync();
    u16* const places = runs_.template as<u16>();
    const auto list = [&](u32 mask, int slot) {
#pragma unroll 1
      for (; mask != 0; mask &= mask - 1) places[slot++] = place_of(mask);
    };
    list(first, earlier & 0xffff);
    if (!Rest || rank < 0) return;
    list(search.active, rank);
    list(own_ & ~first & ~search.active,
         rank + 1 + team_.member * kRunItems - (earlier & 0xffff) - (earlier >> 16));
  }

 private:
  WF_INLINE u32* planes() const { return (runs_ + team_.member).template as<u32>(); }

  // The planes take the place of the run.
  WF_INLINE void make_planes() {
    if constexpr (kBits <= 32) {
      Planes<kBits> own = planes_of<kBits>(planes());
      nans_ = order_planes<Item, R::Order::kDescending, kBits>(own);
      *reinterpret_cast<Planes<kBits>*>(planes()) = own;
    } else {
      // Registers hold only half of the planes at a time. The low words move to the front first.
      u32 high[kRunItems];
#pragma unroll
      for (int j = 0; j < kRunItems; ++j) {
        const u64 number =
            R::number_of(part_at<Item>(reinterpret_cast<const uint2*>(planes())[j], 0));
        nans_ |= u32{number == ~u64{0}} << j;
        planes()[j] = number;
        high[j] = number >> 32;
      }
#pragma unroll
      for (int j = 0; j < kRunItems; ++j) planes()[kRunItems + j] = high[j];
#pragma unroll 1
      for (u32* half = planes(); half < planes() + kBits; half += 32)
        *reinterpret_cast<Planes<32>*>(half) = planes_of<32>(half);
    }
  }

  // One round of quickselect. The pivot always leaves the search, so that ends whatever the order.
  WF_INLINE void split(State s, RankSearch& search, u32 chance) const {
    const u32 own = __umulhi(chance, search.size) - team_.exclusive_sum(__popc(search.active));
    const u32 pivot = own < __popc(search.active) ? 1U << nth_set_bit(search.active, own) : 0;
    const u32 place = team_.sum(pivot != 0 ? place_of(pivot) : 0);
    u32 below = 0;
#pragma unroll 1
    for (u32 rest = search.active ^ pivot; rest != 0; rest &= rest - 1) {
      const u32 other = place_of(rest);
      if (R::ranks_before(s, runs_[other], other, runs_[place], place)) {
        below |= rest & -rest;
      }
    }
    const u32 count = team_.sum(__popc(below));
    if (search.size <= 1) return;
    if (search.rank < count) {
      search = {below, count, search.rank, search.before};
    } else if (search.rank == count) {
      search = {pivot, 1, 0, search.before | below};
    } else {
      search = {search.active ^ below ^ pivot, search.size - count - 1, search.rank - count - 1,
                search.before | below | pivot};
    }
  }

  Team& team_;
  Run<R> runs_;
  int count_;
  u32 own_;
  u32 nans_ = 0;
};

// Writes the `count` best, whose places in `source` are listed in `runs`, from `offset` on.
// `member` is this thread's place among the `threads` that share the work, and `sync` is their
// barrier.
//
// Few enough are sorted here: each counts those that come before it.
template <class R, class Sync>
WF_INLINE void write_best(const typename R::Launch& launch, State s, const typename R::Line& line,
                          i64 number, const typename R::Source& source, Run<R> runs, u32 count,
                          u32 member, u32 threads, Sync sync) {
  using Item = typename R::Item;
  using Counted = typename Choice<R::kRadix, typename R::Number, Item>::Type;
  const u16* const places = runs.template as<u16>();
  Counted* const counted = reinterpret_cast<Counted*>(runs.bytes + padded(2 * count, 16));
  const bool sorts = R::kSorts && launch.problem.winners.items == nullptr;
#pragma unroll 1
  for (u32 i = member; i < count; i += threads) {
    const Item item = source.item(launch, s, line, places[i]);
    if (!sorts) {
      R::award(launch, s, line, number, i, source.index(places[i]), item);
    } else if constexpr (R::kRadix) {
      counted[i] = R::number_of(item);
    } else {
      counted[i] = item;
    }
  }
  if (!sorts) return;
  sync();
#pragma unroll 1
  for (u32 i = member; i < count; i += threads) {
    const Item item = source.item(launch, s, line, places[i]);
    const i64 index = source.index(places[i]);
    const Counted own = counted[i];
    u32 slot = 0;
#pragma unroll(R::kRadix ? 8 : 1)
    for (u32 j = 0; j < count; ++j) {
      if constexpr (!R::kRadix) {
        slot += j != i && R::ranks_before(s, counted[j], j, own, i);
      } else if constexpr (sizeof(Item) == 8) {
        slot += j < i ? counted[j] <= own : counted[j] < own;
      } else {
        slot += (u64{counted[j]} << 32 | j) < (u64{own} << 32 | i);
      }
    }
    line.deliver(launch, s, slot, index, item);
  }
}

}  // namespace wf
