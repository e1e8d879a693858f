// The host's side of mailbox.cuh, chain.cuh and tickets.cuh.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "driver/temp_storage.h"
#include "model/arithmetic.h"
#include "plan/policy.h"
#include "wf/parameters.h"

namespace wf {

// The counter has one to itself, so that polls of the boxes do not queue behind its atomics.
inline constexpr uint64_t kCacheLine = 128;

inline uint64_t mail_bytes(uint64_t messages, uint64_t message_size) {
  return messages * ceil_div(message_size, kMailboxPayload) * kMailboxBytes;
}

// No two launches of a process share a nonce, and none is 0, which marks a box as read. Other bytes
// in temp storage match one by a chance of 2^-63.
inline Mail fresh_mail(void* boxes) {
  static std::atomic<u64> next = [] {
    std::random_device entropy;
    return std::uniform_int_distribution<u64>()(entropy) | 1;
  }();
  // An even step keeps it odd. A large one keeps it from looking like a counter in old data.
  return {boxes, next.fetch_add(0x3c6ef372fe94f82a, std::memory_order_relaxed)};
}

// Blocks that each have a multiprocessor need no tickets, and save the microsecond that those take.
inline Tickets tickets_for(const StreamContext& context, uint32_t tiles, void* counter,
                           uint64_t first) {
  const bool all_fit = tiles <= 1 || (tiles <= context.device().multiprocessors &&
                                      tiles <= context.multiprocessors());
  return {all_fit ? nullptr : static_cast<u64*>(counter), first};
}

// The boxes, and after them the counter of the tickets.
inline uint64_t chain_bytes(uint32_t tiles, uint32_t message_size) {
  const uint64_t boxes = mail_bytes(tiles + 2 * ceil_div(tiles, kChainGroup), message_size);
  return tiles <= 1 ? 0 : round_up(boxes, kCacheLine) + kCacheLine;
}

// Nobody wipes the boxes of a chain, and a graph brings the same nonce at every replay.
template <class Launch>
void prepare_chain(const StreamContext& context, uint32_t tiles, char* temp, uint64_t bytes,
                   Launch& launch) {
  const bool cleared = bytes > 0 && context.capturing();
  if (cleared) clear(context, temp, bytes);
  launch.mail = fresh_mail(temp);
  // Half the nonce leaves the counter room to grow.
  launch.tickets = tickets_for(context, tiles, bytes > 0 ? temp + bytes - kCacheLine : nullptr,
                               cleared ? 0 : launch.mail.nonce / 2);
}

// Of an OpenRun.
inline uint32_t open_run_size(uint32_t accumulator_size) {
  return round_up(accumulator_size, 4) + 8;
}

// Whether a block has room for a chain, beside `other_bytes` of shared memory.
inline bool chain_fits(const Policy& policy, uint32_t message_size, uint32_t other_bytes = 0) {
  return (policy.threads / 32 + 3) * (message_size + kMaxAlignment) + other_bytes <=
         kBlockSharedBytes;
}

}  // namespace wf
