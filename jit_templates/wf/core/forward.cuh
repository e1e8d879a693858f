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

template <class Result, class... Parameters, class... Arguments>
__device__ __forceinline__ void call(Result (*function)(Parameters...), Arguments... arguments) {
  constexpr bool kFits = sizeof...(Parameters) == sizeof...(Arguments) && kVoid<Result> &&
                         (kPointer<Parameters> && ...);
  static_assert(kFits,
                "wrong operator signature: it must return void, and take one pointer each for its "
                "state (if it has one), its operands and its result");
  if constexpr (kFits) function(static_cast<Parameters>(const_cast<void*>(arguments))...);
}

}  // namespace wf_forward
