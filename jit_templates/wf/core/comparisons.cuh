// Predicates, equalities and orders: the built-in ones, and calls of the caller's own.
#pragma once

#include "wf/core/operators.cuh"

namespace wf {

template <class T>
using Widened = typename Choice<kSame<T, Half> || kSame<T, BFloat16> || kFloat8<T>, float, T>::Type;

template <class Op>
struct CustomTest {
  template <class A>
  static WF_INLINE bool test(State s, A a) {
    return Op::template map<u8>(s, a) != 0;
  }
  template <class A, class B>
  static WF_INLINE bool test(State s, A a, B b) {
    u8 out = 0;
    Op::call(s, &a, &b, &out);
    return out != 0;
  }
};

struct NotZero {
  template <class T>
  static WF_INLINE bool test(State, const T& a) {
    return convert<bool>(a);
  }
};

// NumPy's order, with NaNs last.
struct Less {
  template <class T>
  static WF_INLINE bool test(State s, const T& first, const T& second) {
    const auto a = convert<Widened<T>>(first), b = convert<Widened<T>>(second);
    if constexpr (kComplex<T>) {
      // Numbers, then those whose imaginary part alone is NaN, the real alone, and both.
      const int a_rank = is_nan(a.real) * 2 + is_nan(a.imag),
                b_rank = is_nan(b.real) * 2 + is_nan(b.imag);
      if (a_rank != b_rank) return a_rank < b_rank;
      return a.real < b.real || (!(b.real < a.real) && a.imag < b.imag);
    } else {
      return !(a >= b) & !is_nan(a);
    }
  }
};

// Equality, under which all NaNs are equal. `Members` lists the built-in parts of a struct, those
// of nested structs too, or has one entry for a value that is no struct.
template <class... Members>
struct Equal {
  template <class M, class T>
  static WF_INLINE bool member(const T& first, const T& second) {
    using Part = typename M::Type;
    const auto a = convert<Widened<Part>>(part_at<Part>(first, M::kOffset));
    const auto b = convert<Widened<Part>>(part_at<Part>(second, M::kOffset));
    if constexpr (kComplex<Part>) {
      return (a.real == b.real & a.imag == b.imag) | (is_nan(a) & is_nan(b));
    } else {
      return a == b | (is_nan(a) & is_nan(b));
    }
  }
  template <class T>
  static WF_INLINE bool test(State, const T& a, const T& b) {
    return (member<Members>(a, b) & ...);
  }
};

}  // namespace wf
