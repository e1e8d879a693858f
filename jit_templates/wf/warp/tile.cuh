// A warp tile is the items that one warp takes at a time. It is made of rows of 32 packs, and lane
// i holds pack i of each row in its registers. So the loads and stores of a row are coalesced, and
// need no shared memory.
#pragma once

#include "wf/iterator/adaptors.cuh"

namespace wf {

// How far ahead inputs are prefetched. It takes a tenth off a select on an H100, whose L2 holds 50
// MB; twice as far evicts what is still to be read. Other cards are unmeasured, and go without.
inline constexpr int kPrefetchBytes = __CUDA_ARCH__ == 900 ? 4 << 20 : 0;

template <class P>
struct WarpTile {
  static constexpr int V = P::kVector;
  static constexpr int kItems = 32 * P::kItems;
  static constexpr u32 kWholePack = (1 << V) - 1;

  i64 first;  // the index of its first item
  i64 left;   // the input's items from there on
  int count;  // its items that exist; 0 or less for a warp tile past the end

  // This warp's part of the block's tile number `tile`, of an input of `total` items.
  WF_INLINE WarpTile(i64 tile, i64 total)
      : first((tile * (P::kThreads / 32) + threadIdx.x / 32) * kItems),
        left(total - first),
        count(min(left, i64{kItems})) {}

  WF_INLINE bool full() const { return count == kItems; }
  // Of this thread's pack in row k: where in the warp tile it starts, how many of its items exist,
  // and a bit for each of those.
  static WF_INLINE int place(int k) { return (k * 32 + threadIdx.x % 32) * V; }
  WF_INLINE int items(int k) const { return clamp(count - place(k), 0, V); }
  WF_INLINE u32 mask(int k) const { return (1 << items(k)) - 1; }
};

// What a thread holds in the places of a warp tile that lie past the end of the input.
enum class Padding {
  kCopies,  // of an item that exists, so that an operator that runs on them sees nothing else
  kUnused,  // anything: the kernel looks at none of it, and maps run once for each item
};

// Loads a thread's items of a warp tile into registers. The input must not be empty.
template <class It, class P, Padding Pad = Padding::kCopies, bool Prefetches = true>
class WarpLoad {
  static constexpr int V = P::kVector;
  using Value = typename It::Value;

  typename It::template Raw<V> raw_[P::kPacks];
  Pack<Value, V> packs_[P::kPacks];

  // A block that waits in its look-back has no loads in flight, which wastes bandwidth. So it asks
  // L2 for the items that a later block will need.
  template <class At>
  static WF_INLINE void prefetch_later(State s, const WarpTile<P>& warp_tile, const At& at,
                                       const At& step) {
    constexpr int kBytes = sizeof(typename It::template Raw<1>);
    constexpr int kAhead = kPrefetchBytes / kBytes, kApart = kBytes < 64 ? 64 / kBytes : 1;
    if (kAhead == 0 || warp_tile.left < kAhead + warp_tile.kItems) return;
#pragma unroll
    for (int row = 0; row < warp_tile.kItems; row += 32 * kApart) {
      const int i = row + threadIdx.x % 32 * kApart;
      if (i < warp_tile.kItems) It::prefetch(s, at.advanced(step, kAhead + i));
    }
  }

 public:
  // Starts the loads.
  template <class At = Cursor<1>>
  WF_INLINE WarpLoad(State s, const WarpTile<P>& warp_tile, const At& origin = {0},
                     const At& step = {1}) {
    const At at = origin.advanced(step, warp_tile.first);
    if (warp_tile.full() && It::template wide<V>(s, at, step)) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        raw_[k] = It::template fetch<V, true>(s, at.advanced(step, warp_tile.place(k)), step, V);
      }
    } else {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
        const int place = min(warp_tile.place(k), warp_tile.count - 1);
        const int count =
            Pad == Padding::kUnused && warp_tile.items(k) == 0 ? kNoItems : warp_tile.items(k);
        raw_[k] = It::template fetch<V, false>(s, at.advanced(step, place), step, count);
      }
    }
    if constexpr (Prefetches) prefetch_later(s, warp_tile, at, step);
  }

  // Waits for the loads, and applies the iterator's maps.
  WF_INLINE void unpack(State s, const WarpTile<P>& warp_tile) {
    if constexpr (It::kStored) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) packs_[k] = raw_[k];
      if (Pad == Padding::kUnused || warp_tile.full()) return;
    }
#pragma unroll
    for (int k = 0; k < P::kPacks; ++k) {
      const bool has_head = Pad == Padding::kCopies || warp_tile.items(k) > 0;
      const Value head = has_head ? It::template item<V>(s, raw_[k], 0) : Value{};
#pragma unroll
      for (int j = 0; j < V; ++j) {
        const bool own = j > 0 && j < warp_tile.items(k);
        set_part(packs_[k], j * sizeof(Value), own ? It::template item<V>(s, raw_[k], j) : head);
      }
    }
  }

  WF_INLINE Value item(int k, int j) const { return part_at<Value>(packs_[k], j * sizeof(Value)); }

  // Makes the compiler forget all that it has computed from the items. Computing that again after
  // the look-back is cheaper than keeping it in registers.
  WF_INLINE void forget() {
    if constexpr (alignof(Pack<Value, V>) >= 4 && sizeof(Value) <= 16) {
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
#pragma unroll
        for (u32& word : packs_[k].words) asm volatile("" : "+r"(word));
      }
    }
  }
};

// For an input that a plan does not have.
template <class P, Padding Pad, bool Prefetches>
class WarpLoad<void, P, Pad, Prefetches> {
 public:
  WF_INLINE WarpLoad(State, const WarpTile<P>&) {}
  WF_INLINE void unpack(State, const WarpTile<P>&) {}
  WF_INLINE u8 item(int, int) const { return 1; }
};

}  // namespace wf
