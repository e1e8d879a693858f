// The benchmarks' own kernels: data, the empty launch, and plain references.
#pragma once

#include <warpfold/types.h>

#include <cstddef>
#include <cstdint>

namespace bench {

// Floats lie in [-1, 1), and small integers below 2^16. Of kRare words, one in eight is 1.
enum class Fill { kBits, kBools, kRare, kSmallI64, kF16, kF32, kF64 };
void fill_random(void* device, size_t bytes, Fill fill);

void launch_empty();

bool same_bytes(const void* a, const void* b, size_t bytes);

// Lines of `length` items that lie `stride` apart. If `offsets` is set, it has `length` entries,
// and gives segments.
struct ScanLines {
  int64_t count;
  int64_t length;
  int64_t stride;
  const int* offsets;
};
// Whether `sums` is the inclusive sum of u32 `items`.
bool is_scan(const void* items, const void* sums, const ScanLines& lines);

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
void sample_axes(const void* items, wf_type_kind kind, const Walk& kept, const Walk& reduced,
                 int64_t step, Sample* samples, int sample_count);

}  // namespace bench
