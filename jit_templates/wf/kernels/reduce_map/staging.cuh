// Moves items between iterators and a tile in shared memory.
//
// Packs start at multiples of V in the flat index, in the tile as in memory. So a line of any
// length moves mostly in aligned packs, with a few single items at each end.
#pragma once

#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/reduce_map/parameters.h"

namespace wf {

// Threads that share some work.
struct Team {
  int lane, lanes;
};

// Some items that follow one another in the flat index. `Planes` adds a quick way to those that lie
// along the indexer's first two dimensions, and lets their packs cross rows. That takes registers,
// so it is for spans of many short lines.
template <int Operands, bool Planes = true>
struct Span {
  WF_INLINE Span(const LinesLaunch<Operands>& launch, i64 flat_index, int items)
      : indexer(launch.items),
        first(flat_index),
        count(items),
        start(find(0)),
        step(strides_along(indexer, 0)),
        row_starts_(launch.row_starts) {
    u64 row = first;
    if (indexer.rank > 1) column_ = take_digit(row, indexer.extents[0]);
    linear = indexer.rank == 1 || column_ + count <= indexer.extents[0].value;
    planar_ = linear || indexer.rank == 2 ||
              column_ + count <= (indexer.extents[1].value - take_digit(row, indexer.extents[1])) *
                                     indexer.extents[0].value;
  }

  WF_INLINE Cursor<Operands> place(int i) const {
    if (linear) return along(i);
    if (!Planes || !planar_) return find(i);
    u64 rows = column_ + i;
    take_digit(rows, indexer.extents[0]);
    return along(i).advanced(pack_step(indexer, 0).jump, static_cast<u32>(rows));
  }
  // The place in a linear span. If an iterator's packs are wide, its step is known to the compiler.
  template <class Wide = void, int V = 1>
  WF_INLINE Cursor<Operands> along(int i) const {
    Cursor<Operands> known = step;
    if constexpr (V > 1) Wide::densify(known);
    return start.advanced(known, i);
  }
  // Whether the items of each pack lie `step` apart.
  template <int V>
  WF_INLINE bool has_straight_packs() const {
    return linear || indexer.extents[0].value % V == 0;
  }
  // Whether step_at() serves every pack.
  template <int V>
  WF_INLINE bool has_packs() const {
    return (Planes && planar_) || has_straight_packs<V>();
  }
  // The step of the pack that starts at item i.
  template <int V>
  WF_INLINE LooseCursor<Operands> step_at(int i) const {
    if constexpr (!Planes) return {step};
    u64 rest = column_ + i;
    const u64 left = linear ? V : indexer.extents[0].value - take_digit(rest, indexer.extents[0]);
    return pack_step(indexer, breaks_in_pack<V>(row_starts_, left));
  }

  const StridedIndexer<Operands>& indexer;
  i64 first;
  int count;
  Cursor<Operands> start, step;
  bool linear;  // all its items lie `step` apart

 private:
  WF_INLINE Cursor<Operands> find(int i) const { return locate(indexer, first + i); }

  u32 row_starts_;
  u64 column_ = 0;  // of the first item, in the indexer's first dimension
  bool planar_;     // all its items lie along the first two
};

// The same in a range.
template <bool Planes>
struct Span<0, Planes> {
  WF_INLINE Span(const LinesLaunch<0>&, i64 flat_index, int items)
      : first(flat_index), count(items) {}

  WF_INLINE Cursor<1> place(int i) const { return {first + i}; }
  template <class Wide = void, int V = 1>
  WF_INLINE Cursor<1> along(int i) const {
    return place(i);
  }
  template <int V>
  WF_INLINE bool has_straight_packs() const {
    return true;
  }
  template <int V>
  WF_INLINE bool has_packs() const {
    return true;
  }
  template <int V>
  WF_INLINE LooseCursor<1> step_at(int) const {
    return {step};
  }

