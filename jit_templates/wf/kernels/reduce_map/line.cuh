// The caller's job, and one line's progress through it. Every kernel folds a stage's mapped items
// in its own way, and then gives the result to the line, where later maps find it.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/iterator/adaptors.cuh"
#include "wf/kernels/reduce_map/parameters.h"

namespace wf {

// A map of the caller's, which writes a T.
template <class Op, class T>
struct Mapping {
  static WF_INLINE T apply(State s, const void* operand, const void* results) {
    T out{};
    Op::call(s, operand, results, &out);
    return out;
  }
};

// The extreme of two floats in one instruction, where Extreme takes three. It does not keep the
// payload of a NaN.
template <bool Largest>
struct QuickExtreme : Extreme<Largest> {
  static WF_INLINE float apply(State, float a, float b) {
    // Unlike a comparison, these tell 0 from -0, and so do not depend on the order.
#if __CUDA_ARCH__ >= 800
    return ArgFold<float, Largest>::extreme(a, b);
#else
    return a != a || b != b ? a + b : Largest ? fmaxf(a, b) : fminf(a, b);
#endif
  }
};

// Whether one instruction gives the extremes of two pairs of such items.
template <class Item>
inline constexpr bool kComparesPairs = __CUDA_ARCH__ >= 800 &&
                                       (kSame<Item, Half> || kSame<Item, BFloat16>);

template <bool Largest, class Item, int V>
WF_INLINE float extreme_of_pairs(State s, const Pack<Item, V>& pack) {
  u32 pair = pack.words[0];
#pragma unroll
  for (int i = 1; i < V / 2; ++i) {
    const u32 next = pack.words[i];
    if constexpr (kSame<Item, Half>) {
      if constexpr (Largest) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(next));
      if constexpr (!Largest) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(next));
    } else {
      if constexpr (Largest) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(next));
      if constexpr (!Largest) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(next));
    }
  }
  return QuickExtreme<Largest>::apply(s, convert<float>(part_at<Item>(pair, 0)),
                                      convert<float>(part_at<Item>(pair, 2)));
}

template <class F>
struct Quickest {
  using Type = F;
  static constexpr bool kLargest = false;
};
template <bool Largest>
struct Quickest<Fold<float, Extreme<Largest>, true>> {
  using Type = Fold<float, QuickExtreme<Largest>, true>;
  static constexpr bool kLargest = Largest;
};

// Map is a Mapping, or void for the item itself. Result is the stage's Member of the results.
template <int Index, class AnyFold, class Map_, class Result_>
struct Stage {
  static constexpr int kIndex = Index;
  using F = typename Quickest<AnyFold>::Type;
  using Acc = typename F::Acc;
  using Map = Map_;
  using Result = Result_;

  // Such a fold gives the same bits with its operands swapped, and has a value that changes
  // nothing. So every thread can start from that, and lanes can exchange their values instead of
  // gathering them.
  static constexpr bool kExtreme = !kSame<F, AnyFold>;
  static constexpr bool kLargest = Quickest<AnyFold>::kLargest;
  static constexpr bool kSymmetric =
      kExtreme || (F::kCommutative && F::kHasIdentity && !kComplex<Acc> && sizeof(Acc) <= 8);

  // The accumulator of no items.
  static WF_INLINE Maybe<Acc> nothing() {
    if constexpr (kExtreme) {
      return {__uint_as_float(kLargest ? 0xff800000 : 0x7f800000)};  // an infinity
    } else if constexpr (kSymmetric) {
      return {F::identity()};
    } else {
      return {};
    }
  }
};

// The iterators, the two last maps, and the structs that maps are given. What the caller has left
// out is void.
template <class In_, class Out_, class PerPosition_, class PerLine_, class LineOut_, class Map_,
          class LineMap_, class ItemOperand_, class LineOperand_, class Results_>
struct Job {
  using In = In_;
  using Out = Out_;
  using PerPosition = PerPosition_;
  using PerLine = PerLine_;
  using LineOut = LineOut_;
  using Map = Map_;
  using LineMap = LineMap_;
  using ItemOperand = ItemOperand_;
  using LineOperand = LineOperand_;
  using Results = Results_;
};

