// Reads the offsets of segments. They come from device memory, where the host cannot check them, so
// each is clamped to the items: wrong offsets give wrong results and nothing worse.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

template <class Iterator>
WF_INLINE i64 offset_at(State s, i64 index, i64 count) {
  // A negative offset becomes the count, as one that is too large does.
  return min(static_cast<u64>(Iterator::get(s, index)), static_cast<u64>(count));
}

}  // namespace wf
