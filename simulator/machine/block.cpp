#include "machine/block.h"

namespace sim {

Block::Block(const Launch& launch, Cluster& cluster, uint64_t& progress)
    : launch_(launch),
      cluster_(cluster),
      progress_(progress),
      shared_(launch.program, launch.dynamic_shared_bytes, (launch.threads + kLanes - 1) / kLanes) {
  for (uint32_t warp = 0; warp * kLanes < launch.threads; ++warp) warps_.emplace_back(*this, warp);
}

void Block::start(uint32_t index) {
  index_ = index;
  alive_ = launch_.threads;
  shared_.reset();
  for (Warp& warp : warps_) warp.start(index);
}

void Block::arrive(const Instruction& barrier, Tally tally, uint32_t threads, uint32_t votes) {
  if (arrived_ > 0 && barrier_ != &barrier) {
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "a divergent barrier: {} threads of the block wait at another, at PTX line {}", arrived_,
         barrier_->line);
  }
  barrier_ = &barrier;
  tally_ = tally;
  arrived_ += threads;
  votes_ += votes;
  open_barrier_if_full();
}

void Block::threads_ended(uint32_t threads) {
  alive_ -= threads;
  note_progress();
  open_barrier_if_full();
}

void Block::open_barrier_if_full() {
  if (arrived_ == 0 || arrived_ < alive_) return;
  const bool holds = tally_ == Tally::kAll ? votes_ == arrived_ : votes_ > 0;
  for (Warp& warp : warps_) {
    warp.leave_barrier([&](Register* frame, Mask lanes) {
      if (tally_ == Tally::kNothing) return;
      Register& out = frame[barrier_->out[0].slot];
      if (tally_ == Tally::kCount) return for_lanes(lanes, [&](int lane) { out[lane] = votes_; });
      out[0] = holds ? out[0] | lanes : out[0] & ~lanes;
    });
  }
  arrived_ = votes_ = 0;
  shared_.synchronise_block();
}

std::string Block::place(uint32_t thread, const Instruction& instruction) const {
  return fmt::format("kernel {}, block {}, thread {}, at PTX line {}: {}", launch_.kernel.name,
                     index_, thread, instruction.line,
                     launch_.program.text_of_line(instruction.line));
}

}  // namespace sim
