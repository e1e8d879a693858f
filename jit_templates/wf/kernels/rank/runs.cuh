// Brings items into shared memory, so that each thread has a run of 32 neighbouring ones. The loads
// follow the order of global memory, so a thread mostly loads items for the runs of others.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/kernels/rank/ranking.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

template <class R>
struct Run {
  using Item = typename R::Item;

  char* bytes;

  WF_INLINE Run operator+(int runs) const { return {bytes + runs * R::kRunBytes}; }

  template <class T>
  WF_INLINE T* as() const {
    return static_cast<T*>(__builtin_assume_aligned(bytes, 16));
  }
  // Of this run or a later one.
  WF_INLINE Item& operator[](u32 i) const {
    return (*this + i / kRunItems).template as<Item>()[i % kRunItems];
  }

  // Bit planes are made of whole runs, so one that is not filled starts as zeros.
  WF_INLINE void clear() const {
    if constexpr (R::kRadix) *as<Pack<Item, kRunItems>>() = {};
  }
};

// How many of `count` items fall in run number `run`.
WF_INLINE int items_in_run(int count, int run) {
  return clamp(count - run * kRunItems, 0, kRunItems);
}
WF_INLINE u32 lowest_bits(int count) { return __funnelshift_lc(kAllLanes, 0, count); }

// Reads a list as a Ranking reads the input. Its cursor is an address.
template <class T, Cache C = Cache::kReadOnly>
struct ListItems {
  using Item = T;
  using Raw = T;
  static WF_INLINE T fetch(State, const Cursor<1>& at) {
    return load<T, C>(reinterpret_cast<const char*>(at.at[0]));
  }
  static WF_INLINE T item(State, const T& raw) { return raw; }
};

// Calls put(j, item) for each j below `count`, where locate(j) is the cursor of the item. The loads
// of a batch all start before any is awaited. With `Whole`, the count is 32.
template <class Reader, int BatchBytes, bool Whole = false, class Locate, class Put>
WF_INLINE void load_in_batches(State s, int count, Locate locate, Put put) {
  using Raw = typename Reader::Raw;
  constexpr int kFitting = BatchBytes / (sizeof(Raw) < 4 ? 4 : sizeof(Raw));
  constexpr int kBatch = kFitting >= 32   ? 32
                         : kFitting >= 16 ? 16
                         : kFitting >= 8  ? 8
                         : kFitting >= 4  ? 4
                                          : 1;
#pragma unroll 1
  for (int first = 0; first < count; first += kBatch) {
    // Past the end it takes the last item again, which costs less than a branch.
    const auto clamped = [&](int j) { return Whole ? first + j : min(first + j, count - 1); };
    Raw raw[kBatch];
#pragma unroll
    for (int j = 0; j < kBatch; ++j) raw[j] = Reader::fetch(s, locate(clamped(j)));
#pragma unroll
    for (int j = 0; j < kBatch; ++j) put(clamped(j), Reader::item(s, raw[j]));
  }
}

// `lanes` neighbouring lanes, a power of two, fill as many runs with the `count` items from `start`
// on. `dense` is the step if the items are contiguous.
template <class R, class Reader, class At>
WF_INLINE void load_rows(State s, Run<R> runs, const At& start, const At& step, const At& dense,
                         int count, int lanes) {
  using Item = typename R::Item;
  const int lane = threadIdx.x & (lanes - 1);
  if (lanes == 32 && count == 32 * kRunItems && step == dense) {
    const At first = start.advanced(dense, lane);
    load_in_batches<Reader, 128, true>(
        s, kRunItems, [&](int j) { return first.advanced(dense, j * 32); },
        [&](int j, const Item& item) { (runs + j).template as<Item>()[lane] = item; });
  } else {
    if (lane == count / kRunItems) (runs + lane).clear();
    __syncwarp();
    const At first = start.advanced(step, lane), stride = At{}.advanced(step, lanes);
    load_in_batches<Reader, 32>(
        s, (count - lane + lanes - 1) >> __popc(lanes - 1),
        [&](u32 j) { return first.advanced(stride, j); },
        [&](int j, const Item& item) { (&runs[j * lanes])[lane] = item; });
  }
  __syncwarp();
}

// The same from a Source, from its item `place` on.
template <class R>
WF_INLINE void load_rows(const typename R::Launch& launch, State s, Run<R> runs,
                         const typename R::Line& line, const typename R::Source& source,
                         bool from_list, i64 place, int count, int lanes) {
  using At = typename R::At;
  const At step = R::step(launch);
  At dense = step;
  R::Keys::densify(dense);
  if (from_list) {
    const Cursor<1> next{sizeof(typename R::Item)};
    load_rows<R, ListItems<typename R::Item>>(
        s, runs, Cursor<1>{reinterpret_cast<i64>(source.items + place)}, next, next, count, lanes);
  } else {
    load_rows<R, R>(s, runs, line.at.advanced(step, place), step, dense, count, lanes);
  }
}

// A thread fills one run by itself, which suits lines whose neighbours in memory are other lines.
template <class R>
WF_INLINE void load_column(const typename R::Launch& launch, State s, Run<R> run,
                           const typename R::Line& line, i64 place, int count) {
  const typename R::At step = R::step(launch), first = line.at.advanced(step, place);
  const auto locate = [&](u32 j) { return first.advanced(step, j); };
  const auto put = [&](int j, const typename R::Item& item) {
    run.template as<typename R::Item>()[j] = item;
  };
  if (count == kRunItems) return load_in_batches<R, 128, true>(s, kRunItems, locate, put);
  run.clear();
  load_in_batches<R, 32>(s, count, locate, put);
}

}  // namespace wf
