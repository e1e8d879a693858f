// Scans segments whose items are rows, as grid/row_segments.cuh divides them. A long segment is
// read twice: for the totals of its pieces, and then to scan each piece from the fold of those
// before it.
#pragma once

#include "wf/grid/row_segments.cuh"
#include "wf/kernels/scan/single_pass.cuh"

namespace wf {

template <class S, class Begins, class Ends, class P, int Operands>
WF_INLINE void scan_rows(const RowsLaunch<Operands>& launch, State s) {
  using F = typename S::Fold;
  using Acc = typename S::Acc;
  using Out = typename S::Out;
  constexpr int V = P::kVector;
  RowTask<Operands> task;
  if (!task.template find<Begins, Ends, V, true>(launch, s)) return;
  const bool sums = launch.rows.phase == RowPhase::kTotals;
  Acc* const totals =
      static_cast<Acc*>(launch.rows.totals) + task.piece * launch.rows.features + task.feature;

  Maybe<Acc> runs[V];
#pragma unroll
  for (int j = 0; j < V; ++j) {
    if (sums || j >= task.width) continue;
    i64 own = 0;
    if constexpr (S::kSeedsEach)
      own = task.at.at[1] + j * task.across.at[1] + task.segment * launch.rows.output_step;
    runs[j] = S::seed(s, own);
    if (task.first > task.begin) join<F>(s, runs[j], Maybe<Acc>(totals[j]));
  }
  const auto row_of = [&](i64 i) { return S::kReverse ? task.begin + task.last - i : i; };
  const bool wide = task.template is_wide<Out, V>(s);
  task.template walk<typename S::In, P>(s, row_of, [&](int number, const auto& raw) {
    Pack<typename Out::Value, V> pack{};
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (j >= task.width) continue;
      const Acc result = S::step(s, runs[j], F::start(S::In::template item<V>(s, raw, j), 0));
      if (!sums)
        set_part(pack, j * sizeof(typename Out::Value),
                 F::template result<typename Out::Value>(result, 0));
    }
    if (sums) return;
    const auto to = task.at.advanced(task.down, row_of(task.first + number));
    if (V > 1 && wide) {
      Out::template store<V, true>(s, to, task.across, pack, (1 << V) - 1);
    } else {
      Out::template store<V, false>(s, to, task.across, pack, (1 << task.width) - 1);
    }
  });
#pragma unroll
  for (int j = 0; j < V; ++j) {
    if (sums && j < task.width) totals[j] = runs[j].value;
  }
}

template <class S, class Begins, class Ends, class P, int Operands>
WF_INLINE void scan_totals(const RowsLaunch<Operands>& launch, State s) {
  join_pieces<typename S::Fold, true, P>(launch.rows, s, [](i64, i64, const auto&) {});
}

}  // namespace wf
