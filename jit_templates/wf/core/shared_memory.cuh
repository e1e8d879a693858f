// Static shared memory for values of any type.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// Shared memory for `Count` values, left unconstructed. All calls with the same T and Count return
// the same array.
template <class T, int Count>
WF_INLINE T* shared_array() {
  __shared__ Opaque<sizeof(T), alignof(T)> storage[Count];
  return reinterpret_cast<T*>(storage);
}

}  // namespace wf
