// Thread-block clusters, which sm_90 and later have. The blocks of a cluster run at the same time,
// and can write to each other's shared memory.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

inline constexpr bool kHasClusters = __CUDA_ARCH__ >= 900;

// The two halves of the cluster's barrier, which every thread calls in turn. After the wait, a
// thread sees all that the others wrote before they arrived.
WF_INLINE void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
WF_INLINE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An arrival that says only that the block has started, and so needs no fence.
WF_INLINE void cluster_announce() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

// Writes to the place in block `rank` that `shared` is in this one. That block must have started.
template <int Words>
WF_INLINE void store_in_block(u32 rank, Opaque<4 * Words, 4>* shared,
                              const Opaque<4 * Words, 4>& value) {
  u32 to;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(to)
      : "r"(static_cast<u32>(__cvta_generic_to_shared(shared))), "r"(rank));
#pragma unroll(kUnroll <Words>)
  for (int i = 0; i < Words; ++i)
    asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(to + 4 * i), "r"(value.words[i])
                 : "memory");
}

}  // namespace wf
