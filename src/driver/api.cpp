#include "driver/api.h"

namespace wf {

const std::string& driver_name() {
  static const auto* const name = new std::string(driver_file(throw_driver_error));
  return *name;
}

const DriverApi& driver() {
  static const auto* const api = new DriverApi;
  return *api;
}

void throw_driver_error(CUresult result, std::string_view doing) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &text);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Status::kOutOfMemory : Status::kCuda, "{}: {} ({})",
       doing, text != nullptr ? text : "unknown error", name != nullptr ? name : "?");
}

}  // namespace wf
