// Brings a block's N-d tiles into shared memory, one after the other. The host has chosen one
// TileShape for them all. Threads load a tile into registers in the order in which it lies in
// global memory, and the block folds the previous tile while those loads are under way.
//
// Items of one or two bytes are slow to load unless their packs are aligned. Where the strides rule
// that out, the tile is skewed: each item lies as far from the start of a pack in shared memory as
// it does in global memory. Threads then copy the aligned packs that cover each run.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/reduce/parameters.h"
#include "wf/warp/shuffle.cuh"

namespace wf {

// The address of the block's dynamic shared memory. The shuffle hides it from ptxas, which would
// otherwise work it out again at every use.
WF_INLINE u32 dynamic_shared_address() {
  u32 address = __cvta_generic_to_shared(dynamic_shared());
  return __shfl_sync(kAllLanes, address, 0);
}

template <class T>
WF_INLINE T& in_shared(u32 address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

// Reads an item from shared memory. Small ones are read as volatile, so that ptxas keeps the order
// of reads that Batch (tiled.cuh) has chosen.
template <class Item>
WF_INLINE Item staged(u32 address) {
  if constexpr (sizeof(Item) == alignof(Item) && sizeof(Item) <= 8) {
    using Bits = typename Choice<sizeof(Item) == 8, u64, typename Word<sizeof(Item)>::Type>::Type;
    const Bits bits = in_shared<volatile Bits>(address);
    return part_at<Item>(bits, 0);
  } else {
    const auto bytes = in_shared<Opaque<sizeof(Item), alignof(Item)>>(address);
    return part_at<Item>(bytes, 0);
  }
}

// One tile's place in the input, and what the block is to do with it.
template <int Operands>
struct PlacedTile {
  enum Kind : u32 { kPastTheEnd, kSkipped, kStep, kLastStep };

  Cursor<Operands> at;
  i64 output, index;                 // of its first item
  u32 seen_outputs, seen_positions;  // those that repeat the tile before (see TileAxis)
  u32 split;
  Kind kind;
};

template <class In, class P, int Operands>
class TileLoader {
  using Item = typename In::Value;
  using At = Cursor<Operands>;
  using Tile = PlacedTile<Operands>;
  static constexpr int V = P::kVector;
  static constexpr bool kMaySkew = may_skew(sizeof(Item), alignof(Item), V) && kAddressed<In>;
  static constexpr bool kNarrow = sizeof(typename In::template Raw<1>) < 4;
  // Other unaligned packs of narrow items go through load_shifted, which takes only whole ones. So
  // the last pack of a run is loaded from further back, and drops the items that it repeats.
  static constexpr bool kBacksUp = kNarrow && V > 1 && !kMaySkew;
  // If packs are not aligned, each of a warp's loads would touch the cache lines of all its 32
  // packs. Where those packs lie in one run, the warp loads stripes of 32 neighbouring items
  // instead.
  static constexpr bool kHasStripes = !kNarrow && V > 2;
  static constexpr u32 kPackBytes = V * sizeof(Item);
  static constexpr u32 kItemUnit = 1 << 16;

  const TileSchedule& schedule_;
  const TileShape<Operands>& shape_;
  State s_;
  u32 memory_;

  // Every tile has the same shape, so a thread's packs lie at the same places in all of them. A
  // pack beyond the end of the tile loads the tile's first item.
  At pack_at_[P::kPacks];
  u32 pack_slot_[P::kPacks];  // its items times kItemUnit, plus its byte offset in shared memory
  bool wide_;                 // whether the warp's packs are wide wherever the tile's first is
  bool whole_;                // whether the warp has no pack with fewer than V items
  bool backs_up_;             // whether such packs are loaded from further back
  bool in_runs_;              // whether each 32 of its packs are whole and in one run, or unused
  bool striped_;              // whether raw_ holds stripes
  typename In::template Raw<V> raw_[P::kPacks];

 public:
  WF_INLINE TileLoader(const TileSchedule& schedule, const TileShape<Operands>& shape, State s,
                       u32 memory)
      : schedule_(schedule), shape_(shape), s_(s), memory_(memory) {}

  // Calls use(tile, skew) on each of the block's tiles once it lies in shared memory, `skew` bytes
  // from the start, while the next one loads. The whole block must call.
  template <class Use>
  WF_INLINE void for_each(Use use) {
    place_packs();
    // This is a software pipeline. Its first rounds skip some stages, so that it needs no prologue
    // with a second copy of their code.
    bool filled = false;
#pragma unroll 1
    for (int n = -1;; ++n) {
      const auto kind = n < 0 ? Tile::kSkipped : tile(n).kind;
      if (kind >= Tile::kStep) fetch(tile(n).at);
      // The last warp finds the coming tiles, since it is the one that most often has no outputs.
      const u32 ahead = P::kThreads - 1 - threadIdx.x;
      if ((n + 1) % kTilesAhead == 0 && ahead < kTilesAhead)
        tile(n + 1 + ahead) = find_tile(n + 1 + ahead);
      if (filled) use(tile(n - 1), skew_at(tile(n - 1).at));
      if (kind == Tile::kPastTheEnd) return;
      __syncthreads();
      filled = kind >= Tile::kStep;
      if (!filled) continue;
      stage(skew_at(tile(n).at));
      __syncthreads();
    }
  }

 private:
  WF_INLINE Tile& tile(u32 n) const {
    static_assert(sizeof(Tile) == placed_tile_size(Operands));
    return in_shared<Tile>(memory_ + shape_.tiles + n % (2 * kTilesAhead) * sizeof(Tile));
  }

  WF_INLINE bool skewed() const { return kMaySkew && shape_.skewed; }

  WF_INLINE u32 skew_at(const At& at) const {
    if constexpr (kMaySkew) {
      if (skewed()) return reinterpret_cast<u64>(In::address(s_, at)) % kPackBytes;
    }
    return 0;
  }

  // Whether pack k, which starts so many bytes after an aligned one, is to be copied. A skewed run
  // has V - 1 more items than its own, so its last pack is needed only if it starts late enough.
  WF_INLINE bool covers_run(int k, u32 skew) const {
    return skew + pack_slot_[k] / kItemUnit * sizeof(Item) >= kPackBytes;
  }

  WF_INLINE void move(At& at, u32 axis, i64 distance) const {
#pragma unroll
    for (int i = 0; i < Operands; ++i) at.at[i] += distance * shape_.inputs[i].strides[axis];
  }

  template <i64 Operand::*Member>
  WF_INLINE At of_operands() const {
    At at;
#pragma unroll
    for (int i = 0; i < Operands; ++i) at.at[i] = shape_.inputs[i].operand.*Member;
    return at;
  }

  WF_INLINE void place_packs() {
    const At origin = of_operands<&Operand::origin>(), step = of_operands<&Operand::step>();
    u32 rest[P::kPacks];
    bool wide = shape_.run % V == 0 && In::template wide<V>(s_, origin, step);
    const u32 lane = threadIdx.x % 32;
    bool in_runs = true;
    backs_up_ = kBacksUp && shape_.run >= V;
    const u32 run = shape_.run + (skewed() ? V - 1 : 0);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const bool used = k * P::kThreads + threadIdx.x < shape_.packs;
      rest[k] = used ? k * P::kThreads + threadIdx.x : 0;
      const u32 start = take_digit(rest[k], shape_.run_packs) * V;
      pack_slot_[k] = used ? min(run - start, u32{V}) * kItemUnit + start * sizeof(Item) : 0;
      pack_at_[k] = At{}.advanced(step, backs_up_ ? min(start, shape_.run - V) : start);
      in_runs &= used ? start >= lane * V & start + V <= shape_.run
                      : k * P::kThreads + threadIdx.x - lane >= shape_.packs;
    }
#pragma unroll 1
    for (u32 d = 0; d < shape_.rank; ++d) {
      if (shape_.run_axes >> d & 1 || shape_.axes[d].extent.value == 1) continue;
      At beside = origin;
      move(beside, d, 1);
      wide &= In::template wide<V>(s_, beside, step);
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        const u32 digit = take_digit(rest[k], shape_.axes[d].extent);
        pack_slot_[k] += digit * shape_.axes[d].pitch;
        move(pack_at_[k], d, digit);
      }
    }
    wide_ = wide;
    in_runs_ = kHasStripes && __all_sync(kAllLanes, in_runs);
    striped_ = false;
    bool whole = shape_.run >= V;
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) whole &= pack_slot_[k] / kItemUnit % V == 0;
    whole_ = __all_sync(kAllLanes, whole);
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) raw_[k] = {};
  }

  // Moves `at` to tile `number` of those along axes [first, end), of which there is at least one.
  // It adds the tile's index to `weight`, and what it repeats to `seen`.
  WF_INLINE void locate(u32 number, u32 first, u32 end, At& at, i64& weight, u32& seen) const {
    u32 d = first;
#pragma unroll 1
    do {
      const TileAxis& axis = shape_.axes[d];
      const i64 wanted = u64{take_digit(number, axis.tiles)} * axis.extent.value;
      const i64 start = min(wanted, axis.last);
      seen += static_cast<u32>(wanted - start) * axis.slab;
      weight += start * axis.weight;
      move(at, d, start);
    } while (++d < end);
  }

  // The block's n-th tile. Finding a tile takes as long as folding it, so several threads each find
  // one.
  WF_INLINE Tile find_tile(u32 n) const {
    Tile found{of_operands<&Operand::origin>(), shape_.output_origin};
    const u32 step = take_digit(n, schedule_.task_steps);
    const u64 task = blockIdx.x + u64{n} * schedule_.workers;
    if (task >= schedule_.tasks) return found;
    found.split = task;
    locate(take_digit(found.split, shape_.kept_tiles), 0, shape_.kept, found.at, found.output,
           found.seen_outputs);

    const u32 shorter = found.split - min(found.split, schedule_.full_splits);
    const u32 steps = schedule_.task_steps.value - (found.split >= schedule_.full_splits);
    locate(found.split * schedule_.task_steps.value - shorter + min(step, steps - 1), shape_.kept,
           shape_.rank, found.at, found.index, found.seen_positions);
    found.kind = step == steps ? Tile::kSkipped : step + 1 == steps ? Tile::kLastStep : Tile::kStep;
    return found;
  }

  template <bool Wide, bool Whole>
  WF_INLINE void fetch_packs(const At& at, const At& step) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      raw_[k] = In::template fetch<V, Wide>(s_, at.advanced(pack_at_[k]), step,
                                            Whole || backs_up_ ? V : pack_slot_[k] / kItemUnit);
    }
  }

  // How many items lie between the start of this lane's stripe and the start of its pack.
  static WF_INLINE int stripe_shift() { return threadIdx.x % 32 * (V - 1); }

  WF_INLINE void fetch_stripes(const At& at, const At& step) {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (pack_slot_[k] < kItemUnit) continue;
      raw_[k] = In::template fetch<V, false>(s_, at.advanced(pack_at_[k]), step, V);
    }
  }

  WF_INLINE void fetch_skewed(const At& at) {
    const char* const origin = In::address(s_, of_operands<&Operand::origin>());
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const char* const address = In::address(s_, at.advanced(pack_at_[k]));
      const u32 skew = reinterpret_cast<u64>(address) % kPackBytes;
      if (!covers_run(k, skew)) continue;
      raw_[k] = load_within<Item, V, In::kCache>(address - skew, origin + shape_.lowest,
                                                 origin + shape_.end);
    }
  }

  WF_INLINE void fetch(const At at) {
    if (shape_.packs == 0) return;
    if constexpr (kMaySkew) {
      if (skewed()) return fetch_skewed(at);
    }
    const At step = of_operands<&Operand::step>();
    At dense = step;
    In::densify(dense);
    const bool wide = wide_ && In::template wide<V>(s_, at, dense);
    striped_ = !wide && in_runs_ && step == dense;
    if (wide) {
      fetch_packs<true, true>(at, dense);
    } else if (kHasStripes && striped_) {
      fetch_stripes(at.advanced(dense, -stripe_shift()), At{}.advanced(dense, 32));
    } else if (step == dense && (backs_up_ || !kNarrow)) {
      fetch_packs<false, kNarrow>(at, dense);
    } else {
      fetch_packs<false, false>(at, step);
    }
  }

  WF_INLINE void stage_stripes() const {
    const u32 origin = memory_ - stripe_shift() * sizeof(Item) - V * kItemUnit;
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (pack_slot_[k] < kItemUnit) continue;
#pragma unroll
      for (int j = 0; j < V; ++j) {
        in_shared<Item>(origin + pack_slot_[k] + 32 * j * sizeof(Item)) =
            In::template item<V>(s_, raw_[k], j);
      }
    }
  }

  WF_INLINE void stage_skewed(u32 tile_skew) const {
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const u32 slot = tile_skew + pack_slot_[k] % kItemUnit, skew = slot % kPackBytes;
      if (covers_run(k, skew)) in_shared<Pack<Item, V>>(memory_ + slot - skew) = raw_[k];
    }
  }

  WF_INLINE void stage(u32 skew) const {
    if constexpr (kMaySkew) {
      if (skewed()) return stage_skewed(skew);
    }
    if (kHasStripes && striped_) return stage_stripes();
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      if (pack_slot_[k] < kItemUnit) continue;
      Pack<Item, V> pack{};
      if constexpr (In::kStored) {
        pack = raw_[k];
      } else {
#pragma unroll
        for (int j = 0; j < V; ++j) {
          if (!backs_up_ && j >= pack_slot_[k] / kItemUnit) continue;
          set_part(pack, j * sizeof(Item), In::template item<V>(s_, raw_[k], j));
        }
      }
      if constexpr (kBacksUp) {
        if (backs_up_ && !whole_) drop_first<Item, V>(pack, V - pack_slot_[k] / kItemUnit);
      }
      in_shared<Pack<Item, V>>(memory_ + pack_slot_[k] % kItemUnit) = pack;
    }
  }
};

// Finds item `number` of a tile, counted along `count` axes from `first` on. It returns the item's
// byte offset in shared memory, and adds its index to `weight`.
template <int Operands>
WF_INLINE u32 slot_of(const TileShape<Operands>& shape, u32 number, u32 first, u32 count,
                      i64& weight) {
  u32 slot = 0;
  const TileAxis* axis = shape.axes + first;
#pragma unroll 1
  for (; count > 1; --count, ++axis) {
    const u32 digit = take_digit(number, axis->extent);
    slot += digit * axis->pitch;
    weight += digit * axis->weight;
  }
  weight += number * axis->weight;
  return slot + number * axis->pitch;
}

}  // namespace wf
