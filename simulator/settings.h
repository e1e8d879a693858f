// What the environment asks the simulator to be.
#pragma once

#include <cstdint>
#include <optional>

namespace sim {

struct Card {
  uint32_t arch;
  const char* name;
  uint32_t multiprocessors;
  // For each multiprocessor.
  uint32_t max_threads;
  uint32_t max_blocks;
  uint32_t shared_bytes;
  uint32_t reserved_shared_bytes;  // for each block
};

// The one that $WARPFOLD_SIMULATE names.
const Card& card();
bool has_memory_pools();
// The CUDA that the driver says it serves: 13000 for 13.0.
int cuda_release();

// The order in which the blocks of a grid start.
enum class Order { kAscending, kDescending, kShuffled };

// A context poses as having only so many of the card's multiprocessors, as a green context does.
// So a program may count on that many resident blocks, and on no more.
inline constexpr uint32_t kLeastResident = 4;

// What is not given is drawn afresh for each launch, from the seed.
struct ScheduleSettings {
  uint64_t seed;
  std::optional<uint64_t> resident_blocks;
  std::optional<Order> order;
};

// Read at each launch, so that one program can try several.
ScheduleSettings schedule_settings();

}  // namespace sim
