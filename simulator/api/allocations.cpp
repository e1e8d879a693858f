// The driver's functions that allocate, register, fill and copy memory.
#include <cstring>

#include "api/boundary.h"
#include "api/contexts.h"
#include "api/handles.h"
#include "api/streams.h"
#include "machine/global_memory.h"
#include "settings.h"

struct CUmemPoolHandle_st {};

namespace sim {
namespace {

using Pools = Handles<CUmemPoolHandle_st>;

std::map<CUdeviceptr, std::shared_ptr<Allocation>>& allocations() {
  static auto* const all = new std::map<CUdeviceptr, std::shared_ptr<Allocation>>;
  return *all;
}

CUdeviceptr allocate(size_t bytes) {
  current_context();
  const auto allocation = std::make_shared<Allocation>(bytes);
  allocations()[allocation->address()] = allocation;
  return allocation->address();
}

std::shared_ptr<Allocation> take(CUdeviceptr address) {
  auto entry = allocations().extract(address);
  if (entry.empty()) fail(CUDA_ERROR_INVALID_VALUE, "{:#x} is not an allocation", address);
  return std::move(entry.mapped());
}

void require_pools() {
  if (!has_memory_pools()) fail(CUDA_ERROR_NOT_SUPPORTED, "the device has no memory pools");
}

// A copy may name any memory of the host. But if it begins in known memory, it must end there.
void* checked(CUdeviceptr address, size_t bytes, bool must_be_known) {
  const GlobalMemory& memory = global_memory();
  const Range* start = memory.find(address, 1);
  if (bytes > 0 && (must_be_known || (start != nullptr && start->allocated)) &&
      memory.find(address, bytes) == nullptr) {
    fail(CUDA_ERROR_INVALID_VALUE, "{} bytes at {} are outside known memory", bytes,
         memory.describe(address));
  }
  return reinterpret_cast<void*>(address);
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace
}  // namespace sim

using namespace sim;

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return guarded([&] {
    refuse_during_capture("allocating memory");
    required(address) = allocate(bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return guarded([&] {
    refuse_during_capture("freeing memory");
    if (address != 0) take(address);
  });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}

CUresult cuMemFreeHost(void* pointer) { return cuMemFree(address_of(pointer)); }

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return guarded([&] {
    required(total) = GlobalMemory::kCapacity;
    required(free) = *total - global_memory().allocated_bytes();
  });
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return guarded([&] {
    global_memory().lend({address_of(pointer), bytes, (flags & CU_MEMHOSTREGISTER_READ_ONLY) == 0});
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return guarded([&] { global_memory().take_back(address_of(pointer)); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return guarded([&] {
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      fail(CUDA_ERROR_NOT_SUPPORTED, "pointer attribute {} is not simulated", int{attribute});
    checked(address, 1, true);
    required(static_cast<int*>(value)) = 0;
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps*) {
  return guarded([&] {
    require_pools();
    refuse_during_capture("creating a pool");
    required(pool) = Pools::add(std::make_shared<CUmemPoolHandle_st>());
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute, void*) {
  return guarded([&] { Pools::get(pool); });
}

// A graph's own memory has one address for all its launches, and begins each of them dirty.
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return guarded([&] {
    require_pools();
    CUgraph graph = capture_of(stream);
    required(address) = allocate(bytes);
    if (graph == nullptr) return;
    graph->nodes.emplace_back(
        [memory = allocations().at(*address)] { memory->fill_with_garbage(); });
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool,
                                 CUstream stream) {
  return cuMemAllocAsync(address, bytes, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return guarded([&] {
    require_pools();
    enqueue(stream, [memory = take(address)] {});
  });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  return guarded(
      [&] { enqueue(stream, [=] { std::memset(checked(address, bytes, true), value, bytes); }); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return guarded([&] {
    enqueue(stream, [=] {
      if (bytes > 0) std::memmove(checked(to, bytes, false), checked(from, bytes, false), bytes);
    });
  });
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  return cuMemsetD8Async(address, value, bytes, nullptr);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return cuMemcpyAsync(to, from, bytes, nullptr);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return cuMemcpy(to, address_of(from), bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return cuMemcpy(address_of(to), from, bytes);
}
