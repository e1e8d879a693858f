// A warp runs each instruction on many lanes at once.
//
// Lanes that a branch has parted are separate paths. The path that is furthest behind in the code
// runs first, and paths that reach the same place join again. A path stands still while it waits at
// a barrier, and a path that polls memory gives way to all others.
#pragma once

#include <map>

#include "failure.h"
#include "instructions/opcode.h"
#include "machine/shared_memory.h"

namespace sim {

class Block;

enum class Space { kGeneric, kGlobal, kShared, kLocal };

// The lanes of a register that come from uninitialised shared memory, and the line that read it.
struct Undefined {
  Mask lanes = 0;
  uint32_t line = 0;
};

// One call of a function, by some lanes of a warp.
struct Frame {
  const Function* function = nullptr;
  std::vector<Register> registers;
  std::vector<Undefined> undefined;
  uint32_t stack_offset = 0;
  uint32_t depth = 0;
  Mask lanes = 0;
  Frame* caller = nullptr;
  const CallSite* site = nullptr;
  uint32_t resume_at = 0;
  // Lanes that reach one call at different times share its frame, so that they can meet in it.
  std::map<std::pair<uint32_t, const Function*>, std::unique_ptr<Frame>> callees;
};

class Warp {
 public:
  enum class Wait { kNone, kPoll, kWarp, kBlock };

  Warp(Block& block, uint32_t index);

  void start(uint32_t block_index);
  // Runs about `budget` instructions, or fewer if every path has to wait.
  void run(uint32_t budget);
  // Lets the paths at the block's barrier go on, and calls `visit` with their registers and lanes.
  template <class Visit>
  void leave_barrier(Visit visit) {
    for (Path& path : paths_) {
      if (path.wait != Wait::kBlock) continue;
      path.wait = Wait::kNone;
      visit(path.frame->registers.data(), path.lanes);
    }
  }

  bool can_run() const;
  bool waits_for_lanes() const;
  // How often in a row it has polled the same addresses, with no other progress in the grid.
  uint32_t idle_polls() const;
  // Throws a failure that says where the first of its paths stands.
  [[noreturn]] void report(CUresult code, std::string_view what);

  // The rest is for handlers.
  Block& block() const { return block_; }
  uint32_t index() const { return index_; }
  Mask alive() const { return alive_; }

  Register& at(Operand operand) const {
    return banks_[static_cast<int>(operand.bank)][operand.slot];
  }
  Mask predicate(Operand operand) const {
    const uint64_t word = at(operand)[0];
    const Mask mask = operand.bank == Bank::kFrame ? word : word != 0 ? kAllLanes : 0;
    return operand.negated ? ~mask : mask;
  }
  void set_predicate(Operand operand, Mask lanes, Mask value) const {
    uint64_t& word = at(operand)[0];
    word = (word & ~lanes) | (value & lanes);
  }
  Mask carry = 0;

  // Checks an access by each lane at `base` plus `offset`, and finds where the host keeps its
  // bytes.
  void locate(Access access, bool ordered, Space space, const Register& base, uint64_t offset,
              uint32_t bytes, Mask lanes, std::array<char*, kLanes>& places);
  // The same for one read at a generic address.
  const char* locate(uint64_t address, uint32_t bytes, int lane) {
    return locate_one(Access::kRead, false, Space::kGeneric, address, bytes, lane);
  }
  // The next backward branch gives way, since this path may be waiting for another.
  void note_poll(uint64_t address);

  void branch(Mask lanes, uint32_t target);
  void call(Mask lanes, const Function& function, const CallSite& site);
  void return_from_call(Mask lanes);
  void exit(Mask lanes);
  // Of `lanes`, those whose members have all arrived. The others will run the instruction again.
  Mask gather(Mask lanes, const Register& members);
  void wait_at_barrier(Mask lanes) { divert(lanes, {frame_, next_, lanes, Wait::kBlock}); }
  void arrive_in_cluster(Mask lanes);
  void wait_for_cluster(Mask lanes);

  // An asynchronous copy to shared memory that has yet to arrive.
  struct Copy {
    int lane;
    uint64_t address;
    uint32_t size;
    std::array<char, 16> bytes;
  };
  std::vector<Copy> copies;
  void finish_copies(Mask lanes);

  // A variable of the current frame.
  char* variable(Extent extent, int lane) { return stack(*frame_, lane) + extent.offset; }
  // Names the lane in the report of a failure.
  void blame(int lane) { lane_ = lane; }

 private:
  struct Path {
    Frame* frame;
    uint32_t next;
    Mask lanes;
    Wait wait;
  };

  void enter(Frame& frame, const Function& function, Frame* caller);
  void divert(Mask lanes, Path path);
  bool resume();
  void execute(uint32_t& budget);
  char* stack(const Frame& frame, int lane) {
    return &stacks_[lane * stack_bytes_ + frame.stack_offset];
  }
  char* locate_one(Access access, bool ordered, Space space, uint64_t address, uint32_t bytes,
                   int lane);

  Undefined undefined(Operand operand) const;
  void mark_undefined(Operand operand, Mask lanes, Undefined value);
  void refuse_undefined(Undefined value, Mask lanes, const char* use);
  // Before an instruction runs.
  void spread_undefined(const Instruction& instruction, Mask lanes);
  // While a load runs, with a bit for each of its bytes.
  void note_undefined_bytes(uint32_t undefined_bytes, uint32_t bytes, int lane);

  Block& block_;
  uint32_t index_;
  Mask alive_ = 0;
  // How often each lane has arrived at the cluster's barrier.
  std::array<uint32_t, kLanes> cluster_arrivals_{};
  std::vector<Path> paths_;  // all but the running one
  Frame kernel_frame_;
  std::array<Register, kSpecialSlots> specials_;
  uint32_t stack_bytes_;
  std::unique_ptr<char[]> stacks_;

  // The running path.
  Frame* frame_ = nullptr;
  uint32_t next_ = 0;
  Mask lanes_ = 0;
  bool switching_ = false;
  std::array<Register*, 3> banks_{};
  const Instruction* instruction_ = nullptr;
  int lane_ = -1;

  Range recent_;  // of global memory, where the next lane's access probably falls too

  bool has_undefined_ = false;
  Undefined stored_;  // by the running instruction

  bool polled_ = false;
  uint64_t polls_ = 0, last_polls_ = 0;  // hashes of the addresses polled in a turn
  uint32_t idle_polls_ = 0;
  uint64_t progress_seen_ = 0;
};

}  // namespace sim
