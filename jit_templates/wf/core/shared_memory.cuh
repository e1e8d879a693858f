// Shared memory for values of any type.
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

// The shared memory that the launch has asked for.
WF_INLINE char* dynamic_shared() {
  extern __shared__ __align__(64) char memory[];
  return memory;
}

// The same as shared_array for a kernel's largest array, of which it may have only one. Static
// arrays end at 48 KiB, so where the policy needs more, this one is dynamic.
template <class P, class T, int Count = 1>
WF_INLINE T* shared_tile() {
  if constexpr (P::kDynamicBytes == 0) {
    return shared_array<T, Count>();
  } else {
    static_assert(sizeof(T) * Count <= P::kDynamicBytes);
    return reinterpret_cast<T*>(dynamic_shared());
  }
}

}  // namespace wf
