#include "driver/temp_storage.h"

#include <map>
#include <mutex>

#include "driver/api.h"
#include "driver/plain_buffer.h"
#include "model/environment.h"

namespace wf {
namespace {

CUmemoryPool pool_of(const Device& device) {
  static std::mutex mutex;
  static auto* const pools = new std::map<int, CUmemoryPool>;
  const std::lock_guard lock(mutex);
  CUmemoryPool& pool = (*pools)[device.handle];
  if (pool == nullptr) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device.handle;
    CUmemoryPool created = nullptr;
    check(driver().cuMemPoolCreate(&created, &properties), "creating a pool for temp storage");
    pool = created;
    cuuint64_t reserve = kTempReserve;
    check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &reserve),
          "setting up the pool for temp storage");
  }
  return pool;
}

// Kernels poll temp storage before it is written (grid/tile_status.cuh), which initcheck would
// report.
bool clear_wanted() {
  static const bool wanted = environment("WARPFOLD_CLEAR_TEMP") == "1";
  return wanted;
}

}  // namespace

void check_temp_size(const void* given, uint64_t given_size, uint64_t bytes) {
  if (given != nullptr && given_size < temp_size_for(bytes)) {
    fail(Status::kTempTooSmall, "args.temp_size is {}, but this call needs {} bytes", given_size,
         temp_size_for(bytes));
  }
}

void clear(const StreamContext& context, char* memory, uint64_t bytes, uint8_t value) {
  check(driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(memory), value, bytes,
                                 static_cast<CUstream>(context.stream())),
        "clearing temp storage");
}

void copy(const StreamContext& context, void* to, const void* from, uint64_t bytes) {
  check(
      driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from),
                             bytes, static_cast<CUstream>(context.stream())),
      "copying an input aside");
}

TempStorage::TempStorage(const StreamContext& context, void* given, uint64_t bytes)
    : pooled_{context.stream()} {
  if (bytes == 0) return;
  auto* const stream = static_cast<CUstream>(context.stream());
  auto address = reinterpret_cast<CUdeviceptr>(aligned_temp(given));
  if (given == nullptr && !context.device().has_memory_pools) {
    plain_ = borrow_plain_buffer(context, bytes);
    address = reinterpret_cast<CUdeviceptr>(plain_.get());
  } else if (given == nullptr) {
    const RelaxedCapture relaxed;
    check(driver().cuMemAllocFromPoolAsync(&address, bytes, pool_of(context.device()), stream),
          "allocating temp storage");
    pooled_.address = address;
  }
  data_ = reinterpret_cast<char*>(address);
  if (clear_wanted()) clear(context, data_, bytes);
}

TempStorage::Pooled::~Pooled() {
  if (address == 0) return;
  const RelaxedCapture relaxed;
  driver().cuMemFreeAsync(address, static_cast<CUstream>(stream));
}

}  // namespace wf
