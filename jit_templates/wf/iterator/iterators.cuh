// Iterators are types without data members: their state lies in the kernel's State. `at` is a
// Cursor, and `step` is the Cursor's change from one item to the next. An iterator has:
//
//   Value                                the type of an item
//   get(state, index), put(state, index, value)
//   Raw<V>                               V items as loaded, before any operator has run
//   kStored                              whether Raw<V> is just the items, one after the other
//   densify(step)                        sets the steps of its own operands to one item
//   wide<V>(state, at, step)             whether vector instructions can move the pack at `at`
//   fetch<V, Wide>(state, at, step, n)   starts the loads of the first n items of a pack: at least
//                                        one, but kNoItems runs none of the caller's code
//   prefetch(state, at)                  asks L2 for the line of an item, where that has one
//   item<V>(state, raw, j)               item j of a fetched pack
//   store<V, Wide>(state, at, step, pack, mask)   writes the items that have a bit in the mask
//
// Wide and narrow fetches give the same items, so no result depends on an address.
#pragma once

#include "wf/core/async_copy.cuh"
#include "wf/core/loads.cuh"
#include "wf/iterator/parameters.h"

namespace wf {

// A count for fetch() that asks for no items. It may still load the first, but calls no user code.
inline constexpr int kNoItems = -1;

// The place of one item: an offset for each operand (see Operand).
template <int Operands>
struct Cursor {
  i64 at[Operands];

  WF_INLINE Cursor advanced(const Cursor& step, i64 times = 1) const {
    Cursor moved;
#pragma unroll
    for (int i = 0; i < Operands; ++i) moved.at[i] = at[i] + step.at[i] * times;
    return moved;
  }
  // One addition for each operand. Without the empty assembly, the compiler would work out each
  // place of an unrolled loop by multiplying.
  WF_INLINE void walk(const Cursor& step) {
#pragma unroll
    for (int i = 0; i < Operands; ++i) {
      at[i] += step.at[i];
      asm("" : "+l"(at[i]));
    }
  }
  WF_INLINE Cursor negated() const { return Cursor{}.advanced(*this, -1); }
  WF_INLINE bool operator==(const Cursor& other) const {
    bool same = true;
#pragma unroll
    for (int i = 0; i < Operands; ++i) same &= at[i] == other.at[i];
    return same;
  }
};

// The place of a whole pack that is not known to be wide. Each operand in memory then decides for
// itself, so one that is broadcast or transposed does not cost the others their vector
// instructions.
//
// Such a pack may go on in the next rows. Its step then has a bit in `breaks` for each item that
// begins a row, which lies `jump` further on than the step alone would take it.
template <int Operands>
struct LooseCursor : Cursor<Operands> {
  Cursor<Operands> jump{};
  u32 breaks = 0;
};
template <class At>
inline constexpr bool kLoose = false;
template <int Operands>
inline constexpr bool kLoose<LooseCursor<Operands>> = true;

// Operand 0 at item j of a pack.
template <class At>
WF_INLINE i64 index_in_pack(const At& at, const At& step, int j) {
  const i64 index = at.at[0] + j * step.at[0];
  if constexpr (kLoose<At>) return index + __popc(step.breaks & ((2u << j) - 1)) * step.jump.at[0];
  return index;
}

// The base of an iterator whose fetched items are a plain Pack.
template <class T>
struct Packed {
  using Value = T;
  template <int V>
  using Raw = Pack<T, V>;
  static constexpr bool kStored = true;

  template <int V>
  static WF_INLINE T item(State, const Raw<V>& raw, int j) {
    return part_at<T>(raw, j * sizeof(T));
  }
};

// The base of an iterator over memory. Self gives address(state, at), and stride(step) in bytes.
template <class Self, class T, Cache C>
struct Addressed : Packed<T> {
  static constexpr Cache kCache = C;

  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    return loads_wide<T, V>(Self::address(s, at), Self::stride(step));
  }
  template <class At>
  static WF_INLINE void prefetch(State s, const At& at) {
    prefetch_line(Self::address(s, at));
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Pack<T, V> fetch(State s, const At& at, const At& step, int count) {
    if constexpr (kLoose<At>) {
      const bool straight = step.breaks == 0 || Self::stride(step.jump) == 0;
      if (straight && wide<V>(s, at, step)) return load<Pack<T, V>, C>(Self::address(s, at));
      if (straight && Self::stride(step) == 0) return load_repeated<T, V, C>(Self::address(s, at));
      if constexpr (kShifts<T, V>) {
        if (straight && Self::stride(step) == sizeof(T))
          return load_shifted<T, V, C>(Self::address(s, at));
      }
      Pack<T, V> pack{};
      each_address<V>(s, at, step, [&](int j, const char* address) {
        set_part(pack, j * sizeof(T), load<T, C>(address));
      });
      return pack;
    } else {
      return load_pack<T, V, Wide, C>(Self::address(s, at), Self::stride(step), count);
    }
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
    if constexpr (kLoose<At>) {
      const bool straight = step.breaks == 0 || Self::stride(step.jump) == 0;
      if (straight && wide<V>(s, at, step))
        return store_pack<T, V, true>(Self::address(s, at), 0, pack, mask);
      if constexpr (kShifts<T, V>) {
        if (straight && Self::stride(step) == sizeof(T))
          return store_shifted<T, V>(Self::address(s, at), pack);
      }
      each_address<V>(s, at, step, [&](int j, char* address) {
        *reinterpret_cast<T*>(address) = part_at<T>(pack, j * sizeof(T));
      });
    } else {
      store_pack<T, V, Wide>(Self::address(s, at), Self::stride(step), pack, mask);
    }
  }

 private:
  template <int V, class At, class Visit>
  static WF_INLINE void each_address(State s, const At& at, const At& step, Visit visit) {
    char* address = Self::address(s, at);
    const i64 near = Self::stride(step), far = near + Self::stride(step.jump);
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (j > 0) address += step.breaks >> j & 1 ? far : near;
      visit(j, address);
    }
  }
};

