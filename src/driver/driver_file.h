// Which library serves as the CUDA driver, and which CUDA it serves.
#pragma once

#include <dlfcn.h>

#include "model/environment.h"
#include "model/error.h"

namespace wf {

// Releases are numbered as the driver does it. This one brought green contexts to the driver, and
// -minimal to NVRTC.
inline constexpr int kLeastCuda = 12040;

inline std::string cuda_name(int release) {
  return fmt::format("{}.{}", release / 1000, release % 1000 / 10);
}

// Whether the user asked for the simulator. It is never chosen for want of a GPU.
inline bool simulated() {
  static const bool asked = !environment("WARPFOLD_SIMULATE").empty();
  return asked;
}

// The simulator lies in the folder of libwarpfold, to which `function` must belong.
template <class Function>
std::string driver_file(Function* function) {
  if (!simulated()) return "libcuda.so.1";
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(function), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("libwarpfold_simulator.so.0");
}

// Whether there is a driver, and it runs nothing that CUDA 13 compiled. It is not initialised, and
// with RTLD_NOLOAD among the flags it counts only if the process has loaded it.
inline bool driver_lacks_cuda_13(int flags = 0) {
  void* driver = dlopen(driver_file(driver_lacks_cuda_13).c_str(), RTLD_LAZY | flags);
  if (driver == nullptr) return false;
  const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int release = 0;
  return ask != nullptr && ask(&release) == 0 && release < 13000;
}

}  // namespace wf
