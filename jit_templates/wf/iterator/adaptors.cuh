// Iterators made of other iterators. iterators.cuh states the interface.
#pragma once

#include "wf/core/operators.cuh"
#include "wf/iterator/iterators.cuh"

namespace wf {

template <class T, class Base, class Map>
struct Transform {
  using Value = T;
  template <int V>
  using Raw = typename Base::template Raw<V>;
  static constexpr bool kStored = false;

  static WF_INLINE T get(State s, i64 index) {
    return Map::template map<T>(s, Base::get(s, index));
  }
  template <class At>
  static WF_INLINE void densify(At& step) {
    Base::densify(step);
  }
  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    return Base::template wide<V>(s, at, step);
  }
  template <class At>
  static WF_INLINE void prefetch(State s, const At& at) {
    Base::prefetch(s, at);
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Raw<V> fetch(State s, const At& at, const At& step, int count) {
    return Base::template fetch<V, Wide>(s, at, step, count);
  }
  template <int V>
  static WF_INLINE T item(State s, const Raw<V>& raw, int j) {
    return Map::template map<T>(s, Base::template item<V>(s, raw, j));
  }
};

template <class T, class Base, class Map>
struct TransformOutput {
  using Value = T;
  static WF_INLINE void put(State s, i64 index, const T& value) {
    Base::put(s, index, Map::template map<typename Base::Value>(s, value));
  }
  template <class At>
  static WF_INLINE void densify(At& step) {
    Base::densify(step);
  }
  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    return Base::template wide<V>(s, at, step);
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
    using Result = typename Base::Value;
    Pack<Result, V> results{};
#pragma unroll
    for (int j = 0; j < V; ++j) {
      if ((mask >> j & 1) == 0) continue;
      set_part(results, j * sizeof(Result),
               Map::template map<Result>(s, part_at<T>(pack, j * sizeof(T))));
    }
    Base::template store<V, Wide>(s, at, step, results, mask);
  }
};

template <class Part, int V>
struct ZipRaw {
  typename Part::Type::template Raw<V> raw;
};

// Each of Parts is a Member whose type is an iterator.
template <class T, class... Parts>
struct Zip {
  using Value = T;
  template <int V>
  struct Raw : ZipRaw<Parts, V>... {};
  static constexpr bool kStored = false;

  static WF_INLINE T get(State s, i64 index) {
    T value{};
    (set_part(value, Parts::kOffset, Parts::Type::get(s, index)), ...);
    return value;
  }
  static WF_INLINE void put(State s, i64 index, const T& value) {
    (Parts::Type::put(s, index, part_at<typename Parts::Type::Value>(value, Parts::kOffset)), ...);
  }
  template <class At>
  static WF_INLINE void densify(At& step) {
    (Parts::Type::densify(step), ...);
  }
  template <int V, class At>
  static WF_INLINE bool wide(State s, const At& at, const At& step) {
    return (Parts::Type::template wide<V>(s, at, step) & ...);
  }
  template <class At>
  static WF_INLINE void prefetch(State s, const At& at) {
    (Parts::Type::prefetch(s, at), ...);
  }
  template <int V, bool Wide, class At>
  static WF_INLINE Raw<V> fetch(State s, const At& at, const At& step, int count) {
    return {{Parts::Type::template fetch<V, Wide>(s, at, step, count)}...};
  }
  template <int V>
  static WF_INLINE T item(State s, const Raw<V>& raw, int j) {
    T value{};
    (set_part(value, Parts::kOffset,
              Parts::Type::template item<V>(s, static_cast<const ZipRaw<Parts, V>&>(raw).raw, j)),
     ...);
    return value;
  }
  template <int V, bool Wide, class At>
  static WF_INLINE void store(State s, const At& at, const At& step, const Pack<T, V>& pack,
                              u32 mask) {
    (Parts::Type::template store<V, Wide>(s, at, step, members<Parts, V>(pack), mask), ...);
  }

 private:
  template <class Part, int V>
  static WF_INLINE auto members(const Pack<T, V>& pack) {
    using Value = typename Part::Type::Value;
    Pack<Value, V> values;
#pragma unroll
    for (int j = 0; j < V; ++j)
      set_part(values, j * sizeof(Value), part_at<Value>(pack, j * sizeof(T) + Part::kOffset));
    return values;
  }
};

template <class Values, class Indices>
struct Permutation : Itemwise<Permutation<Values, Indices>, typename Values::Value> {
  static WF_INLINE auto get(State s, i64 index) { return Values::get(s, Indices::get(s, index)); }
  static WF_INLINE void put(State s, i64 index, const typename Values::Value& value) {
    Values::put(s, Indices::get(s, index), value);
  }
};

// Its state is the number of items of Base.
template <class Base, int Offset>
struct Reverse : Itemwise<Reverse<Base, Offset>, typename Base::Value> {
  static WF_INLINE auto get(State s, i64 index) {
    return Base::get(s, field<i64, Offset>(s) - 1 - index);
  }
  static WF_INLINE void put(State s, i64 index, const typename Base::Value& value) {
    Base::put(s, field<i64, Offset>(s) - 1 - index, value);
  }
};

}  // namespace wf
