// What the host hands to the kernels of a histogram. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

// bins / width is whole + fraction / 2^64, rounded up.
struct IntegerRange {
  u64 lower, width, whole, fraction;
};

// Edge i is (i * step + origin) * scale. The scale is 1, or 2 where upper - lower overflows.
struct FloatRange {
  double lower, upper, step, origin, scale, inverse;
};

struct HistogramLaunch {
  i64 count;
  void* totals;
  u32 bins;
  u32 cells;  // in each copy in shared memory; 0 if the bins do not fit there
  u32 copies_log2;
  IntegerRange integers;
  FloatRange floats;
};

}  // namespace wf