template <class Iterator>
inline constexpr bool kAddressed = requires {
  Iterator::kCache;
};

// Whether an iterator's packs can go to shared memory without passing through registers.
template <class In, int V>
inline constexpr bool kStagesAsync = requires {
  requires In::kCache == Cache::kReadOnly || In::kCache == Cache::kPlain;
  requires kCopiesAsync<Pack<typename In::Value, V>>;
  requires V >
  1 || alignof(typename In::Value) == alignof(Pack<typename In::Value, 1>);
};

// The base of an iterator that gives only get() or put(). It makes packs an item at a time.
template <class Self, class T>
struct Itemwise : Packed<T> {
  template <class At>
  static WF_INLINE void densify(At&) {}
  template <class At>
  static WF_INLINE void prefetch(State, const At&) {}
  template <int V, class At>
  static WF_INLINE bool wide(State, const At&, const At&) {
    return true;
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Pack<T, V> fetch(State s, const At& at, const At& step, int count) {
    Pack<T, V> pack{};
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (j == 0 ? count != kNoItems : j < count)
        set_part(pack, j * sizeof(T), Self::get(s, index_in_pack(at, step, j)));
    }
    return pack;
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (mask >> j & 1) Self::put(s, index_in_pack(at, step, j), part_at<T>(pack, j * sizeof(T)));
    }
  }
};

template <class Out, class At>
WF_INLINE void store_item(State s, const At& at, const typename Out::Value& value) {
  Pack<typename Out::Value, 1> pack;
  set_part(pack, 0, value);
  Out::template store<1, false>(s, at, at, pack, 1);
}

template <class T, int Offset, Cache C>
struct Pointer : Addressed<Pointer<T, Offset, C>, T, C> {
  template <class At>
  static WF_INLINE char* address(State s, const At& at) {
    return field<char*, Offset>(s) + at.at[0] * i64{sizeof(T)};
  }
  template <class At>
  static WF_INLINE i64 stride(const At& step) {
    return step.at[0] * i64{sizeof(T)};
  }
  template <class At>
  static WF_INLINE void densify(At& step) {
    step.at[0] = 1;
  }
  static WF_INLINE T get(State s, i64 index) { return load<T, C>(address(s, Cursor<1>{index})); }
  static WF_INLINE void put(State s, i64 index, const T& value) {
    field<T*, Offset>(s)[index] = value;
  }
};

// A strided view whose byte offset the kernel keeps, as operand `Index` of its Cursor.
template <class T, int Offset, Cache C, int Index>
struct OperandView : Addressed<OperandView<T, Offset, C, Index>, T, C> {
  template <class At>
  static WF_INLINE char* address(State s, const At& at) {
    return field<char*, Offset>(s) + at.at[Index];
  }
  template <class At>
  static WF_INLINE i64 stride(const At& step) {
    return step.at[Index];
  }
  template <class At>
  static WF_INLINE void densify(At& step) {
    step.at[Index] = sizeof(T);
  }
};

