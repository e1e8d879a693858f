// Turns any keys into labels. The first launch puts each key in a hash table in temp storage, with
// open addressing, and lists those that are new. A slot holds only the index of its key's first
// item. Each block keeps the keys that it has met in shared memory, so few distinct keys cost no
// traffic beyond the input.
//
// A sort of the list then gives each key its rank, which does not depend on where the table put it.
#pragma once

#include "wf/core/orders.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/groups/parameters.h"

namespace wf {

// `Members` lists the built-in parts of a key, as for Equal.
template <class Keys, class... Members>
struct HashedKeys : Keys {
  using Key = typename Keys::Value;
  // Equal keys can then differ in their bits, and the first one's are kept.
  static constexpr bool kHasFloats =
      ((kGreatestBits<typename Members::Type> != 0 || kComplex<typename Members::Type>) || ...);

  struct Listed {
    Key key;
    u32 unused;
  };

  static WF_INLINE bool same(State s, const Key& a, const Key& b) {
    return Equal<Members...>::test(s, a, b);
  }

  static WF_INLINE u64 hash(const Key& key, u64 state) {
    (mix(state, part_at<typename Members::Type>(key, Members::kOffset)), ...);
    return (state ^ state >> 32) * 0xd6e8feb86659fd93;
  }

  // Of the list, whose entries are opaque to the sort.
  template <class Entry>
  static WF_INLINE bool precedes(State s, const Entry& first, const Entry& second) {
    static_assert(sizeof(Entry) == sizeof(Listed));
    const auto a = part_at<Listed>(first, 0), b = part_at<Listed>(second, 0);
    return a.unused == 0 && (b.unused != 0 || Lexical<Members...>::test(s, a.key, b.key));
  }

 private:
  template <class T>
  static WF_INLINE void mix(u64& state, const T& part) {
    if constexpr (kComplex<T>) {
      // All that have a NaN are equal.
      mix(state, is_nan(part) ? 1 : part.real);
      mix(state, is_nan(part) ? 1 : part.imag);
    } else {
      state ^= radix_bits(part);
      state = (state ^ state >> 32) * 0xd6e8feb86659fd93;
    }
  }
};

inline constexpr u64 kEmptySlot = ~u64{0};

// The host sets all bits of the count, as it does those of the table.
WF_INLINE u32 distinct_keys(const KeysLaunch& launch) {
  return *static_cast<volatile u32*>(launch.found) + 1;
}

// Returns the key's slot, or false once there are more keys than the capacity.
template <class K>
WF_INLINE bool insert_key(const KeysLaunch& launch, State s, const typename K::Key& key, u64 hash,
                          u64 index, u32& slot) {
  // The table is at most half full, so a long search mostly means that it has overflowed.
  constexpr u32 kProbesBetweenChecks = 4;
  slot = hash >> (64 - launch.slot_bits);
#pragma unroll 1
  for (u32 probe = 1;; ++probe, slot = (slot + 1) & (~0U >> (32 - launch.slot_bits))) {
    u64 first = __ldcg(launch.firsts + slot);
    if ((first == kEmptySlot || probe % kProbesBetweenChecks == 0) &&
        distinct_keys(launch) > launch.capacity)
      return false;
    if (first == kEmptySlot &&
        (first = atomicCAS(launch.firsts + slot, kEmptySlot, index)) == kEmptySlot) {
      const u32 place = atomicAdd(launch.found, 1) + 1;
      if (place >= launch.capacity) return false;
      static_cast<typename K::Listed*>(launch.listed)[place] = {key};
      launch.listed_slots[place] = slot;
      return true;
    }
    if (!K::same(s, key, K::get(s, first))) continue;
    if (K::kHasFloats && index < first) atomicMin(launch.firsts + slot, index);
    return true;
  }
}

// The keys that a block has met, with their slots. An entry is written once, by the thread that
// claims it. Barriers keep finding and adding apart.
template <class K>
class KeyCache {
  using Key = typename K::Key;
  static constexpr u32 kEntries = cached_keys(sizeof(Key)), kWords = (sizeof(Key) + 3) / 4,
                       kProbes = 3;
  static constexpr u32 kFree = 0xffffffff;

  u32 slots_[kEntries];
  u32 keys_[kWords][kEntries];

 public:
  static constexpr bool kExists = sizeof(Key) <= kMostCachedKeySize;

  WF_INLINE void clear() {
    for (u32 i = threadIdx.x; i < kEntries; i += blockDim.x) slots_[i] = kFree;
  }

