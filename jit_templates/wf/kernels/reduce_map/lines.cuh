// Reduce-then-map over lines of one length. Items are read once into shared memory, where every
// stage and the final map find them.
//
// short_lines: a warp takes a tile of whole lines, and a group of its lanes takes each line. Warps
// never wait for each other. long_lines: a block takes a slice of a line, as slices.cuh tells.
#pragma once

#include "wf/kernels/reduce_map/slices.cuh"

namespace wf {

template <class L, class P, int Operands>
WF_INLINE void short_lines(const LinesLaunch<Operands>& launch, State s) {
  const i64 first = (i64{blockIdx.x} * (P::kThreads / 32) + threadIdx.x / 32) * launch.tile_lines;
  if (first >= launch.lines) return;
  const int lines = min(launch.lines - first, i64{launch.tile_lines});
  const int length = launch.length, shift = 31 - __clz(launch.lanes);
  const WarpTile<L, P::kVector, Operands> tile(launch, s, first * length, lines * length);
#pragma unroll 1
  for (int done = 0; done < lines; done += 32 >> shift) {
    const int i = done + (threadIdx.x % 32 >> shift);
    tile.run(s, i < lines, line_number(launch, first + i), i * length, length, launch.lanes);
  }
  tile.store(s);
}

template <int Operands>
WF_INLINE Slice slice_of(const LinesLaunch<Operands>& launch, i64 turn, u32 index) {
  return {line_number(launch, turn),         launch.length, turn * launch.length, index, turn,
          turn * launch.slices.value + index};
}

template <int Operands>
WF_INLINE u32 block_in_turn(const LinesLaunch<Operands>& launch) {
  return launch.backward ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

template <class L, class P, int Operands>
WF_INLINE void long_lines(const LinesLaunch<Operands>& launch, State s) {
  u32 turn = block_in_turn(launch);
  const u32 index = take_digit(turn, launch.slices);
  run_slice<L, P, true>(launch, s, slice_of(launch, turn, index), launch.pass);
}

template <class L, class P, int Operands>
WF_INLINE void join_slices(const LinesLaunch<Operands>& launch, State s) {
  const u32 groups = P::kThreads / launch.join_lanes, group = threadIdx.x / launch.join_lanes;
  const i64 turn = i64{blockIdx.x} * groups + group;
  const bool present = group < groups && turn < launch.lines;
  join_partials<L, P>(launch, s, slice_of(launch, turn, 0), present ? launch.slices.value : 0,
                      launch.join_lanes);
}

}  // namespace wf
