#include "machine/cluster.h"

#include <utility>

namespace sim {

Cluster::Cluster(const Launch& launch, uint64_t& progress) {
  while (blocks_.size() < launch.cluster_blocks) blocks_.emplace_back(launch, *this, progress);
}

void Cluster::start(uint32_t index) {
  alive_ = blocks_.size() * blocks_[0].launch().threads;
  arrived_ = openings_ = 0;
  for (size_t rank = 0; rank < blocks_.size(); ++rank)
    blocks_[rank].start(index * blocks_.size() + rank);
}

bool Cluster::ended() const { return alive_ == 0; }

void Cluster::arrive(uint32_t threads) {
  arrived_ += threads;
  blocks_[0].note_progress();
  open_barrier_if_full();
}

void Cluster::threads_ended(uint32_t threads, uint32_t arrived) {
  alive_ -= threads;
  arrived_ -= arrived;
  open_barrier_if_full();
}

void Cluster::store(uint32_t address, std::string bytes) {
  if ((address >> kRankShift) - 1 >= blocks_.size())
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "a store to {:#x}, which is in no block of the cluster",
         address);
  if (openings_ == 0)
    fail(CUDA_ERROR_LAUNCH_FAILED, "a store to a block of the cluster that may not have started");
  stores_.emplace_back(address, std::move(bytes));
}

void Cluster::open_barrier_if_full() {
  if (arrived_ < alive_) return;
  for (const auto& [address, bytes] : std::exchange(stores_, {})) {
    Block& block = blocks_[(address >> kRankShift) - 1];
    if (block.ended())
      fail(CUDA_ERROR_LAUNCH_FAILED, "a store to a block of the cluster that has ended");
    block.shared().receive(address & ((1U << kRankShift) - 1), bytes);
  }
  arrived_ = 0;
  ++openings_;
}

}  // namespace sim
