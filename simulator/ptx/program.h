// PTX, parsed and decoded for running.
#pragma once

#include <array>
#include <bit>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "machine/global_memory.h"

namespace sim {

inline constexpr int kLanes = 32;

// One bit for each lane of a warp.
using Mask = uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

template <class Visit>
[[gnu::always_inline]] inline void for_lanes(Mask mask, Visit visit) {
  if (mask == kAllLanes) {
    // The compiler vectorises this loop.
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int lane = 0; lane < kLanes; ++lane) visit(lane);
  } else {
    for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
  }
}

// A register of a whole warp. A value narrower than 64 bits is in the low bits of its lane, and
// the bits above it mean nothing. A predicate is a Mask in lane 0.
struct alignas(64) Register : std::array<uint64_t, kLanes> {};

// Where an operand's register is: in the frame of a call, with the program, or with the warp.
enum class Bank : uint8_t { kFrame, kConstant, kSpecial };

// The slots that begin every frame: the address of its local memory, and the operand `_`.
enum FrameSlot : uint32_t { kFrameBase, kSink, kFixedSlots };

enum SpecialSlot : uint32_t {
  kThreadIndex,
  kBlockSize,
  kBlockIndex,
  kGridSize,
  kLaneIndex,
  kWarpIndex,
  kLanesEqual,
  kLanesBelow,
  kLanesUpTo,
  kLanesAbove,
  kLanesFrom,
  kDynamicSharedSize,
  kDynamicSharedBase,
  kParameterBase,
  kSpecialSlots
};

struct Operand {
  Bank bank = Bank::kFrame;
  bool negated = false;  // of a predicate
  uint32_t slot = kSink;
};

// The generic address of shared or local memory is its offset, with one of these in the high half.
// No host address has them.
inline constexpr uint64_t kSharedWindow = uint64_t{0x5a00'0001} << 32;
inline constexpr uint64_t kLocalWindow = uint64_t{0x5a00'0002} << 32;

class Warp;
struct Instruction;

// Runs an instruction on some lanes of a warp, at least one.
using Handler = std::function<void(Warp&, const Instruction&, Mask)>;

// When the results of an instruction are undefined, given which of its sources are.
enum class Flow {
  kAny,
  kAll,     // It may mask a source out.
  kSelect,  // as the chosen source
  kAccess,  // Its first source is an address.
  kNone
};

struct Instruction {
  Handler run;
  Flow flow = Flow::kAny;
  std::optional<Operand> guard;
  // Vectors are flattened. An address is its base here, and `offset`.
  std::vector<Operand> out, in;
  uint64_t offset = 0;
  std::vector<uint32_t> targets;  // of a branch
  bool falls_through = true;
  uint32_t line = 0;
};

// A variable in shared memory, in a frame, or among a kernel's parameters.
struct Extent {
  uint32_t offset;
  uint32_t size;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  std::vector<Instruction> code;  // empty if it is only declared
  std::vector<Extent> parameters, results;
  uint32_t slots = kFixedSlots;
  std::vector<uint32_t> predicate_slots;  // ascending, and only until slots are shared
  uint32_t frame_bytes = 0;
  uint32_t parameter_bytes = 0;  // of a kernel
  uint32_t max_threads = 1024;
};

// One module of PTX or several, linked by name.
struct Program {
  std::string source;
  uint32_t arch = 0;
  std::deque<Function> functions;
  std::vector<Register> constants;
  std::deque<Allocation> variables;
  // Unknown bytes lie between these, and before dynamic shared memory.
  std::vector<Extent> shared_variables;
  uint32_t dynamic_shared_offset = 0;

  std::string_view text_of_line(uint32_t line) const;
};

// `source` has been through ptxas, so it is well formed. A module begins at each `.version`.
std::shared_ptr<const Program> parse_program(std::string source);

// Lets registers that are never live together share a slot, so that a frame fits the CPU's cache.
void share_slots(Function& function);

}  // namespace sim
