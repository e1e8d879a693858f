// Asks CUB for its policies. The numbers come back in the mangled name of a `probe`.
// Our counts are always 64-bit.
#pragma once

#include <cub/device/dispatch/tuning/tuning_for.cuh>
#include <cub/device/dispatch/tuning/tuning_histogram.cuh>
#include <cub/device/dispatch/tuning/tuning_merge.cuh>
#include <cub/device/dispatch/tuning/tuning_merge_sort.cuh>
#include <cub/device/dispatch/tuning/tuning_radix_sort.cuh>
#include <cub/device/dispatch/tuning/tuning_reduce.cuh>
#include <cub/device/dispatch/tuning/tuning_reduce_by_key.cuh>
#include <cub/device/dispatch/tuning/tuning_rle_encode.cuh>
#include <cub/device/dispatch/tuning/tuning_scan.cuh>
#include <cub/device/dispatch/tuning/tuning_segmented_reduce.cuh>
#include <cub/device/dispatch/tuning/tuning_segmented_scan.cuh>
#include <cub/device/dispatch/tuning/tuning_select_if.cuh>
#include <cub/device/dispatch/tuning/tuning_three_way_partition.cuh>
#include <cub/device/dispatch/tuning/tuning_transform.cuh>
#include <cub/device/dispatch/tuning/tuning_unique_by_key.cuh>
#include <cuda/functional>

#include "wf/core/types.cuh"

namespace wf {

struct UnknownOperator {};

struct Tuning {
  int threads, items;
  int vector = 0;  // if CUB's kernel has no loads of its own choosing
};

template <class Accumulator, class Op>
constexpr Tuning reduce(cuda::compute_capability arch) {
  const auto pass =
      cub::detail::reduce::policy_selector_from_types<Accumulator, u64, Op>{}(arch).multi_tile;
  return {pass.threads_per_block, pass.items_per_thread, pass.vec_size};
}

template <class Accumulator, class Op>
constexpr Tuning segmented_reduce(cuda::compute_capability arch) {
  const auto pass =
      cub::detail::segmented_reduce::policy_selector_from_types<Accumulator, u64, Op>{}(arch)
          .large_reduce;
  return {pass.threads_per_block, pass.items_per_thread, pass.vec_size};
}

// Every operator gets the policy of a sum: CUB has tuned no other.
template <class T>
constexpr Tuning scan(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::scan::policy_selector_from_types<T*, T*, T, u64, cuda::std::plus<>>{}(arch);
  if (policy.algorithm == cub::ScanAlgorithm::lookback) {
    return {policy.lookback.threads_per_block, policy.lookback.items_per_thread};
  }
  return {32 * policy.lookahead.reduce_and_scan_warps, policy.lookahead.items_per_thread};
}

template <class T>
constexpr Tuning segmented_scan(cuda::compute_capability arch) {
  const auto policy = cub::detail::segmented_scan::policy_selector_from_types<T>{}(arch).block;
  return {policy.threads_per_block, policy.items_per_thread, 1};
}

template <class T, cub::SelectImpl Kind = cub::SelectImpl::Select>
constexpr Tuning select(cuda::compute_capability arch) {
  using Selector =
      cub::detail::select::policy_selector_from_types<T*, cub::NullType*, T*, i64, Kind>;
  return {Selector{}(arch).lookback.threads_per_block, Selector{}(arch).lookback.items_per_thread};
}

template <class T>
constexpr Tuning partition(cuda::compute_capability arch) {
  return select<T, cub::SelectImpl::Partition>(arch);
}

template <class T>
constexpr Tuning three_way_partition(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::three_way_partition::policy_selector_from_types<T, i64>{}(arch).lookback;
  return {policy.threads_per_block, policy.items_per_thread};
}

// For keys and values of the same type.
template <class T>
constexpr Tuning unique_by_key(cuda::compute_capability arch) {
  const auto policy = cub::detail::unique_by_key::policy_selector_from_types<T, T>{}(arch);
  return {policy.threads_per_block, policy.items_per_thread};
}

// CUB has tuned it for lengths of 32 bits.
template <class T>
constexpr Tuning run_length_encode(cuda::compute_capability arch) {
  const auto policy = cub::detail::rle::encode::policy_selector_from_types<u32, T>{}(arch).lookback;
  return {policy.threads_per_block, policy.items_per_thread};
}

// For keys of the same type as the accumulator.
template <class T>
constexpr Tuning reduce_by_key(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::reduce_by_key::policy_selector_from_types<cuda::std::plus<>, T, T>{}(arch)
          .lookback;
  return {policy.threads_per_block, policy.items_per_thread};
}

template <class T>
constexpr Tuning histogram(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::histogram::policy_selector_from_types<T, u32, 1, 1, true>{}(arch);
  return {policy.threads_per_block, policy.pixels_per_thread};
}

template <class T>
constexpr Tuning transform(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::transform::policy_selector_from_types<false, true, cuda::std::tuple<T*>, T*>{}(
          arch);
  const int threads =
      policy.algorithm == cub::TransformAlgorithm::vectorized ? policy.vectorized.threads_per_block
      : policy.algorithm == cub::TransformAlgorithm::prefetch ? policy.prefetch.threads_per_block
                                                              : policy.async_copy.threads_per_block;
  // CUB gives a thread the items that keep so many bytes in flight on a multiprocessor.
  return {threads, 1 + (policy.min_bytes_in_flight - 1) / (2048 * static_cast<int>(sizeof(T)))};
}

// CUB's binary search is a for-each too. The policy does not depend on the type.
template <class T>
constexpr Tuning for_each(cuda::compute_capability arch) {
  const auto policy = cub::detail::for_each::policy_selector{}(arch);
  return {policy.threads_per_block, policy.items_per_thread};
}

template <class Key>
constexpr Tuning radix_histogram(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::radix_sort::policy_selector_from_types<Key, cub::NullType, u64>{}(arch)
          .histogram;
  return {policy.threads_per_block, policy.items_per_thread, 1};
}

template <class Key, class Value = cub::NullType>
constexpr Tuning radix_sort(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::radix_sort::policy_selector_from_types<Key, Value, u64>{}(arch).onesweep;
  return {policy.threads_per_block, policy.items_per_thread, 1};
}

template <class Key>
constexpr Tuning merge_sort(cuda::compute_capability arch) {
  const auto policy = cub::detail::merge_sort::policy_selector_from_types<Key*>{}(arch);
  return {policy.threads_per_block, policy.items_per_thread, 1};
}

template <class Key, class Value = cub::NullType>
constexpr Tuning merge(cuda::compute_capability arch) {
  const auto policy =
      cub::detail::merge::policy_selector_from_types<Key*, Value*, Key*, Value*, i64>{}(arch);
  return {policy.threads_per_block, policy.items_per_thread, 1};
}

template <int Threads, int Items, int Vector>
__global__ void probe() {}

}  // namespace wf
