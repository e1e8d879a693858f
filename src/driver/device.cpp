#include "driver/device.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "driver/api.h"

namespace wf {
namespace {

Device inspect(int ordinal) {
  CUdevice handle = 0;
  check(driver().cuDeviceGet(&handle, ordinal), "finding a GPU");
  const auto get = [&](CUdevice_attribute attribute) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, attribute, handle), "inspecting a GPU");
    return static_cast<uint32_t>(value);
  };
  return {handle,
          get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
              get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
          get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0};
}

const Device* device_of_current_context() {
  // Asking for the device of no context would show as an error in compute-sanitizer.
  CUcontext current = nullptr;
  if (driver().cuCtxGetCurrent(&current) != CUDA_SUCCESS || current == nullptr) return nullptr;
  CUdevice handle = 0;
  if (driver().cuCtxGetDevice(&handle) != CUDA_SUCCESS) return nullptr;
  const std::vector<Device>& all = devices();
  const auto found = std::find_if(all.begin(), all.end(),
                                  [&](const Device& device) { return device.handle == handle; });
  return found != all.end() ? &*found : nullptr;
}

// Retained for good, as the CUDA runtime does: releasing it could destroy it under our own work.
CUcontext primary_context(const Device& device) {
  static std::mutex mutex;
  static auto* const retained = new std::map<CUdevice, CUcontext>;
  const std::lock_guard lock(mutex);
  CUcontext& context = (*retained)[device.handle];
  unsigned flags = 0;
  int active = 0;
  check(driver().cuDevicePrimaryCtxGetState(device.handle, &flags, &active), "finding a context");
  if (context == nullptr || active == 0) {
    check(driver().cuDevicePrimaryCtxRetain(&context, device.handle), "creating a context");
  }
  return context;
}

}  // namespace

int driver_version() { return driver().release; }

const std::vector<Device>& devices() {
  static const auto* const all = [] {
    int count = 0;
    try {
      check(driver().cuInit(0), "no GPU: the CUDA driver does not start");
      check(driver().cuDeviceGetCount(&count), "no GPU: the CUDA driver cannot count them");
    } catch (const Error& error) {
      fail(Status::kNoDevice, "{}", error.what());
    }
    if (count == 0) fail(Status::kNoDevice, "no GPU: the CUDA driver finds none");
    std::vector<Device> found(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) found[ordinal] = inspect(ordinal);
    return new std::vector<Device>(std::move(found));
  }();
  return *all;
}

std::string device_name(const Device& device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device.handle), "inspecting a GPU");
  return name.data();
}

uint32_t default_arch() {
  const uint32_t first = devices().front().arch;
  // Where all GPUs are alike, a cached build need not ask the driver.
  static const bool alike = std::all_of(devices().begin(), devices().end(),
                                        [&](const Device& device) { return device.arch == first; });
  const Device* current = alike ? nullptr : device_of_current_context();
  return current != nullptr ? current->arch : first;
}

const Device* current_device() {
  void* loaded = dlopen(driver_name().c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (loaded == nullptr) return nullptr;
  dlclose(loaded);
  return device_of_current_context();
}

StreamContext::StreamContext(void* stream, uint32_t arch) : stream_(stream) {
  const std::vector<Device>& all = devices();
  CUcontext current = nullptr;
  check(driver().cuCtxGetCurrent(&current), "finding the current context");

  CUcontext wanted = current;
  if (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    check(driver().cuStreamGetCtx(static_cast<CUstream>(stream), &wanted),
          "finding the stream's context");
  } else if (current == nullptr) {
    const auto suited = std::find_if(all.begin(), all.end(),
                                     [&](const Device& device) { return device.runs(arch); });
    wanted = primary_context(suited != all.end() ? *suited : all.front());
  }
  context_ = wanted;
  if (wanted != current) {
    check(driver().cuCtxPushCurrent(wanted), "entering the stream's context");
    push_.active = true;
  }

  device_ = device_of_current_context();
  if (device_ == nullptr)
    fail(Status::kCuda, "the current context has been destroyed or has failed");
  if (!device_->runs(arch)) {
    fail(Status::kWrongArch, "the plan was built for sm_{}, but the GPU is sm_{}", arch,
         device_->arch);
  }
}

uint64_t StreamContext::id() const {
  unsigned long long id = 0;
  check(driver().cuCtxGetId(context_, &id), "inspecting the context");
  return id;
}

uint32_t StreamContext::multiprocessors() const {
  // Asking takes as long as a small launch, and the answer never changes.
  thread_local std::optional<uint64_t> known_id;
  thread_local uint32_t known_count = 0;
  if (const uint64_t current = id(); known_id != current) {
    CUdevResource resource;
    const CUresult result =
        driver().cuCtxGetDevResource(context_, &resource, CU_DEV_RESOURCE_TYPE_SM);
    // No GPU can be divided into less than two.
    known_count = result == CUDA_SUCCESS ? resource.sm.smCount : 2;
    known_id = current;
  }
  return known_count;
}

bool StreamContext::capturing() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(static_cast<CUstream>(stream_), &status),
        "inspecting the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

StreamContext::Push::~Push() {
  CUcontext popped = nullptr;
  if (active) driver().cuCtxPopCurrent(&popped);
}

}  // namespace wf
