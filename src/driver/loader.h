// Opens the CUDA driver, or the simulator in its place. The library, the command and the Python
// module each keep one DriverApi, and so all reach the same driver.
#pragma once

#include <cuda.h>

#include "driver/driver_file.h"
#include "model/shared_library.h"

namespace wf {

struct DriverApi {
  // `function` is any that belongs to libwarpfold. The driver is not initialised.
  template <class Function>
  explicit DriverApi(Function* function)
      : library(driver_file(function), Status::kNoDevice,
                simulated() ? "WARPFOLD_SIMULATE is set, but the simulator cannot be loaded"
                            : "no GPU: the CUDA driver cannot be loaded") {}

  std::string reason(CUresult result) const {
    const char* name = nullptr;
    const char* text = nullptr;
    cuGetErrorName(result, &name);
    cuGetErrorString(result, &text);
    return fmt::format("{} ({})", text != nullptr ? text : "unknown error",
                       name != nullptr ? name : "?");
  }

  [[noreturn, gnu::cold]] void refuse(CUresult result, std::string_view doing) const {
    fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Status::kOutOfMemory : Status::kCuda, "{}: {}", doing,
         reason(result));
  }

  void check(CUresult result, std::string_view doing) const {
    if (result != CUDA_SUCCESS) refuse(result, doing);
  }

  int checked_release() const {
    int found = 0;
    if (cuDriverGetVersion(&found) == CUDA_SUCCESS && found < kLeastCuda) {
      fail(Status::kNoDevice, "no GPU: the driver serves only CUDA {}, and {} or later is needed",
           cuda_name(found), cuda_name(kLeastCuda));
    }
    return found;
  }

  SharedLibrary library;

  WF_IMPORT(library, cuDriverGetVersion);
  // Every symbol below must be in the driver of kLeastCuda.
  int release = checked_release();

  WF_IMPORT(library, cuInit);
  WF_IMPORT(library, cuGetErrorName);
  WF_IMPORT(library, cuGetErrorString);
  WF_IMPORT(library, cuDeviceGetCount);
  WF_IMPORT(library, cuDeviceGet);
  WF_IMPORT(library, cuDeviceGetName);
  WF_IMPORT(library, cuDeviceGetAttribute);
  WF_IMPORT(library, cuDevicePrimaryCtxRetain);
  WF_IMPORT(library, cuDevicePrimaryCtxGetState);
  WF_IMPORT(library, cuCtxGetCurrent);
  WF_IMPORT(library, cuCtxGetDevice);
  WF_IMPORT(library, cuCtxGetId);
  WF_IMPORT(library, cuCtxGetDevResource);
  WF_IMPORT(library, cuCtxPushCurrent);
  WF_IMPORT(library, cuCtxPopCurrent);
  WF_IMPORT(library, cuStreamGetCtx);
  WF_IMPORT(library, cuStreamIsCapturing);
  WF_IMPORT(library, cuThreadExchangeStreamCaptureMode);
  WF_IMPORT(library, cuLibraryLoadData);
  WF_IMPORT(library, cuLibraryUnload);
  WF_IMPORT(library, cuLibraryGetKernel);
  WF_IMPORT(library, cuKernelGetFunction);
  WF_IMPORT(library, cuKernelSetAttribute);
  WF_IMPORT(library, cuLaunchKernel);
  WF_IMPORT(library, cuLaunchKernelEx);
  WF_IMPORT(library, cuOccupancyMaxPotentialClusterSize);
  WF_IMPORT(library, cuMemPoolCreate);
  WF_IMPORT(library, cuMemPoolSetAttribute);
  WF_IMPORT(library, cuMemAllocFromPoolAsync);
  WF_IMPORT(library, cuMemFreeAsync);
  WF_IMPORT(library, cuMemsetD8Async);
  WF_IMPORT(library, cuMemcpyAsync);

  // Only the command or the Python module calls these.
  WF_IMPORT(library, cuCtxSetCurrent);
  WF_IMPORT(library, cuCtxSynchronize);
  WF_IMPORT(library, cuPointerGetAttribute);
  WF_IMPORT(library, cuMemAlloc);
  WF_IMPORT(library, cuMemFree);
  WF_IMPORT(library, cuMemHostRegister);
  WF_IMPORT(library, cuMemHostUnregister);
  WF_IMPORT(library, cuMemsetD8);
  WF_IMPORT(library, cuMemcpyHtoD);
  WF_IMPORT(library, cuMemcpyDtoH);
  WF_IMPORT(library, cuStreamGetCaptureInfo);
  WF_IMPORT(library, cuStreamSynchronize);
  WF_IMPORT(library, cuStreamWaitEvent);
  WF_IMPORT(library, cuEventCreate);
  WF_IMPORT(library, cuEventDestroy);
  WF_IMPORT(library, cuEventRecord);
  WF_IMPORT(library, cuEventQuery);
  // cuda.h names a second version with the same parameters, which came with CUDA 12.8.
  decltype(&::cuEventElapsedTime) cuEventElapsedTime =
      library.find<decltype(cuEventElapsedTime)>("cuEventElapsedTime");
  WF_IMPORT(library, cuUserObjectCreate);
  WF_IMPORT(library, cuGraphRetainUserObject);
};

}  // namespace wf
