// Scans along an axis whose items do not follow one another, such as down the columns of a matrix.
//
// A block takes some neighbouring columns and moves down them a tile of rows at a time, with a
// carry for each. Where several threads share a column, they scan their totals through shared
// memory.
//
// Columns that are too few to fill the GPU are cut into chunks of rows. An earlier launch then
// leaves the total of each chunk in temp storage, so no block waits for another.
#pragma once

#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/scan/single_pass.cuh"

namespace wf {

// With `Summing`, it writes no output, but only the total of each chunk.
template <class S, bool Summing, class P, int Operands>
class ColumnScan {
  using In = typename S::In;
  using F = typename S::Fold;
  using Acc = typename S::Acc;
  static constexpr int T = P::kThreads, R = P::kItems;

  struct Shared {
    Acc items[T * (R | 1)];
    Acc lanes[2][T];
  };

  const ColumnsLaunch<Operands>& launch_;
  State s_;
  Shared& shared_ = *shared_tile<P, Shared>();
  u32 lane_ = threadIdx.x;
  u32 own_ = take_digit(lane_, launch_.width);  // this thread's column of the block's
  u32 turn_ = 0;
  bool has_idle_;  // with one lane, whether some threads of the block have no column

 public:
  WF_INLINE ColumnScan(const ColumnsLaunch<Operands>& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    u32 chunk = blockIdx.x;
    const i64 leftmost = i64{take_digit(chunk, launch_.column_tiles)} * launch_.width.value;
    const i64 wanted = leftmost + own_;
    has_idle_ = launch_.width.value < T || leftmost + T > launch_.columns;
    const bool active = wanted < launch_.columns && lane_ < launch_.lanes;
    const i64 column = min(wanted, launch_.columns - 1);
    u64 index = column;
    Cursor<Operands> top, step;
    locate<1>(launch_.indexer, &index, &top);
#pragma unroll
    for (int i = 0; i < Operands; ++i) step.at[i] = launch_.indexer.operands[i].step;
    if constexpr (S::kReverse) turn_round(top, step, launch_.rows);

    Acc* const totals = static_cast<Acc*>(launch_.totals) + column;
    Maybe<Acc> carry;
    if (!Summing) carry = S::seed(s_, S::kSeedsEach ? top.at[S::kSeedsEach] : 0);
    if (!Summing && chunk > 0) join<F>(s_, carry, Maybe<Acc>(chunks_before(totals, chunk)));

    // Totals are taken from the bottom up, which leaves in L2 the rows that the next launch starts
    // with.
    const i64 begin = chunk * launch_.chunk_rows,
              end = min(launch_.rows, begin + launch_.chunk_rows);
    const int tile_rows = launch_.lanes * R;
    const int advance = Summing ? -tile_rows : tile_rows;
#pragma unroll 1
    for (i64 row = Summing ? end - tile_rows : begin; begin <= row && row < end; row += advance) {
      scan_tile(top.advanced(step, row), step, min(end - row, i64{tile_rows}), active, carry);
    }
    if (!Summing) return;
    if constexpr (F::kCommutative) carry.value = whole(scan_lanes(carry.value));
    if (active && lane_ == 0) totals[chunk * launch_.columns] = carry.value;
  }

 private:
  WF_INLINE const Acc& whole(const Acc* lanes) const {
    return lanes[(launch_.lanes - 1) * launch_.width.value];
  }

  // Makes an inclusive scan across the threads of each column. It returns the results for this
  // thread's column, which lie `width` apart.
  WF_INLINE const Acc* scan_lanes(Acc value) {
#pragma unroll 1
    for (u32 distance = 1;; distance *= 2) {
      Acc* const values = shared_.lanes[turn_ ^= 1];
      values[threadIdx.x] = value;
      __syncthreads();
      if (distance >= launch_.lanes) return values + own_;
      if (lane_ >= distance)
        value = F::combine(s_, values[threadIdx.x - distance * launch_.width.value], value);
    }
  }

