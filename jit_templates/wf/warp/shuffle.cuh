// Passes values of any type between the lanes of a warp, one 32-bit word at a time.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

inline constexpr u32 kAllLanes = 0xffffffff;

template <class T, class Move>
WF_INLINE T move_words(const T& value, Move move) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  u32 words[kWords] = {};
  set_part(words, 0, value);
#pragma unroll(kUnroll <kWords>)
  for (int i = 0; i < kWords; ++i) words[i] = move(words[i]);
  return part_at<T>(words, 0);
}

// The value of the lane that lies `distance` below this one if `Up`, else above it.
template <bool Up, class T>
WF_INLINE T shuffle(const T& value, int distance) {
  return move_words(value, [=](u32 word) {
    return Up ? __shfl_up_sync(kAllLanes, word, distance)
              : __shfl_down_sync(kAllLanes, word, distance);
  });
}

template <bool Up, class T>
WF_INLINE Maybe<T> shuffle(const Maybe<T>& maybe, int distance) {
  return {shuffle<Up>(maybe.value, distance), shuffle<Up>(maybe.valid, distance) != 0};
}

// The value of lane `lane`.
template <class T>
WF_INLINE T broadcast(const T& value, int lane) {
  return move_words(value, [=](u32 word) { return __shfl_sync(kAllLanes, word, lane); });
}

}  // namespace wf
