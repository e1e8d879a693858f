// Sends a program's calls of the CUDA runtime to the simulator when that is asked for, and else to
// the real runtime. So the examples and tests are each one program, for both.
//
// The linker's --wrap turns a call of `f` into one of `__wrap_f`, and names the original
// `__real_f`. CMake reads the names from this file.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

// It is found as libwarpfold is, by the program's run path.
void* open_simulator() {
  const char* card = secure_getenv("WARPFOLD_SIMULATE");
  if (card == nullptr || *card == '\0') return nullptr;
  void* simulator = dlopen("libwarpfold_simulator.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (simulator != nullptr) return simulator;
  std::fprintf(stderr, "%s\n", dlerror());
  std::abort();
}

template <class Function>
Function* chosen(Function* real, const char* name) {
  static void* const simulator = open_simulator();
  return simulator != nullptr ? reinterpret_cast<Function*>(dlsym(simulator, name)) : real;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
#define ROUTE(name, parameters, arguments)                             \
  extern "C" decltype(name) __real_##name;                             \
  extern "C" auto __wrap_##name parameters->decltype(name arguments) { \
    return chosen(__real_##name, #name) arguments;                     \
  }

ROUTE(cudaMalloc, (void** pointer, size_t bytes), (pointer, bytes))
ROUTE(cudaMallocHost, (void** pointer, size_t bytes), (pointer, bytes))
ROUTE(cudaFree, (void* pointer), (pointer))
ROUTE(cudaFreeHost, (void* pointer), (pointer))
ROUTE(cudaMemGetInfo, (size_t * free, size_t* total), (free, total))
ROUTE(cudaMemcpy, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
      (to, from, bytes, kind))
ROUTE(cudaMemcpyAsync,
      (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
      (to, from, bytes, kind, stream))
ROUTE(cudaMemset, (void* pointer, int value, size_t bytes), (pointer, value, bytes))
ROUTE(cudaDeviceSynchronize, (), ())
ROUTE(cudaGetErrorString, (cudaError_t error), (error))
ROUTE(cudaStreamCreate, (cudaStream_t * stream), (stream))
ROUTE(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags), (stream, flags))
ROUTE(cudaStreamDestroy, (cudaStream_t stream), (stream))
ROUTE(cudaStreamSynchronize, (cudaStream_t stream), (stream))
ROUTE(cudaStreamBeginCapture, (cudaStream_t stream, cudaStreamCaptureMode mode), (stream, mode))
ROUTE(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t* graph), (stream, graph))
ROUTE(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count),
      (graph, nodes, count))
ROUTE(cudaGraphInstantiate,
      (cudaGraphExec_t * executable, cudaGraph_t graph, unsigned long long flags),
      (executable, graph, flags))
ROUTE(cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream), (executable, stream))
ROUTE(cudaGraphDestroy, (cudaGraph_t graph), (graph))
ROUTE(cudaGraphExecDestroy, (cudaGraphExec_t executable), (executable))
// NOLINTEND(bugprone-reserved-identifier)
