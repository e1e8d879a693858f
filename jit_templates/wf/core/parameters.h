// The host and the kernels share the structs of every file named parameters.h. Both compilers read
// those files, so the two sides cannot disagree. This one has the integers that they all use.
//
// A struct that depends on `Operands` keeps that part last: the host fills the largest one, and the
// driver copies the prefix that the kernel declares.
#pragma once

namespace wf {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

// Divides a number n below 2^31 by `value` without a division instruction. The quotient is (high
// half of n * multiplier + n) >> shift.
struct Divisor {
  u32 value;
  u32 multiplier;
  u32 shift;
};

// The same for a number below 2^63.
struct WideDivisor {
  u64 value;
  u64 multiplier;
  u64 shift;
};

// The host sizes temp storage and shared memory for structs that hold a user's type, of which it
// knows only the size and alignment. Each such struct has one function, like those below, and
// device code asserts that it gives the struct's sizeof.
constexpr u32 padded(u32 size, u32 alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

// Of a value and then a 32-bit word, as in a Maybe or in a Winner of top-k.
constexpr u32 size_with_word(u32 size, u32 alignment) {
  return padded(padded(size, 4) + 4, alignment);
}

// Of a BinnedSum (order_free_sum.cuh), of f32 or of f64.
constexpr u32 binned_sum_size(bool single) { return 4 + 8 * (single ? 3 : 4); }

// Of an OpenRun (folds.cuh).
constexpr u32 open_run_size(u32 accumulator_size) { return padded(accumulator_size, 4) + 8; }

}  // namespace wf
