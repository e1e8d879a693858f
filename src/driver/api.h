// The library's own use of the CUDA driver. Only this folder includes it.
#pragma once

#include "driver/loader.h"

namespace wf {

const std::string& driver_name();

// Loads the driver, but does not initialise it.
const DriverApi& driver();

inline void check(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) driver().refuse(result, doing);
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