  WF_INLINE bool find(State s, const Key& key, u64 hash, u32& slot) const {
#pragma unroll 1
    for (u32 probe = 0; probe < kProbes; ++probe) {
      const u32 entry = ((hash >> 32) + probe) % kEntries;
      slot = slots_[entry];
      if (slot == kFree) break;
      u32 words[kWords];
#pragma unroll
      for (u32 i = 0; i < kWords; ++i) words[i] = keys_[i][entry];
      if (K::same(s, key, part_at<Key>(words, 0))) return true;
    }
    return false;
  }

  WF_INLINE void add(const Key& key, u64 hash, u32 slot) {
#pragma unroll 1
    for (u32 probe = 0; probe < kProbes; ++probe) {
      const u32 entry = ((hash >> 32) + probe) % kEntries;
      const u32 held = atomicCAS(&slots_[entry], kFree, slot);
      if (held == slot) return;
      if (held != kFree) continue;
      u32 words[kWords] = {};
      set_part(words, 0, key);
#pragma unroll
      for (u32 i = 0; i < kWords; ++i) keys_[i][entry] = words[i];
      return;
    }
  }
};

template <class K, class P>
WF_INLINE void hash_keys(const KeysLaunch& launch, State s) {
  using Key = typename K::Key;
  constexpr int kTile = P::kThreads * P::kItems;
  constexpr bool kCaches = KeyCache<K>::kExists;
  KeyCache<K>* cache = nullptr;
  if constexpr (kCaches) {
    cache = shared_array<KeyCache<K>, 1>();
    cache->clear();
    __syncthreads();
  }
#pragma unroll 1
  for (i64 first = i64{blockIdx.x} * kTile + threadIdx.x; first - threadIdx.x < launch.count;
       first += i64{gridDim.x} * kTile) {
    const auto index_of = [&](int j) { return min(first + j * P::kThreads, launch.count - 1); };
    Key keys[P::kItems];
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) keys[j] = K::get(s, index_of(j));
    // The entries come from earlier tiles, so an item that finds one is not its key's first.
    u32 misses = 0;
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      u32 slot;
      if (!kCaches || !cache->find(s, keys[j], K::hash(keys[j], launch.seed), slot)) {
        misses |= 1U << j;
      } else if (launch.slots != nullptr) {
        launch.slots[index_of(j)] = slot;
      }
    }
    if (!__syncthreads_or(misses != 0)) continue;
    bool overflows = false;
#pragma unroll 1
    for (; misses != 0 && !overflows; misses &= misses - 1) {
      const i64 index = index_of(__ffs(misses) - 1);
      const Key key = K::get(s, index);
      const u64 hash = K::hash(key, launch.seed);
      u32 slot;
      overflows = !insert_key<K>(launch, s, key, hash, index, slot);
      if (overflows) break;
      if (launch.slots != nullptr) launch.slots[index] = slot;
      if constexpr (kCaches) cache->add(key, hash, slot);
    }
    if (__syncthreads_or(overflows)) return;
  }
}

// A thread for each place of the sorted list.
template <class K, class OutKeys, class Count, class P>
WF_INLINE void write_keys(const KeysLaunch& launch, State s) {
  const u32 rank = blockIdx.x * P::kThreads + threadIdx.x, found = distinct_keys(launch);
  if (rank == 0) put_converted<Count>(s, 0, min(found, launch.capacity + 1));
  if (rank >= found || found > launch.capacity) return;
  const u32 slot = launch.listed_slots[rank];
  launch.ranks[slot] = rank;
  if constexpr (!kSame<OutKeys, void>)
    put_converted<OutKeys>(s, rank, K::get(s, launch.firsts[slot]));
}

// Replaces each item's slot with its label. If there are too many keys, no item has a group.
template <class OutLabels, class P>
WF_INLINE void write_labels(const KeysLaunch& launch, State s) {
  const bool overflows = __ldg(launch.found) + 1 > launch.capacity;
  const i64 first = i64{blockIdx.x} * P::kThreads * P::kItems + threadIdx.x;
  u32 labels[P::kItems];
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    const i64 index = first + j * P::kThreads;
    labels[j] = overflows || index >= launch.count ? launch.capacity
                                                   : __ldg(launch.ranks + launch.slots[index]);
  }
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    const i64 index = first + j * P::kThreads;
    if (index >= launch.count) break;
    if (launch.relabels) launch.slots[index] = labels[j];
    if constexpr (!kSame<OutLabels, void>) {
      if (!overflows) put_converted<OutLabels>(s, index, labels[j]);
    }
  }
}

}  // namespace wf
