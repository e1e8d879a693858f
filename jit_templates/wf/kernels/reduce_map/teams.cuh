// How a team of threads folds the staged items of a line, and how a warp takes a whole tile of
// lines through all stages.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/kernels/reduce_map/line.cuh"
#include "wf/kernels/reduce_map/staging.cuh"
#include "wf/warp/reduce.cuh"

namespace wf {

// A short line with ragged ends goes as singles, since a warp would wait for both kinds in turn.
template <int V>
WF_INLINE bool wants_packs(int count) {
  return count % V == 0 || count >= 4 * V;
}

// Folds this thread's share of `count` items, the first of which is at `position`. The threads that
// get items come first in the team, as a warp's reduce needs.
template <class S, int V, bool Unrolled = false, class L>
WF_INLINE auto fold_share(State s, const L& line, Staged<typename L::Item> items, int count,
                          i64 position, Team team, bool with_packs = true) {
  auto acc = S::nothing();
  const auto add = [&]<int N>(Width<N>, int i) {
    join<typename S::F>(s, acc,
                        {line.template fold<S, N>(s, items.template read<N>(i), position + i)});
  };
  if constexpr (S::F::kCommutative) {
    deal<Unrolled>(Cut<V>(items.first, count, with_packs), team, add);
  } else {
    // Each thread takes neighbouring items. An odd number of them keeps it off its neighbours'
    // banks.
    const int share = (count + team.lanes - 1) / team.lanes | 1;
#pragma unroll 1
    for (int i = team.lane * share; i < min(count, (team.lane + 1) * share); ++i)
      add(Width<1>{}, i);
  }
  return acc;
}

// Reduces each aligned group of `lanes` lanes, and gives all of them the result.
template <class S, class Acc>
WF_INLINE Acc warp_all_reduce(State s, Maybe<Acc> acc, int lanes) {
  if constexpr (S::kSymmetric) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      if (distance >= lanes) break;
      const Acc other = move_words(
          acc.value, [=](u32 word) { return __shfl_xor_sync(kAllLanes, word, distance); });
      acc.value = S::F::combine(s, acc.value, other);
    }
    return acc.value;
  } else {
    if (lanes == 1) return acc.value;
    warp_reduce<typename S::F>(s, acc, lanes);
    return broadcast(acc.value, threadIdx.x % 32 & -lanes);
  }
}

// Whole lines in the shared memory of one warp. Outputs are staged too, so that they leave in
// packs however short the lines are. They replace the items where they have the same size.
template <class L, int V, int Operands>
class WarpTile {
 public:
  using Item = typename L::Item;

  // Loads `count` items, from flat index `first`.
  WF_INLINE WarpTile(const LinesLaunch<Operands>& launch, State s, i64 first, int count)
      : span_(launch, first, count) {
    u32 bytes = staged_bytes(launch.tile_items, V, sizeof(Item));
    if constexpr (L::kMaps) {
      constexpr u32 kOutputSize = sizeof(typename L::Out::Value);
      if constexpr (kOutputSize != sizeof(Item)) {
        outputs_at_ = bytes;
        bytes += staged_bytes(launch.tile_items, V, kOutputSize);
      }
    }
    items_ = load_span<typename L::In, V>(s, span_, dynamic_shared() + threadIdx.x / 32 * bytes,
                                          whole_warp());
    __syncwarp();
  }

  // Each group of `lanes` lanes takes the line that starts at item `begin`, if it is `present`.
  WF_INLINE void run(State s, bool present, i64 number, int begin, int length, int lanes) const {
    const Team team{static_cast<int>(threadIdx.x) & (lanes - 1), lanes};
    const Staged<Item> items = items_.from(begin);
    const int count = present ? length : 0;
    // Segments, which have no operands, differ in length, so all of a round choose by their lanes.
    const bool with_packs = Operands == 0 ? lanes > 1 : wants_packs<V>(count);
    L line(s, number, length, present);
    L::each_stage([&]<class S>(S) {
      const auto share = fold_share<S, V, true>(s, line, items, count, 0, team, with_packs);
      line.template settle<S>({warp_all_reduce<S>(s, share, lanes), count > 0});
    });
    if (present && team.lane == 0) line.write(s);
    if constexpr (L::kMaps) {
      __syncwarp();
      deal<true>(Cut<V>(items.first, count, with_packs), team, [&]<int N>(Width<N>, int i) {
        outputs().template pack<N>(begin + i) =
            line.template map<N>(s, items.template read<N>(i), i);
      });
    }
  }

  // After it, the shared memory is free for another tile.
  WF_INLINE void store(State s) const {
    __syncwarp();
    if constexpr (L::kMaps) {
      store_span<typename L::Out, V>(s, span_, whole_warp(), [&]<int N>(Width<N>, int i) {
        return outputs().template read<N>(i);
      });
      __syncwarp();
    }
  }

 private:
  static WF_INLINE Team whole_warp() { return {static_cast<int>(threadIdx.x % 32), 32}; }
  WF_INLINE auto outputs() const {
    return Staged<typename L::Out::Value>{items_.tile + outputs_at_, items_.first};
  }

  Span<Operands> span_;
  Staged<Item> items_;
  u32 outputs_at_ = 0;
};

}  // namespace wf
