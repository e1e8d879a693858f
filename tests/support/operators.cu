// Operators that nvcc compiles ahead of time, to each format that a caller may bring.
#include "support/values.h"

using namespace client;

#define BINARY(name, T, op) \
  extern "C" __device__ void name(const T* a, const T* b, T* out) { *out = *a op * b; }

BINARY(add_u8, uint8_t, +)
BINARY(add_u16, uint16_t, +)
BINARY(add_u32, uint32_t, +)
BINARY(add_u64, uint64_t, +)
BINARY(add_f32, float, +)
BINARY(add_f64, double, +)
BINARY(add_points, Point, +)
BINARY(add_moments, Moments, +)
BINARY(multiply_matrices, Matrix, *)
BINARY(compose_affine, Affine, *)

extern "C" __device__ void moments_of(const float* x, Moments* out) { *out = Moments::of(*x); }

extern "C" __device__ void multiply_pair(const float* pair, float* out) {
  *out = pair[0] * pair[1];
}

extern "C" __device__ void is_odd(const uint32_t* x, bool* out) { *out = *x % 2 == 1; }

extern "C" __device__ void is_below(const uint32_t* limit, const uint32_t* x, bool* out) {
  *out = *x < *limit;
}

extern "C" __device__ void triple_plus_one(const uint32_t* x, uint32_t* out) { *out = 3 * *x + 1; }

extern "C" __device__ void add_modulo(const uint32_t* modulus, const uint32_t* a, const uint32_t* b,
                                      uint32_t* out) {
  *out = (*a + *b) % *modulus;
}

extern "C" __device__ void y_of(const Point* point, double* out) { *out = point->y; }

extern "C" __device__ void less_u32(const uint32_t* a, const uint32_t* b, bool* out) {
  *out = *a < *b;
}

extern "C" __device__ void less_affine(const Affine* a, const Affine* b, bool* out) {
  *out = *a < *b;
}
