// Histogram, by atomic additions. If the bins fit in shared memory, each block counts there, in as
// many copies as fit, so that the lanes of a warp use different banks. At its end it adds its
// counts to totals in temp storage. Bins that do not fit are counted in those totals directly. A
// second kernel converts the totals to the output's type.
#pragma once

#include "wf/core/shared_memory.cuh"
#include "wf/kernels/histogram/bins.cuh"
#include "wf/warp/tile.cuh"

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
  // One-byte samples are counted by value. The block then finds the bin of each value only once.
  constexpr bool kByValue = sizeof(Sample) == 1;
  char* const memory = dynamic_shared();
  Cell* const cells = reinterpret_cast<Cell*>(memory);
  Total* const totals = static_cast<Total*>(launch.totals);
  const u32 copies = 1 << launch.copies_log2;
  for (u32 i = threadIdx.x; i < launch.cells * copies; i += P::kThreads) cells[i] = {};
  __syncthreads();

  Cell* const own = cells + (threadIdx.x & (copies - 1));
#pragma unroll 1
  for (i64 tile = blockIdx.x;; tile += gridDim.x) {
    const WarpTile<P> warp_tile(tile, launch.count);
    if (warp_tile.count <= 0) break;
    // No block waits for another here, so prefetching would only add traffic.
    WarpLoad<In, P, Padding::kCopies, false> samples(s, warp_tile);
    WarpLoad<Weights, P, Padding::kCopies, false> weights(s, warp_tile);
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
    if (warp_tile.full()) {
      samples.unpack(s, warp_tile);
      weights.unpack(s, warp_tile);
#pragma unroll
      for (int k = 0; k < P::kPacks; ++k) {
#pragma unroll
        for (int j = 0; j < P::kVector; ++j) add(samples.item(k, j), weights.item(k, j));
      }
    } else {
#pragma unroll 1
      for (i64 i = warp_tile.first + threadIdx.x % 32; i < launch.count; i += 32) {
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
