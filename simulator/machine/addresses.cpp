// The checks that every access to memory passes.
#include "machine/block.h"

namespace sim {

void Warp::locate(Access access, bool ordered, Space space, const Register& base, uint64_t offset,
                  uint32_t bytes, Mask lanes, std::array<char*, kLanes>& places) {
  // Most often the first lane finds a range of global memory that holds all the others too.
  const int first = std::countr_zero(lanes);
  places[first] = locate_one(access, ordered, space, base[first] + offset, bytes, first);
  if (reinterpret_cast<uint64_t>(places[first]) == base[first] + offset) {
    // What blocks post for each other may carry a value that is marked as absent.
    if (access != Access::kRead && (access == Access::kAtomic || !ordered))
      refuse_undefined(stored_, lanes, "a write to global memory");
    const uint64_t begin = recent_.begin, last = recent_.size - bytes;
    uint64_t outside = 0, misaligned = 0;
    for_lanes(lanes, [&](int lane) {
      const uint64_t address = base[lane] + offset;
      outside |= (address - begin) | (last - (address - begin));
      misaligned |= address;
      places[lane] = reinterpret_cast<char*>(address);
    });
    if (outside >> 63 == 0 && (misaligned & (bytes - 1)) == 0) return;
  }
  for_lanes(lanes & (lanes - 1), [&](int lane) {
    places[lane] = locate_one(access, ordered, space, base[lane] + offset, bytes, lane);
  });
}

char* Warp::locate_one(Access access, bool ordered, Space space, uint64_t address, uint32_t bytes,
                       int lane) {
  lane_ = lane;
  const auto offset = static_cast<uint32_t>(address);
  if (space == Space::kGeneric && address - offset == kSharedWindow) space = Space::kShared;
  if (space == Space::kGeneric && address - offset == kLocalWindow) space = Space::kLocal;
  if ((address & (bytes - 1)) != 0) {
    fail(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access of {} bytes at {}", bytes,
         global_memory().describe(space <= Space::kGlobal ? address : offset));
  }
  if (space == Space::kShared) {
    SharedMemory& shared = block_.shared();
    const uint32_t undefined_bytes =
        shared.touch(!ordered                  ? access
                     : access == Access::kRead ? Access::kPoll
                                               : Access::kAtomic,
                     offset, bytes, index_ * kLanes + lane, instruction_->line);
    if (access == Access::kWrite) {
      shared.define(offset, bytes, (stored_.lanes >> lane & 1) == 0);
    } else if (undefined_bytes != 0 && access == Access::kRead) {
      note_undefined_bytes(undefined_bytes, bytes, lane);
    } else if (undefined_bytes != 0) {
      fail(CUDA_ERROR_LAUNCH_FAILED, "an atomic on uninitialised shared memory");
    }
    return shared.at(offset);
  }
  if (space == Space::kLocal) {
    if (uint64_t{offset} + bytes > frame_->stack_offset + frame_->function->frame_bytes)
      fail(CUDA_ERROR_ILLEGAL_ADDRESS, "{} bytes at offset {} are outside the stack", bytes,
           offset);
    return &stacks_[lane * stack_bytes_ + offset];
  }
  const Range* range = recent_.writable && recent_.holds(address, bytes)
                           ? &recent_
                           : global_memory().find(address, bytes);
  if (range == nullptr || (access != Access::kRead && !range->writable)) {
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "a {} of {} bytes {} memory, at {}",
         access == Access::kRead ? "read" : "write", bytes,
         range == nullptr ? "outside known" : "to read-only", global_memory().describe(address));
  }
  recent_ = *range;
  return reinterpret_cast<char*>(address);
}

}  // namespace sim
