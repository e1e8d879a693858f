// Asks CUB for its reduce policy. The numbers come back in the mangled name of a `probe`.
#pragma once

#include <cub/device/dispatch/tuning/tuning_reduce.cuh>
#include <cuda/functional>

#include "wf/types.cuh"

namespace wf {

struct UnknownOperator {};

// Our counts are always 64-bit.
template <class Accumulator, class Op, int Arch>
inline constexpr auto kReducePolicy =
    cub::detail::reduce::policy_selector_from_types<Accumulator, u64, Op>{}(
        cuda::compute_capability{Arch})
        .multi_tile;

template <int Threads, int Items, int Vector>
__global__ void probe() {}

}  // namespace wf
