#include "api/contexts.h"

#include <vector>

#include "api/boundary.h"
#include "api/handles.h"
#include "settings.h"

namespace sim {
namespace {

using Contexts = Handles<CUctx_st>;

thread_local std::vector<CUcontext> context_stack;

CUcontext primary_context() {
  static auto* const primary = Contexts::add(std::make_shared<CUctx_st>());
  return primary;
}

const Card& card_of(CUdevice device) {
  if (device != 0) fail(CUDA_ERROR_INVALID_DEVICE, "there is no device {}", device);
  return card();
}

uint32_t attribute_of(const Card& card, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return card.arch / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return card.arch % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return card.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return card.max_threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return card.max_blocks;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return card.shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return card.shared_bytes - card.reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
      return card.reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
      return has_memory_pools() ? 1 : 0;
    default:
      fail(CUDA_ERROR_NOT_SUPPORTED, "device attribute {} is not simulated", int{attribute});
  }
}

}  // namespace

CUcontext current_context() {
  if (context_stack.empty() || !Contexts::live().contains(context_stack.back()))
    fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  return context_stack.back();
}

void ensure_context() {
  card();
  if (context_stack.empty()) context_stack.push_back(primary_context());
}

}  // namespace sim

using namespace sim;

CUresult cuInit(unsigned) {
  return guarded([] { card(); });
}

CUresult cuDriverGetVersion(int* version) {
  return guarded([&] { required(version) = cuda_release(); });
}

CUresult cuDeviceGetCount(int* count) {
  return guarded([&] { required(count) = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return guarded([&] {
    card_of(ordinal);
    required(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return guarded([&] { std::snprintf(name, size, "simulated %s", card_of(device).name); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return guarded([&] { required(value) = attribute_of(card_of(device), attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return guarded([&] {
    card_of(device);
    required(context) = primary_context();
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return guarded([&] { card_of(device); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return guarded([&] {
    card_of(device);
    required(flags) = 0;
    required(active) = 1;
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice device) {
  return guarded([&] {
    card_of(device);
    context_stack.push_back(required(context) = Contexts::add(std::make_shared<CUctx_st>()));
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return guarded([&] {
    Contexts::remove(context);
    if (!context_stack.empty() && context_stack.back() == context) context_stack.pop_back();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return guarded(
      [&] { required(context) = context_stack.empty() ? nullptr : context_stack.back(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return guarded([&] {
    current_context();
    required(device) = 0;
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return guarded(
      [&] { required(id) = Contexts::get(context != nullptr ? context : current_context())->id; });
}

CUresult cuCtxGetDevResource(CUcontext context, CUdevResource* resource, CUdevResourceType type) {
  return guarded([&] {
    Contexts::get(context);
    required(resource) = {.type = type};
    resource->sm.smCount = kLeastResident;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return guarded([&] { context_stack.push_back(Contexts::get(context).get()); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return guarded([&] {
    if (context_stack.empty()) fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    if (context != nullptr) *context = context_stack.back();
    context_stack.pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (!context_stack.empty()) context_stack.pop_back();
  return context != nullptr ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}
