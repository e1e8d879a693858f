#include "driver.h"

#include <algorithm>
#include <map>

#include "bindings.h"
#include "driver/loader.h"

namespace wfpy {
namespace {

const wf::DriverApi& driver() {
  static const auto* const api = new wf::DriverApi(wf_last_error);
  return *api;
}

// Calls a function of the driver, and raises a RuntimeError that names it if it fails.
#define WFPY_CALL(function, ...) driver().check(driver().function(__VA_ARGS__), #function " failed")
// The same for one that may wait for the GPU, and so must let other threads run.
#define WFPY_WAIT(function, ...)                                                           \
  driver().check(without_gil([&, call = driver().function] { return call(__VA_ARGS__); }), \
                 #function " failed")

CUstream driver_stream(Stream stream) { return static_cast<CUstream>(stream); }
CUdeviceptr device_address(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

// Retained for good, as the CUDA runtime does.
CUcontext primary_context(int device) {
  static std::map<int, CUcontext> contexts;
  CUcontext& context = contexts[device];
  if (context == nullptr) WFPY_CALL(cuDevicePrimaryCtxRetain, &context, device);
  return context;
}

}  // namespace

OnDevice::OnDevice(int device) {
  if (device < 0) return;
  CUcontext context = nullptr;
  CUdevice current = -1;
  WFPY_CALL(cuCtxGetCurrent, &context);
  if (context != nullptr) WFPY_CALL(cuCtxGetDevice, &current);
  if (current == device) return;
  WFPY_CALL(cuCtxPushCurrent, primary_context(device));
  pushed_ = true;
}

OnDevice::~OnDevice() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

int device_of(const void* address) {
  int device = -1;
  const CUresult result = driver().cuPointerGetAttribute(
      &device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device_address(address));
  return result == CUDA_SUCCESS ? device : -1;
}

std::shared_ptr<void> register_memory(void* first, size_t bytes) {
  const OnDevice current(0);
  WFPY_CALL(cuMemHostRegister, first, bytes, 0);
  return {first, [](void* done) { driver().cuMemHostUnregister(done); }};
}

std::shared_ptr<void> allocate_memory(int device, size_t bytes) {
  CUcontext context = primary_context(std::max(device, 0));
  const OnDevice current(std::max(device, 0));
  CUdeviceptr address = 0;
  WFPY_CALL(cuMemAlloc, &address, bytes);
  return {reinterpret_cast<void*>(address), [context](void* done) {
            CUcontext popped = nullptr;
            driver().cuCtxPushCurrent(context);
            driver().cuCtxSynchronize();
            driver().cuMemFree(device_address(done));
            driver().cuCtxPopCurrent(&popped);
          }};
}

bool is_capturing(Stream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (!is_legacy(stream)) WFPY_CALL(cuStreamIsCapturing, driver_stream(stream), &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void release_after_graph(Stream stream, void (*release)(void*), void* argument) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  CUuserObject object = nullptr;
  WFPY_CALL(cuStreamGetCaptureInfo, driver_stream(stream), &status, nullptr, &graph, nullptr,
            nullptr, nullptr);
  WFPY_CALL(cuUserObjectCreate, &object, argument, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  WFPY_CALL(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

void make_wait(Stream waiting, Stream awaited) {
  CUevent event = nullptr;
  WFPY_CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  const std::shared_ptr<CUevent_st> owner(event, driver().cuEventDestroy);
  WFPY_CALL(cuEventRecord, event, driver_stream(awaited));
  WFPY_CALL(cuStreamWaitEvent, driver_stream(waiting), event, 0);
}

void synchronize(Stream stream) { WFPY_WAIT(cuStreamSynchronize, driver_stream(stream)); }

void enqueue_zeros(void* to, size_t bytes, Stream stream) {
  WFPY_CALL(cuMemsetD8Async, device_address(to), 0, bytes, driver_stream(stream));
}

void enqueue_copy(void* to, const void* from, size_t bytes, Stream stream) {
  WFPY_CALL(cuMemcpyAsync, device_address(to), device_address(from), bytes, driver_stream(stream));
}

}  // namespace wfpy
