// What the kernels that select by rank share: their items, their lines, and the writing of results.
//
// They work on items that stand for keys, and always keep those in the order of their line. Equal
// items rank by their places, so no two tie, and no result depends on the method or on chance.
#pragma once

#include "wf/core/orders.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/iterator/offsets.cuh"
#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/rank/parameters.h"

namespace wf {

// Mixes the bits of a number. No two numbers give the same result.
WF_INLINE u64 scramble(u64 x) {
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

// Each kind of item has:
//
//   Item, Raw                  Raw is an item as loaded, before any operator has run
//   fetch(state, at), item(state, raw)
//   precedes(state, a, b)
//   kIsKey                     whether the item is the whole key, which then need not be read again

// The part of the key that is compared. With `Radix`, it has the bits of a radix sort.
template <class Keys, class KeyOrder, bool Radix>
struct PartItems {
  using Order = KeyOrder;
  using Item = typename Order::Part;
  using Raw = typename Keys::template Raw<1>;
  static constexpr bool kRadix = Radix;
  static constexpr bool kIsKey = !Order::kExtracts;

  template <class At>
  static WF_INLINE Raw fetch(State s, const At& at) {
    return Keys::template fetch<1, false>(s, at, at, 1);
  }
  static WF_INLINE Item item(State s, const Raw& raw) {
    return Order::part_of(s, Keys::template item<1>(s, raw, 0));
  }
  static WF_INLINE bool precedes(State s, const Item& a, const Item& b) {
    return Order::part_precedes(s, a, b);
  }
};

// The row-major index of a large key.
template <class Keys, class Order>
struct IndexItems {
  using Item = i64;
  using Raw = i64;
  static constexpr bool kRadix = false;
  static constexpr bool kIsKey = false;

  template <class At>
  static WF_INLINE Raw fetch(State, const At& at) {
    return at.at[0];
  }
  static WF_INLINE Item item(State, Raw raw) { return raw; }
  static WF_INLINE bool precedes(State s, Item a, Item b) {
    return Order::precedes(s, Keys::get(s, a), Keys::get(s, b));
  }
};

// The types of a plan. Any iterator but Keys may be void. PerLine gives the k or the ranks of each
// line.
template <RankGoal Goal, u32 Flags, bool Axes, int Operands, class Items, class Keys_,
          class OutKeys, class OutIndices, class Values, class OutValues, class PerLine,
          class Begins, class Ends>
struct Ranking : Items {
  using Keys = Keys_;
  using Item = typename Items::Item;
  using At = Cursor<Operands>;
  using Launch = RankLaunch<Operands>;
  static constexpr RankGoal kGoal = Goal;
  static constexpr bool kBest = Goal == RankGoal::kBest;
  static constexpr bool kSegments = !kSame<Begins, void>;
  static constexpr bool kAxes = Axes;
  static constexpr bool kSorts = (Flags & kRankSorts) != 0;
  static constexpr bool kPropagatesNan = (Flags & kRankPropagatesNan) != 0;
  static constexpr int kSpan = (Flags & kRankPairs) != 0 ? 2 : 1;
  static constexpr bool kListsIndices = (Flags & kRankListsIndices) != 0;
  static constexpr u32 kRunBytes = run_bytes(sizeof(Item));

  // Whether `a` at one place ranks before `b` at another.
  template <class Place>
  static WF_INLINE bool ranks_before(State s, const Item& a, Place a_place, const Item& b,
                                     Place b_place) {
    const bool earlier = a_place < b_place;
    return Items::precedes(s, earlier ? b : a, earlier ? a : b) != earlier;
  }

  // An unsigned number of a radix item's size, which rises with its rank.
  using Number =
      typename Choice<sizeof(Item) >= 8, u64, typename Word<kWidest<sizeof(Item)>>::Type>::Type;
  static WF_INLINE Number number_of(const Item& item) {
    return Items::Order::kDescending ? ~radix_bits(item) : radix_bits(item);
  }

  static WF_INLINE At step(const Launch& launch) {
    At step{1};
#pragma unroll
    for (int i = 0; Axes && i < Operands; ++i) step.at[i] = launch.indexer.operands[i].step;
    return step;
  }

  class Line {
   public:
    At at;  // of its first item
    i64 length;

    // Lines of a view are numbered in the order of memory.
    WF_INLINE Line(const Launch& launch, State s, i64 number)
        : at{}, length(launch.problem.length), number_(number) {
      if constexpr (Axes) {
        at = locate(launch.indexer, number);
      } else if constexpr (kSegments) {
        at.at[0] = offset_at<Begins>(s, number, length);
        if constexpr (kSame<Ends, void>) {
          length = max(offset_at<Begins>(s, number + 1, length) - at.at[0], i64{0});
        } else {
          length = max(offset_at<Ends>(s, number, length) - at.at[0], i64{0});
        }
      }
    }

    WF_INLINE Item item(const Launch& launch, State s, i64 index) const {
      return Items::item(s, Items::fetch(s, at.advanced(step(launch), index)));
    }

    // The line's own k, which is no more than its length.
    WF_INLINE i64 best(const Launch& launch, State s) const {
      const i64 most = min(launch.problem.width, length);
      if constexpr (kSame<PerLine, void>) {
        return most;
      } else {
        const auto own = PerLine::get(s, place(launch, 1, 0));
        return own > 0 ? min(static_cast<u64>(own), static_cast<u64>(most)) : 0;
      }
    }

    // One of the batch's ranks, or -1 if the line has no such rank.
    WF_INLINE i64 rank(const Launch& launch, State s, u32 which) const {
      const RankProblem& problem = launch.problem;
      u64 rank;
      if constexpr (kSame<PerLine, void>) {
        rank = problem.host_ranks[which];
      } else {
        rank = PerLine::get(s, place(launch, problem.ranks_per_line, problem.first_rank + which));
      }
      return rank < static_cast<u64>(length) ? rank : -1;
    }

    // Writes the item of this index to the line's output `slot`.
    WF_INLINE void deliver(const Launch& launch, State s, i64 slot, i64 index,
                           const Item& item) const {
      const RankProblem& problem = launch.problem;
      const i64 to = kSegments && Goal == RankGoal::kPartition ? at.at[0] + slot
                                                               : place(launch, problem.width, slot);
      const At from = at.advanced(step(launch), index);
      if constexpr (!kSame<OutKeys, void>) {
        if constexpr (Items::kIsKey) {
          put_converted<OutKeys>(s, to, item);
        } else {
          put_converted<OutKeys>(
              s, to,
              Keys::template item<1>(s, Keys::template fetch<1, false>(s, from, from, 1), 0));
        }
      }
      if constexpr (!kSame<OutIndices, void>)
        put_converted<OutIndices>(s, to, index + problem.index_base);
      if constexpr (!kSame<Values, void>)
        put_converted<OutValues>(s, to, Values::get(s, from.at[0]));
    }

   private:
    // The row-major index of the line's `slot`, in an array whose lines have `width` of them.
    WF_INLINE i64 place(const Launch& launch, i64 width, i64 slot) const {
      if constexpr (!Axes) return number_ * width + slot;
      u64 outer = at.at[0];
      const i64 column = take_digit(outer, launch.problem.slab);
      return (outer * width + slot) * launch.problem.inner + column;
    }

    i64 number_;
  };

  // The items of a line: those of a list, from `begin` on, or else those of the input.
  struct Source {
    const Item* items;
    const i64* indices;

    WF_INLINE Source(const RankList& list, i64 begin)
        : items(list.items != nullptr ? static_cast<const Item*>(list.items) + begin : nullptr),
          indices(kListsIndices && list.indices != nullptr ? list.indices + begin : nullptr) {}

    WF_INLINE Item item(const Launch& launch, State s, const Line& line, i64 place) const {
      return items != nullptr ? item_at<Item>(items, place) : line.item(launch, s, place);
    }
    WF_INLINE i64 index(i64 place) const { return indices != nullptr ? indices[place] : place; }
  };

  static WF_INLINE void append(const RankList& list, i64 place, const Item& item, i64 index) {
    static_cast<Item*>(list.items)[place] = item;
    if constexpr (kListsIndices) list.indices[place] = index;
  }

  // A line that has fewer than k items leaves holes among the winners, where the host has set all
  // bits. That sorts radix items last, and any other item needs a word that says so.
  struct FlaggedItem {
    Item item;
    u32 hole;
  };
  using Winner = typename Choice<Items::kRadix, Number, FlaggedItem>::Type;

  // Writes one of the best, which come in the order of their line, to the outputs or to the sort.
  static WF_INLINE void award(const Launch& launch, State s, const Line& line, i64 number, i64 slot,
                              i64 index, const Item& item) {
    const RankList& winners = launch.problem.winners;
    if constexpr (!kSorts) return line.deliver(launch, s, slot, index, item);
    const i64 place = number * launch.problem.width + slot;
    if constexpr (Items::kRadix) {
      static_cast<Winner*>(winners.items)[place] = number_of(item);
    } else {
      static_cast<Winner*>(winners.items)[place] = {item};
    }
    winners.indices[place] = index;
  }
};

}  // namespace wf
