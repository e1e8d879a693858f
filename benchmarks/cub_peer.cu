// Compiled once for each release of CUB, with PEER as the name of its function.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "cub_peer.h"
#include "support/values.h"

namespace bench {
namespace {

using namespace client;

// 32-bit counts are CUB's fastest, and hold every row.
template <class T, class Op = cuda::std::plus<>>
int reduce(CubCall& call) {
  return cub::DeviceReduce::Reduce(call.temp, call.temp_size, static_cast<const T*>(call.in),
                                   static_cast<T*>(call.out), static_cast<int>(call.count), Op{},
                                   T{});
}

struct Product {
  const float* a;
  const float* b;
  __host__ __device__ float operator()(int i) const { return a[i] * b[i]; }
};

int dot(CubCall& call) {
  return cub::DeviceReduce::TransformReduce(
      call.temp, call.temp_size, thrust::counting_iterator<int>(0), static_cast<float*>(call.out),
      static_cast<int>(call.count), cuda::std::plus<>{},
      Product{static_cast<const float*>(call.in), static_cast<const float*>(call.second)}, 0.0F);
}

struct ToMoments {
  __host__ __device__ Moments operator()(float x) const { return Moments::of(x); }
};

int moments(CubCall& call) {
  return cub::DeviceReduce::TransformReduce(
      call.temp, call.temp_size, static_cast<const float*>(call.in),
      static_cast<Moments*>(call.out), static_cast<int>(call.count), cuda::std::plus<>{},
      ToMoments{}, Moments{INFINITY, -INFINITY, 0, 0});
}

int argmax(CubCall& call) {
  auto* const index = static_cast<int64_t*>(call.out);
  return cub::DeviceReduce::ArgMax(call.temp, call.temp_size, static_cast<const float*>(call.in),
                                   reinterpret_cast<float*>(index + 1), index, call.count);
}

int segmented_sum(CubCall& call) {
  const auto* offsets = static_cast<const int*>(call.second);
  return cub::DeviceSegmentedReduce::Sum(
      call.temp, call.temp_size, static_cast<const uint32_t*>(call.in),
      static_cast<uint32_t*>(call.out), call.segments, offsets, offsets + 1);
}

template <class T>
int scan(CubCall& call) {
  return cub::DeviceScan::InclusiveSum(call.temp, call.temp_size, static_cast<const T*>(call.in),
                                       static_cast<T*>(call.out), static_cast<int>(call.count));
}

// A call whose items are all u32.
struct Words {
  Words(const CubCall& call)
      : in(static_cast<const uint32_t*>(call.in)),
        second(static_cast<const uint32_t*>(call.second)),
        out(static_cast<uint32_t*>(call.out)),
        second_out(static_cast<uint32_t*>(call.second_out)),
        out_count(static_cast<int*>(call.out_count)),
        count(static_cast<int>(call.count)) {}

  const uint32_t *in, *second;
  uint32_t *out, *second_out;
  int* out_count;
  int count;
};

struct TriplePlusOne {
  __device__ uint32_t operator()(uint32_t x) const { return 3 * x + 1; }
};
struct EveryOther {
  const uint32_t* items;
  __host__ __device__ uint32_t operator()(int i) const { return items[2L * i]; }
};
struct IsOdd {
  __device__ bool operator()(uint32_t x) const { return x % 2 == 1; }
};

template <bool Strided>
int transform(CubCall& call) {
  const Words w = call;
  call.temp_size = 1;
  if (call.temp == nullptr) return cudaSuccess;
  if constexpr (Strided) {
    return cub::DeviceTransform::Transform(
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), EveryOther{w.in}), w.out,
        w.count, TriplePlusOne{});
  } else {
    return cub::DeviceTransform::Transform(w.in, w.out, w.count, TriplePlusOne{});
  }
}

int select(CubCall& call) {
  const Words w = call;
  return cub::DeviceSelect::If(call.temp, call.temp_size, w.in, w.out, w.out_count, w.count,
                               IsOdd{});
}

int partition(CubCall& call) {
  const Words w = call;
  return cub::DevicePartition::If(call.temp, call.temp_size, w.in, w.out, w.out_count, w.count,
                                  IsOdd{});
}

