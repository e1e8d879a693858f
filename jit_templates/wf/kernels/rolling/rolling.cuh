// Folds a window at each place of a line, by the method of van Herk, Gil and Werman. Cut the line
// into pieces that are no longer than the window. Each window is then the end of one piece followed
// by the start of the rest, so a scan in each direction gives all of them.
//
// A thread takes the windows that start in one chunk of P::kItems items. If they are wide, all of
// them cover the same whole chunks, their middle. Earlier launches fold those: one finds the total
// of each chunk, and another rolls over the totals, in the same way.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/iterator/strided_indexer.cuh"
#include "wf/kernels/rolling/parameters.h"
#include "wf/warp/shuffle.cuh"

namespace wf {

// A thread's row holds its chunk, and then the items that follow the middle.
template <class In, class Out, class F, class P, int Operands>
class Windows {
  using Acc = typename F::Acc;
  using At = Cursor<Operands>;
  static constexpr int C = P::kItems;
  static constexpr bool kShared = sizeof(Acc) <= kMostSharedWindowBytes;
  static constexpr int kBatch = sizeof(typename In::template Raw<1>) <= 16 ? 8 : 1;

  struct Places {
    u16 first, end;
    WF_INLINE bool has(int place) const { return first <= place && place < end; }
  };

  const RollingLaunch<Operands>& launch_;
  State s_;
  Acc* row_;
  i64 task_ = i64{blockIdx.x} * P::kThreads + threadIdx.x;
  int lane_ = threadIdx.x % 32;
  u64 outer_ = task_, inner_ = take_digit(outer_, launch_.inner);
  i64 start_ = launch_.first_chunk + take_digit(outer_, launch_.chunks) * C;
  At at_, step_;                // of the chunk
  Places items_{}, windows_{};  // those of the row that exist

 public:
  WF_INLINE Windows(const RollingLaunch<Operands>& launch, State s, Acc* local_row)
      : launch_(launch),
        s_(s),
        row_(kShared ? reinterpret_cast<Acc*>(dynamic_shared()) + threadIdx.x * launch.pitch
                     : local_row) {
#pragma unroll
    for (int i = 0; i < Operands; ++i) step_.at[i] = launch.indexer.operands[i].step;
    at_ = locate(launch.indexer, outer_ * launch.inner.value + inner_).advanced(step_, start_);
    if (task_ >= launch.tasks) return;
    items_ = {place_of(0), place_of(launch.length)};
    const auto window = [&](i64 number) -> u16 {
      return clamp(launch.first_window + number - start_, i64{0}, i64{C});
    };
    windows_ = {window(0), window(launch.outputs)};
  }

  WF_INLINE void run() {
    const bool together = kShared && launch_.cooperates;
    if (launch_.source != nullptr) {
      const Acc* const source = static_cast<const Acc*>(launch_.source);
      for (int p = items_.first; p < items_.end; ++p)
        row_[p] = source[in_temp(start_ + distance(p), launch_.length)];
    } else {
      load(together);
    }
    if (launch_.sums) return store_total();
    fold_windows();
    if (launch_.target == nullptr) return store(together);
    Acc* const target = static_cast<Acc*>(launch_.target);
    for (int p = windows_.first; p < windows_.end; ++p) {
      const i64 first = start_ + p;
      if (first < launch_.length && first + launch_.skipped + launch_.reach >= 0)
        target[in_temp(first - launch_.first_window, launch_.outputs)] = row_[p];
    }
  }

 private:
  // From the start of the chunk to the item at a place of the row.
  WF_INLINE i64 distance(int place) const { return place + (place >= C ? launch_.skipped : 0); }
  // The first place whose item is that of the line or a later one.
  WF_INLINE u16 place_of(i64 item) const {
    const i64 ahead = item - start_;
    return ahead < C ? max(ahead, i64{0})
                     : clamp(ahead - launch_.skipped, i64{C}, i64{C} + launch_.reach);
  }
  WF_INLINE i64 in_temp(i64 position, i64 length) const {
    return (outer_ * length + position) * launch_.inner.value + inner_;
  }
  WF_INLINE Acc* row_of(int lane) const { return row_ + (lane - lane_) * int(launch_.pitch); }