  i64 first;
  int count;
  Cursor<1> step{1};
  static constexpr bool linear = true;
};

// The row-major index of the line that a launch takes in turn `turn`.
template <int Operands>
WF_INLINE i64 line_number(const LinesLaunch<Operands>& launch, u64 turn) {
  if constexpr (Operands == 0) {
    return turn;
  } else {
    return locate(launch.numbers, turn).at[0];
  }
}

// Cuts `count` items into packs and singles. The first item is number `phase` of its pack.
template <int V>
struct Cut {
  WF_INLINE Cut(int phase, int count, bool with_packs)
      : head(-phase & (V - 1)),
        packs(with_packs ? static_cast<u32>(max(count - head, 0)) / V : 0),
        singles(count - packs * V) {}

  // The index of a pack's first item, and of a single.
  WF_INLINE int pack(int k) const { return head + k * V; }
  WF_INLINE int single(int k) const { return k < head ? k : k + packs * V; }

  int head, packs, singles;
};

// Items in shared memory.
template <class T>
struct Staged {
  template <int V>
  WF_INLINE Pack<T, V>& pack(int i) const {
    return *reinterpret_cast<Pack<T, V>*>(tile + (first + i) * static_cast<int>(sizeof(T)));
  }
  // Without the empty assembly, the compiler would load each small item on its own.
  template <int V>
  WF_INLINE Pack<T, V> read(int i) const {
    Pack<T, V> copy = pack<V>(i);
    if constexpr (V > 1 && sizeof copy % 4 == 0) {
#pragma unroll
      for (u32& word : copy.words) asm("" : "+r"(word));
    }
    return copy;
  }
  WF_INLINE Staged from(int i) const { return {tile, first + i}; }

