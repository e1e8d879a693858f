// The functions that PTX declares and the driver supplies: those behind printf and assert.
#pragma once

#include "machine/warp.h"

namespace sim {

void system_call(std::string_view name, Warp& warp, const CallSite& site, int lane);

}  // namespace sim