  // place(i) is where item i goes, or null. It also sets the item's cursor.
  template <class Place>
  WF_INLINE void load_batch(Place place) {
    typename In::template Raw<1> raw[kBatch] = {};
    Acc* places[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      At at;
      places[i] = place(i, at);
      if (places[i] != nullptr) raw[i] = In::template fetch<1, false>(s_, at, step_, 1);
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (places[i] != nullptr) *places[i] = F::start(In::template item<1>(s_, raw[i], 0), 0);
    }
  }

  WF_INLINE void load(bool together) {
    if (!together) {
#pragma unroll 1
      for (int p = items_.first; p < items_.end; p += kBatch) {
        load_batch([&](int i, At& at) {
          at = at_.advanced(step_, distance(p + i));
          return p + i < items_.end ? row_ + p + i : nullptr;
        });
      }
      return;
    }
#pragma unroll 1
    for (int p = lane_; p - lane_ < C + launch_.reach; p += 32) {
      const At offset = At{}.advanced(step_, distance(p));
#pragma unroll 1
      for (int lane = 0; lane < 32; lane += kBatch) {
        load_batch([&](int i, At& at) {
          at = broadcast(at_, lane + i).advanced(offset, 1);
          return broadcast(items_, lane + i).has(p) ? row_of(lane + i) + p : nullptr;
        });
      }
    }
    __syncwarp();
  }

  WF_INLINE void store_total() {
    if (task_ >= launch_.tasks) return;
    Acc total = row_[0];
    for (int p = 1; p < items_.end; ++p) total = F::combine(s_, total, row_[p]);
    static_cast<Acc*>(launch_.target)[task_] = total;
  }

  // Puts each window's fold in the place of its first item. An empty window, which only totals can
  // have, gets none, and is never read.
  WF_INLINE void fold_windows() {
    const int reach = launch_.reach;
    const bool has_middle =
        max(start_ + C, i64{0}) < min(start_ + C + launch_.skipped, launch_.length);
#pragma unroll 1
    for (int piece = windows_.first; piece < windows_.end; piece += reach + 1) {
      const int end = min(piece + reach + 1, C);
      int p = items_.first == 0 ? min(end, int{items_.end}) : 0;
      if (--p > piece) {
        Acc suffix = row_[p];
        while (--p >= piece) row_[p] = suffix = F::combine(s_, row_[p], suffix);
      }

      Maybe<Acc> rest;
      if (has_middle) rest = Maybe<Acc>(static_cast<const Acc*>(launch_.middles)[task_]);
      int next = max(end, int{items_.first});
#pragma unroll 1
      for (p = piece; p < min(end, int{windows_.end}); ++p) {
#pragma unroll 1
        for (; next <= p + reach && next < items_.end; ++next)
          join<F>(s_, rest, Maybe<Acc>(row_[next]));
        if (rest.valid) row_[p] = items_.has(p) ? F::combine(s_, row_[p], rest.value) : rest.value;
      }
    }
  }

  WF_INLINE void store(bool together) {
    const auto write = [&](const At& chunk, int place, const Acc* row) {
      store_item<Out>(s_, chunk.advanced(step_, place - launch_.first_window),
                      F::template result<typename Out::Value>(row[place], 0));
    };
    if (!together) {
      for (int p = windows_.first; p < windows_.end; ++p) write(at_, p, row_);
      return;
    }
    __syncwarp();
#pragma unroll 1
    for (int p = lane_; p - lane_ < C; p += 32) {
#pragma unroll 4
      for (int lane = 0; lane < 32; ++lane) {
        const At chunk = broadcast(at_, lane);
        if (broadcast(windows_, lane).has(p)) write(chunk, p, row_of(lane));
      }
    }
  }
};

template <class In, class Out, class F, class P, int Operands>
WF_INLINE void roll(const RollingLaunch<Operands>& launch, State s) {
  using Acc = typename F::Acc;
  Acc local_row[sizeof(Acc) <= kMostSharedWindowBytes ? 1 : 3 * P::kItems];
  Windows<In, Out, F, P, Operands>(launch, s, local_row).run();
}

}  // namespace wf
