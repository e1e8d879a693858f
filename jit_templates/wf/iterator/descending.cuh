// An adaptor for a kernel that walks dense items from the last to the first, by a negative step. It
// keeps the wide loads and stores of its base, by turning each pack round.
#pragma once

#include "wf/iterator/iterators.cuh"

namespace wf {

template <class Base>
struct Descending : Packed<typename Base::Value> {
  using T = typename Base::Value;

  static WF_INLINE T get(State s, i64 index) { return Base::get(s, index); }
  template <class At>
  static WF_INLINE void prefetch(State s, const At& at) {
    Base::prefetch(s, at);
  }
  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    return Base::template wide<V>(s, at.advanced(step, V - 1), step.negated());
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Pack<T, V> fetch(State s, const At& at, const At& step, int count) {
    Pack<T, V> pack{};
    if constexpr (Wide) {
      const auto raw =
          Base::template fetch<V, true>(s, at.advanced(step, V - 1), step.negated(), V);
#pragma unroll
      for (int j = 0; j < V; ++j)
        set_part(pack, j * sizeof(T), Base::template item<V>(s, raw, V - 1 - j));
    } else {
      const auto raw = Base::template fetch<V, false>(s, at, step, count);
#pragma unroll
      for (int j = 0; j < V; ++j) {
        if (j == 0 ? count != kNoItems : j < count)
          set_part(pack, j * sizeof(T), Base::template item<V>(s, raw, j));
      }
    }
    return pack;
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
    if constexpr (Wide) {
      Pack<T, V> turned;
#pragma unroll
      for (int j = 0; j < V; ++j)
        set_part(turned, j * sizeof(T), part_at<T>(pack, (V - 1 - j) * sizeof(T)));
      Base::template store<V, true>(s, at.advanced(step, V - 1), step.negated(), turned, mask);
    } else {
      Base::template store<V, false>(s, at, step, pack, mask);
    }
  }
};

template <class It, bool Reverse>
using Directed = typename Choice<Reverse, Descending<It>, It>::Type;

// Makes a walk over `count` items start at the last.
template <class At>
WF_INLINE void turn_round(At& origin, At& step, i64 count) {
  origin = origin.advanced(step, count - 1);
  step = step.negated();
}

}  // namespace wf
