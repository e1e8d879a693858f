// Walks the tiles of a box (box.cpp), and copies each to shared memory in the order in which it
// lies in global memory.
#pragma once

#include "wf/adaptors.cuh"
#include "wf/collectives.cuh"

namespace wf {

// The address of the block's dynamic shared memory. The shuffle hides it from ptxas, which would
// otherwise work it out again at every use.
WF_INLINE u32 box_memory() {
  extern __shared__ __align__(64) char memory[];
  u32 address = __cvta_generic_to_shared(memory);
  return __shfl_sync(kAllLanes, address, 0);
}

template <class T>
WF_INLINE T& in_shared(u32 address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

template <class Item>
WF_INLINE Item staged(u32 address) {
  const auto bytes = in_shared<Opaque<sizeof(Item), alignof(Item)>>(address);
  return part_at<Item>(bytes, 0);
}

// The box at one place in the input.
template <int Streams>
struct BoxTile {
  u32 task, split, step, end_step;
  Cursor<Streams> kept_at;
  i64 output, index;                 // of its first item
  u32 seen_outputs, seen_positions;  // covered by the tile before, if this one is shifted back
};

template <class In, class P, int Streams>
class BoxTiles {
  using Item = typename In::Value;
  using At = Cursor<Streams>;
  using Tile = BoxTile<Streams>;
  static constexpr int V = P::kVector;
  static constexpr u32 kItemUnit = 1 << 16;

  const BoxSchedule& schedule_;
  const Box<Streams>& box_;
  State s_;
  u32 memory_;

  // Every tile has the same shape, so a thread's packs lie at the same places in all of them. A
  // pack that the box has no use for loads its first item.
  At pack_at_[P::kPacks];
  u32 pack_slot_[P::kPacks];  // its items times kItemUnit, plus its byte offset in shared memory
  bool wide_;                 // whether the warp's packs are wide wherever the tile's first is
  typename In::template Raw<V> raw_[P::kPacks];

 public:
  WF_INLINE BoxTiles(const BoxSchedule& schedule, const Box<Streams>& box, State s, u32 memory)
      : schedule_(schedule), box_(box), s_(s), memory_(memory) {}

  // The whole block calls `use` for each of its tiles once that is staged, while the next loads.
  template <class Use>
  WF_INLINE void for_each(Use use) {
    place_packs();
    Tile tile{}, next{blockIdx.x};
    // The first round only fetches, so that the code of a fetch exists once.
    bool filled = false;
#pragma unroll 1
    while (true) {
      const bool more = next.task < schedule_.tasks;
      if (more) fetch(next);
      if (filled) use(tile);
      if (!more) return;
      __syncthreads();
      stage();
      filled = true;
      tile = next;
      if (++next.step == next.end_step) next.task += schedule_.workers;
      __syncthreads();
    }
  }

 private:
  WF_INLINE void move(At& at, u32 axis, i64 distance) const {
#pragma unroll
    for (int i = 0; i < Streams; ++i) at.at[i] += distance * box_.inputs[i].strides[axis];
  }

  template <i64 Stream::*Member>
  WF_INLINE At of_streams() const {
    At at;
#pragma unroll
    for (int i = 0; i < Streams; ++i) at.at[i] = box_.inputs[i].stream.*Member;
    return at;
  }

  WF_INLINE void place_packs() {
    const At origin = of_streams<&Stream::origin>(), step = of_streams<&Stream::step>();
    u32 rest[P::kPacks];
    bool wide = box_.run % V == 0 && In::template wide<V>(s_, origin, step);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const bool used = k * P::kThreads + threadIdx.x < box_.packs;
      rest[k] = used ? k * P::kThreads + threadIdx.x : 0;
      const u32 start = take_digit(rest[k], box_.run_packs) * V;
      pack_slot_[k] = used ? min(box_.run - start, u32{V}) * kItemUnit + start * sizeof(Item) : 0;
      pack_at_[k] = At{}.advanced(step, start);
    }
#pragma unroll 1
    for (u32 d = 0; d < box_.rank; ++d) {
      if (box_.run_axes >> d & 1 || box_.axes[d].box.value == 1) continue;
      At beside = origin;
      move(beside, d, 1);
      wide &= In::template wide<V>(s_, beside, step);
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        const u32 digit = take_digit(rest[k], box_.axes[d].box);
        pack_slot_[k] += digit * box_.axes[d].pitch;
        move(pack_at_[k], d, digit);
      }
    }
    wide_ = wide;
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) raw_[k] = {};
  }

  // Finds tile `number` along axes [first, end). There is at least one.
  WF_INLINE void locate(u32 number, u32 first, u32 end, At& at, i64& weight, u32& seen) const {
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

  WF_INLINE void start_task(Tile& tile) const {
    tile.split = tile.task;
    const u32 kept_tile = take_digit(tile.split, box_.kept_tiles);
    tile.step = tile.split * schedule_.split_steps;
    tile.end_step = min(tile.step + schedule_.split_steps, box_.steps);
    tile.kept_at = of_streams<&Stream::origin>();
    tile.output = box_.output_origin;
    tile.seen_outputs = 0;
    locate(kept_tile, 0, box_.kept, tile.kept_at, tile.output, tile.seen_outputs);
  }

  template <bool Wide>
  WF_INLINE void fetch_packs(const At& at, const At& step) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      raw_[k] = In::template fetch<V, Wide>(s_, at.advanced(pack_at_[k]), step,
                                            Wide ? V : pack_slot_[k] / kItemUnit);
    }
  }

  WF_INLINE void fetch(Tile& tile) {
    if (tile.step == tile.end_step) start_task(tile);
    At at = tile.kept_at;
    tile.index = tile.seen_positions = 0;
    if (box_.steps > 1)
      locate(tile.step, box_.kept, box_.rank, at, tile.index, tile.seen_positions);
    if (box_.packs == 0) return;

    const At step = of_streams<&Stream::step>();
    At dense = step;
    In::densify(dense);
    if (wide_ && In::template wide<V>(s_, at, dense)) {
      fetch_packs<true>(at, dense);
    } else if (step == dense) {
      fetch_packs<false>(at, dense);
    } else {
      fetch_packs<false>(at, step);
    }
  }

  WF_INLINE void stage() const {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (pack_slot_[k] < kItemUnit) continue;
      Pack<Item, V> pack{};
      if constexpr (In::kStored) {
        pack = raw_[k];
      } else {
#pragma unroll
        for (int j = 0; j < V; ++j) {
          if (j >= pack_slot_[k] / kItemUnit) continue;
          set_part(pack, j * sizeof(Item), In::template item<V>(s_, raw_[k], j));
        }
      }
      in_shared<Pack<Item, V>>(memory_ + pack_slot_[k] % kItemUnit) = pack;
    }
  }
};

// Finds item `number` of a box along `count` axes from `first` on. Adds to `weight`, and returns
// its byte offset in shared memory.
template <int Streams>
WF_INLINE u32 slot_of(const Box<Streams>& box, u32 number, u32 first, u32 count, i64& weight) {
  u32 slot = 0;
  const BoxAxis* axis = box.axes + first;
#pragma unroll 1
  for (; count > 1; --count, ++axis) {
    const u32 digit = take_digit(number, axis->box);
    slot += digit * axis->pitch;
    weight += digit * axis->weight;
  }
  weight += number * axis->weight;
  return slot + number * axis->pitch;
}

}  // namespace wf
