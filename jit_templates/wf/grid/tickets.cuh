// Numbers the tiles of a launch in the order in which their blocks start.
//
// A look-back waits for earlier tiles. CUDA does not promise that blocks start in the order of
// their indices, so blocks that wait could fill the GPU before the one that they wait for has
// started. With tickets, every earlier tile belongs to a block that is running or done.
#pragma once

#include "wf/core/types.cuh"
#include "wf/grid/parameters.h"

namespace wf {

// The counter lies in temp storage that nobody cleared. It counts from a number that is the
// launch's own, so any other value shows that it is still dirty. These atomics turn any such value
// into that number, and leave a counter that is in use alone. None waits for the one before.
WF_INLINE u32 draw_ticket(const Tickets& tickets) {
  auto* const counter = reinterpret_cast<unsigned long long*>(tickets.counter);
  const u64 ceiling = tickets.first + gridDim.x;
  while (true) {
    const u64 ticket = atomicAdd(counter, 1) - tickets.first;
    if (ticket < gridDim.x) return ticket;
    atomicMin(counter, ceiling + 1);
    atomicCAS(counter, ceiling + 1, tickets.first);
    atomicMax(counter, tickets.first);
  }
}

WF_INLINE u32& ticket_of_block() {
  __shared__ u32 ticket;
  return ticket;
}

// The whole block calls, once.
WF_INLINE u32 take_tile(const Tickets& tickets) {
  if (threadIdx.x == 0)
    ticket_of_block() = tickets.counter != nullptr ? draw_ticket(tickets) : blockIdx.x;
  __syncthreads();
  return ticket_of_block();
}

// The same again. Kept in a register, it and what follows from it would cost a scan a third of its
// resident blocks on an H100.
WF_INLINE u32 own_tile() { return static_cast<volatile u32&>(ticket_of_block()); }

}  // namespace wf
