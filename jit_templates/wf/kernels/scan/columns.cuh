// Scans along an axis whose items do not follow one another, such as down the columns of a matrix.
//
// A block takes some neighbouring columns and moves down them a tile of rows at a time, with a
// carry for each. The tile waits in shared memory, so that many blocks fit on a multiprocessor.
// Each thread folds some neighbouring rows of one column, and the column's threads scan those
// totals.
//
// Columns that are too few to fill the GPU are cut into chunks of one tile, with a block for each.
// Blocks pass totals through tile statuses that form a Fenwick tree of radix 8: for each column, a
// chunk posts the total of the 8^k chunks that end with it, with k as large as can be. So the
// chunks before any other take a few statuses for each octal digit of its number, and no long chain
// of blocks waits one for another.
#pragma once

#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/scan/single_pass.cuh"

namespace wf {

template <class S, class P, int Operands>
class ColumnScan {
  using In = typename S::In;
  using F = typename S::Fold;
  using Acc = typename S::Acc;
  static constexpr int T = P::kThreads, R = P::kItems;
  static constexpr int kBatch = sizeof(typename In::template Raw<1>) <= 4    ? 16
                                : sizeof(typename In::template Raw<1>) <= 16 ? 8
                                                                             : 1;
  static constexpr int kPolls = sizeof(Acc) <= 8 ? 3 : 1;  // that a thread has in flight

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
  u32 chunk_;
  i64 column_;

 public:
  WF_INLINE ColumnScan(const ColumnsLaunch<Operands>& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    chunk_ = take_tile(launch_.tickets);
    const i64 leftmost = i64{take_digit(chunk_, launch_.column_tiles)} * launch_.width.value;
    const i64 wanted = leftmost + own_;
    const bool active = wanted < launch_.columns && lane_ < launch_.lanes;
    u64 index = column_ = min(wanted, launch_.columns - 1);
    Cursor<Operands> top, step;
    locate<1>(launch_.indexer, &index, &top);
#pragma unroll
    for (int i = 0; i < Operands; ++i) step.at[i] = launch_.indexer.operands[i].step;
    if constexpr (S::kReverse) turn_round(top, step, launch_.rows);

    Maybe<Acc> carry = S::seed(s_, S::kSeedsEach ? top.at[S::kSeedsEach] : 0);
    const int tile_rows = launch_.lanes * R;
    i64 row = i64{chunk_} * tile_rows;
    const i64 end = launch_.chunks > 1 ? min(launch_.rows, row + tile_rows) : launch_.rows;
#pragma unroll 1
    for (; row < end; row += tile_rows)
      scan_tile(top.advanced(step, row), step, min(end - row, i64{tile_rows}), active, carry);
  }

 private:
  WF_INLINE const Acc& whole(const Acc* lanes) const {
    return lanes[(launch_.lanes - 1) * launch_.width.value];
  }

  // Makes an inclusive scan across the first `lanes` threads of each column. It returns the results
  // for this thread's column, which lie `width` apart.
  WF_INLINE const Acc* scan_lanes(Acc value, u32 lanes) {
#pragma unroll 1
    for (u32 distance = 1;; distance *= 2) {
      Acc* const values = shared_.lanes[turn_ ^= 1];
      values[threadIdx.x] = value;
      __syncthreads();
      if (distance >= lanes) return values + own_;
      if (lane_ >= distance && lane_ < lanes)
        value = F::combine(s_, values[threadIdx.x - distance * launch_.width.value], value);
    }
  }

  WF_INLINE u64 slot_of(u32 chunk) const { return chunk * launch_.columns + column_; }

  // The fold of the `count` chunks before this one. They start at a multiple of 8^k > count.
  WF_INLINE Acc chunks_before(u32 count) {
    u32 statuses = 0;
    for (u32 rest = count; rest != 0; rest /= 8) statuses += rest % 8;
    // The last status is that of the chunk before, and the earlier ones stand for more and more.
    const auto slot = [&](u32 status) {
      u32 back = statuses - 1 - status, end = chunk_, span = 1;
      for (u32 rest = count; back >= rest % 8; rest /= 8, span *= 8) {
        back -= rest % 8;
        end -= rest % 8 * span;
      }
      return slot_of(end - back * span - 1);
    };

    const u32 share = (statuses + launch_.lanes - 1) / launch_.lanes;
    const u32 first = lane_ * share, end = min(first + share, statuses);
    Maybe<Acc> fold;
#pragma unroll 1
    for (u32 status = first; status < end; status += kPolls) {
      u64 slots[kPolls];
      Acc totals[kPolls];
#pragma unroll
      for (int i = 0; i < kPolls; ++i) slots[i] = slot(min(status + i, end - 1));
      while (true) {
        bool arrived = true;
#pragma unroll
        for (int i = 0; i < kPolls; ++i) {
          if (status + i < end)
            arrived &= TileStatus<Acc>::peek(launch_.statuses, slots[i], totals[i]);
        }
        if (arrived) break;
        __nanosleep(100);
      }
#pragma unroll
      for (int i = 0; i < kPolls; ++i) {
        if (status + i < end) join<F>(s_, fold, Maybe<Acc>(totals[i]));
      }
    }
    const u32 lanes = (statuses + share - 1) / share;
    return scan_lanes(fold.value, lanes)[(lanes - 1) * launch_.width.value];
  }

