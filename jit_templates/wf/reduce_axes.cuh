// Reduce over axes. A block copies a box of the input to shared memory in the order in which it
// lies in global memory, then folds it in the order that the reduction needs, while the next box
// loads. The host picks the box (box.cpp); rows, columns and all between are this one kernel.
#pragma once

#include "wf/reduce.cuh"

namespace wf {

template <class R, class P, int Streams>
class BoxReducer {
  using In = typename R::In;
  using F = typename R::Fold;
  using Acc = typename R::Acc;
  using Item = typename In::Value;
  using At = Cursor<Streams>;
  static constexpr int V = P::kVector;

  // A box at one place in the input.
  struct Tile {
    u32 task, split, step, end_step;
    At kept_at;
    i64 output, index;                 // of its first item
    u32 seen_outputs, seen_positions;  // covered by the tile before, if this one is shifted back
  };

  const BoxSchedule& schedule_;
  const Box<Streams>& box_;
  State s_;
  char* shared_;

  // Every tile has the same shape, so a thread's packs lie at the same places in all of them.
  At pack_at_[P::kPacks];
  u32 pack_slot_[P::kPacks];
  int pack_items_[P::kPacks];
  typename In::template Raw<V> raw_[P::kPacks];

 public:
  WF_INLINE BoxReducer(const BoxSchedule& schedule, const Box<Streams>& box, State s, char* shared)
      : schedule_(schedule), box_(box), s_(s), shared_(shared) {}

  WF_INLINE void run() {
    place_packs();
    Tile tile, next;
    next.task = blockIdx.x;
    start_task(next);
    Maybe<Acc> acc;
    // The first round only fetches, so that the code of a fetch exists once.
    bool staged = false;
#pragma unroll 1
    while (true) {
      const bool more = next.task < schedule_.tasks;
      if (more) fetch(next);
      if (staged) {
        fold(tile, acc);
      } else if (box_.table != 0) {
        tabulate_positions();
      }
      if (!more) return;
      __syncthreads();
      stage();
      staged = true;
      tile = next;
      if (++next.step == next.end_step) {
        next.task += schedule_.workers;
        start_task(next);
      }
      __syncthreads();
    }
  }

 private:
  WF_INLINE void move(At& at, u32 axis, i64 distance) const {
#pragma unroll
    for (int i = 0; i < Streams; ++i) at.at[i] += distance * box_.inputs[i].strides[axis];
  }

  WF_INLINE At item_step() const {
    At step;
#pragma unroll
    for (int i = 0; i < Streams; ++i) step.at[i] = box_.inputs[i].stream.step;
    return step;
  }

