#include "machine/shared_memory.h"

#include <algorithm>

#include "failure.h"

namespace sim {
namespace {

bool conflict(Access a, Access b) {
  if (a == Access::kWrite || b == Access::kWrite) return true;
  return a != b && a != Access::kPoll && b != Access::kPoll;
}

}  // namespace

SharedMemory::SharedMemory(const Program& program, uint32_t dynamic_bytes, uint32_t warps)
    : bytes_((program.dynamic_shared_offset + dynamic_bytes) / 16 * 16 + 16),
      variables_(program.shared_variables),
      warps_(warps) {
  variables_.push_back({program.dynamic_shared_offset, dynamic_bytes});
}

void SharedMemory::reset() {
  began_ = block_met_ = ++now_;
  std::fill_n(reinterpret_cast<uint64_t*>(bytes_.data()), bytes_.size() / 8, kGarbage);
}

void SharedMemory::synchronise_warp(uint32_t warp, Mask lanes) {
  Meetings& met = warps_[warp];
  ++now_;
  if (lanes == kAllLanes) {
    met.all = now_;
  } else {
    for_lanes(lanes, [&](int a) { for_lanes(lanes, [&](int b) { met.pairs[a][b] = now_; }); });
  }
}

inline bool SharedMemory::ordered(const Mark& earlier, uint32_t thread) const {
  if (earlier.time < block_met_) return true;
  if (earlier.who == Mark::kOneThread && earlier.thread == thread) return true;
  if (earlier.who == Mark::kSeveralWarps || earlier.thread / kLanes != thread / kLanes)
    return false;
  const Meetings& met = warps_[thread / kLanes];
  // Which lanes were behind a mark of several is not kept, so any meeting since then counts.
  const uint32_t other = earlier.who == Mark::kOneThread ? earlier.thread : thread;
  return earlier.time < std::max(met.all, met.pairs[thread % kLanes][other % kLanes]);
}

void SharedMemory::split_cells(uint32_t bytes) {
  const uint32_t shift = std::countr_zero(bytes);
  std::vector<Cell> cells(bytes_.size() >> shift);
  for (const Extent& variable : variables_) {
    const uint32_t end = (variable.offset + variable.size) >> shift;
    for (uint32_t i = (variable.offset + bytes - 1) >> shift; i < end; ++i) {
      if (!cells_.empty()) cells[i] = cells_[i >> (cell_shift_ - shift)];
      cells[i].known = true;
    }
  }
  cells_ = std::move(cells);
  cell_shift_ = shift;
}

void SharedMemory::report_race(Access access, Access earlier, const Mark& mark) {
  static constexpr std::array kNames{"read", "write", "atomic", "read"};
  fail(CUDA_ERROR_LAUNCH_FAILED,
       "a race in shared memory: no barrier stands between this {} and the {} of thread {} at PTX "
       "line {}",
       kNames[static_cast<int>(access)], kNames[static_cast<int>(earlier)], mark.thread, mark.line);
}

void SharedMemory::receive(uint32_t offset, std::string_view bytes) {
  touch(Access::kPoll, offset, bytes.size(), 0, 0);
  define(offset, bytes.size(), true);
  bytes.copy(at(offset), bytes.size());
}

uint32_t SharedMemory::touch(Access access, uint32_t offset, uint32_t bytes, uint32_t thread,
                             uint32_t line) {
  if (bytes >> cell_shift_ == 0) split_cells(std::min(bytes, 16U));
  uint32_t undefined = 0;
  for (size_t i = offset >> cell_shift_; i < (uint64_t{offset} + bytes) >> cell_shift_; ++i) {
    if (i >= cells_.size() || !cells_[i].known) {
      fail(CUDA_ERROR_ILLEGAL_ADDRESS, "{} bytes at offset {} are outside every shared variable",
           bytes, offset);
    }
    if (cells_[i].defined_at < began_)
      undefined |= ((1U << (1 << cell_shift_)) - 1) << ((i << cell_shift_) - offset);
    std::array<Mark, 4>& last = cells_[i].last;
    for (const Access earlier : {Access::kRead, Access::kWrite, Access::kAtomic, Access::kPoll}) {
      const Mark& mark = last[static_cast<int>(earlier)];
      if (conflict(access, earlier) && !ordered(mark, thread)) report_race(access, earlier, mark);
    }
    Mark& mark = last[static_cast<int>(access)];
    if (ordered(mark, thread)) {
      mark = {now_, line, static_cast<uint16_t>(thread), Mark::kOneThread};
    } else {
      const bool same_warp = mark.thread / kLanes == thread / kLanes;
      mark.who = std::max(mark.who, same_warp ? Mark::kOneWarp : Mark::kSeveralWarps);
      mark.time = now_;
    }
  }
  return undefined;
}

}  // namespace sim
