// Blocks that are resident together, with their common barrier. Most launches have one in each.
//
// A store to another block's shared memory lands only when the barrier next opens, so a kernel that
// reads it too early gets the old value.
#pragma once

#include <deque>

#include "machine/block.h"

namespace sim {

class Cluster {
 public:
  // `progress` counts whatever could end a wait anywhere in the grid.
  Cluster(const Launch& launch, uint64_t& progress);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // One object serves many clusters of a grid in turn.
  void start(uint32_t index);
  bool ended() const;
  std::deque<Block>& blocks() { return blocks_; }

  // How often the barrier has opened.
  uint32_t openings() const { return openings_; }
  void arrive(uint32_t threads);
  // `arrived` of them had arrived at the barrier.
  void threads_ended(uint32_t threads, uint32_t arrived);

  // `address` is as `mapa` gives it.
  void store(uint32_t address, std::string bytes);

 private:
  void open_barrier_if_full();

  std::deque<Block> blocks_;
  uint32_t alive_ = 0;
  uint32_t arrived_ = 0;
  uint32_t openings_ = 0;
  std::vector<std::pair<uint32_t, std::string>> stores_;
};

// An address in a cluster's shared memory has the block's rank, plus 1, above its offset.
inline constexpr uint32_t kRankShift = 24;

}  // namespace sim
