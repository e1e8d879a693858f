// Histogram. Blocks count in shared memory where the bins fit, in as many copies as do, so that the
// lanes of a warp meet in no bank. They add their counts to totals in temp storage, and a second
// kernel converts those.
#pragma once

#include "wf/bins.cuh"
#include "wf/stretch.cuh"

namespace wf {

template <class T>
WF_INLINE void add_atomically(T* sum, const T& value) {
  if constexpr (kComplex<T>) {
    atomicAdd(&sum->real, value.real);
    atomicAdd(&sum->imag, value.imag);
  } else {
    atomicAdd(sum, value);
  }
}

// Total is u64, double or Complex<double>. Weights is void if there are none.
template <class In, class Weights, class Bins, class Total, class P>
WF_INLINE void count_samples(const HistogramLaunch& launch, State s) {
  using Sample = typename In::Value;
  using Cell = typename Choice<kSame<Weights, void>, u32, Total>::Type;
  // One-byte samples are counted by value, and meet their bins once for each block.
  constexpr bool kByValue = sizeof(Sample) == 1;
  extern __shared__ __align__(16) char memory[];
  Cell* const cells = reinterpret_cast<Cell*>(memory);
  Total* const totals = static_cast<Total*>(launch.totals);
  const u32 copies = 1 << launch.copies_log2;
  for (u32 i = threadIdx.x; i < launch.cells * copies; i += P::kThreads) cells[i] = {};
  __syncthreads();

  Cell* const own = cells + (threadIdx.x & (copies - 1));
#pragma unroll 1
  for (i64 tile = blockIdx.x;; tile += gridDim.x) {
    const Stretch<P> stretch(tile, launch.count);
    if (stretch.count <= 0) break;
    // No block waits for another here, so prefetching would only add traffic.
    Rows<In, P, Padding::kCopies, false> samples(s, stretch);
    Rows<Weights, P, Padding::kCopies, false> weights(s, stretch);
    const auto add = [&](const Sample& sample, const auto& weight) {
      if constexpr (kByValue) {
        add_atomically(own + (u32{static_cast<u8>(sample)} << launch.copies_log2),
                       convert<Cell>(weight));
      } else if (const u32 bin = Bins::find(launch, s, sample); bin != kNoBin) {
        if (launch.cells > 0) {
          add_atomically(own + (bin << launch.copies_log2), convert<Cell>(weight));
        } else {
          add_atomically(totals + bin, convert<Total>(weight));
        }
      }
    };
    if (stretch.full()) {
      samples.unpack(s, stretch);
      weights.unpack(s, stretch);
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
#pragma unroll
        for (int j = 0; j < P::kVector; ++j) add(samples.item(k, j), weights.item(k, j));
      }
    } else {
#pragma unroll 1
      for (i64 i = stretch.first + threadIdx.x % 32; i < launch.count; i += 32) {
        if constexpr (kSame<Weights, void>) {
          add(In::get(s, i), 1);
        } else {
          add(In::get(s, i), Weights::get(s, i));
        }
      }
    }
  }
  __syncthreads();

#pragma unroll 1
  for (u32 cell = threadIdx.x; cell < launch.cells; cell += P::kThreads) {
    Total sum{};
    for (u32 copy = 0; copy < copies; ++copy) {
      const Cell part = cells[cell * copies + ((copy + cell) & (copies - 1))];
      sum = Plus::apply(s, sum, convert<Total>(part));
    }
    u32 bin = cell;
    if constexpr (kByValue) bin = Bins::find(launch, s, static_cast<Sample>(cell));
    if (convert<bool>(sum) && bin != kNoBin) add_atomically(totals + bin, sum);
  }
}

// Total is as above, or i64 for a sum of signed weights.
template <class Out, class Total, class P>
WF_INLINE void write_bins(const HistogramLaunch& launch, State s) {
  const u32 bin = blockIdx.x * P::kThreads + threadIdx.x;
  if (bin < launch.bins)
    Out::put(s, bin, convert<typename Out::Value>(static_cast<const Total*>(launch.totals)[bin]));
}

}  // namespace wf
