// Histogram, as <warpfold/histogram.h> states it.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

// The values of wf_binning.
enum class Binning : int32_t { kEven, kEdges, kIndex };

struct HistogramDesc {
  const Iterator& in;
  const Iterator& out;
  const Iterator* weights;
  const Iterator* edges;
  const Type* bounds;
  Binning binning;
  bool closed;
  BuildOptions options;
};

PlanHandle* build_histogram(const HistogramDesc& desc);

}  // namespace wf
