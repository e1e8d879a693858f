#include <cuda_fp16.h>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include "kernels.h"

namespace bench {
namespace {

constexpr int kThreads = 1024;

__device__ uint64_t mix(uint64_t x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
  return x ^ x >> 32;
}

__global__ void fill_words(uint64_t* words, size_t count, Fill fill) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i >= count) return;
  const uint64_t bits = mix(i);
  if (fill == Fill::kBits) {
    words[i] = bits;
  } else if (fill == Fill::kBools) {
    words[i] = bits & 0x0101010101010101;
  } else if (fill == Fill::kRare) {
    words[i] = bits & bits >> 1 & bits >> 2 & 0x0000000100000001;
  } else if (fill == Fill::kSmallI64) {
    words[i] = bits >> 48;
  } else if (fill == Fill::kF16) {
    words[i] = bits & 0xbbffbbffbbffbbff;
  } else if (fill == Fill::kF64) {
    reinterpret_cast<double*>(words)[i] = static_cast<int64_t>(bits) * 0x1p-63;
  } else {
    reinterpret_cast<float2*>(words)[i] = {static_cast<int>(bits) * 0x1p-31F,
                                           static_cast<int>(bits >> 32) * 0x1p-31F};
  }
}

__global__ void empty() {}

__device__ bool all_hold;

template <class Holds>
__global__ void test_each(int64_t count, Holds holds) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count && !holds(i)) all_hold = false;
}

template <class Holds>
bool holds_for_all(int64_t count, Holds holds) {
  bool result = true;
  cudaMemcpyToSymbol(all_hold, &result, sizeof result);
  test_each<<<count / kThreads + 1, kThreads>>>(count, holds);
  return cudaMemcpyFromSymbol(&result, all_hold, sizeof result) == cudaSuccess && result;
}

struct SameByte {
  const char *a, *b;
  __device__ bool operator()(int64_t i) const { return a[i] == b[i]; }
};

struct AddsItsItem {
  const uint32_t *items, *sums;
  ScanLines lines;

  __device__ bool operator()(int64_t i) const {
    const bool first =
        lines.offsets != nullptr
            ? thrust::binary_search(thrust::seq, lines.offsets, lines.offsets + lines.length, i)
            : i / lines.stride % lines.length == 0;
    return sums[i] == items[i] + (first ? 0 : sums[i - lines.stride]);
  }
};

__device__ int64_t place(const Walk& walk, uint32_t index) {
  int64_t at = 0;
  for (int d = walk.rank; d-- > 0; index /= static_cast<uint32_t>(walk.extents[d])) {
    at += index % static_cast<uint32_t>(walk.extents[d]) * walk.strides[d];
  }
  return at;
}

template <class T, class Number = T>
__global__ void sample(const T* items, Walk kept, Walk reduced, int64_t step, Sample* samples) {
  __shared__ Sample parts[kThreads];
  items += place(kept, blockIdx.x * step);
  Sample own{0, 0};
  Number best = items[0];
  for (int64_t i = threadIdx.x; i < reduced.count; i += kThreads) {
    const Number item = items[place(reduced, i)];
    own.sum += item;
    if (item > best) {
      best = item;
      own.argmax = i;
    }
  }
  parts[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int t = 1; t < kThreads; ++t) {
    own.sum += parts[t].sum;
    const Number other = items[place(reduced, parts[t].argmax)];
    if (other > best || (other == best && parts[t].argmax < own.argmax)) {
      best = other;
      own.argmax = parts[t].argmax;
    }
  }
  samples[blockIdx.x] = own;
}

}  // namespace

void fill_random(void* device, size_t bytes, Fill fill) {
  fill_words<<<bytes / 8 / kThreads + 1, kThreads>>>(static_cast<uint64_t*>(device), bytes / 8,
                                                     fill);
}

bool same_bytes(const void* a, const void* b, size_t bytes) {
  return holds_for_all(bytes, SameByte{static_cast<const char*>(a), static_cast<const char*>(b)});
}

bool is_scan(const void* items, const void* sums, const ScanLines& lines) {
  return holds_for_all(lines.count, AddsItsItem{static_cast<const uint32_t*>(items),
                                                static_cast<const uint32_t*>(sums), lines});
}

void launch_empty() { empty<<<1, 32>>>(); }

void sample_axes(const void* items, wf_type_kind kind, const Walk& kept, const Walk& reduced,
                 int64_t step, Sample* samples, int sample_count) {
  const auto launch = [&]<class T>(void (*kernel)(const T*, Walk, Walk, int64_t, Sample*)) {
    kernel<<<sample_count, kThreads>>>(static_cast<const T*>(items), kept, reduced, step, samples);
  };
  if (kind == WF_U8) launch(sample<uint8_t>);
  if (kind == WF_I32) launch(sample<int32_t>);
  if (kind == WF_I64) launch(sample<int64_t>);
  if (kind == WF_F16) launch(sample<__half, float>);
  if (kind == WF_F32) launch(sample<float>);
}

}  // namespace bench
