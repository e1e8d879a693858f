// Runs a launch to its end, interleaving its blocks and warps in a seeded order.
#pragma once

#include "ptx/program.h"

namespace sim {

struct Launch {
  const Program& program;
  const Function& kernel;
  const Allocation& parameters;
  uint32_t blocks;
  uint32_t threads;
  uint32_t dynamic_shared_bytes;
  uint32_t resident_blocks;  // at most
};

// The limit on resident blocks for this thread's next launch, which `consume` is for. A context
// poses as having so many multiprocessors, each with room for one block, so a program may ask.
uint32_t next_resident_limit(bool consume);

void run_grid(const Launch& launch);

}  // namespace sim
