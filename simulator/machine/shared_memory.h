// The shared memory of a block, and a record of who touched each part of it last.
//
// The block has a clock, which ticks at each barrier and each __syncwarp. An earlier access is
// ordered before a later one if the same thread made both, or if the two threads met at one of
// those in between. Two accesses that are not ordered are a race unless both read or both are
// atomic. So a race is found whichever order the warps happened to run in.
#pragma once

#include "ptx/program.h"

namespace sim {

// A volatile write counts as an atomic, and a volatile read as a poll, which races with neither.
enum class Access { kRead, kWrite, kAtomic, kPoll };

class SharedMemory {
 public:
  SharedMemory(const Program& program, uint32_t dynamic_bytes, uint32_t warps);

  // For the next block: nothing has been written.
  void reset();
  void synchronise_block() { block_met_ = ++now_; }
  void synchronise_warp(uint32_t warp, Mask lanes);

  // Checks and records an aligned access. Returns a bit for each of its bytes that is undefined.
  uint32_t touch(Access access, uint32_t offset, uint32_t bytes, uint32_t thread, uint32_t line);
  // After touching them for a write.
  void define(uint32_t offset, uint32_t bytes, bool defined) {
    for (uint32_t i = offset >> cell_shift_; i < (offset + bytes) >> cell_shift_; ++i)
      cells_[i].defined_at = defined ? now_ : 0;
  }
  // What another block has stored, once a barrier has ordered it.
  void receive(uint32_t offset, std::string_view bytes);
  char* at(uint32_t offset) { return &bytes_[offset]; }

 private:
  // One access, or the latest of several that are not ordered among themselves.
  struct Mark {
    enum Who : uint16_t { kOneThread, kOneWarp, kSeveralWarps };

    uint32_t time = 0;
    uint32_t line = 0;
    uint16_t thread = 0;
    Who who = kOneThread;
  };

  struct Cell {
    std::array<Mark, 4> last;  // by Access
    uint32_t defined_at = 0;
    bool known = false;
  };

  // When the lanes of a warp last met: all at once, and pair by pair.
  struct Meetings {
    uint32_t all = 0;
    std::array<std::array<uint32_t, kLanes>, kLanes> pairs{};
  };

  bool ordered(const Mark& earlier, uint32_t thread) const;
  void split_cells(uint32_t bytes);
  [[noreturn]] static void report_race(Access access, Access earlier, const Mark& mark);

  std::vector<char> bytes_;
  // A cell is as wide as the narrowest access so far. There are none before the first.
  uint32_t cell_shift_ = 31;
  std::vector<Cell> cells_;
  std::vector<Extent> variables_;
  std::vector<Meetings> warps_;
  uint32_t now_ = 0;
  uint32_t began_ = 0;
  uint32_t block_met_ = 0;
};

}  // namespace sim
