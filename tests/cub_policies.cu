// What CUB selects when nvcc compiles it. policy_test.cpp reads the numbers out of the PTX.
#include <cub/device/device_reduce.cuh>

struct Unknown {};
using Plus = cuda::std::plus<>;

template <int Size>
struct Bytes {
  char bytes[Size];
};

template <class T, class Op>
__device__ constexpr int3 selected() {
  using Selector = cub::detail::reduce::policy_selector_from_types<T, unsigned long long, Op>;
  constexpr auto kPass = cub::detail::current_policy<Selector>().multi_tile;
  return {kPass.threads_per_block, kPass.items_per_thread, kPass.vec_size};
}

#define REPORT(name, T, Op)                                                                        \
  extern "C" __global__ void name() {                                                              \
    constexpr int3 kPolicy = selected<T, Op>();                                                    \
    asm volatile("// policy " #name " %0 %1 %2" ::"n"(kPolicy.x), "n"(kPolicy.y), "n"(kPolicy.z)); \
  }

REPORT(sum_i8, signed char, Plus)
REPORT(sum_i16, short, Plus)
REPORT(sum_i32, int, Plus)
REPORT(sum_u64, unsigned long long, Plus)
REPORT(sum_f32, float, Plus)
REPORT(sum_f64, double, Plus)
REPORT(max_f32, float, cuda::maximum<>)
REPORT(min_i64, long long, cuda::minimum<>)
REPORT(custom_u32, unsigned, Unknown)
REPORT(custom_16_bytes, Bytes<16>, Unknown)
REPORT(custom_130_bytes, Bytes<130>, Unknown)
