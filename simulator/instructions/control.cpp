// Branches, calls, and the ends of a thread.
#include <algorithm>

#include "instructions/system_calls.h"
#include "machine/block.h"

namespace sim {
namespace {

// Calls `visit` once for each value that `values` has among the lanes, with those that have it.
template <class Visit>
void for_values(const Register& values, uint64_t used, Mask mask, Visit visit) {
  while (mask != 0) {
    const uint64_t value = values[std::countr_zero(mask)] & used;
    Mask alike = 0;
    for_lanes(mask, [&](int lane) { alike |= Mask{(values[lane] & used) == value} << lane; });
    visit(value, alike);
    mask &= ~alike;
  }
}

Handler branch(Statement& statement) {
  statement.opcode.take("uni");
  statement.instruction.falls_through = statement.instruction.guard.has_value();
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    warp.branch(mask, instruction.targets[0]);
  };
}

Handler branch_by_index(Statement& statement) {
  statement.opcode.take("uni");
  statement.opcode.take("idx");
  statement.bind(0, 1);
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    for_values(warp.at(instruction.in[0]), UINT32_MAX, mask, [&](uint64_t index, Mask lanes) {
      if (index >= instruction.targets.size())
        fail(CUDA_ERROR_INVALID_PC, "a branch to entry {} of a shorter table", index);
      warp.branch(lanes, instruction.targets[index]);
    });
  };
}

Handler call(Statement& statement) {
  statement.opcode.take("uni");
  statement.bind(0, 1);
  return [site = statement.call](Warp& warp, const Instruction& instruction, Mask mask) {
    const std::deque<Function>& functions = warp.block().launch().program.functions;
    for_values(warp.at(instruction.in[0]), UINT64_MAX, mask, [&](uint64_t address, Mask lanes) {
      const auto function = std::ranges::find_if(
          functions, [&](const Function& one) { return &one == reinterpret_cast<void*>(address); });
      if (function == functions.end())
        fail(CUDA_ERROR_INVALID_PC, "a call of {:#x}, which is no function", address);
      if (!function->code.empty()) return warp.call(lanes, *function, site);
      for_lanes(lanes, [&](int lane) { system_call(function->name, warp, site, lane); });
    });
  };
}

template <void (Warp::*End)(Mask)>
Handler end(Statement& statement) {
  statement.opcode.take("uni");
  statement.instruction.falls_through = statement.instruction.guard.has_value();
  return [](Warp& warp, const Instruction&, Mask mask) { (warp.*End)(mask); };
}

Handler trap(Statement&) {
  return [](Warp& warp, const Instruction&, Mask mask) {
    warp.blame(std::countr_zero(mask));
    fail(CUDA_ERROR_LAUNCH_FAILED, "a trap");
  };
}

Handler sleep(Statement& statement) {
  statement.opcode.take_type();
  return [](Warp& warp, const Instruction&, Mask) { warp.note_poll(1); };
}

}  // namespace

std::span<const Family> control_families() {
  static constexpr Family kTable[] = {{"bra", branch},
                                      {"brx", branch_by_index},
                                      {"call", call},
                                      {"ret", end<&Warp::return_from_call>},
                                      {"exit", end<&Warp::exit>},
                                      {"trap", trap},
                                      {"brkpt", trap},
                                      {"nanosleep", sleep}};
  return kTable;
}

}  // namespace sim
