// Binds a role of a skeleton to an operator given as C++ source, and checks its signature, which
// the linker would not.
#pragma once

namespace wf_forward {

template <class T>
inline constexpr bool kPointer = false;
template <class T>
inline constexpr bool kPointer<T*> = true;

template <class T>
inline constexpr bool kVoid = false;
template <>
inline constexpr bool kVoid<void> = true;
template <>
inline constexpr bool kVoid<const void> = true;

template <class Result, class... Parameters, class... Arguments>
__device__ __forceinline__ void call(Result (*function)(Parameters...), Arguments... arguments) {
  constexpr bool kFits = sizeof...(Parameters) == sizeof...(Arguments) && kVoid<Result> &&
                         (kPointer<Parameters> && ...);
  static_assert(kFits,
                "wrong operator signature: it must return void, and take one pointer each for its "
                "state (if it has one), its operands and its result");
  if constexpr (kFits) function(static_cast<Parameters>(const_cast<void*>(arguments))...);
}

// Nothing is known of what a void* points to.
template <class Pointer>
inline constexpr unsigned kPointeeSize = 0;
template <class T>
requires(!kVoid<T> && sizeof(T) > 0) inline constexpr unsigned kPointeeSize<T*> = sizeof(T);

template <unsigned... Sizes, class Result, class... Parameters>
constexpr bool check_sizes(Result (*)(Parameters...)) {
  if constexpr (sizeof...(Sizes) == sizeof...(Parameters)) {
    static_assert(
        ((kPointeeSize<Parameters> <= Sizes) && ...),
        "wrong operator signature: a parameter points to more than the operator is given, "
        "such as the result of a later stage");
  }
  return true;
}

}  // namespace wf_forward
