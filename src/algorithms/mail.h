// The host's side of mailbox.cuh.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>

#include "model/arithmetic.h"
#include "wf/parameters.h"

namespace wf {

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

}  // namespace wf
