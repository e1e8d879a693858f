// What every exported function goes through.
#pragma once

#include <functional>

#include "failure.h"

namespace sim {

// Runs `body` under the one lock of the simulator, and turns what it throws into a code. The text
// is kept for this thread's next cuGetErrorString.
CUresult guarded(const std::function<void()>& body) noexcept;

const char* error_text(CUresult code);

// The result that a caller asks for through a pointer.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

}  // namespace sim
