// Reduces one axis of a small input, straight from global memory. A group of threads shares each
// output: every thread folds an interleaved share of its items, and the group reduces those. So it
// does not keep order. No block waits for another.
//
// Latency bounds so short a launch, so this kernel runs as few instructions as it can.
#pragma once

#include "wf/kernels/reduce/reduction.cuh"

namespace wf {

// Folds positions lane, lane + lanes, ... of one output. There is at least one.
template <class R, class P, int Operands>
WF_INLINE typename R::Acc fold_direct(const DirectLaunch<Operands>& launch, State s, u32 output,
                                      u32 lane) {
  using In = typename R::In;
  using F = typename R::Fold;
  const u32 inner = take_digit(output, launch.inner);
  Cursor<Operands> at, step;
#pragma unroll
  for (int i = 0; i < Operands; ++i) {
    const auto& strides = launch.strides[i];
    at.at[i] =
        strides.origin + inner * strides.inner + output * strides.outer + lane * strides.reduced;
    step.at[i] = strides.reduced << launch.lanes_log2;
  }

  const u32 last = (launch.positions - 1 - lane) >> launch.lanes_log2;
  Maybe<typename F::Local> local;
#pragma unroll 1
  for (u32 first = 0; first <= last; first += P::kItems) {
    typename In::template Raw<1> raw[P::kItems];
#pragma unroll
    for (int j = 0; j < P::kItems; ++j) {
      raw[j] = In::template fetch<1, false>(s, at.advanced(step, min(first + j, last)), step, 1);
    }
    absorb<F>(s, local, In::template item<1>(s, raw[0], 0), first);
#pragma unroll
    for (int j = 1; j < P::kItems; ++j) {
      if (first + j <= last)
        F::append(s, local.value, In::template item<1>(s, raw[j], 0), first + j);
    }
  }
  return F::finish(local.value, counted_from(lane, 1 << launch.lanes_log2));
}

// The block's size must be a power of two.
template <class R, class P, int Operands>
WF_INLINE void reduce_direct(const DirectLaunch<Operands>& launch, State s) {
  using Acc = typename R::Acc;
  const u32 lanes = 1 << launch.lanes_log2;
  const u32 first = blockIdx.x * (P::kThreads >> launch.lanes_log2);
  const u32 lane = threadIdx.x & (lanes - 1);
  u32 output = first + (threadIdx.x >> launch.lanes_log2);
  const bool active = output < launch.outputs && lane < launch.positions;

  // Where outputs are columns, neighbouring threads load for neighbouring outputs, so that their
  // loads are coalesced. They then exchange their results through shared memory.
  const u32 turn = launch.outputs_log2;
  const u32 loaded_output = turn != 0 ? first + (threadIdx.x & ((1 << turn) - 1)) : output;
  const u32 loaded_lane = turn != 0 ? threadIdx.x >> turn : lane;
  Maybe<Acc> acc(fold_direct<R, P>(launch, s, min(loaded_output, launch.outputs - 1),
                                   min(loaded_lane, launch.positions - 1)),
                 active);
  if (turn != 0) {
    Acc* exchange = shared_array<Acc, P::kThreads>();
    exchange[threadIdx.x] = acc.value;
    __syncthreads();
    acc.value = exchange[(lane << turn) + (output - first)];
  }

  block_reduce<typename R::Fold, P::kThreads>(s, acc, lanes);
  if (!active || lane != 0) return;
  const u32 inner = take_digit(output, launch.inner);
  R::emit(s, launch.output_origin + inner * launch.inner_weight + output * launch.outer_weight, acc,
          -launch.index_base);
}

}  // namespace wf
