// Scans items that follow one another, in one pass: a range, ragged segments, or lines of one
// length.
//
// Each warp loads its warp tile into registers and folds it. The decoupled look-back then gives it
// the fold of all earlier items, for which it waits on the blocks before its own. Starting from
// that, it folds its items a second time and writes each result.
#pragma once

#include "wf/grid/look_back.cuh"
#include "wf/kernels/scan/heads.cuh"
#include "wf/warp/scan.cuh"

namespace wf {

// The parts of a scan that every kernel has. Init is void where there is no initial value. With
// `SeedsEach` it has one for each line or segment, whose index a strided kernel keeps as operand 1.
template <class Input, class Output, class Init, class F, bool Exclusive, bool Reverse,
          bool SeedsEach>
struct Scan {
  using In = Input;
  using Out = Output;
  using Fold = F;
  using Acc = typename F::Acc;
  static constexpr bool kSeeded = !kSame<Init, void>;
  static constexpr bool kSeedsEach = SeedsEach;
  static constexpr bool kReverse = Reverse;

  static WF_INLINE Maybe<Acc> seed(State s, i64 index = 0) {
    if constexpr (kSeeded) {
      return F::initial(Init::get(s, index));
    } else {
      return {};
    }
  }

  // Adds an item to the open run, and returns its output.
  static WF_INLINE Acc step(State s, Maybe<Acc>& run, const Acc& item) {
    Acc result = run.value;
    if constexpr (Exclusive && !kSeeded) result = run.valid ? result : F::identity();
    join<F>(s, run, Maybe<Acc>(item));
    return Exclusive ? result : run.value;
  }
};

template <class S, class Heads, class P, int Operands>
WF_INLINE void scan_single_pass(const ScanLaunch<Operands>& launch, State s) {
  using F = typename S::Fold;
  using Acc = typename S::Acc;
  using Out = Directed<typename S::Out, S::kReverse>;
  constexpr int V = P::kVector, K = P::kPacks;
  constexpr bool kSegmented = !kSame<Heads, NoHeads>;

  Cursor<Operands> origin{0};
#pragma unroll
  for (int i = 1; i < Operands; ++i) origin.at[i] = launch.origins[i];
  auto step = dense_step<Operands, typename S::In, typename S::Out>();
  if constexpr (S::kReverse) turn_round(origin, step, launch.count);
  const WarpTile<P> warp_tile(take_tile(launch.tickets), launch.count);
  WarpLoad<Directed<typename S::In, S::kReverse>, P> rows(s, warp_tile, origin, step);
  // heads.cuh describes the bits. An item in no segment counts as a head too.
  u32 marks[K];
  Heads::template mark<S::kReverse>(launch, s, warp_tile, marks);
  const Maybe<Acc> seed = S::kSeedsEach ? Maybe<Acc>() : S::seed(s);
  const auto restart = [&](Maybe<Acc>& run, int k, int j) {
    if (marks[k] >> j & 1) run = {seed.value, seed.valid && (marks[k] >> (16 + j) & 1) == 0};
    if constexpr (S::kSeedsEach) {
      if ((marks[k] >> j & 0x10001) != 1) return;
      const i64 head = warp_tile.first + warp_tile.place(k) + j;
      run = S::seed(s, Heads::template owner<S::kReverse>(launch, head));
    }
  };
  rows.unpack(s, warp_tile);

  // Fold the warp tile.
  WarpTileScan<F, K> scan;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    Maybe<Acc> tail;
#pragma unroll
    for (int j = 0; j < V; ++j) {
      restart(tail, k, j);
      join<F>(s, tail, Maybe<Acc>(F::start(rows.item(k, j), 0)));
    }
    scan.template add<kSegmented>(s, k, tail.value, marks[k] != 0);
  }
  rows.forget();

  Maybe<Acc> carry;
  if constexpr (kSegmented) {
    using Run = OpenRun<F>;
    const Maybe<Run> run = DecoupledLookBack<Run, Run>::template exclusive_prefix<P::kThreads>(
        s, launch.statuses, Run::of(scan.total, scan.any_head));
    carry = {run.value.fold(), run.valid != 0};
  } else {
    carry = seed;
    join<F>(s, carry,
            DecoupledLookBack<F, Acc>::template exclusive_prefix<P::kThreads>(s, launch.statuses,
                                                                              scan.total));
  }

  // Fold it again, from the carry.
  const WarpTile<P> written(own_tile(), launch.count);
  const auto at = origin.advanced(step, written.first);
  const bool wide = written.full() && Out::template wide<V>(s, at, step);
#pragma unroll
  for (int k = 0; k < K; ++k) {
    Maybe<Acc> run(carry.value, carry.valid && (scan.reaching >> k & 1));
    join<F>(s, run, scan.within(k));
    Pack<typename Out::Value, V> pack;
#pragma unroll
    for (int j = 0; j < V; ++j) {
      restart(run, k, j);
      const Acc result = S::step(s, run, F::start(rows.item(k, j), 0));
      set_part(pack, j * sizeof(typename Out::Value),
               F::template result<typename Out::Value>(result, 0));
    }
    const auto place = at.advanced(step, written.place(k));
    if (wide && marks[k] >> 16 == 0) {
      Out::template store<V, true>(s, place, step, pack, written.kWholePack);
    } else {
      Out::template store<V, false>(s, place, step, pack, written.mask(k) & ~(marks[k] >> 16));
    }
  }
}

}  // namespace wf
