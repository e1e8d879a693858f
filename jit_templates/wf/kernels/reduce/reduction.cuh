// What the kernels of a reduce share, whatever the domain.
#pragma once

#include "wf/block/reduce.cuh"
#include "wf/grid/tile_status.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/reduce/parameters.h"

namespace wf {

// The parts of a reduction that every domain has. Init is void where there is no initial value.
template <class Input, class Out, class Init, class F>
struct Reduction {
  using In = Input;
  using Fold = F;
  using Acc = typename F::Acc;

  // Applies the initial value, once, and writes one output.
  static WF_INLINE void emit(State s, i64 output, Maybe<Acc> acc, i64 index_origin) {
    if constexpr (!kSame<Init, void>) {
      const Acc initial = F::initial(Init::get(s, output));
      acc = {acc.valid ? F::combine(s, initial, acc.value) : initial, true};
    } else if constexpr (F::kHasIdentity) {
      acc = {acc.valid ? acc.value : F::identity(), true};
    }
    if (acc.valid) {
      Out::put(s, output, F::template result<typename Out::Value>(acc.value, index_origin));
    }
  }
};

}  // namespace wf
