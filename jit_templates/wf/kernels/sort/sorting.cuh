// What the kernels of a sort share. They work on dense buffers, which staging.cuh fills from
// iterators and drains into them.
#pragma once

#include "wf/block/load.cuh"
#include "wf/core/loads.cuh"
#include "wf/core/orders.cuh"
#include "wf/core/shared_memory.cuh"
#include "wf/kernels/sort/parameters.h"

namespace wf {

struct NoTag {};

// The types of a sort. A tag is what moves with each key: its value, or with `Indexes` its index.
template <class K, class T, class O, bool Indexes>
struct Sorting {
  using Key = K;
  using Tag = T;
  using Order = O;
  static constexpr bool kTagged = !kSame<T, NoTag>;

  // Whether the first step makes the tags, and does not read them.
  static WF_INLINE bool makes_tags(const SortData& data) {
    return Indexes && data.tags.in == nullptr;
  }
  static WF_INLINE Tag tag_of(i64 index) {
    if constexpr (Indexes) {
      return static_cast<Tag>(index);
    } else {
      return {};
    }
  }

  // The buffer that a step writes, if `left` more steps come after it. That of the keys is null if
  // nobody needs them.
  static WF_INLINE Key* key_target(const SortData& data, u32 left) {
    if (kTagged && left == 0 && !data.keeps_keys) return nullptr;
    return static_cast<Key*>(data.keys.buffers[left % 2]);
  }
  static WF_INLINE Tag* tag_target(const SortData& data, u32 left) {
    return static_cast<Tag*>(data.tags.buffers[left % 2]);
  }
};

// Shared memory for a tile of keys, and later for its tags.
template <class S, int Count>
union TileItems {
  typename S::Key keys[Count];
  typename S::Tag tags[Count];
};

}  // namespace wf
