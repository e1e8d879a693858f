#include "api/boundary.h"

#include <array>
#include <mutex>

namespace sim {
namespace {

thread_local CUresult last_code = CUDA_SUCCESS;
thread_local std::string last_text;

#define SIM_NAMED(code) \
  std::pair { code, #code }
constexpr std::array kNames{SIM_NAMED(CUDA_SUCCESS),
                            SIM_NAMED(CUDA_ERROR_ASSERT),
                            SIM_NAMED(CUDA_ERROR_HARDWARE_STACK_ERROR),
                            SIM_NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED),
                            SIM_NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
                            SIM_NAMED(CUDA_ERROR_ILLEGAL_STATE),
                            SIM_NAMED(CUDA_ERROR_INVALID_CONTEXT),
                            SIM_NAMED(CUDA_ERROR_INVALID_DEVICE),
                            SIM_NAMED(CUDA_ERROR_INVALID_HANDLE),
                            SIM_NAMED(CUDA_ERROR_INVALID_IMAGE),
                            SIM_NAMED(CUDA_ERROR_INVALID_PC),
                            SIM_NAMED(CUDA_ERROR_INVALID_PTX),
                            SIM_NAMED(CUDA_ERROR_INVALID_VALUE),
                            SIM_NAMED(CUDA_ERROR_LAUNCH_FAILED),
                            SIM_NAMED(CUDA_ERROR_LAUNCH_TIMEOUT),
                            SIM_NAMED(CUDA_ERROR_MISALIGNED_ADDRESS),
                            SIM_NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
                            SIM_NAMED(CUDA_ERROR_NO_DEVICE),
                            SIM_NAMED(CUDA_ERROR_NOT_FOUND),
                            SIM_NAMED(CUDA_ERROR_NOT_SUPPORTED),
                            SIM_NAMED(CUDA_ERROR_OUT_OF_MEMORY),
                            SIM_NAMED(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
                            SIM_NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
                            SIM_NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)};

const char* error_name(CUresult code) {
  for (const auto& [named, name] : kNames) {
    if (named == code) return name;
  }
  return "CUDA_ERROR_UNKNOWN";
}

}  // namespace

CUresult guarded(const std::function<void()>& body) noexcept {
  static std::recursive_mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    last_code = failure.code;
    last_text = failure.what();
  } catch (const std::exception& error) {
    last_code = CUDA_ERROR_UNKNOWN;
    last_text = error.what();
  }
  last_text.insert(0, "the simulator reports: ");
  return last_code;
}

const char* error_text(CUresult code) {
  return code == last_code && code != CUDA_SUCCESS ? last_text.c_str() : error_name(code);
}

}  // namespace sim

CUresult cuGetErrorName(CUresult code, const char** name) {
  return sim::guarded([&] { sim::required(name) = sim::error_name(code); });
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return sim::guarded([&] { sim::required(text) = sim::error_text(code); });
}
