// Temp storage on a device that has no memory pools, as some virtual GPUs.
#pragma once

#include <memory>

#include "driver/device.h"

namespace wf {

// Lends device memory to the work that is enqueued on the context's stream while the pointer lives.
// If that stream is being captured, the loan lasts as long as the graph.
std::shared_ptr<char> borrow_plain_buffer(const StreamContext& context, uint64_t bytes);

}  // namespace wf