  WF_INLINE void place_packs() {
    u32 rest[P::kPacks];
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      rest[k] = k * P::kThreads + threadIdx.x;
      const bool used = rest[k] < box_.packs;
      pack_slot_[k] = take_digit(rest[k], box_.run_packs) * V;
      pack_items_[k] = used ? min(box_.run - pack_slot_[k], u32{V}) : 0;
      pack_at_[k] = At{}.advanced(item_step(), pack_slot_[k]);
    }
#pragma unroll 1
    for (u32 d = 0; d < box_.rank; ++d) {
      if (box_.run_axes >> d & 1) continue;
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        const u32 digit = take_digit(rest[k], box_.axes[d].box);
        pack_slot_[k] += digit * box_.axes[d].pitch;
        move(pack_at_[k], d, digit);
      }
    }
  }

  // Finds tile `number` along axes [first, end). There is at least one.
  WF_INLINE void locate(u32 number, u32 first, u32 end, At& at, i64& weight, u32& seen) const {
    seen = 0;
    u32 d = first;
#pragma unroll 1
    do {
      const BoxAxis& axis = box_.axes[d];
      const i64 wanted = u64{take_digit(number, axis.tiles)} * axis.box.value;
      const i64 start = min(wanted, axis.last);
      seen += static_cast<u32>(wanted - start) * axis.slab;
      weight += start * axis.weight;
      move(at, d, start);
    } while (++d < end);
  }

  // Finds item `number` of the box along `count` axes from `first` on.
  WF_INLINE u32 slot_of(u32 number, u32 first, u32 count, i64& weight) const {
    u32 slot = 0;
#pragma unroll 1
    for (u32 d = first; d + 1 < first + count; ++d) {
      const u32 digit = take_digit(number, box_.axes[d].box);
      slot += digit * box_.axes[d].pitch;
      weight += digit * box_.axes[d].weight;
    }
    weight += number * box_.axes[first + count - 1].weight;
    return slot + number * box_.axes[first + count - 1].pitch;
  }

  WF_INLINE void start_task(Tile& tile) const {
    tile.split = tile.task;
    const u32 kept_tile = take_digit(tile.split, box_.kept_tiles);
    tile.step = tile.split * schedule_.split_steps;
    tile.end_step = min(tile.step + schedule_.split_steps, box_.steps);
#pragma unroll
    for (int i = 0; i < Streams; ++i) tile.kept_at.at[i] = box_.inputs[i].stream.origin;
    tile.output = box_.output_origin;
    locate(kept_tile, 0, box_.kept, tile.kept_at, tile.output, tile.seen_outputs);
  }

  WF_INLINE void tabulate_positions() const {
#pragma unroll 1
    for (u32 r = threadIdx.x; r < box_.positions; r += P::kThreads) {
      i64 unused = 0;
      table()[r] = slot_of(r, box_.kept, box_.reduced_inside, unused);
    }
  }

  WF_INLINE u16* table() const { return reinterpret_cast<u16*>(shared_ + box_.table); }

  WF_INLINE void fetch(Tile& tile) {
    At at = tile.kept_at;
    tile.index = 0;
    locate(tile.step, box_.kept, box_.rank, at, tile.index, tile.seen_positions);
    const At step = item_step();
    bool wide = true;
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const bool whole = pack_items_[k] == V;
      wide &=
          pack_items_[k] == 0 | (whole & In::template wide<V>(s_, at.advanced(pack_at_[k]), step));
    }
    // A warp that took both ways would wait for the loads of one before it starts the other.
    if (__all_sync(kAllLanes, wide)) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        if (pack_items_[k] == 0) continue;
        raw_[k] = In::template fetch<V, true>(s_, at.advanced(pack_at_[k]), step, V);
      }
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] = In::template fetch<V, false>(s_, at.advanced(pack_at_[k]), step, pack_items_[k]);
      }
    }
  }

  WF_INLINE void stage() const {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (pack_items_[k] == 0) continue;
      Pack<Item, V> pack;
      if constexpr (In::kStored) {
        pack = raw_[k];
      } else {
#pragma unroll
        for (int j = 0; j < V; ++j) {
          if (j >= pack_items_[k]) continue;
          set_part(pack, j * sizeof(Item), In::template item<V>(s_, raw_[k], j));
        }
      }
      *reinterpret_cast<Pack<Item, V>*>(shared_ + pack_slot_[k] * sizeof(Item)) = pack;
    }
  }

  WF_INLINE Item staged_item(u32 slot) const {
    using Bytes = Opaque<sizeof(Item), alignof(Item)>;
    const Bytes bytes = reinterpret_cast<const Bytes*>(shared_)[slot];
    return part_at<Item>(bytes, 0);
  }

  // Folds one lane's positions of the output whose items start at `slot`. Lanes interleave, unless
  // order is kept: then each takes a stretch, of odd length so that they read different banks.
  WF_INLINE Maybe<Acc> fold_positions(const Tile& tile, u32 slot, u32 lane) const {
    constexpr int kBatch = sizeof(Acc) <= 32 ? 4 : 1;
    u32 r = tile.seen_positions, end = box_.positions, stride = 1;
    if constexpr (F::kCommutative) {
      r += lane;
      stride <<= box_.lanes_log2;
    } else {
      const u32 share = (((end - r - 1) >> box_.lanes_log2) + 1) | 1;
      r += lane * share;
      end = min(end, r + share);
    }
    if (r >= end) return {};

    const u32 pitch = box_.axes[box_.kept].pitch;
    auto local = F::lift(staged_item(slot + (box_.table != 0 ? table()[r] : r * pitch)), r);
    r += stride;
    const auto fold_rest = [&](auto offset_of) {
#pragma unroll 1
      for (; r + (kBatch - 1) * stride < end; r += kBatch * stride) {
#pragma unroll
        for (int j = 0; j < kBatch; ++j) {
          F::append(s_, local, staged_item(slot + offset_of(r + j * stride)), r + j * stride);
        }
      }
#pragma unroll
      for (int j = 0; j < kBatch - 1; ++j) {
        if (r + j * stride >= end) continue;
        F::append(s_, local, staged_item(slot + offset_of(r + j * stride)), r + j * stride);
      }
    };
    if (box_.table != 0) {
      fold_rest([&](u32 position) -> u32 { return table()[position]; });
    } else {
      fold_rest([&](u32 position) { return position * pitch; });
    }

    if constexpr (F::kIndexed) {
      i64 index = tile.index;
      slot_of(local.index, box_.kept, box_.reduced_inside, index);
      return {{local.value, index}, true};
    } else {
      return {local, true};
    }
  }

  // A task of several steps has at most one output for each thread, so `acc` can carry it.
  WF_INLINE void fold(const Tile& tile, Maybe<Acc>& acc) const {
    const u32 lanes = 1 << box_.lanes_log2;
    const u32 lane = threadIdx.x & (lanes - 1);
    const bool last_step = tile.step + 1 == tile.end_step;
#pragma unroll 1
    for (u32 first = tile.seen_outputs % kInnerSlab; first < box_.outputs; first += P::kThreads) {
      const u32 k = first + (threadIdx.x >> box_.lanes_log2);
      u32 outer = k;
      const bool active =
          k < box_.outputs && take_digit(outer, box_.axes[0].box) >= tile.seen_outputs / kInnerSlab;
      i64 output = tile.output;
      Maybe<Acc> part;
      if (active) part = fold_positions(tile, slot_of(k, 0, box_.kept_inside, output), lane);

      if constexpr (!F::kCommutative) fold_group<F, P::kThreads>(s_, part, lanes, lane == 0);
      if (F::kCommutative || lane == 0) join<F>(s_, acc, part);
      if (!last_step) return;
      if constexpr (F::kCommutative) fold_group<F, P::kThreads>(s_, acc, lanes, lane == 0);

      if (lane == 0 && active) {
        if (schedule_.splits == 1) {
          R::emit(s_, output, acc, -schedule_.index_base);
        } else {
          Mailbox<Acc>::post(schedule_.mail, output * schedule_.splits + tile.split, acc.value);
        }
      }
      acc.valid = false;
    }
  }
};

