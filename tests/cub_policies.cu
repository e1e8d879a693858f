// What CUB selects when nvcc compiles it. policy_test.cpp reads the numbers out of the PTX.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

struct Unknown {};
using Plus = cuda::std::plus<>;

template <int Size>
struct Bytes {
  char bytes[Size];
};

using namespace cub::detail;
using Count = unsigned long long;

template <class T, class Op>
__device__ constexpr int3 for_reduce() {
  constexpr auto kPass =
      current_policy<reduce::policy_selector_from_types<T, Count, Op>>().multi_tile;
  return {kPass.threads_per_block, kPass.items_per_thread, kPass.vec_size};
}

template <class T>
__device__ constexpr int3 for_scan() {
  constexpr auto kPolicy =
      current_policy<scan::policy_selector_from_types<T*, T*, T, Count, Plus>>();
  if (kPolicy.algorithm == cub::ScanAlgorithm::lookback)
    return {kPolicy.lookback.threads_per_block, kPolicy.lookback.items_per_thread};
  return {32 * kPolicy.lookahead.reduce_and_scan_warps, kPolicy.lookahead.items_per_thread};
}

template <class Selector>
__device__ constexpr int3 of_lookback() {
  constexpr auto kPolicy = current_policy<Selector>().lookback;
  return {kPolicy.threads_per_block, kPolicy.items_per_thread};
}
template <class T>
using Select =
    select::policy_selector_from_types<T*, cub::NullType*, T*, long long, cub::SelectImpl::Select>;

template <class T>
__device__ constexpr int3 for_histogram() {
  constexpr auto kPolicy =
      current_policy<histogram::policy_selector_from_types<T, unsigned, 1, 1, true>>();
  return {kPolicy.threads_per_block, kPolicy.pixels_per_thread};
}

template <class T>
__device__ constexpr int3 for_transform() {
  constexpr auto kPolicy = current_policy<
      transform::policy_selector_from_types<false, true, cuda::std::tuple<T*>, T*>>();
  const int items = cuda::ceil_div(kPolicy.min_bytes_in_flight, 2048 * static_cast<int>(sizeof(T)));
  if (kPolicy.algorithm == cub::TransformAlgorithm::vectorized)
    return {kPolicy.vectorized.threads_per_block, items};
  if (kPolicy.algorithm == cub::TransformAlgorithm::prefetch)
    return {kPolicy.prefetch.threads_per_block, items};
  return {kPolicy.async_copy.threads_per_block, items};
}

template <class Key, class Value>
__device__ constexpr int3 for_radix_sort() {
  constexpr auto kPolicy =
      current_policy<radix_sort::policy_selector_from_types<Key, Value, Count>>().onesweep;
  return {kPolicy.threads_per_block, kPolicy.items_per_thread, 1};
}

template <class Selector>
__device__ constexpr int3 for_merging() {
  constexpr auto kPolicy = current_policy<Selector>();
  return {kPolicy.threads_per_block, kPolicy.items_per_thread, 1};
}

template <class Key, class Value>
__device__ constexpr int3 for_count_digits() {
  constexpr auto kPolicy =
      current_policy<radix_sort::policy_selector_from_types<Key, Value, Count>>().histogram;
  return {kPolicy.threads_per_block, kPolicy.items_per_thread, 1};
}

template <class T>
__device__ constexpr int3 for_unique_by_key() {
  constexpr auto kPolicy = current_policy<unique_by_key::policy_selector_from_types<T, T>>();
  return {kPolicy.threads_per_block, kPolicy.items_per_thread};
}

#define REPORT(name, ...)                                                                          \
  extern "C" __global__ void name() {                                                              \
    constexpr int3 kPolicy = __VA_ARGS__();                                                        \
    asm volatile("// policy " #name " %0 %1 %2" ::"n"(kPolicy.x), "n"(kPolicy.y), "n"(kPolicy.z)); \
  }

REPORT(sum_i8, for_reduce<signed char, Plus>)
REPORT(sum_i16, for_reduce<short, Plus>)
REPORT(sum_i32, for_reduce<int, Plus>)
REPORT(sum_u64, for_reduce<Count, Plus>)
REPORT(sum_f32, for_reduce<float, Plus>)
REPORT(sum_f64, for_reduce<double, Plus>)
REPORT(max_f32, for_reduce<float, cuda::maximum<>>)
REPORT(min_i64, for_reduce<long long, cuda::minimum<>>)
REPORT(custom_u32, for_reduce<unsigned, Unknown>)
REPORT(custom_16_bytes, for_reduce<Bytes<16>, Unknown>)
REPORT(custom_130_bytes, for_reduce<Bytes<130>, Unknown>)

#define REPORT_STREAMING(name, T)                                                                  \
  REPORT(scan_##name, for_scan<T>)                                                                 \
  REPORT(select_##name, of_lookback<Select<T>>)                                                    \
  REPORT(reduce_by_key_##name, of_lookback<reduce_by_key::policy_selector_from_types<Plus, T, T>>) \
  REPORT(unique_by_key_##name, for_unique_by_key<T>)                                               \
  REPORT(run_length_encode_##name,                                                                 \
         of_lookback<rle::encode::policy_selector_from_types<unsigned, T>>)                        \
  REPORT(three_way_partition_##name,                                                               \
         of_lookback<three_way_partition::policy_selector_from_types<T, long long>>)               \
  REPORT(histogram_##name, for_histogram<T>)                                                       \
  REPORT(transform_##name, for_transform<T>)

REPORT_STREAMING(i32, int)
REPORT_STREAMING(f64, double)

#define REPORT_SORTS(name, K, V)                                                     \
  REPORT(radix_sort_##name, for_radix_sort<K, V>)                                    \
  REPORT(count_digits_##name, for_count_digits<K, V>)                                \
  REPORT(merge_sort_##name, for_merging<merge_sort::policy_selector_from_types<K*>>) \
  REPORT(merge_##name, for_merging<merge::policy_selector_from_types<K*, V*, K*, V*, long long>>)

REPORT_SORTS(keys, unsigned, cub::NullType)
REPORT_SORTS(pairs, double, int)
