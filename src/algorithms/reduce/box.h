// Chooses the box that reduce_boxes.cuh works in.
#pragma once

#include "algorithms/shared/layout.h"
#include "plan/policy.h"
#include "wf/parameters.h"

namespace wf {

using WidestBox = Box<kMaxStreams>;

// The bytes of a box that a kernel with so many streams reads.
inline size_t box_size(uint32_t streams) {
  return offsetof(WidestBox, inputs) + streams * sizeof(WidestBox::inputs[0]);
}

// Which of the two kernels takes the box.
inline bool is_short(const WidestBox& box, const Policy& policy) {
  return box.outputs > policy.threads;
}

struct BoxKernel {
  const Policy& policy;
  uint32_t item_size;
  uint32_t accumulator_size;
};

// Whether a block's shared memory is enough for it.
bool box_fits(const BoxKernel& kernel, uint32_t streams);

// Fills `box`, and returns the dynamic shared memory that it needs. Neither addresses nor the GPU
// have a say, so neither has one in how items are associated within a box.
uint32_t choose_box(const Layout& layout, const BoxKernel& kernel, WidestBox& box);

}  // namespace wf