int unique(CubCall& call) {
  const Words w = call;
  return cub::DeviceSelect::Unique(call.temp, call.temp_size, w.in, w.out, w.out_count, w.count);
}

int run_length_encode(CubCall& call) {
  const Words w = call;
  return cub::DeviceRunLengthEncode::Encode(call.temp, call.temp_size, w.in, w.out, w.second_out,
                                            w.out_count, w.count);
}

int reduce_by_key(CubCall& call) {
  const Words w = call;
  return cub::DeviceReduce::ReduceByKey(call.temp, call.temp_size, w.in, w.out, w.second,
                                        w.second_out, w.out_count, cuda::std::plus<>{}, w.count);
}

// Over the whole range of the type.
template <class T, class Level>
int histogram(CubCall& call) {
  return cub::DeviceHistogram::HistogramEven(
      call.temp, call.temp_size, static_cast<const T*>(call.in), static_cast<uint32_t*>(call.out),
      static_cast<int>(call.segments + 1), Level{0}, Level{1} << 8 * sizeof(T),
      static_cast<int>(call.count));
}

template <class T>
int radix_sort(CubCall& call) {
  return cub::DeviceRadixSort::SortKeys(call.temp, call.temp_size, static_cast<const T*>(call.in),
                                        static_cast<T*>(call.out), static_cast<int>(call.count));
}

int radix_pairs(CubCall& call) {
  const Words w = call;
  return cub::DeviceRadixSort::SortPairs(call.temp, call.temp_size, w.in, w.out, w.second,
                                         w.second_out, w.count);
}

template <class T>
int merge_sort(CubCall& call) {
  return cub::DeviceMergeSort::StableSortKeysCopy(
      call.temp, call.temp_size, static_cast<const T*>(call.in), static_cast<T*>(call.out),
      static_cast<int>(call.count), cuda::std::less<>{});
}

int segmented_sort(CubCall& call) {
  const Words w = call;
  const auto* offsets = static_cast<const int*>(call.second);
  return cub::DeviceSegmentedSort::StableSortKeys(call.temp, call.temp_size, w.in, w.out, w.count,
                                                  call.segments, offsets, offsets + 1);
}

// Of two ranges of the count.
int merge(CubCall& call) {
  const Words w = call;
  return cub::DeviceMerge::MergeKeys(call.temp, call.temp_size, w.in, w.count, w.second, w.count,
                                     w.out);
}

}  // namespace

CubAlgorithms PEER() {
  return {{"add_u8", reduce<uint8_t>},
          {"add_u16", reduce<uint16_t>},
          {"add_u32", reduce<uint32_t>},
          {"add_u64", reduce<uint64_t>},
          {"add_f32", reduce<float>},
          {"add_f64", reduce<double>},
          {"add_points", reduce<Point>},
          {"multiply_matrices", reduce<Matrix, cuda::std::multiplies<>>},
          {"compose_affine", reduce<Affine, cuda::std::multiplies<>>},
          {"dot", dot},
          {"moments", moments},
          {"argmax", argmax},
          {"segmented_sum", segmented_sum},
          {"scan_add_u8", scan<uint8_t>},
          {"scan_add_u32", scan<uint32_t>},
          {"scan_add_u64", scan<uint64_t>},
          {"scan_add_f32", scan<float>},
          {"transform", transform<false>},
          {"transform_every_other", transform<true>},
          {"select", select},
          {"partition", partition},
          {"unique", unique},
          {"run_length_encode", run_length_encode},
          {"reduce_by_key", reduce_by_key},
          {"histogram_u8", histogram<uint8_t, int>},
          {"histogram_u32", histogram<uint32_t, int64_t>},
          {"radix_u32", radix_sort<uint32_t>},
          {"radix_u64", radix_sort<uint64_t>},
          {"radix_pairs", radix_pairs},
          {"merge_sort_u32", merge_sort<uint32_t>},
          {"merge_sort_affine", merge_sort<Affine>},
          {"segmented_sort", segmented_sort},
          {"merge", merge}};
}

}  // namespace bench
