// Moves a tile of columns between iterators and shared memory.
//
// A thread can move the items that it folds. But items of one or two bytes would then take several
// times the instructions for each byte. So the threads that fold the same rows of neighbouring
// columns pool their work, and each moves packs of V columns in every V-th of those rows.
#pragma once

#include "wf/kernels/reduce_map/staging.cuh"

namespace wf {

// The rows of a column that one thread takes: `count` of them, `step` apart, from `first` on.
struct Rows {
  int first, step, count;

  WF_INLINE int operator()(int k) const { return first + k * step; }
};

// Row k of a thread lies at this item of the tile, counted from the thread's first.
WF_INLINE int column_slot(int k) { return k * blockDim.x; }

template <class In, int Operands>
WF_INLINE void load_column(State s, const Span<Operands, false>& span,
                           Staged<typename In::Value> items, Rows rows) {
  using Item = typename In::Value;
  if (kStagesAsync<In, 1> || !span.linear) {
    load_packs<In, 1, 1>(s, span, items, {0, 1}, rows.count, rows,
                         [](int k) { return column_slot(k); });
    return await_staged<In, 1>();
  }
  // Narrow items pass through registers, so many must be on their way at once.
  constexpr int kBatch = sizeof(Item) <= 2 ? 16 : sizeof(Item) <= 16 ? 4 : 1;
  const auto stride = Cursor<Operands>{}.advanced(span.step, rows.step);
  auto at = span.along(rows.first);
#pragma unroll 1
  for (int k = 0; k < rows.count; k += kBatch) {
    typename In::template Raw<1> raw[kBatch];
#pragma unroll
    for (int b = 0; b < kBatch; ++b, at.walk(stride)) {
      if (b < rows.count - k) raw[b] = In::template fetch<1, false>(s, at, stride, 1);
    }
    end_batch_of_loads();
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      if (b >= rows.count - k) continue;
      items.template pack<1>(column_slot(k + b)) =
          part_at<Pack<Item, 1>>(In::template item<1>(s, raw[b], 0), 0);
    }
  }
}

// The packs that one thread moves. The indexer's first dimension runs down a column, and its second
// across the columns.
template <int V, int Operands>
class ColumnPacks {
 public:
  // This thread folds `rows` of `column` in the tile. The tile starts at `position` of the line
  // that is taken in `first_turn`.
  WF_INLINE ColumnPacks(const LinesLaunch<Operands>& launch, i64 first_turn, i64 position,
                        u32 column, Rows rows) {
    u32 k = column * V;
    const u32 first = take_digit(k, launch.tile_columns);
    const i64 turn = first_turn + first;
    width_ = min(launch.lines - turn, i64{V});
    count_ = width_ > 0 ? static_cast<u32>(max(rows.count - int(k), 0) + V - 1) / V : 0;
    slot_ = column_slot(k) + first - column;
    Cursor<Operands> down;
#pragma unroll
    for (int i = 0; i < Operands; ++i) {
      down.at[i] = launch.items.operands[i].strides[0];
      across_.at[i] = launch.items.operands[i].strides[1];
    }
    start_ = locate(launch.items, turn * launch.length + position).advanced(down, rows(k));
    stride_ = Cursor<Operands>{}.advanced(down, rows.step * V);
    corner_ = origin_of(launch.items);
    below_corner_ = corner_.advanced(down);
  }

  // The block must synchronise before it reads the result.
  template <class In>
  WF_INLINE void load(State s, Staged<typename In::Value> items) const {
    using Item = typename In::Value;
    auto at = start_;
    if constexpr (kStagesAsync<In, V>) {
      if (is_wide<In>(s, at) && is_wide<In>(s, at.advanced(stride_))) {
#pragma unroll 1
        for (int k = 0; k < count_; ++k, at = at.advanced(stride_))
          copy_async(&items.template pack<V>(slot(k)), In::address(s, at));
        return await_copies();
      }
    }
    constexpr int kBatch = 2;
#pragma unroll 1
    for (int k = 0; k < count_; k += kBatch) {
      typename In::template Raw<V> raw[kBatch];
#pragma unroll
      for (int b = 0; b < kBatch; ++b, at = at.advanced(stride_)) {
        if (k + b < count_) raw[b] = In::template fetch<V, false>(s, at, across_, width_);
      }
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        if (k + b >= count_) break;
        Pack<Item, V> pack{};
#pragma unroll
        for (int j = 0; j < V; ++j) {
          if (j < width_) set_part(pack, j * sizeof(Item), In::template item<V>(s, raw[b], j));
        }
        items.template pack<V>(slot(k + b)) = pack;
      }
    }
  }

  // Packs that are not wide are slower to store than single items. All threads get the same answer.
  template <class Out>
  WF_INLINE bool suit(State s) const {
    return Out::template wide<V>(s, corner_, across_) &&
           Out::template wide<V>(s, below_corner_, across_);
  }

  template <class Out>
  WF_INLINE void store(State s, Staged<typename Out::Value> outputs) const {
    auto at = start_;
#pragma unroll 1
    for (int k = 0; k < count_; ++k, at = at.advanced(stride_)) {
      const auto pack = outputs.template read<V>(slot(k));
      if (is_wide<Out>(s, at)) {
        Out::template store<V, true>(s, at, across_, pack, (1 << V) - 1);
      } else {
        Out::template store<V, false>(s, at, across_, pack, (1 << width_) - 1);
      }
    }
  }

 private:
  template <class Iterator>
  WF_INLINE bool is_wide(State s, const Cursor<Operands>& at) const {
    return width_ == V && Iterator::template wide<V>(s, at, across_);
  }
  WF_INLINE int slot(int k) const { return slot_ + column_slot(k * V); }

  Cursor<Operands> start_, stride_, across_, corner_, below_corner_;
  int width_;  // the columns of a pack that exist
  int count_, slot_;
};

}  // namespace wf
