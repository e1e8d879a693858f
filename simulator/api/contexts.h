// The one device, and its contexts. They differ in nothing but their handles.
#pragma once

#include <cuda.h>

struct CUctx_st {
  unsigned long long id = ++count;
  static inline unsigned long long count = 0;
};

namespace sim {

// Fails if this thread has none.
CUcontext current_context();
// Makes the primary context current if none is, as each call of the CUDA runtime does.
void ensure_context();

}  // namespace sim
