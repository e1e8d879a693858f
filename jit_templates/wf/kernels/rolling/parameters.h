// What the host hands to the kernel of a rolling reduce. core/parameters.h gives the rules.
#pragma once

#include "wf/iterator/parameters.h"

namespace wf {

// Larger accumulators wait in local memory, and others in shared memory.
inline constexpr u32 kMostSharedWindowBytes = 16;

// Tasks, and the accumulators in temp storage, are ordered as the items are in memory: by outer
// line, then along the line, then by inner line.
template <int Operands>
struct RollingLaunch {
  i64 tasks;
  WideDivisor inner;   // the lines that lie side by side
  WideDivisor chunks;  // the tasks of a line
  i64 length;          // the items of a line
  i64 outputs;         // its windows
  i64 first_window;    // where that starts, which may be before the line
  i64 first_chunk;     // the same, rounded down to a whole chunk
  i64 skipped;         // the items of each window whose fold is in `middles`
  u32 reach;           // its other items, less one
  u32 pitch;           // from one thread's items in shared memory to the next's
  u32 sums;            // whether a task only writes the total of its chunk
  u32 cooperates;      // whether a warp loads and stores each task's items together
  const void* middles;
  // Accumulators, or null for the caller's iterators.
  const void* source;
  void* target;
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
