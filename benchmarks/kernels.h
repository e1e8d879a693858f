// The benchmarks' own kernels: data, the empty launch, and a plain reference for axes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

// Floats are uniform in [-1, 1).
enum class Fill { kBits, kF32, kF64 };
void fill_random(void* device, size_t bytes, Fill fill);

void launch_empty();

// Extents, outermost first, and strides in items.
struct Walk {
  static constexpr int kMaxRank = 8;

  int rank = 0;
  int64_t count = 1;
  int64_t extents[kMaxRank];
  int64_t strides[kMaxRank];
};

struct Sample {
  double sum;
  int64_t argmax;
};

// Fills `samples`, on the device, for outputs 0, `step`, 2 * `step`, ...
void sample_axes(const void* items, bool integers, const Walk& kept, const Walk& reduced,
                 int64_t step, Sample* samples, int sample_count);

}  // namespace bench