  // Posts this chunk's status, and then folds all the chunks before it into `run`.
  WF_INLINE void look_back(Acc total, bool active, Maybe<Acc>& run) {
    const u32 group = 1u << (__ffs(~chunk_) - 1) / 3 * 3;
    bool posted = chunk_ + 1 == launch_.chunks;
#pragma unroll 1
    for (;; posted = true) {
      const u32 count = posted ? chunk_ : group - 1;
      Maybe<Acc> before;
      if (count > 0) before = chunks_before(count);
      if (posted) return join<F>(s_, run, before);
      join<F>(s_, before, Maybe<Acc>(total));
      if (active && lane_ == 0)
        TileStatus<Acc>::post(launch_.statuses, slot_of(chunk_), before.value);
    }
  }

  // A thread folds R neighbouring rows. Where few columns lie side by side, loading those directly
  // would not be coalesced. The thread then loads and stores interleaved rows instead.
  WF_INLINE u32 moved_row(int j) const {
    return launch_.exchanges ? j * launch_.lanes + lane_ : lane_ * R + j;
  }
  WF_INLINE Acc& slot(u32 row) const {
    return shared_.items[(row / R * launch_.width.value + own_) * (R | 1) + row % R];
  }

  // Threads past the last row load that row again.
  WF_INLINE void load_tile(const Cursor<Operands>& at, const Cursor<Operands>& step, u32 rows) {
#pragma unroll 1
    for (int first = 0; first < R && lane_ < launch_.lanes; first += kBatch) {
      typename In::template Raw<1> raw[kBatch];
#pragma unroll
      for (int j = 0; j < min(kBatch, R); ++j) {
        const u32 row = min(moved_row(first + j), rows - 1);
        raw[j] = In::template fetch<1, false>(s_, at.advanced(step, row), step, 1);
      }
#pragma unroll
      for (int j = 0; j < min(kBatch, R); ++j) {
        if (R % kBatch == 0 || first + j < R)
          slot(moved_row(first + j)) = F::start(In::template item<1>(s_, raw[j], 0), 0);
      }
    }
  }

  WF_INLINE void scan_tile(const Cursor<Operands>& at, const Cursor<Operands>& step, u32 rows,
                           bool active, Maybe<Acc>& carry) {
    constexpr int kUnrolled = sizeof(Acc) <= 16 ? 8 : 1;
    load_tile(at, step, rows);
    if (launch_.exchanges) __syncthreads();
    Acc* const items = &slot(min(lane_, launch_.lanes - 1) * R);
    Acc total{};
    if (lane_ < launch_.lanes) {
      total = items[0];
#pragma unroll kUnrolled
      for (int j = 1; j < R; ++j) total = F::combine(s_, total, items[j]);
    }

    // Its barrier also lets a scan in place overwrite what idle threads have loaded.
    const Acc* lanes = scan_lanes(total, launch_.lanes);
    Maybe<Acc> run = carry, above;
    if (lane_ > 0) above = lanes[(min(lane_, launch_.lanes) - 1) * launch_.width.value];
    if (launch_.chunks > 1) {
      look_back(whole(lanes), active, run);
    } else {
      join<F>(s_, carry, Maybe<Acc>(whole(lanes)));
    }
    join<F>(s_, run, above);
    if (active) {
#pragma unroll kUnrolled
      for (int j = 0; j < R; ++j) items[j] = S::step(s_, run, items[j]);
    }

    if (launch_.exchanges) __syncthreads();
    if (!active) return;
#pragma unroll kUnrolled
    for (int j = 0; j < R; ++j) {
      const u32 row = moved_row(j);
      if (row >= rows) break;
      store_item<typename S::Out>(s_, at.advanced(step, row),
                                  F::template result<typename S::Out::Value>(slot(row), 0));
    }
  }
};

template <class S, class P, int Operands>
WF_INLINE void scan_columns(const ColumnsLaunch<Operands>& launch, State s) {
  ColumnScan<S, P, Operands>(launch, s).run();
}

}  // namespace wf
