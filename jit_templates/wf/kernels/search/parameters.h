// What the host hands to the kernels of a search. core/parameters.h gives the rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

struct SearchLaunch {
  i64 count;    // of a line
  i64 needles;  // of all lines
  i64 index_base;
  WideDivisor line_needles;  // with a value of 0 if there is one line
  u32 levels;                // of the search that are kept in shared memory
  // If there is an index, it has the last item of each whole group of 2^group_bits.
  u32 group_bits;
  void* index;
  i64 block_needles;  // an even share, since each multiprocessor's loads bound it
};

}  // namespace wf
