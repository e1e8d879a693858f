// Item types that host references, device operators and CUB peers share.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define BOTH_SIDES __host__ __device__
#else
#define BOTH_SIDES
#endif

namespace client {

// Modulo 2^32. Its product does not commute.
struct alignas(16) Matrix {
  uint32_t a, b, c, d;

  BOTH_SIDES Matrix operator*(const Matrix& m) const {
    return {a * m.a + b * m.c, a * m.b + b * m.d, c * m.a + d * m.c, c * m.b + d * m.d};
  }
  bool operator==(const Matrix&) const = default;
  // With an odd determinant, so that no product forgets its other factors.
  Matrix invertible() const { return {a | 1, b & ~1U, c, d | 1}; }
};

// x -> scale * x + shift, modulo 2^32. A product applies its left side first.
struct alignas(8) Affine {
  uint32_t scale, shift;

  BOTH_SIDES Affine operator*(const Affine& then) const {
    return {scale * then.scale, shift * then.scale + then.shift};
  }
  bool operator==(const Affine&) const = default;
  BOTH_SIDES bool operator<(const Affine& other) const {
    return scale != other.scale ? scale < other.scale : shift < other.shift;
  }
  Affine invertible() const { return {scale | 1, shift}; }
};

struct alignas(16) Moments {
  float low, high, sum, squares;

  BOTH_SIDES static Moments of(float x) { return {x, x, x, x * x}; }
  BOTH_SIDES Moments operator+(const Moments& m) const {
    return {m.low < low ? m.low : low, m.high > high ? m.high : high, sum + m.sum,
            squares + m.squares};
  }
};

struct alignas(16) Point {
  double x, y;

  BOTH_SIDES Point operator+(const Point& p) const { return {x + p.x, y + p.y}; }
};

}  // namespace client
