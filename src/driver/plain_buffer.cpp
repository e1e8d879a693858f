// Buffers come from cuMemAlloc, and are kept for later calls, since cuMemFree waits for the GPU. An
// event tells when the work that last used one has ended.
#include "driver/plain_buffer.h"

#include <bit>
#include <list>
#include <mutex>

#include "driver/api.h"
#include "driver/temp_storage.h"

namespace wf {
namespace {

struct BufferApi {
  const SharedLibrary& library = driver().library;

  WF_IMPORT(library, cuCtxGetId);
  WF_IMPORT(library, cuMemAlloc);
  WF_IMPORT(library, cuMemFree);
  WF_IMPORT(library, cuEventCreate);
  WF_IMPORT(library, cuEventDestroy);
  WF_IMPORT(library, cuEventRecord);
  WF_IMPORT(library, cuEventQuery);
  WF_IMPORT(library, cuStreamWaitEvent);
  WF_IMPORT(library, cuStreamGetCaptureInfo);
  WF_IMPORT(library, cuUserObjectCreate);
  WF_IMPORT(library, cuGraphRetainUserObject);
};

const BufferApi& buffer_api() {
  static const auto* const functions = new BufferApi;
  return *functions;
}

struct PlainBuffer {
  unsigned long long context;  // its id, which no later context gets
  uint64_t bytes;
  CUdeviceptr address = 0;
  CUevent ended = nullptr;
  CUstream stream = nullptr;
  bool lent = true;
};

class PlainBuffers {
 public:
  // Never destroyed: a graph may give a buffer back while the process exits.
  static PlainBuffers& instance() {
    static auto* const buffers = new PlainBuffers;
    return *buffers;
  }

  PlainBuffer& take(uint64_t bytes, CUstream stream, bool capturing) {
    unsigned long long context = 0;
    check(buffer_api().cuCtxGetId(nullptr, &context), "finding the current context");
    std::list<PlainBuffer> unwanted;
    PlainBuffer* found = nullptr;
    {
      const std::lock_guard lock(mutex_);
      for (auto next = all_.begin(); next != all_.end();) {
        const auto buffer = next++;
        if (buffer->lent || buffer->context != context) continue;
        const bool idle = buffer_api().cuEventQuery(buffer->ended) == CUDA_SUCCESS;
        const bool fits =
            bytes <= buffer->bytes && buffer->bytes <= std::max(2 * bytes, kTempReserve);
        if (found == nullptr && fits && (idle || (buffer->stream == stream && !capturing))) {
          found = &*buffer;
          found->lent = true;
        } else if (idle && !fits && !capturing) {
          unwanted.splice(unwanted.end(), all_, buffer);
        }
      }
    }
    // These can wait for the GPU, so the lock is not held.
    for (const PlainBuffer& buffer : unwanted) {
      buffer_api().cuMemFree(buffer.address);
      buffer_api().cuEventDestroy(buffer.ended);
    }
    // Rounding up keeps a series of growing calls from allocating each time.
    return found != nullptr
               ? *found
               : allocate(context, bytes < kTempReserve ? std::bit_ceil(bytes) : bytes);
  }

  // It calls no function of the driver, as the destructor of a graph's object must not.
  void give_back(PlainBuffer& buffer) {
    const std::lock_guard lock(mutex_);
    buffer.lent = false;
  }

 private:
  PlainBuffer& allocate(unsigned long long context, uint64_t bytes) {
    PlainBuffer buffer{context, bytes};
    check(buffer_api().cuEventCreate(&buffer.ended, CU_EVENT_DISABLE_TIMING),
          "allocating temp storage");
    const CUresult result = buffer_api().cuMemAlloc(&buffer.address, bytes);
    if (result != CUDA_SUCCESS) buffer_api().cuEventDestroy(buffer.ended);
    check(result, "allocating temp storage");
    const std::lock_guard lock(mutex_);
    return all_.emplace_back(buffer);
  }

  std::mutex mutex_;
  std::list<PlainBuffer> all_;
};

void lend_to_graph(PlainBuffer& buffer, CUgraph graph) {
  const auto give_back = [](void* lent) {
    PlainBuffers::instance().give_back(*static_cast<PlainBuffer*>(lent));
  };
  CUuserObject loan = nullptr;
  check(buffer_api().cuUserObjectCreate(&loan, &buffer, give_back, 1,
                                        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "lending temp storage to a graph");
  check(buffer_api().cuGraphRetainUserObject(graph, loan, 1, CU_GRAPH_USER_OBJECT_MOVE),
        "lending temp storage to a graph");
}

}  // namespace

std::shared_ptr<char> borrow_plain_buffer(const StreamContext& context, uint64_t bytes) {
  const RelaxedCapture relaxed;
  auto* const stream = static_cast<CUstream>(context.stream());
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  check(buffer_api().cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr,
                                            nullptr),
        "inspecting the stream");
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
    driver().refuse(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "allocating temp storage");
  const bool capturing = status == CU_STREAM_CAPTURE_STATUS_ACTIVE;

  PlainBuffer& buffer = PlainBuffers::instance().take(bytes, stream, capturing);
  auto* const data = reinterpret_cast<char*>(buffer.address);
  if (capturing) {
    lend_to_graph(buffer, graph);
    return {std::shared_ptr<void>(), data};
  }
  std::shared_ptr<char> loan(data, [&buffer, stream](char*) {
    buffer_api().cuEventRecord(buffer.ended, stream);
    buffer.stream = stream;
    PlainBuffers::instance().give_back(buffer);
  });
  // One handle can stand for several streams, as that of each thread's default stream does.
  check(buffer_api().cuStreamWaitEvent(stream, buffer.ended, 0), "waiting for temp storage");
  return loan;
}

}  // namespace wf