// A view addressed by its row-major index. A dense one has a single dimension, and wide loads.
template <class T, int Offset, Cache C>
struct FlatView : Itemwise<FlatView<T, Offset, C>, T> {
  static WF_INLINE char* address(State s, u64 index) {
    const FlatLayout& layout = field<FlatLayout, Offset>(s);
    char* address = layout.data;
    i64 stride = layout.dims[0].stride;
#pragma unroll 1
    for (int d = 1; d < static_cast<int>(layout.rank); ++d) {
      address += take_digit(index, layout.dims[d - 1].extent) * stride;
      stride = layout.dims[d].stride;
    }
    return address + index * stride;
  }
  static WF_INLINE T get(State s, i64 index) { return load<T, C>(address(s, index)); }
  static WF_INLINE void put(State s, i64 index, const T& value) {
    *reinterpret_cast<T*>(address(s, index)) = value;
  }

  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    const FlatLayout& layout = field<FlatLayout, Offset>(s);
    const i64 stride = layout.dims[0].stride;
    // The last test makes the answer hold for every pack, as it does for a pointer.
    return layout.rank == 1 &&
           loads_wide<T, V>(layout.data + at.at[0] * stride, step.at[0] * stride) &&
           stride * V % alignof(Pack<T, V>) == 0;
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Pack<T, V> fetch(State s, const At& at, const At& step, int count) {
    if constexpr (Wide) {
      const FlatLayout& layout = field<FlatLayout, Offset>(s);
      return load<Pack<T, V>, C>(layout.data + at.at[0] * layout.dims[0].stride);
    } else {
      if constexpr (kLoose<At>) {
        if (step.breaks == 0 && wide<V>(s, at, step)) return fetch<V, true>(s, at, step, V);
      }
      return Itemwise<FlatView, T>::template fetch<V, false>(s, at, step, count);
    }
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
    if constexpr (Wide) {
      const FlatLayout& layout = field<FlatLayout, Offset>(s);
      store_pack<T, V, true>(layout.data + at.at[0] * layout.dims[0].stride, 0, pack, mask);
    } else {
      if constexpr (kLoose<At>) {
        if (step.breaks == 0 && wide<V>(s, at, step))
          return store<V, true>(s, at, step, pack, mask);
      }
      Itemwise<FlatView, T>::template store<V, false>(s, at, step, pack, mask);
    }
  }
};

template <class T, int Offset>
struct Counting : Itemwise<Counting<T, Offset>, T> {
  static WF_INLINE T get(State s, i64 index) {
    if constexpr (kSame<T, float> || kSame<T, double>) {
      return field<T, Offset>(s) + static_cast<T>(index);
    } else {
      return static_cast<T>(static_cast<u64>(field<T, Offset>(s)) + index);
    }
  }
};

template <class T, int Offset>
struct Constant : Itemwise<Constant<T, Offset>, T> {
  static WF_INLINE T get(State s, i64) { return part_at<T>(field<T, Offset>(s), 0); }
};

template <class T, int Offset, Cache C>
struct DeviceConstant : Itemwise<DeviceConstant<T, Offset, C>, T> {
  static WF_INLINE T get(State s, i64) { return load<T, C>(field<char*, Offset>(s)); }
};

template <class T>
struct Discard : Itemwise<Discard<T>, T> {
  static WF_INLINE void put(State, i64, const T&) {}
};

// A random permutation of [0, count), by cycle walking: a Feistel network over the next power of
// four is applied until its result is below the count. Its state is the count, then the seed.
template <class T, int Offset>
struct Shuffle : Itemwise<Shuffle<T, Offset>, T> {
  static WF_INLINE T get(State s, i64 index) {
    const u64 count = field<u64, Offset>(s);
    const u64 seed = field<u64, Offset + 8>(s);
    if (static_cast<u64>(index) >= count) return static_cast<T>(index);
    const int half = (65 - __clzll((count - 1) | 0xff)) / 2;
    const u64 mask = (u64{1} << half) - 1;
    u64 x = index;
    do {
#pragma unroll 1
      for (u64 round = 1; round <= 6; ++round) {
        u64 mixed = (seed + round * 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93 + (x & mask);
        mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
        mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
        x = (x & mask) << half | ((x >> half ^ mixed >> 32) & mask);
      }
    } while (x >= count);
    return static_cast<T>(x);
  }
};

// The caller's own iterator. Every access advances a fresh copy of the state.
// Access reads or writes, whichever the iterator is used for.
template <class T, class Own, int Offset, class Advance, class Access>
struct Custom : Itemwise<Custom<T, Own, Offset, Advance, Access>, T> {
  static WF_INLINE T get(State s, i64 index) {
    Own own = field<Own, Offset>(s);
    Advance::call(s, &index, nullptr, &own);
    T value{};
    Access::call(s, &own, nullptr, &value);
    return value;
  }
  static WF_INLINE void put(State s, i64 index, const T& value) {
    Own own = field<Own, Offset>(s);
    Advance::call(s, &index, nullptr, &own);
    Access::call(s, &value, nullptr, &own);
  }
};

// The step from one item to the next, where every operand of the iterators is dense.
template <int Operands, class... Iterators>
WF_INLINE Cursor<Operands> dense_step() {
  Cursor<Operands> step{1};
  (Iterators::densify(step), ...);
  return step;
}

template <class Out, class T>
WF_INLINE void put_converted(State s, i64 index, const T& value) {
  Out::put(s, index, convert<typename Out::Value>(value));
}

}  // namespace wf
