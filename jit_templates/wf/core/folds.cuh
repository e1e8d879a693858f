// A fold tells a reduce or a scan how to accumulate items, whatever the domain. It has:
//
//   Acc                          the accumulator
//   Local                        a cheaper accumulator, of items that one thread numbers from 0
//   start(item, number)          the Local of one item
//   append(state, local, item, number)
//   finish(local, index_of)      the Acc of a Local, given the index of each number
//   combine(state, a, b)         joins two accumulators, a's items first
//   initial(value)               the accumulator of an initial value
//   result<T>(acc, origin)       the output, with indices counted from `origin`
//
// A fold that is exact, and quicker for several items at once, sets kTakesBatches. It then has an
// identity, its Local is its Acc, and append_batch<N>(acc, count, item_at) takes up to N items.
#pragma once

#include "wf/core/operators.cuh"

namespace wf {

// The base of a fold that needs no indices, so that its Local is its Acc.
template <class Self>
struct PlainFold {
  static constexpr bool kIndexed = false;
  static constexpr bool kTakesBatches = false;

  template <class Acc, class T>
  static WF_INLINE void append(State s, Acc& acc, const T& item, u32) {
    acc = Self::combine(s, acc, Self::start(item, 0));
  }
  template <class Acc, class IndexOf>
  static WF_INLINE Acc finish(const Acc& acc, IndexOf) {
    return acc;
  }
};

// Folds with the operator Op in the type A. With `Truth`, an item first becomes 1 or 0.
template <class A, class Op, bool Commutative, bool Truth = false>
struct Fold : PlainFold<Fold<A, Op, Commutative, Truth>> {
  using Acc = A;
  using Local = A;
  static constexpr bool kCommutative = Commutative;
  static constexpr bool kHasIdentity = Op::kHasIdentity;

  template <class T>
  static WF_INLINE Acc start(const T& item, u32) {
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

// Finds the minimum and the maximum together. First and Second are the members of the output, and
// Low and High those of the initial value.
template <class V, class First, class Second, class Low, class High>
struct MinMaxFold : PlainFold<MinMaxFold<V, First, Second, Low, High>> {
  struct Acc {
    V low, high;
  };
  using Local = Acc;
  static constexpr bool kCommutative = true;
  static constexpr bool kHasIdentity = false;

  template <class T>
  static WF_INLINE Acc start(const T& item, u32) {
    return {convert<V>(item), convert<V>(item)};
  }
  static WF_INLINE Acc combine(State s, const Acc& a, const Acc& b) {
    return {Extreme<false>::apply(s, a.low, b.low), Extreme<true>::apply(s, a.high, b.high)};
  }
  template <class T>
  static WF_INLINE Acc initial(const T& pair) {
    return {convert<V>(part_at<typename Low::Type>(pair, Low::kOffset)),
            convert<V>(part_at<typename High::Type>(pair, High::kOffset))};
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64) {
    return make_pair<Result, First, Second>(acc.low, acc.high);
  }
};

// Argmin and argmax. Ties go to the lower index, so the order of the items does not matter, and
// neither does folding one twice. Members is empty for an output of the index alone. Otherwise it
// lists the output's value and index.
template <class V, bool Largest, class... Members>
struct ArgFold {
  using Value = typename Choice<(sizeof(V) < 4), int, V>::Type;
  struct Local {
    Value value;
    u32 number;
  };
  // It is stored as 32-bit words so that it has no padding, which would cost local memory (see
  // Maybe).
  struct Acc {
    Opaque<sizeof(Value), 4> value_words;
    u32 low, high;

    WF_INLINE Value value() const { return part_at<Value>(value_words, 0); }
    WF_INLINE i64 index() const { return u64{high} << 32 | low; }
  };
  static constexpr bool kIndexed = true;
  static constexpr bool kTakesBatches = false;
  static constexpr bool kCommutative = true;
  static constexpr bool kHasIdentity = false;

  template <class T>
  static WF_INLINE Local start(const T& item, u32 number) {
    return {convert<V>(item), number};
  }
  template <class T>
  static WF_INLINE void append(State, Local& local, const T& item, u32 number) {
    keep_better(local, convert<V>(item), number);
  }
  static WF_INLINE void keep_better(Local& local, const Value& value, u32 number) {
    const bool better = displaces<Largest>(value, local.value);
    local.value = better ? value : local.value;
    local.number = better ? number : local.number;
  }
  // Returns a value that compares as the better of the two does, though its bits may differ.
  static WF_INLINE Value extreme(Value a, Value b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (kSame<Value, float>) {
      if constexpr (Largest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      if constexpr (!Largest) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    return displaces<Largest>(b, a) ? b : a;
  }
  template <class IndexOf>
  static WF_INLINE Acc finish(const Local& local, IndexOf index_of) {
    return make(local.value, index_of(local.number));
  }
  static WF_INLINE Acc combine(State, const Acc& a, const Acc& b) {
    const bool second = displaces<Largest>(b.value(), a.value()) |
                        (b.index() < a.index() & !displaces<Largest>(a.value(), b.value()));
    return make(second ? b.value() : a.value(), second ? b.index() : a.index());
  }
  template <class Result>
  static WF_INLINE Result result(const Acc& acc, i64 origin) {
    if constexpr (sizeof...(Members) == 0) {
      return static_cast<Result>(acc.index() - origin);
    } else {
      return make_pair<Result, Members...>(acc.value(), acc.index() - origin);
    }
  }

 private:
  static WF_INLINE Acc make(const Value& value, u64 index) {
    return {part_at<Opaque<sizeof(Value), 4>>(value, 0), static_cast<u32>(index),
            static_cast<u32>(index >> 32)};
  }
};

// Folds `right` into `left`. Either may be absent.
template <class F, class Acc>
WF_INLINE void join(State s, Maybe<Acc>& left, const Maybe<Acc>& right) {
  if (right.valid) {
    left.value = left.valid ? F::combine(s, left.value, right.value) : right.value;
    left.valid = true;
  }
}

// Appends an item to a Local, which may be absent so far.
template <class F, class T>
WF_INLINE void absorb(State s, Maybe<typename F::Local>& local, const T& item, u32 number) {
  if (local.valid) {
    F::append(s, local.value, item, number);
  } else {
    local.value = F::start(item, number);
  }
  local.valid = true;
}

// For F::finish, where item `number` has the index first + number * step.
WF_INLINE auto counted_from(i64 first, u32 step = 1) {
  return [=](u32 number) { return first + number * step; };
}

// The accumulator of a segmented scan: the fold of the items since the last head, and the number of
// heads. It is stored as 32-bit words so that it has no padding (see Maybe).
template <class F>
struct OpenRun {
  using Acc = typename F::Acc;
  using Words = Opaque<(sizeof(Acc) + 3) / 4 * 4, 4>;

  Words words;
  u32 low, high;

  static WF_INLINE OpenRun of(const Acc& fold, u64 heads) {
    static_assert(sizeof(OpenRun) == open_run_size(sizeof(Acc)));
    OpenRun run{{}, static_cast<u32>(heads), static_cast<u32>(heads >> 32)};
    set_part(run.words, 0, fold);
    return run;
  }
  WF_INLINE Acc fold() const { return part_at<Acc>(words, 0); }
  WF_INLINE i64 heads() const { return u64{high} << 32 | low; }

  static WF_INLINE OpenRun combine(State s, const OpenRun& a, const OpenRun& b) {
    return of(b.heads() != 0 ? b.fold() : F::combine(s, a.fold(), b.fold()), a.heads() + b.heads());
  }
};

}  // namespace wf
