// Whether two strided boxes of items share a byte.
#pragma once

#include <cstdint>
#include <span>

namespace wf {

// One dimension of a box. The stride is in bytes, and of either sign.
struct BoxStep {
  int64_t stride;
  int64_t extent;

  bool operator==(const BoxStep&) const = default;
};

// It has at least one item, and spans less than 2^62 bytes.
struct StridedBox {
  uintptr_t first_item;
  uint32_t item_size;
  std::span<const BoxStep> steps;
};

// The problem is NP-complete in the rank, so the search has a budget. Slices and transposes of one
// array take a few steps, and a million take some milliseconds.
inline constexpr int64_t kOverlapBudget = 1 << 20;

// The answer is exact, unless `budget` falls below zero: then it is true.
bool boxes_overlap(const StridedBox& a, const StridedBox& b, int64_t& budget);

}  // namespace wf
