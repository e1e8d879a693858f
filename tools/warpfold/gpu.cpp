#include "gpu.h"

#include <warpfold/warpfold.h>

#include <chrono>
#include <thread>

#include "driver/loader.h"

namespace wf {
namespace {

constexpr std::chrono::seconds kPatience(60);

struct Gpu : DriverApi {
  CUevent start = nullptr;
  CUevent stop = nullptr;
  bool lost = false;

  Gpu() : DriverApi(wf_last_error) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    for (CUevent* event : {&start, &stop}) check(cuEventCreate(event, CU_EVENT_DEFAULT));
  }

  void check(CUresult result) const { DriverApi::check(result, "the GPU reports"); }

  void wait() {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    CUresult result = CUDA_SUCCESS;
    while ((result = cuEventQuery(stop)) == CUDA_ERROR_NOT_READY &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (result == CUDA_SUCCESS) return;
    lost = true;
    throw GpuLost(result == CUDA_ERROR_NOT_READY
                      ? fmt::format("a kernel did not end within {} s", kPatience.count())
                      : "a kernel failed: " + reason(result));
  }
};

Gpu& gpu() {
  static Gpu first;
  return first;
}

CUdeviceptr address_of(void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

}  // namespace

DeviceBuffer::DeviceBuffer(uint64_t size) : size_(size) {
  CUdeviceptr address = 0;
  gpu().check(gpu().cuMemAlloc(&address, std::max<uint64_t>(size, 1)));
  // Freeing would wait for a kernel that does not end.
  memory_.reset(reinterpret_cast<void*>(address), [](void* memory) {
    if (!gpu().lost) gpu().cuMemFree(address_of(memory));
  });
}

void DeviceBuffer::fill(unsigned char byte) const {
  gpu().check(gpu().cuMemsetD8(address_of(data()), byte, size_));
}

void DeviceBuffer::upload(const std::string& bytes) const {
  gpu().check(gpu().cuMemcpyHtoD(address_of(data()), bytes.data(), size_));
}

void DeviceBuffer::download(std::string& bytes) const {
  bytes.resize(size_);
  gpu().check(gpu().cuMemcpyDtoH(bytes.data(), address_of(data()), size_));
}

double microseconds_on_gpu(const std::function<void()>& enqueue) {
  Gpu& api = gpu();
  api.check(api.cuEventRecord(api.start, nullptr));
  enqueue();
  // A fault shows here or in the wait, whichever comes after it.
  api.cuEventRecord(api.stop, nullptr);
  api.wait();
  float milliseconds = 0;
  api.check(api.cuEventElapsedTime(&milliseconds, api.start, api.stop));
  return milliseconds * 1e3;
}

}  // namespace wf
