// Scans along an axis whose items do not follow one another, such as down the columns of a matrix.
//
// A block takes some neighbouring columns and moves down them a tile of rows at a time, with a
// carry for each. Where several threads share a column, they scan their totals through shared
// memory.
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
  bool has_idle_;  // with one lane, whether some threads of the block have no column

 public:
  WF_INLINE ColumnScan(const ColumnsLaunch<Operands>& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    chunk_ = take_tile(launch_.tickets);
    const i64 leftmost = i64{take_digit(chunk_, launch_.column_tiles)} * launch_.width.value;
    const i64 wanted = leftmost + own_;
    has_idle_ = launch_.width.value < T || leftmost + T > launch_.columns;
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
    if (launch_.exchanges) exchange<true>(items);

    Maybe<Acc> run = carry;
    if (launch_.lanes > 1 || launch_.chunks > 1) {
      Acc total = items[0];
      for_rows(used, [&](int j) {
        if (j > 0) total = F::combine(s_, total, items[j]);
      });
      const Acc* lanes = scan_lanes(total, launch_.lanes);
      Maybe<Acc> above;
      if (lane_ > 0) above = lanes[(min(lane_, launch_.lanes) - 1) * launch_.width.value];
      if (launch_.chunks > 1) {
        look_back(whole(lanes), active, run);
      } else {
        join<F>(s_, carry, Maybe<Acc>(whole(lanes)));
      }
      join<F>(s_, run, above);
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

template <class S, class P, int Operands>
WF_INLINE void scan_columns(const ColumnsLaunch<Operands>& launch, State s) {
  ColumnScan<S, P, Operands>(launch, s).run();
}

}  // namespace wf
