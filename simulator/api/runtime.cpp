// Enough of the CUDA runtime for a program to allocate, copy and capture. Its handles, flags and
// error codes are the driver's.
#include <cuda_runtime_api.h>

#include "api/boundary.h"
#include "api/contexts.h"

namespace {

template <class... Parameters, class... Arguments>
cudaError_t through(CUresult (*function)(Parameters...), Arguments... arguments) {
  const CUresult started = sim::guarded(sim::ensure_context);
  return static_cast<cudaError_t>(started != CUDA_SUCCESS ? started : function(arguments...));
}

CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  return sim::error_text(static_cast<CUresult>(error));
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return through(cuMemAllocHost, pointer, bytes);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaFree(void* pointer) { return through(cuMemFreeHost, pointer); }
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return through(cuMemGetInfo, free, total);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return through(cuMemcpyAsync, device_address(to), device_address(from), bytes, stream);
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}
cudaError_t cudaMemset(void* pointer, int value, size_t bytes) {
  return through(cuMemsetD8, device_address(pointer), value, bytes);
}

cudaError_t cudaDeviceSynchronize() { return through(cuCtxSynchronize); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return through(cuStreamCreate, stream, flags);
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return through(cuStreamDestroy, stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return through(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return through(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return through(cuStreamEndCapture, stream, graph);
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return through(cuGraphGetNodes, graph, nodes, count);
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return through(cuGraphInstantiate, executable, graph, flags);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return through(cuGraphLaunch, executable, stream);
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return through(cuGraphDestroy, graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return through(cuGraphExecDestroy, executable);
}
