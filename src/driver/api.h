// The CUDA driver's functions. Only this folder includes it.
#pragma once

#include <cuda.h>

#include "driver/driver_file.h"
#include "model/shared_library.h"

namespace wf {

const std::string& driver_name();

struct DriverApi {
  SharedLibrary library{driver_name(), Status::kNoDevice,
                        simulated() ? "WARPFOLD_SIMULATE is set, but the simulator cannot be loaded"
                                    : "no GPU: the CUDA driver cannot be loaded"};

  WF_IMPORT(library, cuInit);
  WF_IMPORT(library, cuDriverGetVersion);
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
  WF_IMPORT(library, cuLaunchKernel);
  WF_IMPORT(library, cuMemPoolCreate);
  WF_IMPORT(library, cuMemPoolSetAttribute);
  WF_IMPORT(library, cuMemAllocFromPoolAsync);
  WF_IMPORT(library, cuMemFreeAsync);
  WF_IMPORT(library, cuMemsetD8Async);
  WF_IMPORT(library, cuMemcpyAsync);
};

// Loads the driver, but does not initialise it.
const DriverApi& driver();

[[noreturn]] void throw_driver_error(CUresult result, std::string_view doing);

inline void check(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) throw_driver_error(result, doing);
}

// While any stream is being captured, the driver refuses calls that a graph would not replay, and
// spoils the capture. Ours of that kind are set-up that no graph needs.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace wf