// `box` is the launch's own, or a constant equal to it.
template <class R, class P, int Streams>
WF_INLINE void reduce_axes(const AxesLaunch<Streams>& launch, State s, const Box<Streams>& box) {
  extern __shared__ __align__(64) char shared[];
  const BoxSchedule& schedule = launch.schedule;
  if (blockIdx.x < schedule.workers) {
    BoxReducer<R, P, Streams>(schedule, box, s, shared).run();
    return;
  }

  // The blocks past the workers fold the splits of each output.
  const u32 lanes = 1 << schedule.finish_lanes_log2;
  const u32 lane = threadIdx.x & (lanes - 1);
  const u32 groups = P::kThreads >> schedule.finish_lanes_log2;
  const u32 group = threadIdx.x >> schedule.finish_lanes_log2;
  const u32 output = (blockIdx.x - schedule.workers) * groups + group;
  const bool active = group < groups && output < schedule.outputs;
  Maybe<typename R::Acc> acc;
  if (active) {
    const u32 share = (schedule.splits + lanes - 1) >> schedule.finish_lanes_log2;
    collect<typename R::Fold>(s, acc, schedule.mail, u64{output} * schedule.splits, schedule.splits,
                              share, lane);
  }
  fold_group<typename R::Fold, P::kThreads>(s, acc, lanes, lane == 0);
  if (active && lane == 0) R::emit(s, output, acc, -schedule.index_base);
}

template <class R, class P, int Streams>
WF_INLINE void reduce_axes(const AxesLaunch<Streams>& launch, State s) {
  reduce_axes<R, P>(launch, s, launch.box);
}

// The same for a box known at build, given as its words: the compiler folds all that follows from
// it.
template <class R, class P, u64... Words, int Streams>
WF_INLINE void reduce_fixed_axes(const AxesLaunch<Streams>& launch, State s) {
  static constexpr u64 kWords[] = {Words...};
  static_assert(sizeof kWords == sizeof launch.box);
  reduce_axes<R, P>(launch, s, reinterpret_cast<const Box<Streams>&>(kWords));
}

}  // namespace wf
