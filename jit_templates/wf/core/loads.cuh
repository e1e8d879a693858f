// Loads and stores of items and of packs of items in global memory, as wide as their address
// allows.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// The first five are the values of wf_cache_modifier. The last two are for memory that the kernel
// may also write: kPlain if it may do so at any time, and kWrittenLast if only with a result that
// depends on all its loads.
enum class Cache { kReadOnly, kAll, kGlobal, kStreaming, kVolatile, kPlain, kWrittenLast };

// A plain load, written as assembly so that NVVM cannot split or move it, just as it cannot __ldg.
// A reduce then gets the same machine code with either. A load written in C++ would cost it
// registers.
template <int Bytes>
WF_INLINE auto load_opaquely(const void* address) {
  typename Word<Bytes>::Type word;
  if constexpr (Bytes == 16) {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                 : "l"(address));
  } else if constexpr (Bytes == 8) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(word.x), "=r"(word.y) : "l"(address));
  } else if constexpr (Bytes == 4) {
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(word) : "l"(address));
  } else if constexpr (Bytes == 2) {
    asm volatile("ld.global.u16 %0, [%1];" : "=h"(word) : "l"(address));
  } else {
    u32 byte;
    asm volatile("ld.global.u8 %0, [%1];" : "=r"(byte) : "l"(address));
    word = byte;
  }
  return word;
}

template <int Bytes, Cache C>
WF_INLINE auto load_word(const char* address) {
  const auto* word = reinterpret_cast<const typename Word<Bytes>::Type*>(address);
  if constexpr (C == Cache::kReadOnly) {
    return __ldg(word);
  } else if constexpr (C == Cache::kAll) {
    return __ldca(word);
  } else if constexpr (C == Cache::kGlobal) {
    return __ldcg(word);
  } else if constexpr (C == Cache::kStreaming) {
    return __ldcs(word);
  } else if constexpr (C == Cache::kVolatile) {
    return __ldcv(word);
  } else if constexpr (C == Cache::kWrittenLast) {
    return load_opaquely<Bytes>(word);
  } else {
    return *word;
  }
}

// Starts the cache line on its way to L2, which takes no registers.
WF_INLINE void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Loads a T from an address that is aligned as T is.
template <class T, Cache C>
WF_INLINE T load(const char* address) {
  constexpr int kWidth = kWidest<alignof(T)>;
  Opaque<sizeof(T), alignof(T)> bytes;
#pragma unroll(kUnroll <sizeof(T) / kWidth>)
  for (int at = 0; at < sizeof(T); at += kWidth) {
    set_part(bytes, at, load_word<kWidth, C>(address + at));
  }
  return part_at<T>(bytes, 0);
}

// A pack is V neighbouring items, kept as the words in which they were loaded. So nothing waits for
// the load until an item is taken out.
template <class T, int V>
using Pack = Opaque<V * sizeof(T), kWidest<V * sizeof(T)>>;

// Whether a pack is contiguous and aligned, so that vector instructions can move it.
template <class T, int V>
WF_INLINE bool loads_wide(const char* address, i64 stride) {
  return (V == 1 || stride == sizeof(T)) &&
         reinterpret_cast<u64>(address) % alignof(Pack<T, V>) == 0;
}

// Whether load_shifted takes fewer loads than the pack has items.
template <class T, int V>
inline constexpr bool kShifts = alignof(T) < 4 && alignof(Pack<T, V>) >= 8;

// Loads a contiguous pack of 1- or 2-byte items from any address, without touching a byte outside
// it. It loads the aligned words within the pack and the four bytes left at its two edges, and
// shifts them into place.
template <class T, int V, Cache C>
WF_INLINE Pack<T, V> load_shifted(const char* address) {
  constexpr int kWords = sizeof(Pack<T, V>) / 4;
  const int head = -reinterpret_cast<u64>(address) & 3;
  u32 edges = 0;
#pragma unroll
  for (int at = 0; at < 4; at += alignof(T)) {
    const char* edge = address + at + (at < head ? 0 : 4 * kWords - 4);
    edges |= u32{load_word<alignof(T), C>(edge)} << 8 * at;
  }
  edges = __funnelshift_r(edges, edges, 8 * head);
  Pack<T, V> pack;
  u32 before = edges;
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    const u32 word = i + 1 < kWords ? load_word<4, C>(address + head + 4 * i) : edges;
    pack.words[i] = __funnelshift_l(before, word, 8 * head);
    before = word;
  }
  return pack;
}

