#pragma once

#include <concepts>
#include <type_traits>

namespace wf {

template <std::integral T>
constexpr T ceil_div(T n, std::type_identity_t<T> d) {
  return (n + d - 1) / d;
}

template <std::integral T>
constexpr T round_up(T n, std::type_identity_t<T> multiple) {
  return ceil_div(n, multiple) * multiple;
}

}  // namespace wf
