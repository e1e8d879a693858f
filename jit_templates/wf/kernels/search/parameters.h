// What the host hands to the kernels of a search. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

struct SearchLaunch {
  i64 count;
  i64 needles;
  i64 index_base;
  u32 levels;  // of the search that are kept in shared memory
};

}  // namespace wf
