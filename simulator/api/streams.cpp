#include "api/streams.h"

#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "api/boundary.h"
#include "api/contexts.h"
#include "api/handles.h"

struct CUstream_st {
  struct Capture {
    CUgraph graph;
    cuuint64_t id;
    CUstreamCaptureMode mode;
    std::thread::id thread;
    bool spoilt = false;
  };

  CUcontext context;
  bool blocking;  // It waits for the legacy stream, and that for it.
  std::optional<Capture> capture;
};

struct CUevent_st {
  std::chrono::steady_clock::time_point recorded;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUuserObject_st {
  std::shared_ptr<void> resource;
  unsigned references;
};

namespace sim {
namespace {

using Streams = Handles<CUstream_st>;
using Events = Handles<CUevent_st>;
using Graphs = Handles<CUgraph_st>;
using Executables = Handles<CUgraphExec_st>;
using UserObjects = Handles<CUuserObject_st>;
using Capture = CUstream_st::Capture;

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

CUstream_st& stream_of(CUstream stream) {
  if (!is_legacy(stream) && stream != CU_STREAM_PER_THREAD) return *Streams::get(stream);
  thread_local CUstream_st legacy{}, per_thread{};
  CUstream_st& implicit = is_legacy(stream) ? legacy : per_thread;
  implicit.context = current_context();
  return implicit;
}

template <class Applies>
void spoil_captures(Applies applies, CUresult code, const char* what) {
  bool any = false;
  for (const auto& [handle, stream] : Streams::live()) {
    if (stream->capture && applies(*stream)) any = stream->capture->spoilt = true;
  }
  if (any) fail(code, "{} is not allowed while a stream is being captured", what);
}

void release(CUuserObject object, unsigned count) {
  if ((UserObjects::get(object)->references -= count) == 0) UserObjects::remove(object);
}

}  // namespace

CUgraph capture_of(CUstream stream) {
  const std::optional<Capture>& capture = stream_of(stream).capture;
  if (capture && capture->spoilt)
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call has spoilt the capture");
  return capture ? capture->graph : nullptr;
}

void enqueue(CUstream stream, std::function<void()> work) {
  if (is_legacy(stream)) {
    spoil_captures([](const CUstream_st& other) { return other.blocking; },
                   CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "work on the legacy stream");
  }
  if (CUgraph graph = capture_of(stream)) return graph->nodes.push_back(std::move(work));
  work();
}

void refuse_during_capture(const char* call) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const auto forbids = [](const CUstream_st& stream) {
    const Capture& capture = *stream.capture;
    return capture.thread == std::this_thread::get_id()
               ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
               : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode;
  };
  spoil_captures(forbids, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
}

}  // namespace sim

using namespace sim;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return guarded([&] {
    required(stream) = Streams::add(std::make_shared<CUstream_st>(
        CUstream_st{current_context(), (flags & CU_STREAM_NON_BLOCKING) == 0}));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return guarded([&] { Streams::remove(stream); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return guarded([&] { required(context) = stream_of(stream).context; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return guarded([&] {
    const CUstream_st* waited = &stream_of(stream);
    spoil_captures([&](const CUstream_st& other) { return &other == waited; },
                   CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "waiting for the stream");
    enqueue(stream, [] {});
  });
}

CUresult cuCtxSynchronize() {
  return guarded([&] {
    spoil_captures([](const CUstream_st& stream) { return stream.context == current_context(); },
                   CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "waiting for the device");
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return guarded([&] { required(event) = Events::add(std::make_shared<CUevent_st>()); });
}

CUresult cuEventDestroy(CUevent event) {
  return guarded([&] { Events::remove(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return guarded([&] {
    stream_of(stream);
    Events::get(event)->recorded = std::chrono::steady_clock::now();
  });
}

CUresult cuEventQuery(CUevent event) {
  return guarded([&] { Events::get(event); });
}

CUresult cuEventSynchronize(CUevent event) { return cuEventQuery(event); }

CUresult cuStreamWaitEvent(CUstream, CUevent event, unsigned) { return cuEventQuery(event); }

// The library asks for the first version, which every driver has.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return guarded([&] {
    const auto elapsed = Events::get(end)->recorded - Events::get(start)->recorded;
    required(milliseconds) = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return guarded([&] { std::swap(required(mode), thread_mode); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return guarded([&] {
    static cuuint64_t captures = 0;
    if (is_legacy(stream))
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    std::optional<Capture>& capture = stream_of(stream).capture;
    if (capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
    capture = {Graphs::add(std::make_shared<CUgraph_st>()), ++captures, mode,
               std::this_thread::get_id()};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return guarded([&] {
    const std::optional<Capture> capture = std::exchange(stream_of(stream).capture, std::nullopt);
    if (!capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    required(graph) = capture->spoilt ? nullptr : capture->graph;
    if (!capture->spoilt) return;
    Graphs::remove(capture->graph);
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call has spoilt the capture");
  });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode**, const CUgraphEdgeData**,
                                size_t* dependencies) {
  return guarded([&] {
    const std::optional<Capture>& capture = stream_of(stream).capture;
    required(status) = !capture          ? CU_STREAM_CAPTURE_STATUS_NONE
                       : capture->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                         : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (capture && id != nullptr) *id = capture->id;
    if (capture && graph != nullptr) *graph = capture->graph;
    if (dependencies != nullptr) *dependencies = 0;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return cuStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

// It only counts them.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return guarded([&] {
    if (nodes != nullptr) fail(CUDA_ERROR_NOT_SUPPORTED, "handles of nodes are not simulated");
    required(count) = Graphs::get(graph)->nodes.size();
  });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return guarded([&] {
    required(executable) =
        Executables::add(std::make_shared<CUgraphExec_st>(CUgraphExec_st{*Graphs::get(graph)}));
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return guarded([&] {
    enqueue(stream, [graph = Executables::get(executable)] {
      for (const std::function<void()>& node : graph->nodes) node();
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return guarded([&] { Graphs::remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return guarded([&] { Executables::remove(executable); });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* resource, CUhostFn destroy,
                            unsigned references, unsigned) {
  return guarded([&] {
    required(object) = UserObjects::add(
        std::make_shared<CUuserObject_st>(CUuserObject_st{{resource, destroy}, references}));
  });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return guarded([&] { release(object, count); });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return guarded([&] {
    Graphs::get(graph)->owned.push_back(UserObjects::get(object)->resource);
    if ((flags & CU_GRAPH_USER_OBJECT_MOVE) != 0) release(object, count);
  });
}
