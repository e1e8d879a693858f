// Compiled once for each release of CUB, with PEER as the name of its function.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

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
          {"segmented_sum", segmented_sum}};
}

}  // namespace bench
