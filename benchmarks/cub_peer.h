// CUB's algorithms, compiled ahead of time by nvcc from the toolkit's headers and the pinned ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace bench {

struct CubCall {
  void* temp;  // null to ask for its size
  size_t temp_size;
  const void* in;
  void* out;
  int64_t count;
  const void* second;  // a second input, or the offsets
  int64_t segments;    // or bins
  void* second_out;
  void* out_count;
};

// Each returns a cudaError_t.
using CubAlgorithms = std::map<std::string, int (*)(CubCall&)>;
CubAlgorithms toolkit_cub();
CubAlgorithms pinned_cub();

}  // namespace bench
