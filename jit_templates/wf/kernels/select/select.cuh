// Select, partition and find-all, as rules of the one-pass compaction in grid/compact.cuh. Each
// warp tests its items, gathers those that pass in shared memory, and learns from the decoupled
// look-back where to write them. Select and partition write the items, and find-all their indices.
#pragma once

#include "wf/grid/compact.cuh"
#include "wf/kernels/select/parameters.h"

namespace wf {

// The rule of select and partition. An iterator or a test that the plan lacks is void.
template <class In, class Flags, class Test, class SecondTest, class Out, class SecondOut,
          class Rest, class P>
class Selection {
  State s_;
  WarpLoad<In, P, Padding::kUnused> items_;
  WarpLoad<Flags, P, Padding::kUnused> flags_;

  template <class Which>
  WF_INLINE bool passes(int k, int j) const {
    if constexpr (kSame<Which, void>) {
      return false;
    } else if constexpr (kSame<Flags, void>) {
      return Which::test(s_, items_.item(k, j));
    } else {
      return Which::test(s_, flags_.item(k, j));
    }
  }

 public:
  using Payload = typename In::Value;
  static constexpr int kWays = kSame<SecondOut, void> ? 1 : 2;
  static constexpr bool kRest = !kSame<Rest, void>;
  static constexpr bool kAnyPlace = false;
  static constexpr bool kTestsOnce = !kSame<Test, NotZero> || !kSame<SecondTest, void>;

  WF_INLINE Selection(const CompactLaunch&, State s, const WarpTile<P>& warp_tile)
      : s_(s), items_(s, warp_tile), flags_(s, warp_tile) {
    items_.unpack(s, warp_tile);
    flags_.unpack(s, warp_tile);
  }

  WF_INLINE u32 marks(int k, u32 real) const {
    u32 bits = 0;
#pragma unroll
    for (int j = 0; j < P::kVector; ++j) {
      if (real >> j & 1)
        bits |= (passes<Test>(k, j) ? 1 : passes<SecondTest>(k, j) ? 0x10000 : 0) << j;
    }
    return bits;
  }
  WF_INLINE Payload payload(int k, int j) const { return items_.item(k, j); }

  template <int Way>
  WF_INLINE void write(i64 first, int count, const Payload* items) const {
    using Other = typename Choice<Way == kWays, Rest, SecondOut>::Type;
    for_lanes(count, [&](int i) {
      put_converted<typename Choice<Way == 0, Out, Other>::Type>(s_, first + i, items[i]);
    });
  }
};

// The rule of find-all. It gathers each item's 16-bit place in the warp tile, and turns that into
// an index as it writes.
template <class In, class Test, class Out, bool Flat, class P>
class Finds {
  const FindLaunch& launch_;
  State s_;
  i64 first_;
  WarpLoad<In, P, Padding::kUnused> items_;

 public:
  using Payload = u16;
  static constexpr int kWays = 1;
  static constexpr bool kRest = false;
  static constexpr bool kAnyPlace = true;
  static constexpr bool kTestsOnce = !kSame<Test, NotZero>;

  WF_INLINE Finds(const FindLaunch& launch, State s, const WarpTile<P>& warp_tile)
      : launch_(launch), s_(s), first_(warp_tile.first), items_(s, warp_tile) {
    items_.unpack(s, warp_tile);
  }

  WF_INLINE u32 marks(int k, u32 real) const {
    u32 bits = 0;
#pragma unroll
    for (int j = 0; j < P::kVector; ++j) {
      if (real >> j & 1) bits |= u32{Test::test(s_, items_.item(k, j))} << j;
    }
    return bits;
  }
  WF_INLINE Payload payload(int k, int j) const { return WarpTile<P>::place(k) + j; }

  template <int>
  WF_INLINE void write(i64 first, int count, const Payload* places) const {
    if (launch_.count < i64{1} << 31) return write_as<u32>(first, count, places);
    write_as<u64>(first, count, places);
  }

 private:
  static WF_INLINE u64 take(u64& n, const WideDivisor& d) { return take_digit(n, d); }
  static WF_INLINE u32 take(u32& n, const WideDivisor& d) {
    return take_digit(n, {static_cast<u32>(d.value), static_cast<u32>(d.multiplier >> 32) + 1,
                          static_cast<u32>(d.shift)});
  }

  template <class Index>
  WF_INLINE Index coordinate(Payload place, const WideDivisor& inner,
                             const WideDivisor& extent) const {
    Index index = first_ + place;
    take(index, inner);
    return take(index, extent);
  }

  template <class Index>
  WF_INLINE void write_as(i64 first, int count, const Payload* places) const {
    const auto put = [&](i64 at, Index index) {
      put_converted<Out>(s_, at, index + static_cast<Index>(launch_.index_base));
    };
    if constexpr (Flat) {
      for_lanes(count, [&](int i) {
        Index flat = launch_.rank > 1 ? 0 : first_ + places[i];
#pragma unroll 1
        for (int axis = launch_.rank > 1 ? launch_.rank : 0; axis-- > 0;) {
          const auto& along = launch_.axes[axis];
          flat =
              flat * along.extent.value + coordinate<Index>(places[i], along.inner, along.extent);
        }
        put(first + i, flat);
      });
    } else {
      // Neighbouring lanes write neighbouring outputs. Depending on the layout, those are the
      // coordinates of one item, or one coordinate of several items.
      u32 own_find = threadIdx.x % 32;
      const u32 own_axis = take_digit(own_find, launch_.find_lanes);
      const u32 finds = quotient(32, launch_.find_lanes);
#pragma unroll 1
      for (u32 axis = own_axis; axis < launch_.rank && own_find < finds;
           axis += launch_.find_lanes.value) {
        const auto along = launch_.axes[axis];
        i64 at = (first + own_find) * launch_.find_stride + axis * launch_.axis_stride;
        const i64 apart = finds * launch_.find_stride;
        constexpr int kAtOnce = sizeof(Index) == 4 ? 4 : 1;
#pragma unroll 1
        for (int i = own_find; i < count;) {
          Index indices[kAtOnce];
#pragma unroll
          for (int j = 0; j < kAtOnce; ++j) {
            indices[j] =
                coordinate<Index>(places[min(i + j * finds, count - 1)], along.inner, along.extent);
          }
#pragma unroll
          for (int j = 0; j < kAtOnce; ++j, i += finds, at += apart) {
            if (i < count) put(at, indices[j]);
          }
        }
      }
    }
  }
};

}  // namespace wf
