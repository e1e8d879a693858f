// Reduce over axes, a box at a time (box_tiles.cuh). Once a box is in shared memory it can be
// folded in any order, so rows, columns and all between are the same code. Only the number of
// outputs in a box tells its two kernels apart.
#pragma once

#include "wf/box_tiles.cuh"
#include "wf/mailbox.cuh"

namespace wf {

// Folds the splits of as many outputs as a block has groups of lanes.
template <class R, class P>
WF_INLINE void finish_outputs(const BoxSchedule& schedule, State s, u32 first) {
  const u32 lanes = 1 << schedule.finish_lanes_log2;
  const u32 lane = threadIdx.x & (lanes - 1);
  const u32 groups = P::kThreads >> schedule.finish_lanes_log2;
  const u32 group = threadIdx.x >> schedule.finish_lanes_log2;
  const u32 output = first + group;
  const bool active = group < groups && output < schedule.outputs;
  // The block may start long before the workers end. If all its threads polled, they would slow
  // them.
  if (threadIdx.x == 0)
    Mailbox<typename R::Acc>::await(schedule.mail, u64{output + 1} * schedule.splits - 1);
  __syncthreads();
  Maybe<typename R::Acc> acc;
  if (active) {
    const u32 share = (schedule.splits + lanes - 1) >> schedule.finish_lanes_log2;
    collect<typename R::Fold, 4>(s, acc, schedule.mail, u64{output} * schedule.splits,
                                 schedule.splits, share, lane);
  }
  fold_group<typename R::Fold, P::kThreads, true>(s, acc, lanes);
  if (active && lane == 0) R::emit(s, output, acc, -schedule.index_base);
}

// The blocks past the workers share out the outputs. They are too few to fill the GPU, so the
// workers that they wait for find room even if they start later.
template <class R, class P>
WF_INLINE void finish_splits(const BoxSchedule& schedule, State s) {
  const u32 groups = P::kThreads >> schedule.finish_lanes_log2;
#pragma unroll 1
  for (u32 first = (blockIdx.x - schedule.workers) * groups; first < schedule.outputs;
       first += (gridDim.x - schedule.workers) * groups) {
    finish_outputs<R, P>(schedule, s, first);
  }
}

inline constexpr int kBatch = 8;

// Items `first` to `first + Count - 1`. The last is read first, so that all the reads are under way
// before any is waited for.
template <class Item, int Count>
struct Batch {
  Item items[Count];

  template <class Address>
  WF_INLINE Batch(u32 first, Address address_of) {
    u32 addresses[Count];
#pragma unroll
    for (int j = 0; j < Count; ++j) addresses[j] = address_of(first + j);
#pragma unroll
    for (int j = Count - 1; j >= 0; --j) items[j] = staged<Item>(addresses[j]);
  }
};

// Of `count` > kBatch items, finds the first batch that holds the extreme. The items of a batch do
// not wait for one another, as they do once each has an index.
template <class F, class Item, class Address>
WF_INLINE u32 best_batch(u32 count, Address address_of) {
  typename F::Local best = F::start(staged<Item>(address_of(0)), 0);
#pragma unroll 1
  for (u32 next = 1; next < count; next += kBatch) {
    const u32 first = min(next, count - kBatch);
    const Batch<Item, kBatch> batch(first, address_of);
    auto value = F::start(batch.items[0], 0).value;
#pragma unroll
    for (int j = 1; j < kBatch; ++j) value = F::extreme(value, F::start(batch.items[j], 0).value);
    F::keep_better(best, value, first);
  }
  return best.number;
}

// Folds the items at address_of(0) to address_of(count - 1). There is at least one.
template <class F, class Item, class Address>
WF_INLINE typename F::Local fold_staged(State s, u32 count, Address address_of) {
  constexpr int kAtOnce = sizeof(typename F::Local) + sizeof(Item) <= 48 ? kBatch : 1;
  u32 next = 0;
  if constexpr (F::kIndexed) {
    if (count > kBatch) next = best_batch<F, Item>(count, address_of);
    count = min(count, next + kBatch);
  }

  // The first batch is the one that may be short.
  const u32 last = next + (count - next - 1) % kAtOnce;
  const Batch<Item, kAtOnce> head(next, [&](u32 number) { return address_of(min(number, last)); });
  auto local = F::start(head.items[0], next);
#pragma unroll
  for (int j = 1; j < kAtOnce; ++j) {
    if (next + j <= last) F::append(s, local, head.items[j], next + j);
  }
  if constexpr (F::kIndexed && kAtOnce == kBatch) return local;
#pragma unroll 1
  for (next = last + 1; next < count; next += kAtOnce) {
    const Batch<Item, kAtOnce> batch(next, address_of);
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) F::append(s, local, batch.items[j], next + j);
  }
  return local;
}

