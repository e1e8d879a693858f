// Built-in operators, and calls of the caller's own. Built-ins never see a float of 8 or 16 bits:
// the host widens those to float.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// Calls an operator of the caller's, whose state lies at `Offset`. `Role` is a symbol that a
// forwarder binds to the operator at link time. The result starts as zeros, so that bytes which the
// operator leaves out, such as a struct's padding, are defined.
template <auto Role, int Offset>
struct Call {
  static constexpr bool kHasIdentity = false;

  static WF_INLINE void call(State s, const void* a, const void* b, void* out) {
    Role(s + Offset, a, b, out);
  }
  template <class T>
  static WF_INLINE T apply(State s, T a, T b) {
    T out{};
    call(s, &a, &b, &out);
    return out;
  }
  template <class Result, class T>
  static WF_INLINE Result map(State s, T a) {
    Result out{};
    call(s, &a, nullptr, &out);
    return out;
  }
};

template <class T>
inline constexpr bool kFloat = kSame<T, float> || kSame<T, double>;

template <class T>
WF_INLINE bool is_nan(T x) {
  if constexpr (kComplex<T>) {
    return x.real != x.real || x.imag != x.imag;
  } else {
    return x != x;
  }
}

// Whether a replaces b as the maximum (or, without `Largest`, the minimum): it is larger, or it is
// a NaN and b is not. Complex numbers compare by real part, then by imaginary part.
template <bool Largest, class T>
WF_INLINE bool displaces(T a, T b) {
  if constexpr (kComplex<T>) {
    const bool better =
        a.real == b.real ? displaces<Largest>(a.imag, b.imag) : displaces<Largest>(a.real, b.real);
    return !is_nan(b) && (is_nan(a) || better);
  } else {
    return !(Largest ? a <= b : a >= b) & !is_nan(b);
  }
}

template <int Identity>
struct WithIdentity {
  static constexpr bool kHasIdentity = true;
  template <class T>
  static WF_INLINE T identity() {
    return convert<T>(Identity);
  }
};

// Integers go through u64, where overflow wraps.
struct Plus : WithIdentity<0> {
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    if constexpr (kComplex<T>) {
      return {a.real + b.real, a.imag + b.imag};
    } else if constexpr (kFloat<T>) {
      return a + b;
    } else {
      return static_cast<T>(static_cast<u64>(a) + static_cast<u64>(b));
    }
  }
};

struct Times : WithIdentity<1> {
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    if constexpr (kComplex<T>) {
      return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    } else if constexpr (kFloat<T>) {
      return a * b;
    } else {
      return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b));
    }
  }
};

template <bool Largest>
struct Extreme {
  static constexpr bool kHasIdentity = false;
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    return displaces<Largest>(b, a) ? b : a;
  }
};

// The logical operators are the bitwise ones on bool.
struct BitAnd : WithIdentity<-1> {
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    return static_cast<T>(a & b);
  }
};

struct BitOr : WithIdentity<0> {
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    return static_cast<T>(a | b);
  }
};

struct BitXor : WithIdentity<0> {
  template <class T>
  static WF_INLINE T apply(State, T a, T b) {
    return static_cast<T>(a ^ b);
  }
};

// The built-in map of one item: conversion.
struct Convert {
  template <class Result, class T>
  static WF_INLINE Result map(State, const T& a) {
    return convert<Result>(a);
  }
};

// A binary built-in as a map: it folds the members of a struct, in type Work.
template <class Op, class Work, class First, class... Rest>
struct Across {
  template <class M, class T>
  static WF_INLINE Work member(const T& a) {
    return convert<Work>(part_at<typename M::Type>(a, M::kOffset));
  }
  template <class Result, class T>
  static WF_INLINE Result map(State s, const T& a) {
    Work work = member<First>(a);
    ((work = Op::apply(s, work, member<Rest>(a))), ...);
    return convert<Result>(work);
  }
};

}  // namespace wf
