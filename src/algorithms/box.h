// Chooses the box that reduce_boxes.cuh works in, and deals its tiles to blocks.
#pragma once

#include "algorithms/layout.h"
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

// The most partial results for each output, on any GPU: 0 if the steps are never split.
uint32_t most_splits(const WidestBox& box);

// All but the mail and the index base. `grid` is the number of blocks that fill the GPU.
BoxSchedule schedule_box(const WidestBox& box, int64_t outputs, const Policy& policy,
                         uint32_t grid);
uint32_t finishing_blocks(const BoxSchedule& schedule, const Policy& policy);

}  // namespace wf
