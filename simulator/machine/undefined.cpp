// Follows values that were read from uninitialised shared memory.
//
// Such a read is harmless by itself: kernels load whole tiles, and ignore the part beyond the last
// item. So the value is marked as undefined, as are those computed from it. It is an error only to
// branch on one, to use one as an address, or to write one to global memory.
#include "machine/block.h"

namespace sim {

Undefined Warp::undefined(Operand operand) const {
  return operand.bank == Bank::kFrame ? frame_->undefined[operand.slot] : Undefined{};
}

void Warp::refuse_undefined(Undefined value, Mask lanes, const char* use) {
  if ((value.lanes & lanes) == 0) return;
  blame(std::countr_zero(value.lanes & lanes));
  fail(CUDA_ERROR_LAUNCH_FAILED, "{} depends on uninitialised shared memory, read at PTX line {}",
       use, value.line);
}

void Warp::mark_undefined(Operand operand, Mask lanes, Undefined value) {
  Undefined& marked = frame_->undefined[operand.slot];
  marked.lanes = (marked.lanes & ~lanes) | (value.lanes & lanes);
  if ((value.lanes & lanes) != 0) marked.line = value.line;
}

void Warp::spread_undefined(const Instruction& instruction, Mask lanes) {
  if (instruction.guard) refuse_undefined(undefined(*instruction.guard), lanes_, "a branch");
  std::span<const Operand> sources = instruction.in;
  if (instruction.flow == Flow::kAccess) {
    refuse_undefined(undefined(sources[0]), lanes, "an address");
    sources = sources.subspan(1);
  }
  Undefined any;
  Mask all = kAllLanes;
  for (const Operand& source : sources) {
    const Undefined one = undefined(source);
    if ((one.lanes & lanes) != 0) any = {any.lanes | one.lanes, one.line};
    if (source.bank == Bank::kFrame) all &= one.lanes;
  }
  switch (instruction.flow) {
    case Flow::kAny:
      break;
    case Flow::kAll:
      any.lanes &= all;
      break;
    case Flow::kSelect: {
      const Mask first = predicate(sources[2]);
      any.lanes = (undefined(sources[0]).lanes & first) | (undefined(sources[1]).lanes & ~first) |
                  undefined(sources[2]).lanes;
      break;
    }
    case Flow::kAccess:
      stored_ = {any.lanes & all, any.line};
      [[fallthrough]];
    case Flow::kNone:
      any = {};
  }
  for (const Operand& result : instruction.out) mark_undefined(result, lanes, any);
}

void Warp::note_undefined_bytes(uint32_t undefined_bytes, uint32_t bytes, int lane) {
  const std::vector<Operand>& parts = instruction_->out;
  if (parts.empty()) return;
  // A register counts only if none of its bytes is defined, since the rest may be padding.
  const uint32_t width = bytes / parts.size(), whole = (1U << width) - 1;
  for (size_t i = 0; i < parts.size(); ++i) {
    if ((undefined_bytes >> i * width & whole) != whole) continue;
    mark_undefined(parts[i], Mask{1} << lane, {kAllLanes, instruction_->line});
    has_undefined_ = true;
  }
}

}  // namespace sim