// Folds one lane's positions of the output whose items start at `slot`. Lanes interleave, unless
// order is kept: then each takes a stretch, of odd length so that they read different banks.
template <class R, int Streams>
WF_INLINE Maybe<typename R::Acc> fold_positions(State s, u32 memory, const Box<Streams>& box,
                                                const BoxTile<Streams>& tile, u32 slot, u32 lane) {
  using F = typename R::Fold;
  using Item = typename R::In::Value;
  u32 first = tile.seen_positions, stride = 1;
  const u32 share = (((box.positions - first - 1) >> box.lanes_log2) + 1) | 1;
  first += F::kCommutative ? lane : lane * share;
  if (first >= box.positions) return {};
  u32 count = min(box.positions - first, share);
  if constexpr (F::kCommutative) {
    stride <<= box.lanes_log2;
    count = ((box.positions - first - 1) >> box.lanes_log2) + 1;
  }

  typename F::Local local;
  if (box.table != 0) {
    const u32 entry = memory + box.table + first * 2;
    local = fold_staged<F, Item>(
        s, count, [&](u32 number) { return slot + staged<u16>(entry + number * stride * 2); });
  } else {
    const u32 pitch = box.axes[box.kept].pitch;
    slot += first * pitch;
    local = fold_staged<F, Item>(s, count,
                                 [&](u32 number) { return slot + number * (stride * pitch); });
  }
  return F::finish(local, [&](u32 number) {
    i64 index = tile.index;
    slot_of(box, first + number * stride, box.kept, box.reduced_inside, index);
    return index;
  });
}

// Long reductions: a box has no more outputs than threads, and a group of lanes carries each
// through the steps of a task.
struct LongBoxes {
  template <class R, class P, int Streams>
  static WF_INLINE void run(const BoxSchedule& schedule, const Box<Streams>& box, State s) {
    using F = typename R::Fold;
    using Acc = typename R::Acc;
    if (blockIdx.x >= schedule.workers) return finish_splits<R, P>(schedule, s);

    const u32 memory = box_memory();
#pragma unroll 1
    for (u32 r = threadIdx.x; box.table != 0 && r < box.positions; r += P::kThreads) {
      i64 unused = 0;
      in_shared<u16>(memory + box.table + r * 2) =
          slot_of(box, r, box.kept, box.reduced_inside, unused);
    }
    const u32 lanes = 1 << box.lanes_log2;
    const u32 lane = threadIdx.x & (lanes - 1);
    const u32 k = threadIdx.x >> box.lanes_log2;
    i64 own_output = 0;
    const u32 slot = memory + slot_of(box, k, 0, box.kept_inside, own_output);

    Maybe<Acc> acc;
    BoxTiles<typename R::In, P, Streams> tiles(schedule, box, s, memory);
    tiles.for_each([&](const BoxTile<Streams>& tile) {
      Maybe<Acc> part;
      if (k < box.outputs) part = fold_positions<R>(s, memory, box, tile, slot, lane);
      if constexpr (!F::kCommutative) fold_group<F, P::kThreads>(s, part, lanes);
      if (F::kCommutative || lane == 0) join<F>(s, acc, part);
      if (tile.kind != tile.kLastStep) return;
      if constexpr (F::kCommutative) fold_group<F, P::kThreads>(s, acc, lanes);

      u32 outer = k;
      if (lane == 0 && k < box.outputs && k >= tile.seen_outputs % kInnerSlab &&
          take_digit(outer, box.axes[0].box) >= tile.seen_outputs / kInnerSlab) {
        const i64 output = tile.output + own_output;
        if (schedule.splits == 1) {
          R::emit(s, output, acc, -schedule.index_base);
        } else {
          Mailbox<Acc>::post(schedule.mail, output * schedule.splits + tile.split, acc.value);
        }
      }
      acc.valid = false;
    });
  }
};

