// What the host hands to the kernels of transform and for-each. core/parameters.h gives the rules.
#pragma once

#include "wf/iterator/parameters.h"

namespace wf {

template <int Operands>
struct TransformLaunch {
  i64 count;
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
