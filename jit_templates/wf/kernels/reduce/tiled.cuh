// Reduces any axes of a strided input, one N-d tile at a time. Once a tile is in shared memory
// (tile_loader.cuh), threads can read it in any order, so rows, columns and all between are one
// code.
//
// If a tile has no more outputs than the block has threads, a group of threads carries each output
// from tile to tile (LongReductions). Otherwise each thread finishes several outputs
// (ShortReductions).
//
// Where outputs are too few to fill the GPU, their items are split among several worker blocks.
// Those post partial results as tile statuses, and further blocks wait for them and fold them in
// order.
#pragma once

#include "wf/kernels/reduce/reduction.cuh"
#include "wf/kernels/reduce/tile_loader.cuh"

namespace wf {

// Folds the partial results of the outputs from `first` on. Each group of threads takes one output.
template <class R, class P>
WF_INLINE void finish_outputs(const TileSchedule& schedule, State s, u32 first) {
  const u32 lanes = 1 << schedule.finish_lanes_log2;
  const u32 lane = threadIdx.x & (lanes - 1);
  const u32 groups = P::kThreads >> schedule.finish_lanes_log2;
  const u32 group = threadIdx.x >> schedule.finish_lanes_log2;
  const u32 output = first + group;
  const bool active = group < groups && output < schedule.outputs;
  // The block may start long before the workers end. Only one thread polls at first, since all of
  // them together would slow the workers.
  if (threadIdx.x == 0)
    TileStatus<typename R::Acc>::await(schedule.statuses, u64{output + 1} * schedule.splits - 1);
  __syncthreads();
  Maybe<typename R::Acc> acc;
  if (active) {
    const u32 share = (schedule.splits + lanes - 1) >> schedule.finish_lanes_log2;
    fold_statuses<typename R::Fold, 4>(s, acc, schedule.statuses, u64{output} * schedule.splits,
                                       schedule.splits, share, lane);
  }
  block_reduce<typename R::Fold, P::kThreads, true>(s, acc, lanes);
  if (active && lane == 0) R::emit(s, output, acc, -schedule.index_base);
}

// The blocks past the workers share out the outputs. They are too few to fill the GPU, so the
// workers that they wait for find room even if they start later.
template <class R, class P>
WF_INLINE void finish_splits(const TileSchedule& schedule, State s) {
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

// For an argmin or argmax of more than kBatch items, finds the first batch that holds the extreme.
// Comparing values alone is faster than carrying an index, which makes each item wait for the last.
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
  typename F::Local local{};
  if constexpr (F::kTakesBatches) {
    F::template append_batch<kAtOnce>(local, last + 1, [&](int j) { return head.items[j]; });
  } else {
    local = F::start(head.items[0], next);
#pragma unroll
    for (int j = 1; j < kAtOnce; ++j) {
      if (next + j <= last) F::append(s, local, head.items[j], next + j);
    }
  }
  if constexpr (F::kIndexed && kAtOnce == kBatch) return local;
#pragma unroll 1
  for (next = last + 1; next < count; next += kAtOnce) {
    const Batch<Item, kAtOnce> batch(next, address_of);
    if constexpr (F::kTakesBatches) {
      F::template append_batch<kAtOnce>(local, kAtOnce, [&](int j) { return batch.items[j]; });
    } else {
#pragma unroll
      for (int j = 0; j < kAtOnce; ++j) F::append(s, local, batch.items[j], next + j);
    }
  }
  return local;
}

// Folds one thread's positions of the output whose items start at `slot`. The threads of an output
// take interleaved positions. If order must be kept, each takes neighbouring ones instead, and an
// odd number of them, so that the threads read different banks.
template <class R, int Operands>
WF_INLINE Maybe<typename R::Acc> fold_positions(State s, u32 memory,
                                                const TileShape<Operands>& shape,
                                                const PlacedTile<Operands>& tile, u32 slot,
                                                u32 lane) {
  using F = typename R::Fold;
  using Item = typename R::In::Value;
  u32 first = tile.seen_positions, stride = 1;
  const u32 share = (((shape.positions - first - 1) >> shape.lanes_log2) + 1) | 1;
  first += F::kCommutative ? lane : lane * share;
  if (first >= shape.positions) return {};
  u32 count = min(shape.positions - first, share);
  if constexpr (F::kCommutative) {
    stride <<= shape.lanes_log2;
    count = ((shape.positions - first - 1) >> shape.lanes_log2) + 1;
  }

  typename F::Local local;
  if (shape.table != 0) {
    const u32 entry = memory + shape.table + first * 2;
    local = fold_staged<F, Item>(
        s, count, [&](u32 number) { return slot + staged<u16>(entry + number * stride * 2); });
  } else {
    const u32 pitch = shape.axes[shape.kept].pitch;
    slot += first * pitch;
    local = fold_staged<F, Item>(s, count,
                                 [&](u32 number) { return slot + number * (stride * pitch); });
  }
  return F::finish(local, [&](u32 number) {
    i64 index = tile.index;
    slot_of(shape, first + number * stride, shape.kept, shape.reduced_inside, index);
    return index;
  });
}

// A tile has no more outputs than the block has threads. A group of threads carries each output
// through the steps of a task.
struct LongReductions {
  template <class R, class P, int Operands>
  static WF_INLINE void run(const TileSchedule& schedule, const TileShape<Operands>& shape,
                            State s) {
    using F = typename R::Fold;
    using Acc = typename R::Acc;
    if (blockIdx.x >= schedule.workers) return finish_splits<R, P>(schedule, s);

    const u32 memory = dynamic_shared_address();
#pragma unroll 1
    for (u32 r = threadIdx.x; shape.table != 0 && r < shape.positions; r += P::kThreads) {
      i64 unused = 0;
      in_shared<u16>(memory + shape.table + r * 2) =
          slot_of(shape, r, shape.kept, shape.reduced_inside, unused);
    }
    const u32 lanes = 1 << shape.lanes_log2;
    const u32 lane = threadIdx.x & (lanes - 1);
    const u32 k = threadIdx.x >> shape.lanes_log2;
    i64 own_output = 0;
    const u32 slot = memory + slot_of(shape, k, 0, shape.kept_inside, own_output);

    Maybe<Acc> acc;
    TileLoader<typename R::In, P, Operands> tiles(schedule, shape, s, memory);
    tiles.for_each([&](const PlacedTile<Operands>& tile, u32 skew) {
      Maybe<Acc> part;
      if (k < shape.outputs) part = fold_positions<R>(s, memory, shape, tile, slot + skew, lane);
      if constexpr (!F::kCommutative) block_reduce<F, P::kThreads>(s, part, lanes);
      if (F::kCommutative || lane == 0) join<F>(s, acc, part);
      if (tile.kind != tile.kLastStep) return;
      if constexpr (F::kCommutative) block_reduce<F, P::kThreads>(s, acc, lanes);

      u32 outer = k;
      if (lane == 0 && k < shape.outputs && k >= tile.seen_outputs % kInnerSlab &&
          take_digit(outer, shape.axes[0].extent) >= tile.seen_outputs / kInnerSlab) {
        const i64 output = tile.output + own_output;
        if (schedule.splits == 1) {
          R::emit(s, output, acc, -schedule.index_base);
        } else {
          TileStatus<Acc>::post(schedule.statuses, output * schedule.splits + tile.split,
                                acc.value);
        }
      }
      acc.valid = false;
    });
  }
};

// A tile holds all the items of its outputs, and each thread takes several outputs.
struct ShortReductions {
  template <class R, class P, int Operands>
  static WF_INLINE void run(const TileSchedule& schedule, const TileShape<Operands>& shape,
                            State s) {
    using F = typename R::Fold;
    constexpr int kAtOnce = sizeof(typename R::Acc) <= 32 ? 2 : 1;
    using Item = typename R::In::Value;
    const u32 memory = dynamic_shared_address();
    TileLoader<typename R::In, P, Operands> tiles(schedule, shape, s, memory);
    tiles.for_each([&](const PlacedTile<Operands> tile, u32 skew) {
#pragma unroll 1
      for (u32 first = tile.seen_outputs % kInnerSlab + threadIdx.x; first < shape.outputs;
           first += kAtOnce * P::kThreads) {
        // Past the last output, a thread repeats that one and drops the result.
        u32 digit[kAtOnce], rest[kAtOnce], slot[kAtOnce];
        i64 output[kAtOnce];
        bool fresh[kAtOnce];
#pragma unroll
        for (int b = 0; b < kAtOnce; ++b) {
          rest[b] = min(first + b * P::kThreads, shape.outputs - 1);
          digit[b] = take_digit(rest[b], shape.axes[0].extent);
          fresh[b] =
              first + b * P::kThreads < shape.outputs & digit[b] >= tile.seen_outputs / kInnerSlab;
          slot[b] = memory + skew + digit[b] * shape.axes[0].pitch;
          output[b] = tile.output + digit[b] * shape.axes[0].weight;
        }
        if (shape.kept_inside == 2) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b) slot[b] += slot_of(shape, rest[b], 1, 1, output[b]);
        } else if (shape.kept_inside > 2) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b)
            slot[b] += slot_of(shape, rest[b], 1, shape.kept_inside - 1, output[b]);
        }

        typename F::Local local[kAtOnce];
#pragma unroll
        for (int b = 0; b < kAtOnce; ++b) local[b] = F::start(staged<Item>(slot[b]), 0);
#pragma unroll 1
        for (u32 r = 1; r < shape.positions; ++r) {
#pragma unroll
          for (int b = 0; b < kAtOnce; ++b)
            F::append(s, local[b], staged<Item>(slot[b] + shape.few_positions[r]), r);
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

template <class Kind, class R, class P, int Operands>
WF_INLINE void reduce_tiles(const AxesLaunch<Operands>& launch, State s) {
  Kind::template run<R, P>(launch.schedule, launch.tile_shape, s);
}

// The same for a TileShape that was known when the plan was built. It comes as the words of the
// struct, so that the compiler can turn all that follows from it into constants.
template <class Kind, class R, class P, u64... Words, int Operands>
WF_INLINE void reduce_fixed_tiles(const AxesLaunch<Operands>& launch, State s) {
  static constexpr u64 kWords[] = {Words...};
  static_assert(sizeof kWords == sizeof launch.tile_shape);
  Kind::template run<R, P>(launch.schedule, reinterpret_cast<const TileShape<Operands>&>(kWords),
                           s);
}

}  // namespace wf