// Short reductions: a box has all the items of its outputs, and a thread takes several of those.
struct ShortBoxes {
  template <class R, class P, int Streams>
  static WF_INLINE void run(const BoxSchedule& schedule, const Box<Streams>& box, State s) {
    using F = typename R::Fold;
    constexpr int kAtOnce = sizeof(typename R::Acc) <= 32 ? 2 : 1;
    using Item = typename R::In::Value;
    const u32 memory = box_memory();
    BoxTiles<typename R::In, P, Streams> tiles(schedule, box, s, memory);
    tiles.for_each([&](const BoxTile<Streams> tile) {
#pragma unroll 1
      for (u32 first = tile.seen_outputs % kInnerSlab + threadIdx.x; first < box.outputs;
           first += kAtOnce * P::kThreads) {
        // Past the last output, a thread repeats that one and drops the result.
        u32 digit[kAtOnce], rest[kAtOnce], slot[kAtOnce];
        i64 output[kAtOnce];
        bool fresh[kAtOnce];
#pragma unroll
        for (int b = 0; b < kAtOnce; ++b) {
          rest[b] = min(first + b * P::kThreads, box.outputs - 1);
          digit[b] = take_digit(rest[b], box.axes[0].box);
          fresh[b] =
              first + b * P::kThreads < box.outputs & digit[b] >= tile.seen_outputs / kInnerSlab;
          slot[b] = memory + digit[b] * box.axes[0].pitch;
          output[b] = tile.output + digit[b] * box.axes[0].weight;
        }
        if (box.kept_inside == 2) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b) slot[b] += slot_of(box, rest[b], 1, 1, output[b]);
        } else if (box.kept_inside > 2) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b)
            slot[b] += slot_of(box, rest[b], 1, box.kept_inside - 1, output[b]);
        }

        typename F::Local local[kAtOnce];
#pragma unroll
        for (int b = 0; b < kAtOnce; ++b) local[b] = F::start(staged<Item>(slot[b]), 0);
#pragma unroll 1
        for (u32 r = 1; r < box.positions; ++r) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b)
            F::append(s, local[b], staged<Item>(slot[b] + box.few_positions[r]), r);
        }
#pragma unroll
        for (int b = 0; b < kAtOnce; ++b) {
          if (fresh[b])
            R::emit(s, output[b], F::finish(local[b], counted_from(0)), -schedule.index_base);
        }
      }
    });
  }
};

template <class Kind, class R, class P, int Streams>
WF_INLINE void reduce_boxes(const AxesLaunch<Streams>& launch, State s) {
  Kind::template run<R, P>(launch.schedule, launch.box, s);
}

// The same for a box known at build, given as its words: the compiler folds all that follows from
// it.
template <class Kind, class R, class P, u64... Words, int Streams>
WF_INLINE void reduce_fixed_boxes(const AxesLaunch<Streams>& launch, State s) {
  static constexpr u64 kWords[] = {Words...};
  static_assert(sizeof kWords == sizeof launch.box);
  Kind::template run<R, P>(launch.schedule, reinterpret_cast<const Box<Streams>&>(kWords), s);
}

}  // namespace wf
