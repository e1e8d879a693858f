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
  using Input = typename In::Value;
  using Output = typename S::Out::Value;
  static constexpr int T = P::kThreads;
  static constexpr bool kStagesItems = stages_items(sizeof(Input), sizeof(Output), sizeof(Acc));
  using Cell = typename Choice<kStagesItems, Pack<Input, 1>, Acc>::Type;
  // Loads in flight. For narrow items it is a third of a thread's usual 63.
  static constexpr int kBatch = sizeof(typename In::template Raw<1>) <= 2    ? 21
                                : sizeof(typename In::template Raw<1>) <= 4  ? 16
                                : sizeof(typename In::template Raw<1>) <= 16 ? 8
                                                                             : 1;
  static constexpr int kAtOnce = sizeof(Acc) <= 16 ? 6 : 1;  // reads of the tile
  static constexpr int kPolls = sizeof(Acc) <= 8 ? 3 : 1;    // that a thread has in flight

  struct Shared {
    Cell cells[T * P::kItems];
    Acc lanes[2][T];
  };

  const ColumnsLaunch<Operands>& launch_;
  State s_;
  Shared& shared_ = *shared_tile<P, Shared>();
  u32 lane_ = threadIdx.x;
  u32 own_ = take_digit(lane_, launch_.width);  // this thread's column of the block's
  u32 turn_ = 0;
  u32 chunk_;
  i64 leftmost_, column_;

 public:
  WF_INLINE ColumnScan(const ColumnsLaunch<Operands>& launch, State s) : launch_(launch), s_(s) {}

  WF_INLINE void run() {
    chunk_ = take_tile(launch_.tickets);
    leftmost_ = i64{take_digit(chunk_, launch_.column_tiles)} * launch_.width.value;
    column_ = min(leftmost_ + own_, launch_.columns - 1);
    const Mover loader = mover<In>(), storer = mover<typename S::Out>();

    Maybe<Acc> carry = S::seed(s_, S::kSeedsEach ? top_of(column_).at[S::kSeedsEach] : 0);
    const u32 tile_rows = lanes() * launch_.depth;
    i64 row = i64{chunk_} * tile_rows;
    const i64 end = launch_.chunks > 1 ? min(launch_.rows, row + tile_rows) : launch_.rows;
#pragma unroll 1
    for (; row < end; row += tile_rows) {
      const u32 rows = min(end - row, i64{tile_rows});
      load_tile(loader, row, rows);
      __syncthreads();
      scan_tile(rows, carry);
      __syncthreads();
      store_tile(storer, row, rows);
      if (row + tile_rows < end) __syncthreads();
    }
  }

 private:
  // A thread moves interleaved rows of one column between memory and a tile.
  struct Mover {
    Cursor<Operands> top;
    u32 column, first_row;
  };

  WF_INLINE u32 lanes() const { return launch_.lanes.value; }
  WF_INLINE bool employed() const { return lane_ < lanes(); }

  WF_INLINE Cursor<Operands> step() const {
    Cursor<Operands> down;
#pragma unroll
    for (int i = 0; i < Operands; ++i) down.at[i] = launch_.indexer.operands[i].step;
    return S::kReverse ? down.negated() : down;
  }

  WF_INLINE Cursor<Operands> top_of(i64 column) const {
    const Cursor<Operands> top = locate(launch_.indexer, column);
    return S::kReverse ? top.advanced(step(), 1 - launch_.rows) : top;
  }

  // Neighbouring threads take neighbouring columns, or rows if the iterator is contiguous that way.
  template <class Iterator>
  WF_INLINE Mover mover() const {
    const Cursor<Operands> down = S::kReverse ? step().negated() : step();
    Cursor<Operands> dense = down;
    Iterator::densify(dense);
    u32 column = own_, lane = lane_;
    if (dense == down) {
      column = threadIdx.x;
      lane = take_digit(column, launch_.lanes);
    }
    return {top_of(min(leftmost_ + column, launch_.columns - 1)), column, lane};
  }

  WF_INLINE const Acc& whole(const Acc* totals) const {
    return totals[(lanes() - 1) * launch_.width.value];
  }

  // Makes an inclusive scan across the first `count` threads of each column. It returns the results
  // for this thread's column, which lie `width` apart.
  WF_INLINE const Acc* scan_lanes(Acc value, u32 count) {
#pragma unroll 1
    for (u32 distance = 1;; distance *= 2) {
      Acc* const values = shared_.lanes[turn_ ^= 1];
      values[threadIdx.x] = value;
      __syncthreads();
      if (distance >= count) return values + own_;
      if (lane_ >= distance && lane_ < count)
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

    const u32 share = (statuses + lanes() - 1) / lanes();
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
    const u32 busy = (statuses + share - 1) / share;
    return scan_lanes(fold.value, busy)[(busy - 1) * launch_.width.value];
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

  WF_INLINE Cell* cell(u32 row, u32 column) const {
    return shared_.cells + (row * launch_.pitch + column);
  }

  WF_INLINE int moved_rows(const Mover& mover, u32 rows) const {
    return employed() ? quotient(rows + lanes() - 1 - mover.first_row, launch_.lanes) : 0;
  }

  static WF_INLINE Acc accumulator_in(const Cell cell) {
    if constexpr (kStagesItems) {
      return F::start(part_at<Input>(cell, 0), 0);
    } else {
      return cell;
    }
  }

  WF_INLINE void load_tile(const Mover& mover, i64 top_row, u32 rows) {
    const Cursor<Operands> stride = Cursor<Operands>{}.advanced(step(), lanes());
    Cursor<Operands> at = mover.top.advanced(step(), top_row + mover.first_row);
    Cell* to = cell(mover.first_row, mover.column);
    const u32 pitch = lanes() * launch_.pitch;
    int left = moved_rows(mover, rows);
    if constexpr (kStagesItems && kStagesAsync<In, 1>) {
#pragma unroll 4
      for (; left > 0; --left, at.walk(stride), to += pitch) copy_async(to, In::address(s_, at));
      return await_copies();
    }
#pragma unroll 1
    for (; left > 0; left -= kBatch, at = at.advanced(stride, kBatch)) {
      // Past the end it loads the last row again, which costs less than a condition.
      typename In::template Raw<1> raw[kBatch];
#pragma unroll
      for (u32 j = 0; j < kBatch; ++j)
        raw[j] =
            In::template fetch<1, false>(s_, at.advanced(stride, min(j, left - 1U)), stride, 1);
      end_batch_of_loads();
#pragma unroll
      for (int j = 0; j < kBatch; ++j, to += pitch) {
        if (j >= left) continue;
        const Input item = In::template item<1>(s_, raw[j], 0);
        if constexpr (kStagesItems) {
          *to = part_at<Cell>(item, 0);
        } else {
          *to = F::start(item, 0);
        }
      }
    }
  }

  // Calls visit(cell, accumulator) for `count` rows from `first` on. Several are read at a time.
  template <class Visit>
  WF_INLINE void each_row(Cell* first, int count, Visit visit) const {
    const u32 pitch = launch_.pitch;
#pragma unroll 1
    for (; kAtOnce > 1 && count >= kAtOnce; count -= kAtOnce, first += kAtOnce * pitch) {
      Acc items[kAtOnce];
#pragma unroll
      for (int j = 0; j < kAtOnce; ++j) items[j] = accumulator_in(first[j * pitch]);
#pragma unroll
      for (int j = 0; j < kAtOnce; ++j) visit(first[j * pitch], items[j]);
    }
#pragma unroll 1
    for (; count > 0; --count, first += pitch) visit(*first, accumulator_in(*first));
  }

  WF_INLINE void scan_tile(u32 rows, Maybe<Acc>& carry) {
    const bool active = employed() && leftmost_ + own_ < launch_.columns;
    const u32 first = min(lane_ * launch_.depth, rows - 1);
    const int count = min(static_cast<int>(rows - lane_ * launch_.depth), int(launch_.depth));
    // A thread past the last row takes that row again, and no result depends on it.
    Cell* const cells = cell(first, own_);
    Acc total = accumulator_in(*cells);
    each_row(cells + launch_.pitch, count - 1,
             [&](Cell&, const Acc& item) { total = F::combine(s_, total, item); });

    const Acc* totals = scan_lanes(total, lanes());
    Maybe<Acc> run = carry, above;
    if (lane_ > 0) above = totals[(min(lane_, lanes()) - 1) * launch_.width.value];
    if (launch_.chunks > 1) {
      look_back(whole(totals), active, run);
    } else {
      join<F>(s_, carry, Maybe<Acc>(whole(totals)));
    }
    join<F>(s_, run, above);
    each_row(cells, active ? count : 0, [&](Cell& cell, const Acc& item) {
      const Acc result = S::step(s_, run, item);
      if constexpr (kStagesItems) {
        cell = part_at<Cell>(F::template result<Output>(result, 0), 0);
      } else {
        cell = result;
      }
    });
  }

  WF_INLINE void store_tile(const Mover& mover, i64 top_row, u32 rows) {
    if (leftmost_ + mover.column >= launch_.columns) return;
    const Cursor<Operands> stride = Cursor<Operands>{}.advanced(step(), lanes());
    Cursor<Operands> at = mover.top.advanced(step(), top_row + mover.first_row);
    const Cell* from = cell(mover.first_row, mover.column);
    const auto store = [&](const Cell& result) {
      if constexpr (kStagesItems) {
        store_item<typename S::Out>(s_, at, part_at<Output>(result, 0));
      } else {
        store_item<typename S::Out>(s_, at, F::template result<Output>(result, 0));
      }
      at.walk(stride);
    };
    constexpr int kStores = sizeof(Cell) <= 16 ? 6 : 1;
    const u32 pitch = lanes() * launch_.pitch;
    int left = moved_rows(mover, rows);
#pragma unroll 1
    for (; kStores > 1 && left >= kStores; left -= kStores) {
      Cell results[kStores];
#pragma unroll
      for (int j = 0; j < kStores; ++j, from += pitch) results[j] = *from;
#pragma unroll
      for (int j = 0; j < kStores; ++j) store(results[j]);
    }
#pragma unroll 1
    for (; left > 0; --left, from += pitch) store(*from);
  }
};

template <class S, class P, int Operands>
WF_INLINE void scan_columns(const ColumnsLaunch<Operands>& launch, State s) {
  ColumnScan<S, P, Operands>(launch, s).run();
}

}  // namespace wf
