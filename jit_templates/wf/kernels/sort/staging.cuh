// Copies items between the caller's iterators and the dense lines that a sort works on. For an axis
// that is not the last, the copy also transposes. Each thread loads all its items, and then stores
// them.
#pragma once

#include "wf/grid/segment_marks.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/sort/sorting.cuh"

namespace wf {

// Calls put(index, place, get(index, place)) for each item's index in the iterator and place in the
// buffer. A block's items are near one another in both.
template <class T, class Begins, class Ends, class P, class Get, class Put>
WF_INLINE void move_items(const StagingLaunch& launch, State s, Get get, Put put) {
  const Coverage<Begins, Ends> coverage(launch.marks, s);
  T items[P::kItems];
  i64 indices[P::kItems], places[P::kItems];
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    const i64 turn = (i64{blockIdx.x} * P::kItems + j) * P::kThreads + threadIdx.x;
    u64 outer = turn;
    i64 column = take_digit(outer, launch.group);
    const i64 position = take_digit(outer, launch.length);
    column += take_digit(outer, launch.groups) * launch.group.value;
    indices[j] = (outer * launch.length.value + position) * launch.inner + column;
    places[j] = (outer * launch.inner + column) * launch.length.value + position;
    if (turn >= launch.count || column >= launch.inner || !coverage.covers(turn)) places[j] = -1;
    if (places[j] >= 0) items[j] = get(indices[j], places[j]);
  }
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    if (places[j] >= 0) put(indices[j], places[j], items[j]);
  }
}

// Items in no segment are staged too, since a window loads them.
template <class In, class P>
WF_INLINE void stage(const StagingLaunch& launch, State s) {
  using T = typename In::Value;
  move_items<T, void, void, P>(
      launch, s, [&](i64 index, i64) { return In::get(s, index); },
      [&](i64, i64 place, const T& item) { static_cast<T*>(launch.buffer)[place] = item; });
}

template <class T, class Out, class Begins, class Ends, class P>
WF_INLINE void unstage(const StagingLaunch& launch, State s) {
  move_items<T, Begins, Ends, P>(
      launch, s, [&](i64, i64 place) { return item_at<T>(launch.buffer, place); },
      [&](i64 index, i64, const T& item) {
        Out::put(s, index, convert<typename Out::Value>(item));
      });
}

// Moves large values once, by their sorted places. Neighbouring threads take neighbouring words.
template <int ItemBytes, int WordBytes, class Begins, class Ends, class P>
WF_INLINE void gather(const GatherLaunch& launch, State s) {
  using Unit = typename Word<WordBytes>::Type;
  constexpr u32 kWords = ItemBytes / WordBytes;
  const Coverage<Begins, Ends> coverage(launch.marks, s);
  const u64 first = u64{blockIdx.x} * P::kItems * P::kThreads + threadIdx.x;
  Unit words[P::kItems];
  bool wanted[P::kItems];
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    const u64 word = first + j * P::kThreads;
    const i64 item = word / kWords;
    wanted[j] = item < launch.marks.count && coverage.covers(item);
    if (!wanted[j]) continue;
    // Wrong offsets can leave a source unwritten.
    const i64 source = min(i64{launch.sources[item]}, launch.marks.count - 1);
    words[j] = static_cast<const Unit*>(launch.in)[source * kWords + word % kWords];
  }
#pragma unroll
  for (int j = 0; j < P::kItems; ++j) {
    if (wanted[j]) static_cast<Unit*>(launch.out)[first + j * P::kThreads] = words[j];
  }
}

}  // namespace wf
