// Reduce-then-map over lines that run across memory, as the columns of a matrix do.
//
// A block takes a slice of some neighbouring columns, so that its loads are neighbours too. A few
// threads share each column. Each keeps its own items in shared memory, and they join their
// accumulators there in a tree. Columns of several slices take a launch for each pass (slices.cuh).
#pragma once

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
  const u32 columns = launch.tile_lines;
  u32 index = block_in_turn(launch);
  const i64 turn = i64{take_digit(index, launch.column_tiles)} * columns + threadIdx.x % columns;
  const bool present = turn < launch.lines;
  const Team team{static_cast<int>(threadIdx.x / columns), static_cast<int>(launch.lanes)};
  const Slice slice = slice_of(launch, turn, index);
  const i64 position = i64{index} * launch.slice_items;
  const int count = min(launch.length - position, i64{launch.slice_items});
  const int pass = launch.pass;
  L line = resume_line<L>(launch, s, slice, pass, present);

  // This thread has rows first_row, first_row + row_step and so on.
  const int share = (count + team.lanes - 1) / team.lanes;
  const int first_row = L::kCommutative ? team.lane : team.lane * share;
  const int row_step = L::kCommutative ? team.lanes : 1;
  const int rows = present ? min(share, (count - first_row + row_step - 1) / row_step) : 0;
  const auto row = [&](int k) { return first_row + k * row_step; };
  const auto slot = [&](int k) -> int { return k * blockDim.x; };
  const Span<Operands> span(launch.items, slice.first + position, count);
  const Staged<typename L::Item> items{dynamic_shared(), static_cast<int>(threadIdx.x)};
  load_packs<typename L::In, 1, P::kVector>(s, span, items, {0, 1}, rows, row, slot);
  await_staged<typename L::In, 1>();

  L::each_stage([&]<class S>(S) {
    if (pass != kAllPasses && pass != S::kIndex) return;
    const auto fold = [&](int k) -> Maybe<typename S::Acc> {
      return {line.template fold<S, 1>(s, items.template pack<1>(slot(k)), position + row(k))};
    };
    // Items are joined in small groups first, where the compiler knows how many each side holds.
    constexpr int kGroup = sizeof(typename S::Acc) <= 16 ? 4 : 1;
    Maybe<typename S::Acc> acc;
    int k = 0;
#pragma unroll 1
    for (; kGroup > 1 && k + kGroup <= rows; k += kGroup) {
      auto group = fold(k);
#pragma unroll
      for (int j = 1; j < kGroup; ++j) join<typename S::F>(s, group, fold(k + j));
      join<typename S::F>(s, acc, group);
    }
#pragma unroll 1
    for (; k < rows; ++k) join<typename S::F>(s, acc, fold(k));
    acc = column_all_reduce<S, P::kThreads>(s, acc, team, columns);
    if (pass != kAllPasses && present && team.lane == 0) post_partial(launch, slice, acc.value);
    line.template settle<S>(acc);
  });
  if (pass == kAllPasses && present && team.lane == 0) line.write(s);

  if constexpr (L::kMaps) {
    if (pass != kAllPasses && pass != L::kStages) return;
#pragma unroll 1
    for (int k = 0; k < rows; ++k) {
      store_in_span<typename L::Out, 1>(
          s, span, row(k),
          line.template map<1>(s, items.template pack<1>(slot(k)), position + row(k)));
    }
  }
}

}  // namespace wf
