// A fold is what a reduction does with items, whatever the domain:
//
//   Acc                          the accumulator
//   lift(item, index)            the accumulator of one item
//   append(state, acc, item, i)  adds an item whose index is above all those in acc
//   combine(state, a, b)         joins two accumulators, a's items first
//   initial(value)               the accumulator of an initial value
//   result<T>(acc, origin)       the output, with indices counted from `origin`
#pragma once

#include "wf/operators.cuh"

namespace wf {

template <class Self>
struct PlainFold {
  static constexpr bool kIndexed = false;

  template <class Acc, class T, class Index>
  static WF_INLINE void append(State s, Acc& acc, const T& item, Index index) {
    acc = Self::combine(s, acc, Self::lift(item, index));
  }
};

// With `Truth`, an item counts as 1 or 0.
template <class A, class Op, bool Commutative, bool Truth = false>
struct Fold : PlainFold<Fold<A, Op, Commutative, Truth>> {
  using Acc = A;
  static constexpr bool kCommutative = Commutative;
  static constexpr bool kHasIdentity = Op::kHasIdentity;

  template <class T, class Index>
  static WF_INLINE Acc lift(const T& item, Index) {
    if constexpr (Truth) {
      return convert<Acc>(convert<bool>(item));
    } else {
      return convert<Acc>(item);
    }
  }
  static WF_INLINE Acc combine(State s, const Acc& a, const Acc& b) { return Op::apply(s, a, b); }
  static WF_INLINE Acc identity() { return Op::template identity<Acc>(); }
  template <class T>
  static WF_INLINE Acc initial(const T& value) {
    return convert<Acc>(value);
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64) {
    return convert<Result>(acc);
  }
};

template <class Result, class First, class Second, class A, class B>
WF_INLINE Result make_pair(const A& a, const B& b) {
  Result pair{};
  set_part(pair, First::kOffset, convert<typename First::Type>(a));
  set_part(pair, Second::kOffset, convert<typename Second::Type>(b));
  return pair;
}

// First and Second are the members of the output, and of the initial value.
template <class V, class First, class Second>
struct MinMaxFold : PlainFold<MinMaxFold<V, First, Second>> {
  struct Acc {
    V low, high;
  };
  static constexpr bool kCommutative = true;
  static constexpr bool kHasIdentity = false;

  template <class T, class Index>
  static WF_INLINE Acc lift(const T& item, Index) {
    return {convert<V>(item), convert<V>(item)};
  }
  static WF_INLINE Acc combine(State s, const Acc& a, const Acc& b) {
    return {Extreme<false>::apply(s, a.low, b.low), Extreme<true>::apply(s, a.high, b.high)};
  }
  template <class T>
  static WF_INLINE Acc initial(const T& pair) {
    return {convert<V>(part_at<typename First::Type>(pair, First::kOffset)),
            convert<V>(part_at<typename Second::Type>(pair, Second::kOffset))};
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64) {
    return make_pair<Result, First, Second>(acc.low, acc.high);
  }
};

template <class V, class Index>
struct Indexed {
  V value;
  Index index;
};

// Ties go to the lower index, which makes the fold commutative, and harmless to repeat.
// Members is empty for an output of the index alone, else the output's value and index.
template <class V, bool Largest, class... Members>
struct ArgFold {
  using Acc = Indexed<V, i64>;
  static constexpr bool kIndexed = true;
  static constexpr bool kCommutative = true;
  static constexpr bool kHasIdentity = false;

  template <class T, class Index>
  static WF_INLINE Indexed<V, Index> lift(const T& item, Index index) {
    return {convert<V>(item), index};
  }
  template <class T, class Index>
  static WF_INLINE void append(State, Indexed<V, Index>& acc, const T& item, Index index) {
    const V value = convert<V>(item);
    const bool better = displaces<Largest>(value, acc.value);
    acc = {better ? value : acc.value, better ? index : acc.index};
  }
  static WF_INLINE Acc combine(State, const Acc& a, const Acc& b) {
    const bool second = b.index < a.index ? !displaces<Largest>(a.value, b.value)
                                          : displaces<Largest>(b.value, a.value);
    return {second ? b.value : a.value, second ? b.index : a.index};
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64 origin) {
    if constexpr (sizeof...(Members) == 0) {
      return static_cast<Result>(acc.index - origin);
    } else {
      return make_pair<Result, Members...>(acc.value, acc.index - origin);
    }
  }
};

template <class F, class Acc>
WF_INLINE void join(State s, Maybe<Acc>& left, const Maybe<Acc>& right) {
  if (right.valid) {
    left.value = left.valid ? F::combine(s, left.value, right.value) : right.value;
    left.valid = true;
  }
}

template <class F, class Acc, class T, class Index>
WF_INLINE void absorb(State s, Maybe<Acc>& acc, const T& item, Index index) {
  if (acc.valid) {
    F::append(s, acc.value, item, index);
  } else {
    acc.value = F::lift(item, index);
  }
  acc.valid = true;
}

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
