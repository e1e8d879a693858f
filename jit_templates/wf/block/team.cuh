// A team is the neighbouring threads of a block that work on one line. Its size is chosen at the
// launch: a power of two up to a warp, or any number of warps. All the teams of a block have the
// same size, and make the same calls in the same order.
#pragma once

#include "wf/warp/scan.cuh"

namespace wf {

class Team {
 public:
  u32 size;
  u32 index;   // among the teams of the block
  u32 member;  // this thread's place in it

  WF_INLINE explicit Team(const Divisor& threads) : size(threads.value), index(threadIdx.x) {
    member = take_digit(index, threads);
  }

  WF_INLINE void sync() const { size <= 32 ? __syncwarp() : __syncthreads(); }

  // Whether the condition holds in any of the teams that move in step with this one.
  WF_INLINE bool any(bool condition) const {
    return size <= 32 ? __any_sync(kAllLanes, condition) : __syncthreads_or(condition);
  }

  // Code for one of these knows how a team's threads talk to one another. kWarp serves half of one
  // too.
  enum Span { kThread, kLanes, kWarp, kWarps };

  // The sum must stay below 2^16.
  template <Span S>
  WF_INLINE u32 sum(u32 value) {
    if constexpr (S == kThread) {
      return value;
    } else if constexpr (S == kLanes) {
#pragma unroll
      for (int distance = 1; distance < 8; distance *= 2) {
        const u32 other = __shfl_xor_sync(kAllLanes, value, distance);
        if (distance < size) value += other;
      }
      return value;
    } else if constexpr (S == kWarp) {
      const u32 half = threadIdx.x & size & 16;
      return warp_sum(value << half) >> half & 0xffff;
    } else {
      return across_warps(warp_sum(value), size / 32);
    }
  }
  WF_INLINE u32 sum(u32 value) {
    return size < 16 ? sum<kLanes>(value) : size <= 32 ? sum<kWarp>(value) : sum<kWarps>(value);
  }

  // The sum over the members before this one.
  WF_INLINE u32 exclusive_sum(u32 value) {
    const u32 through = warp_inclusive_sum(value), before = through - value;
    if (size <= 32) return before - broadcast(before, threadIdx.x % 32 - member);
    return before + across_warps(broadcast(through, 31), member / 32);
  }

 private:
  // Each warp posts its total, and gets the sum of those of the team's first `warps`. Calls take
  // turns between two arrays, so one barrier is enough.
  WF_INLINE u32 across_warps(u32 total, u32 warps) {
    __shared__ u32 totals[2][32];
    const u32 lane = threadIdx.x % 32;
    turn_ ^= sizeof totals[0];
    u32* const posted = reinterpret_cast<u32*>(reinterpret_cast<char*>(totals) + turn_);
    if (lane == 0) posted[threadIdx.x / 32] = total;
    __syncthreads();
    return warp_sum(lane < warps ? posted[(threadIdx.x - member) / 32 + lane] : 0);
  }

  u32 turn_ = 0;
};

}  // namespace wf
