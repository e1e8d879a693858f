// Loads the keys of a warp tile, and finds the heads of their runs: the keys that differ from the
// one before.
#pragma once

#include "wf/core/comparisons.cuh"
#include "wf/warp/shuffle.cuh"
#include "wf/warp/tile.cuh"

namespace wf {

template <class It, class Equal, class P>
class RunKeys : public WarpLoad<It, P> {
  State s_;
  bool starts_;
  typename It::Value carried_;  // in lane 0, the key before this row

 public:
  WF_INLINE RunKeys(State s, const WarpTile<P>& warp_tile, Cursor<1> origin = {0},
                    Cursor<1> step = {1})
      : WarpLoad<It, P>(s, warp_tile, origin, step),
        s_(s),
        starts_(warp_tile.first == 0 && threadIdx.x == 0),
        carried_(It::get(
            s, origin.at[0] +
                   step.at[0] * max(warp_tile.first + min(warp_tile.count, 0) - 1, i64{0}))) {}

  // A bit for each key that starts a run. The warp calls it for each row in turn.
  WF_INLINE u32 heads(int k) {
    const int lane = threadIdx.x % 32;
    const auto left = broadcast(this->item(k, P::kVector - 1), (lane + 31) % 32);
    u32 bits =
        !Equal::test(s_, lane == 0 ? carried_ : left, this->item(k, 0)) || (k == 0 && starts_);
    carried_ = left;
#pragma unroll
    for (int j = 1; j < P::kVector; ++j)
      bits |= u32{!Equal::test(s_, this->item(k, j - 1), this->item(k, j))} << j;
    return bits;
  }
};

}  // namespace wf
