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
  uint32_t cluster_blocks;
};

void run_grid(const Launch& launch);

}  // namespace sim
