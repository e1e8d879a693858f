// Merges two sorted ranges of the caller's. It is one pass of merge_tiles.cuh, which here reads and
// writes through iterators.
#pragma once

#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/sort/merge_tiles.cuh"

namespace wf {

// The iterators of the keys, or of the values.
template <class First, class Second, class Out>
struct Merged {
  using Value = typename Out::Value;

  static WF_INLINE Value get(State s, bool second, i64 index) {
    return second ? convert<Value>(Second::get(s, index)) : convert<Value>(First::get(s, index));
  }
  static WF_INLINE void put(State s, i64 index, const Value& value) { Out::put(s, index, value); }
};

template <>
struct Merged<void, void, void> {
  using Value = NoTag;
};

template <class Keys, class Values, int Tile>
struct TwoRanges {
  static constexpr bool kUneven = false;

  const MergeLaunch& launch;
  State s;

  WF_INLINE RunPair runs(u32 tile) const {
    return {0, launch.first_count, 0, launch.second_count, 0, i64{tile} * Tile, 0};
  }
  WF_INLINE auto key(u32, bool second, i64 index) const { return Keys::get(s, second, index); }
  WF_INLINE auto tag(u32, bool second, i64 index) const { return Values::get(s, second, index); }
  WF_INLINE void put_key(u32, i64 index, const typename Keys::Value& key) const {
    Keys::put(s, index, key);
  }
  WF_INLINE void put_tag(u32, i64 index, const typename Values::Value& value) const {
    Values::put(s, index, value);
  }
};

template <class Keys, class Values, class Order, class P>
WF_INLINE void merge(const MergeLaunch& launch, State s) {
  merge_tiles<Sorting<typename Keys::Value, typename Values::Value, Order, false>, P>(
      s, TwoRanges<Keys, Values, P::kThreads * P::kItems>{launch, s}, launch.tiles, launch.list);
}

}  // namespace wf
