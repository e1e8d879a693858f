// Copies from global to shared memory that take no registers, which sm_80 and later have.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// Whether a T, aligned as its size allows, can be copied so.
template <class T>
inline constexpr bool kCopiesAsync = __CUDA_ARCH__ >= 800 && sizeof(T) % 4 == 0 && sizeof(T) <= 64;

template <class T>
WF_INLINE void copy_async(T* shared, const char* global) {
  constexpr int kWidth = kWidest<alignof(T)>;
  const u32 to = __cvta_generic_to_shared(shared);
#pragma unroll
  for (int at = 0; at < sizeof(T); at += kWidth) {
    // Only a copy of 16 bytes can go past L1.
    if constexpr (kWidth == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + at), "l"(global + at)
                   : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to + at), "l"(global + at),
                   "n"(kWidth)
                   : "memory");
    }
  }
}

// Waits for this thread's own copies. Other threads see them after a barrier.
WF_INLINE void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

}  // namespace wf
