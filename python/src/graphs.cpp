#include "graphs.h"

#include <mutex>
#include <utility>

namespace wfpy {
namespace {

// The driver reports the end of a graph on a thread that may call neither CUDA nor Python, and
// dropping resources does both. So they wait here for Python's main thread.
struct Released {
  std::mutex mutex;
  std::vector<std::unique_ptr<Resources>> resources;
  bool drop_is_pending = false;
  bool python_has_ended = false;
};
Released& released = *new Released;

// A framework that captures graphs plans their device memory itself, and refuses other owners.
thread_local bool caller_keeps_memory = false;

int drop_released(void* /*unused*/) {
  std::vector<std::unique_ptr<Resources>> dropped;
  {
    const std::lock_guard lock(released.mutex);
    dropped.swap(released.resources);
    released.drop_is_pending = false;
  }
  return 0;
}

void release(void* resources) {
  const std::lock_guard lock(released.mutex);
  released.resources.emplace_back(static_cast<Resources*>(resources));
  if (!released.drop_is_pending && !released.python_has_ended)
    released.drop_is_pending = Py_AddPendingCall(drop_released, nullptr) == 0;
}

}  // namespace

void keep_with_graph(Stream stream, Resources resources) {
  if (caller_keeps_memory) {
    resources.arrays.clear();
    if (resources.plan != nullptr) resources.memory.reset();
  }
  release_after_graph(stream, release, new Resources(std::move(resources)));
}

void bind_graphs(nb::module_& module) {
  module.def("leave_memory_to_caller",
             [](bool leaves) { return std::exchange(caller_keeps_memory, leaves); });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    const std::lock_guard lock(released.mutex);
    released.python_has_ended = true;
  }));
}

}  // namespace wfpy
