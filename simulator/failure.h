// What the simulator throws. Each function of the API turns it into a code and a text.
#pragma once

#include <cuda.h>
#include <fmt/format.h>

#include <stdexcept>

namespace sim {

struct Failure : std::runtime_error {
  Failure(CUresult result, const std::string& text) : std::runtime_error(text), code(result) {}

  CUresult code;
};

template <class... Args>
[[noreturn]] void fail(CUresult code, fmt::format_string<Args...> text, Args&&... args) {
  throw Failure(code, fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace sim