  char* tile;
  int first;
};

// Stages `count` packs, with Batch loads in flight for each thread. Pack k starts at item from(k)
// of the span, and goes to item to(k) of the tile.
template <class In, int V, int Batch, class Items, class From, class To>
WF_INLINE void load_packs(State s, const Items& span, Staged<typename In::Value> staged, Team team,
                          int count, From from, To to) {
  using Item = typename In::Value;
  if constexpr (kStagesAsync<In, V>) {
    if (span.linear && (V == 1 || In::template wide<V>(s, span.along(from(0)), span.step))) {
#pragma unroll 1
      for (int k = team.lane; k < count; k += team.lanes) {
        copy_async(&staged.template pack<V>(to(k)),
                   In::address(s, span.template along<In, V>(from(k))));
      }
      return;
    }
    if constexpr (V == 1) {
#pragma unroll 1
      for (int k = team.lane; k < count; k += team.lanes)
        copy_async(&staged.template pack<1>(to(k)), In::address(s, span.place(from(k))));
      return;
    }
  }
  const auto stage = [&](int k, const typename In::template Raw<V>& raw) {
    Pack<Item, V> pack;
#pragma unroll
    for (int j = 0; j < V; ++j) set_part(pack, j * sizeof(Item), In::template item<V>(s, raw, j));
    staged.template pack<V>(to(k)) = pack;
  };
  if (V > 1 && !span.linear) {
#pragma unroll 1
    for (int k = team.lane; k < count; k += team.lanes) {
      const auto step = span.template step_at<V>(from(k));
      const decltype(step) at{span.place(from(k))};
      if constexpr (kStagesAsync<In, V>) {
        if (step.breaks == 0 && In::template wide<V>(s, at, step)) {
          copy_async(&staged.template pack<V>(to(k)), In::address(s, at));
          continue;
        }
      }
      stage(k, In::template fetch<V, false>(s, at, step, V));
    }
    return;
  }
#pragma unroll 1
  for (int k = team.lane; k < count; k += Batch * team.lanes) {
    typename In::template Raw<V> raw[Batch];
#pragma unroll
    for (int b = 0; b < Batch; ++b) {
      if (k + b * team.lanes >= count) break;
      const int i = from(k + b * team.lanes);
      const auto at = V > 1 ? span.along(i) : span.place(i);
      raw[b] = V > 1 && In::template wide<V>(s, at, span.step)
                   ? In::template fetch<V, true>(s, at, span.step, V)
                   : In::template fetch<V, false>(s, at, span.step, V);
    }
#pragma unroll
    for (int b = 0; b < Batch; ++b) {
      if (k + b * team.lanes >= count) break;
      stage(k + b * team.lanes, raw[b]);
    }
  }
}

// Waits for what this thread has staged.
template <class In, int V>
WF_INLINE void await_staged() {
  if constexpr (kStagesAsync<In, V>) await_copies();
}

// Stages a span. The team must synchronise before it reads the result.
template <class In, int V, class Items>
WF_INLINE auto load_span(State s, const Items& span, char* tile, Team team) {
  const Staged<typename In::Value> staged{tile, static_cast<int>(span.first & (V - 1))};
  // Singles that need no registers are all in flight at once, and so beat packs with breaks.
  const Cut<V> cut(
      staged.first, span.count,
      kStagesAsync<In, 1> ? span.template has_straight_packs<V>() : span.template has_packs<V>());
  const auto pack = [&](int k) { return cut.pack(k); };
  const auto single = [&](int k) { return cut.single(k); };
  constexpr int kBatch = sizeof(typename In::Value) <= 32 ? 2 : 1;
  load_packs<In, V, kBatch>(s, span, staged, team, cut.packs, pack, pack);
  if constexpr (V > 1)
    load_packs<In, 1, kBatch>(s, span, staged, team, cut.singles, single, single);
  await_staged<In, V>();
  return staged;
}

// Writes a pack that starts at item i of the span. `all_wide` says that every pack is known to be.
template <class Out, int V, class Items>
WF_INLINE void store_in_span(State s, const Items& span, int i,
                             const Pack<typename Out::Value, V>& pack, bool all_wide = false) {
  constexpr u32 kAll = (1 << V) - 1;
  if (V > 1 && all_wide)
    return Out::template store<V, true>(s, span.template along<Out, V>(i), span.step, pack, kAll);
  if constexpr (V == 1) {
    Out::template store<1, false>(s, span.place(i), span.step, pack, kAll);
  } else {
    const auto step = span.template step_at<V>(i);
    Out::template store<V, false>(s, {span.place(i)}, step, pack, kAll);
  }
}

template <int V>
struct Width {
  static constexpr int kItems = V;
};

// Deals out packs and then singles, each from the team's first thread on. visit(width, i) gets the
// index of the first item. `Unrolled` is for where a thread may have a line of narrow singles
// to itself, each of which would cost less than a turn of the loop.
template <bool Unrolled = false, int V, class Visit>
WF_INLINE void deal(const Cut<V>& cut, Team team, Visit visit) {
#pragma unroll 1
  for (int k = team.lane; k < cut.packs; k += team.lanes) visit(Width<V>{}, cut.pack(k));
  if constexpr (V > 1) {
    int k = team.lane;
    if (Unrolled && V >= 4 && team.lanes == 1 && cut.packs == 0) {
      constexpr int kTogether = V >= 8 ? 4 : 2;
#pragma unroll 1
      for (; k + kTogether <= cut.singles; k += kTogether) {
#pragma unroll
        for (int j = 0; j < kTogether; ++j) visit(Width<1>{}, k + j);
      }
    }
#pragma unroll 1
    for (; k < cut.singles; k += team.lanes) visit(Width<1>{}, cut.single(k));
  }
}

// Writes a whole span. make(width, i) gives the outputs from item i on.
template <class Out, int V, class Items, class Make>
WF_INLINE void store_span(State s, const Items& span, Team team, Make make) {
  const Cut<V> cut(span.first & (V - 1), span.count, span.template has_packs<V>());
  const bool all_wide = span.linear && Out::template wide<V>(s, span.along(cut.head), span.step);
  deal(cut, team, [&]<int N>(Width<N> width, int i) {
    store_in_span<Out, N>(s, span, i, make(width, i), all_wide);
  });
}

}  // namespace wf