template <class Job, class... Stages>
struct Line {
  using In = typename Job::In;
  using Out = typename Job::Out;
  using Item = typename In::Value;
  using Results = typename Job::Results;
  static constexpr int kStages = sizeof...(Stages);
  static constexpr bool kMaps = !kSame<Out, void>;
  static constexpr bool kCommutative = (Stages::F::kCommutative && ...);

  // `number` is the line's row-major index. A thread that has no line reads nothing.
  WF_INLINE Line(State s, i64 number, i64 length, bool present = true) : number_(number) {
    operand_.length = length;
    if constexpr (!kSame<typename Job::PerLine, void>) {
      if (present) operand_.per_line = Job::PerLine::get(s, number);
    }
  }

  template <class Visit>
  static WF_INLINE void each_stage(Visit visit) {
    (visit(Stages{}), ...);
  }

  // The fold of V neighbouring items, of which the first is at `position`.
  template <class S, int V>
  WF_INLINE typename S::Acc fold(State s, const Pack<Item, V>& pack, i64 position) const {
    using F = typename S::F;
    if constexpr (S::kExtreme && kSame<typename S::Map, void> && kComparesPairs<Item> && V > 2)
      return extreme_of_pairs<S::kLargest, Item, V>(s, pack);
    typename F::Local local;
    each_operand<V>(s, pack, position, [&](int j, const auto& operand) {
      const auto value = [&] {
        if constexpr (kSame<typename S::Map, void>) {
          return operand.item;
        } else {
          return S::Map::apply(s, &operand, &results);
        }
      }();
      if (j == 0) {
        local = F::start(value, 0);
      } else {
        F::append(s, local, value, j);
      }
    });
    return F::finish(local, counted_from(position));
  }

  // Ends a stage. The accumulator of an empty line is absent.
  template <class S>
  WF_INLINE void settle(const Maybe<typename S::Acc>& acc) {
    using F = typename S::F;
    using Result = typename S::Result::Type;
    Result result{};
    if constexpr (F::kHasIdentity) result = F::template result<Result>(F::identity(), 0);
    if (acc.valid) result = F::template result<Result>(acc.value, 0);
    set_part(results, S::Result::kOffset, result);
  }

  // The outputs of V neighbouring items.
  template <int V>
  WF_INLINE auto map(State s, const Pack<Item, V>& pack, i64 position) const {
    using Value = typename Out::Value;
    Pack<Value, V> mapped;
    each_operand<V>(s, pack, position, [&](int j, const auto& operand) {
      set_part(mapped, j * sizeof(Value), convert<Value>(Job::Map::apply(s, &operand, &results)));
    });
    return mapped;
  }

  // One thread calls it after the last stage.
  WF_INLINE void write(State s) const {
    using LineOut = typename Job::LineOut;
    if constexpr (!kSame<typename Job::LineMap, void>) {
      put_converted<LineOut>(s, number_, Job::LineMap::apply(s, &operand_, &results));
    } else if constexpr (!kSame<LineOut, void>) {
      using Last = decltype((Stages{}, ...));
      if (operand_.length == 0 && !Last::F::kHasIdentity) return;
      put_converted<LineOut>(s, number_,
                             part_at<typename Last::Result::Type>(results, Last::Result::kOffset));
    }
  }

  Results results{};

 private:
  // The compiler drops whatever a map leaves unread, the loads of side inputs included.
  template <int V, class Visit>
  WF_INLINE void each_operand(State s, const Pack<Item, V>& pack, i64 position, Visit visit) const {
    using Side = typename Job::PerPosition;
    const auto side = [&] {
      if constexpr (kSame<Side, void>) {
        return 0;
      } else {
        const Cursor<1> at{position}, step{1};
        return V > 1 && Side::template wide<V>(s, at, step)
                   ? Side::template fetch<V, true>(s, at, step, V)
                   : Side::template fetch<V, false>(s, at, step, V);
      }
    }();
#pragma unroll
    for (int j = 0; j < V; ++j) {
      typename Job::ItemOperand operand;
      operand.item = part_at<Item>(pack, j * sizeof(Item));
      if constexpr (!kSame<Side, void>) operand.per_position = Side::template item<V>(s, side, j);
      if constexpr (!kSame<typename Job::PerLine, void>) operand.per_line = operand_.per_line;
      operand.position = position + j;
      operand.length = operand_.length;
      visit(j, operand);
    }
  }

  i64 number_;
  typename Job::LineOperand operand_{};
};

}  // namespace wf
