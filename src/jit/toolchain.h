// Finds NVRTC and nvJitLink.
#pragma once

#include <string>

#include "model/digest.h"

namespace wf {

inline constexpr const char* kToolchainAdvice =
    "NVRTC and nvJitLink are needed to compile; install a CUDA toolkit or NVIDIA's wheels, and "
    "name their folder in WARPFOLD_CUDA_LIB_DIR";

struct Toolchain {
  std::string nvrtc;
  std::string nvjitlink;
  // Of the two files' paths, sizes and times. That tells patch releases apart, which their version
  // queries do not, and a build served from disk need not load 200 MB of compiler to ask.
  Digest digest;
};

// That of CUDA 13, unless there is only that of CUDA 12 or the driver needs it.
const Toolchain& toolchain();

// Numbers the release that one of the two files reports as the driver would. Refuses an old one.
int checked_release(const std::string& file, int major, int minor);

}  // namespace wf
