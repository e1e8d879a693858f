// Which library serves as the CUDA driver.
#pragma once

#include <dlfcn.h>

#include "model/environment.h"

namespace wf {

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

}  // namespace wf