// The first `count` items of a pack, at least one. `Wide` needs loads_wide() and a whole pack.
template <class T, int V, bool Wide, Cache C>
WF_INLINE Pack<T, V> load_pack(const char* address, i64 stride, int count) {
  if constexpr (Wide) {
    return load<Pack<T, V>, C>(address);
  } else {
    if constexpr (kShifts<T, V>) {
      if (count == V && stride == sizeof(T)) return load_shifted<T, V, C>(address);
    }
    // The zeros matter: ptxas fills undefined items with copies, which wait for earlier loads.
    Pack<T, V> pack{};
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (j == 0 || j < count) set_part(pack, j * sizeof(T), load<T, C>(address + j * stride));
    }
    return pack;
  }
}

// Moves a pack's items `count` places towards its front, which is fewer than V.
template <class T, int V>
WF_INLINE void drop_first(Pack<T, V>& pack, u32 count) {
  if constexpr (alignof(Pack<T, V>) >= 4) {
    constexpr int kWords = sizeof pack / 4;
    const u32 bytes = count * sizeof(T);
#pragma unroll
    for (int step = 1; step < kWords; step *= 2) {
#pragma unroll
      for (int i = 0; i + step < kWords; ++i)
        pack.words[i] = bytes & 4 * step ? pack.words[i + step] : pack.words[i];
    }
    if constexpr (sizeof(T) % 4 == 0) return;
#pragma unroll
    for (int i = 0; i < kWords; ++i)
      pack.words[i] = __funnelshift_r(pack.words[i], pack.words[min(i + 1, kWords - 1)], 8 * bytes);
  } else {
#pragma unroll
    for (int step = 1; step < V; step *= 2) {
#pragma unroll
      for (int j = 0; j + step < V; ++j) {
        if (count & step) set_part(pack, j * sizeof(T), part_at<T>(pack, (j + step) * sizeof(T)));
      }
    }
  }
}

// Loads an aligned pack, apart from any items that lie outside [begin, end).
template <class T, int V, Cache C>
WF_INLINE Pack<T, V> load_within(const char* address, const char* begin, const char* end) {
  if (address >= begin && address + sizeof(Pack<T, V>) <= end) return load<Pack<T, V>, C>(address);
  Pack<T, V> pack{};
#pragma unroll 1
  for (int j = 0; j < V; ++j, address += sizeof(T)) {
    drop_first<T, V>(pack, 1);
    if (address >= begin && address < end) set_part(pack, (V - 1) * sizeof(T), load<T, C>(address));
  }
  return pack;
}

// A pack of copies of one item.
template <class T, int V, Cache C>
WF_INLINE Pack<T, V> load_repeated(const char* address) {
  const T item = load<T, C>(address);
  Pack<T, V> pack{};
#pragma unroll
  for (int j = 0; j < V; ++j) set_part(pack, j * sizeof(T), item);
  return pack;
}

// The reverse of load_shifted.
template <class T, int V>
WF_INLINE void store_shifted(char* address, const Pack<T, V>& pack) {
  constexpr int kWords = sizeof pack / 4;
  const int head = -reinterpret_cast<u64>(address) & 3;
#pragma unroll
  for (int at = 0; at < 4; at += alignof(T)) {
    char* const edge = address + at + (at < head ? 0 : 4 * kWords - 4);
    *reinterpret_cast<typename Word<alignof(T)>::Type*>(edge) =
        (at < head ? pack.words[0] : pack.words[kWords - 1]) >> 8 * at;
  }
#pragma unroll
  for (int i = 0; i + 1 < kWords; ++i) {
    *reinterpret_cast<u32*>(address + head + 4 * i) =
        __funnelshift_r(pack.words[i], pack.words[i + 1], 8 * head);
  }
}

// The items of a pack that have a bit in `mask`. `Wide` needs loads_wide() and all of them.
template <class T, int V, bool Wide>
WF_INLINE void store_pack(char* address, i64 stride, const Pack<T, V>& pack, u32 mask) {
  if constexpr (Wide) {
    *reinterpret_cast<Pack<T, V>*>(address) = pack;
  } else {
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if (mask >> j & 1)
        *reinterpret_cast<T*>(address + j * stride) = part_at<T>(pack, j * sizeof(T));
    }
  }
}

// Item `index` of a dense buffer that the kernel may also write.
template <class T>
WF_INLINE T item_at(const void* items, i64 index) {
  return load<T, Cache::kPlain>(static_cast<const char*>(items) + index * i64{sizeof(T)});
}

// Goes between a batch of loads and the stores of their items. To save registers, ptxas would mix
// the two, and so keep only a few loads in flight.
WF_INLINE void end_batch_of_loads() { __syncwarp(__activemask()); }

}  // namespace wf
