// Scan, as <warpfold/scan.h> states it.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

struct ScanDesc {
  const Iterator& in;
  const Iterator& out;
  const Operator& op;
  const Iterator* init;
  const Type* accumulator;
  const Iterator* offsets;
  const Iterator* ends;
  Domain domain;
  bool exclusive;
  BuildOptions options;
};

PlanHandle* build_scan(const ScanDesc& desc);

}  // namespace wf
