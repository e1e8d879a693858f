// Binary search, as <warpfold/search.h> states it.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

struct SearchDesc {
  const Iterator& sorted;
  const Iterator& needles;
  const Iterator& out;
  const Operator* less;
  bool upper;
  bool base_1;
  BuildOptions options;
};

PlanHandle* build_search(const SearchDesc& desc);

}  // namespace wf
