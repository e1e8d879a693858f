// The end of a top-k whose k is too large to sort by counting. The kernels of a sort have put the
// winners of each line in order, and a thread writes each to the outputs.
#pragma once

#include "wf/kernels/rank/rank.cuh"

namespace wf {

// The order of winners that are not radix items. To the sort they are opaque.
template <class R>
struct WinnerOrder {
  template <class Key>
  static WF_INLINE bool precedes(State s, const Key& first, const Key& second) {
    static_assert(sizeof(Key) == sizeof(typename R::Winner));
    const auto a = part_at<typename R::Winner>(first, 0),
               b = part_at<typename R::Winner>(second, 0);
    return a.hole == 0 && (b.hole != 0 || R::precedes(s, a.item, b.item));
  }
};

template <class R, class P>
WF_INLINE void write_winners(const typename R::Launch& launch, State s) {
  const RankProblem& problem = launch.problem;
  const WinnersStep& step = launch.winners;
  u64 turn = u64{blockIdx.x} * P::kThreads + threadIdx.x;
  i64 number = turn & (step.group - 1);
  turn >>= __popc(step.group - 1);
  const i64 slot = take_digit(turn, step.width);
  number += turn * step.group;
  if (number >= problem.lines) return;

  const i64 place = number * problem.width + slot, index = problem.winners.indices[place];
  const auto winner = item_at<typename R::Winner>(problem.winners.items, place);
  if (index < 0) return;
  const typename R::Line line(launch, s, number);
  typename R::Item item;
  if constexpr (R::kRadix) {
    const typename R::Number rising = R::Order::kDescending ? ~winner : winner;
    if (!from_radix_bits(rising, item) && R::kIsKey) item = line.item(launch, s, index);
  } else {
    item = winner.item;
  }
  line.deliver(launch, s, slot, index, item);
}

}  // namespace wf
