// Decides whether kernels/reduce/direct.cuh serves a layout, and how.
#pragma once

#include <optional>

#include "algorithms/shared/layout.h"
#include "plan/policy.h"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

// The unit in which a GPU reads memory.
inline constexpr int64_t kSectorBytes = 32;

using WidestDirect = DirectLaunch<kMaxOperands>;

// Returns the launch, with all set but its index base, or nothing if this kernel does not suit the
// layout.
std::optional<WidestDirect> choose_direct(const Layout& layout, const Policy& policy,
                                          uint32_t item_size);

}  // namespace wf
