// Reduces segments whose items are rows, as grid/row_segments.cuh divides them. It also finishes a
// reduce by labels that have been sorted, whose rows may be single items.
#pragma once

#include "wf/grid/row_segments.cuh"

namespace wf {

// Which rows a segment has. With `Ordered`, the launch lists the positions of its items. Gather,
// unless it is void, gives the input's row for each position. With an `Axis`, operand 1 is the
// index of the output.
template <class R, class Input, class Begins, class Ends, class Gather, bool Ordered, bool Axis>
struct RowReduction : R {
  using In = Input;

  template <int V, int Operands>
  static WF_INLINE bool find(RowTask<Operands>& task, const RowsLaunch<Operands>& launch, State s) {
    return task.template find<Begins, Ends, V, Axis>(launch, s);
  }

  static WF_INLINE i64 position(const RowSegments& rows, i64 i) {
    return Ordered ? __ldg(rows.order + i) : i;
  }

  static WF_INLINE i64 row(const RowSegments& rows, State s, i64 i) {
    if constexpr (kSame<Gather, void>) {
      return position(rows, i);
    } else {
      return offset_at<Gather>(s, position(rows, i), rows.extent - 1);
    }
  }

  // `at` is the cursor of the feature.
  template <class At>
  static WF_INLINE void write(const RowSegments& rows, State s, i64 segment, const At& at,
                              const Maybe<typename R::Acc>& fold) {
    i64 output = segment, begin = 0, end;
    if constexpr (Axis) output = at.at[1] + segment * rows.output_step;
    if constexpr (R::Fold::kIndexed && !Ordered)
      find_rows<Begins, Ends>(rows, s, segment, begin, end);
    R::emit(s, output, fold, begin - rows.index_base);
  }

  template <int Operands>
  static WF_INLINE Cursor<Operands> cursor_of(const RowsLaunch<Operands>& launch, i64 feature) {
    return Axis ? locate(launch.indexer, feature) : Cursor<Operands>{};
  }
};

template <class R, class P, int Operands>
WF_INLINE void reduce_rows(const RowsLaunch<Operands>& launch, State s) {
  using F = typename R::Fold;
  using Acc = typename R::Acc;
  constexpr int V = P::kVector;
  const RowSegments& rows = launch.rows;
  RowTask<Operands> task;
  if (!R::template find<V>(task, launch, s)) return;

  typename F::Local locals[V] = {};
  task.template walk<typename R::In, P>(
      s, [&](i64 i) { return R::row(rows, s, i); },
      [&](int number, const auto& raw) {
#pragma unroll
        for (int j = 0; j < V; ++j) {
          if (j > 0 && j >= task.width) continue;
          const auto item = R::In::template item<V>(s, raw, j);
          if (number == 0) {
            locals[j] = F::start(item, 0);
          } else {
            F::append(s, locals[j], item, number);
          }
        }
      });

  const bool any = task.first < task.end;
#pragma unroll
  for (int j = 0; j < V; ++j) {
    if (j > 0 && j >= task.width) continue;
    const Acc fold = F::finish(
        locals[j], [&](u32 number) { return any ? R::position(rows, task.first + number) : 0; });
    if (task.piece >= 0) {
      static_cast<Acc*>(rows.totals)[task.piece * rows.features + task.feature + j] = fold;
    } else {
      R::write(rows, s, task.segment, task.at.advanced(task.across, j), {fold, any});
    }
  }
}

template <class R, class P, int Operands>
WF_INLINE void reduce_totals(const RowsLaunch<Operands>& launch, State s) {
  join_pieces<typename R::Fold, false, P>(
      launch.rows, s, [&](i64 segment, i64 feature, const auto& fold) {
        R::write(launch.rows, s, segment, R::cursor_of(launch, feature), fold);
      });
}

}  // namespace wf
