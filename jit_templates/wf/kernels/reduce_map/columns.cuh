// Reduce-then-map over lines that run across memory, as the columns of a matrix do.
//
// A block takes a slice of some neighbouring columns, so that its loads are neighbours too. A few
// threads share each column. Each keeps its own items in shared memory, and they join their
// accumulators there in a tree. Columns of several slices take a launch for each pass (slices.cuh).
#pragma once

#include "wf/kernels/reduce_map/column_moves.cuh"
#include "wf/kernels/reduce_map/lines.cuh"

namespace wf {

// Joins the threads of each column in their order, and gives all of them the result.
template <class S, int MostThreads>
WF_INLINE auto column_all_reduce(State s, Maybe<typename S::Acc> acc, Team team, u32 columns) {
  using Slot = Maybe<typename S::Acc>;
  __shared__ Opaque<sizeof(Slot), alignof(Slot)> storage[MostThreads];
  Slot* const own = reinterpret_cast<Slot*>(storage) + threadIdx.x;
  if (team.lanes == 1) return acc;
  *own = acc;
#pragma unroll 1
  for (int distance = 1; distance < team.lanes; distance *= 2) {
    __syncthreads();
    if ((team.lane & (2 * distance - 1)) != 0 || team.lane + distance >= team.lanes) continue;
    join<typename S::F>(s, acc, own[distance * columns]);
    *own = acc;
  }
  __syncthreads();
  return *(own - team.lane * columns);
}

template <class L, class P, int Operands>
WF_INLINE void across_columns(const LinesLaunch<Operands>& launch, State s) {
  using Item = typename L::Item;
  constexpr bool kMayPack = packs_columns(sizeof(Item), P::kVector);
  const u32 columns = launch.tile_columns.value;
  u32 index = block_in_turn(launch), lane = threadIdx.x;
  const u32 column = take_digit(lane, launch.tile_columns);
  const i64 first_turn = i64{take_digit(index, launch.column_tiles)} * columns;
  const i64 turn = first_turn + column;
  const bool present = turn < launch.lines;
  const Team team{static_cast<int>(lane), static_cast<int>(launch.column_lanes.value)};
  const Slice slice = slice_of(launch, turn, index);
  const i64 position = i64{index} * launch.slice_items;
  const int count = min(launch.length - position, i64{launch.slice_items});
  const int pass = launch.pass;
  L line = resume_line<L>(launch, s, slice, pass, present);

  const auto among_lanes = [&](int n) -> int {
    return quotient(n + team.lanes - 1, launch.column_lanes);
  };
  const int share = among_lanes(count);
  Rows rows = L::kCommutative ? Rows{team.lane, team.lanes, among_lanes(count - team.lane)}
                              : Rows{team.lane * share, 1, min(share, count - team.lane * share)};
  const Rows lane_rows = rows;
  if (!present) rows.count = 0;
  const auto packs = [&] {
    return ColumnPacks<P::kVector, Operands>(launch, first_turn, position, column, lane_rows);
  };
  const auto own_span = [&] {
    return Span<Operands, false>(launch, slice.first + position, count);
  };
  const Staged<Item> items{dynamic_shared(), static_cast<int>(threadIdx.x)};
  if (kMayPack && launch.column_packs) {
    if constexpr (kMayPack) packs().template load<typename L::In>(s, items);
    __syncthreads();
  } else {
    load_column<typename L::In>(s, own_span(), items, rows);
  }

  L::each_stage([&]<class S>(S) {
    if (pass != kAllPasses && pass != S::kIndex) return;
    const auto fold = [&](int k) -> Maybe<typename S::Acc> {
      return {
          line.template fold<S, 1>(s, items.template pack<1>(column_slot(k)), position + rows(k))};
    };
    // Items are joined in small groups first, where the compiler knows how many each side holds.
    constexpr int kGroup = sizeof(typename S::Acc) <= 16 ? 4 : 1;
    Maybe<typename S::Acc> acc;
    int k = 0;
#pragma unroll 1
    for (; kGroup > 1 && k + kGroup <= rows.count; k += kGroup) {
      auto group = fold(k);
#pragma unroll
      for (int j = 1; j < kGroup; ++j) join<typename S::F>(s, group, fold(k + j));
      join<typename S::F>(s, acc, group);
    }
#pragma unroll 1
    for (; k < rows.count; ++k) join<typename S::F>(s, acc, fold(k));
    acc = column_all_reduce<S, P::kThreads>(s, acc, team, columns);
    if (pass != kAllPasses && present && team.lane == 0) post_partial(launch, slice, acc.value);
    line.template settle<S>(acc);
  });
  if (pass == kAllPasses && present && team.lane == 0) line.write(s);

  if constexpr (L::kMaps) {
    if (pass != kAllPasses && pass != L::kStages) return;
    using Out = typename L::Out;
    const auto output = [&](int k) {
      return line.template map<1>(s, items.template pack<1>(column_slot(k)), position + rows(k));
    };
    if constexpr (kMayPack && sizeof(typename Out::Value) == sizeof(Item)) {
      if (launch.column_packs && packs().template suit<Out>(s)) {
        const Staged<typename Out::Value> outputs{items.tile, items.first};
#pragma unroll 4
        for (int k = 0; k < rows.count; ++k) outputs.template pack<1>(column_slot(k)) = output(k);
        __syncthreads();
        return packs().template store<Out>(s, outputs);
      }
    }
    const auto write = [&](const Cursor<Operands>& at, int k) {
      Out::template store<1, false>(s, at, at, output(k), 1);
    };
    const Span<Operands, false> span = own_span();
    int k = 0;
    if (span.linear) {
      const auto stride = Cursor<Operands>{}.advanced(span.step, rows.step);
#pragma unroll 1
      for (auto at = span.along(rows.first); k + 2 <= rows.count;
           k += 2, at = at.advanced(stride, 2)) {
        write(at, k);
        write(at.advanced(stride), k + 1);
      }
    }
#pragma unroll 1
    for (; k < rows.count; ++k) write(span.place(rows(k)), k);
  }
}

}  // namespace wf
