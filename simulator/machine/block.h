// A resident block: its warps, its shared memory and its barrier.
#pragma once

#include "machine/grid.h"
#include "machine/warp.h"

namespace sim {

class Cluster;

class Block {
 public:
  // What a barrier computes from a predicate of each thread.
  enum class Tally { kNothing, kCount, kAll, kAny };

  // `progress` counts whatever could end a wait anywhere in the grid.
  Block(const Launch& launch, Cluster& cluster, uint64_t& progress);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  // One object serves many blocks of a grid in turn.
  void start(uint32_t index);
  bool ended() const { return alive_ == 0; }

  const Launch& launch() const { return launch_; }
  Cluster& cluster() const { return cluster_; }
  std::deque<Warp>& warps() { return warps_; }
  SharedMemory& shared() { return shared_; }
  uint64_t progress() const { return progress_; }
  void note_progress() { ++progress_; }

  // `votes` of the `threads` have a true predicate.
  void arrive(const Instruction& barrier, Tally tally, uint32_t threads, uint32_t votes);
  void threads_ended(uint32_t threads);

  // For a message.
  std::string place(uint32_t thread, const Instruction& instruction) const;

 private:
  void open_barrier_if_full();

  const Launch& launch_;
  Cluster& cluster_;
  uint64_t& progress_;
  uint32_t index_ = 0;
  SharedMemory shared_;
  std::deque<Warp> warps_;
  uint32_t alive_ = 0;

  const Instruction* barrier_ = nullptr;
  Tally tally_ = Tally::kNothing;
  uint32_t arrived_ = 0;
  uint32_t votes_ = 0;
};

}  // namespace sim
