// The host's side of grid/tile_status.cuh, grid/look_back.cuh and grid/tickets.cuh.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "driver/temp_storage.h"
#include "model/arithmetic.h"
#include "plan/policy.h"
#include "wf/grid/parameters.h"

namespace wf {

// The counter of the tickets has a cache line to itself, so that polls of the statuses do not queue
// behind its atomics.
inline constexpr uint64_t kCacheLine = 128;

inline uint64_t tile_status_bytes(uint64_t slots, uint64_t payload_size) {
  return slots * ceil_div(payload_size, kStatusPayloadBytes) * kStatusWordBytes;
}

// Gives a launch its nonce. No two launches of a process share one, and none is 0, which marks a
// status word as read. Other bytes in temp storage match a nonce by a chance of 2^-63.
inline TileStatusArray fresh_statuses(void* words) {
  static std::atomic<u64> next = [] {
    std::random_device entropy;
    return std::uniform_int_distribution<u64>()(entropy) | 1;
  }();
  // An even step keeps it odd. A large one keeps it from looking like a counter in old data.
  return {words, next.fetch_add(0x3c6ef372fe94f82a, std::memory_order_relaxed)};
}

// Blocks that each have a multiprocessor need no tickets, and save the microsecond that those take.
inline Tickets tickets_for(const StreamContext& context, uint32_t tiles, void* counter,
                           uint64_t first) {
  const bool all_fit = tiles <= 1 || (tiles <= context.device().multiprocessors &&
                                      tiles <= context.multiprocessors());
  return {all_fit ? nullptr : static_cast<u64*>(counter), first};
}

// The temp storage of a look-back: the statuses, and after them the counter of the tickets.
inline uint64_t look_back_bytes(uint32_t tiles, uint32_t payload_size) {
  const uint64_t words =
      tile_status_bytes(tiles + 2 * ceil_div(tiles, kLookBackGroup), payload_size);
  return tiles <= 1 ? 0 : round_up(words, kCacheLine) + kCacheLine;
}

// Fills in a launch's statuses and tickets. A look-back does not wipe its statuses, and a graph
// brings the same nonce at every replay, so a captured launch clears them first.
template <class Launch>
void prepare_look_back(const StreamContext& context, uint32_t tiles, char* temp, uint64_t bytes,
                       Launch& launch) {
  const bool cleared = bytes > 0 && context.capturing();
  if (cleared) clear(context, temp, bytes);
  launch.statuses = fresh_statuses(temp);
  // Half the nonce leaves the counter room to grow.
  launch.tickets = tickets_for(context, tiles, bytes > 0 ? temp + bytes - kCacheLine : nullptr,
                               cleared ? 0 : launch.statuses.nonce / 2);
}

inline uint32_t look_back_shared_bytes(const Policy& policy, uint32_t payload_size) {
  return (policy.threads / 32 + 3) * (payload_size + kMaxAlignment);
}

}  // namespace wf