  WF_INLINE Acc chunks_before(const Acc* totals, u32 chunks) {
    const u32 share = (chunks + launch_.lanes - 1) / launch_.lanes;
    u32 chunk = min(lane_ * share, chunks - 1);
    const u32 end = min(chunk + share, chunks);
    Acc fold = totals[chunk * launch_.columns];
#pragma unroll(sizeof(Acc) <= 16 ? 4 : 1)
    while (++chunk < end) fold = F::combine(s_, fold, totals[chunk * launch_.columns]);
    return scan_lanes(fold)[(chunks - 1) / share * launch_.width.value];
  }

  // A thread folds R neighbouring rows. Where few columns lie side by side, loading those directly
  // would not be coalesced. The thread then loads and stores interleaved rows, and this exchanges
  // them through shared memory: after the load if `Loaded`, else before the store.
  template <bool Loaded>
  WF_INLINE void exchange(Acc* items) const {
    const auto slot = [&](bool coalesced, int j) -> Acc& {
      const u32 row = j * launch_.lanes + lane_;
      const u32 thread = coalesced ? row / R * launch_.width.value + own_ : threadIdx.x;
      return shared_.items[thread * (R | 1) + (coalesced ? row % R : j)];
    };
#pragma unroll
    for (int j = 0; j < R; ++j) {
      if (lane_ < launch_.lanes) slot(Loaded, j) = items[j];
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < R; ++j) {
      if (lane_ < launch_.lanes) items[j] = slot(!Loaded, j);
    }
  }

  // Calls visit(j) for j from 0 to R, but stops at the first multiple of four that is `used` or
  // more.
  template <class Visit>
  static WF_INLINE void for_rows(u32 used, Visit visit) {
#pragma unroll
    for (int four = 0; four < R; four += 4) {
      if (four > 0 && four >= used) break;
#pragma unroll
      for (int j = four; j < four + 4 && j < R; ++j) visit(j);
    }
  }

  // Scans one tile of rows. Threads past the last row load that row again.
  WF_INLINE void scan_tile(const Cursor<Operands>& at, const Cursor<Operands>& step, u32 rows,
                           bool active, Maybe<Acc>& carry) {
    const u32 first = launch_.exchanges ? lane_ : lane_ * R;
    const u32 stride = launch_.exchanges ? launch_.lanes : 1;
    const u32 used = launch_.exchanges ? R : rows;
    typename In::template Raw<1> raw[R] = {};
    for_rows(used, [&](int j) {
      raw[j] = In::template fetch<1, false>(
          s_, at.advanced(step, min(first + j * stride, rows - 1)), step, 1);
    });
    Acc items[R] = {};
    for_rows(used, [&](int j) { items[j] = F::start(In::template item<1>(s_, raw[j], 0), 0); });
    // Where order does not matter, each thread sums on its own until the chunk ends.
    const bool apart = F::kCommutative && Summing;
    if (launch_.exchanges && !apart) exchange<true>(items);

    Maybe<Acc> run = carry;
    if (launch_.lanes > 1 || Summing) {
      Acc total = items[0];
      for_rows(used, [&](int j) {
        if (j > 0) total = F::combine(s_, total, items[j]);
      });
      const Acc* lanes = apart ? nullptr : scan_lanes(total);
      if (Summing) {
        carry = apart ? total : whole(lanes);
        return join<F>(s_, carry, run);
      }
      if (lane_ > 0)
        join<F>(s_, run, Maybe<Acc>(lanes[(min(lane_, launch_.lanes) - 1) * launch_.width.value]));
      join<F>(s_, carry, Maybe<Acc>(whole(lanes)));
    } else if (has_idle_) {
      // Idle threads load another thread's column. In a scan in place, they must have done so
      // before that thread overwrites it.
      __syncthreads();
    }
    for_rows(used, [&](int j) { items[j] = S::step(s_, run, items[j]); });
    if (launch_.lanes == 1) carry = run;
    if (launch_.exchanges) exchange<false>(items);

    for_rows(used, [&](int j) {
      const u32 row = first + j * stride;
      if (!active || row >= rows) return;
      using Value = typename S::Out::Value;
      store_item<typename S::Out>(s_, at.advanced(step, row),
                                  F::template result<Value>(items[j], 0));
    });
  }
};

template <class S, bool Summing, class P, int Operands>
WF_INLINE void scan_columns(const ColumnsLaunch<Operands>& launch, State s) {
  ColumnScan<S, Summing, P, Operands>(launch, s).run();
}

}  // namespace wf
