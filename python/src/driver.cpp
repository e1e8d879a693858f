#include "driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <map>

#include "bindings.h"

namespace wfpy {
namespace {

void* driver_symbol(const char* name) {
  static void* const library = dlopen(wf::driver_file(wf_last_error).c_str(), RTLD_LAZY);
  if (library == nullptr && wf::simulated()) nb::raise("the simulator cannot be loaded");
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) nb::raise("no GPU: the CUDA driver is missing, or lacks %s", name);
  return symbol;
}

// A function of the driver, with the parameters that its arguments have.
struct DriverFunction {
  explicit DriverFunction(const char* symbol) : name(symbol), address(driver_symbol(symbol)) {}

  template <class... Arguments>
  int attempt(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    check_result(attempt(arguments...));
  }

  template <class... Arguments>
  void wait(Arguments... arguments) const {
    check_result(without_gil([&] { return attempt(arguments...); }));
  }

  void check_result(int result) const {
    if (result == 0) return;
    const char* text = "unknown error";
    DriverFunction("cuGetErrorString").attempt(result, &text);
    nb::raise("%s failed: %s", name, text);
  }

  const char* name;
  void* address;
};

#define WFPY_DRIVER(symbol)                        \
  []() -> const DriverFunction& {                  \
    static const DriverFunction function(#symbol); \
    return function;                               \
  }()

// Retained for good, as the CUDA runtime does.
void* primary_context(int device) {
  static std::map<int, void*> contexts;
  void*& context = contexts[device];
  if (context == nullptr) WFPY_DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
  return context;
}

}  // namespace

OnDevice::OnDevice(int device) {
  if (device < 0) return;
  void* context = nullptr;
  int current = -1;
  WFPY_DRIVER(cuCtxGetCurrent)(&context);
  if (context != nullptr) WFPY_DRIVER(cuCtxGetDevice)(&current);
  if (current == device) return;
  WFPY_DRIVER(cuCtxPushCurrent_v2)(primary_context(device));
  pushed_ = true;
}

OnDevice::~OnDevice() {
  void* popped = nullptr;
  if (pushed_) WFPY_DRIVER(cuCtxPopCurrent_v2).attempt(&popped);
}

int device_of(const void* address) {
  constexpr int kDeviceOrdinal = 9;  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
  int device = -1;
  const int result = WFPY_DRIVER(cuPointerGetAttribute).attempt(&device, kDeviceOrdinal, address);
  return result == 0 ? device : -1;
}

std::shared_ptr<void> register_memory(void* first, size_t bytes) {
  const OnDevice current(0);
  WFPY_DRIVER(cuMemHostRegister_v2)(first, bytes, 0U);
  return {first, [](void* done) { WFPY_DRIVER(cuMemHostUnregister).attempt(done); }};
}

std::shared_ptr<void> allocate_memory(int device, size_t bytes) {
  void* const context = primary_context(std::max(device, 0));
  const OnDevice current(std::max(device, 0));
  void* address = nullptr;
  WFPY_DRIVER(cuMemAlloc_v2)(&address, bytes);
  return {address, [context](void* done) {
            void* popped = nullptr;
            WFPY_DRIVER(cuCtxPushCurrent_v2).attempt(context);
            WFPY_DRIVER(cuCtxSynchronize).attempt();
            WFPY_DRIVER(cuMemFree_v2).attempt(done);
            WFPY_DRIVER(cuCtxPopCurrent_v2).attempt(&popped);
          }};
}

bool is_capturing(Stream stream) {
  int status = 0;
  if (!is_legacy(stream)) WFPY_DRIVER(cuStreamIsCapturing)(stream, &status);
  return status != 0;
}

void release_after_graph(Stream stream, void (*release)(void*), void* argument) {
  constexpr unsigned kNoDestructorSync = 1;  // CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
  constexpr unsigned kMove = 1;              // CU_GRAPH_USER_OBJECT_MOVE
  void* const unwanted = nullptr;
  int status = 0;
  void* graph = nullptr;
  void* object = nullptr;
  const DriverFunction& capture_info = WFPY_DRIVER(cuStreamGetCaptureInfo_v3);
  capture_info(stream, &status, unwanted, &graph, unwanted, unwanted, unwanted);
  WFPY_DRIVER(cuUserObjectCreate)(&object, argument, release, 1U, kNoDestructorSync);
  WFPY_DRIVER(cuGraphRetainUserObject)(graph, object, 1U, kMove);
}

void make_wait(Stream waiting, Stream awaited) {
  constexpr unsigned kDisableTiming = 2;  // CU_EVENT_DISABLE_TIMING
  void* event = nullptr;
  WFPY_DRIVER(cuEventCreate)(&event, kDisableTiming);
  const std::shared_ptr<void> owner(
      event, [](void* done) { WFPY_DRIVER(cuEventDestroy_v2).attempt(done); });
  WFPY_DRIVER(cuEventRecord)(event, awaited);
  WFPY_DRIVER(cuStreamWaitEvent)(waiting, event, 0U);
}

void synchronize(Stream stream) { WFPY_DRIVER(cuStreamSynchronize).wait(stream); }

void enqueue_zeros(void* to, size_t bytes, Stream stream) {
  WFPY_DRIVER(cuMemsetD8Async).wait(to, uint8_t{0}, bytes, stream);
}

void enqueue_copy(void* to, const void* from, size_t bytes, Stream stream) {
  WFPY_DRIVER(cuMemcpyAsync).wait(to, from, bytes, stream);
}

}  // namespace wfpy
