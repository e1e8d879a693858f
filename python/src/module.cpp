// warpfold._core: the C API as Python objects. _core.pyi describes them.
#include "bindings.h"

namespace wfpy {

void raise_reworded(PyObject* kind, const char* message) {
  PyErr_SetObject(kind, package.reword(nb::bytes(message)).ptr());
  throw nb::python_error();
}

void raise_status(wf_status status) {
  PyObject* kind = PyExc_RuntimeError;
  if (status == WF_ERROR_INVALID_ARGUMENT || status == WF_ERROR_LIMIT_EXCEEDED ||
      status == WF_ERROR_TEMP_TOO_SMALL || status == WF_ERROR_UNSUPPORTED) {
    kind = PyExc_ValueError;
  }
  if (status == WF_ERROR_TYPE_MISMATCH) kind = PyExc_TypeError;
  if (kind != PyExc_RuntimeError) raise_reworded(kind, wf_last_error());
  if (status == WF_ERROR_COMPILE || status == WF_ERROR_LINK) kind = package.compile_error.ptr();
  if (status == WF_ERROR_OUT_OF_MEMORY) kind = PyExc_MemoryError;
  PyErr_Format(kind, "%s%s", wf_last_error(),
               status == WF_ERROR_NO_COMPILER ? "\npip install 'warpfold[cu13]' brings both." : "");
  throw nb::python_error();
}

namespace {

nb::object cache_get(const nb::bytes& key) {
  wf_blob* found = nullptr;
  check(wf_cache_get(key.data(), key.size(), &found));
  if (found == nullptr) return nb::none();
  const std::unique_ptr<wf_blob, void (*)(wf_blob*)> blob(found, wf_blob_cleanup);
  const void* data = nullptr;
  uint64_t size = 0;
  check(wf_blob_query(found, &data, &size));
  return nb::bytes(data, size);
}

nb::dict cache_stats() {
  wf_cache_stats stats{sizeof stats};
  check(without_gil([&] { return wf_cache_get_stats(&stats); }));
  nb::dict found;
  found["memory_hits"] = stats.memory_hits;
  found["disk_hits"] = stats.disk_hits;
  found["compiles"] = stats.compiles;
  found["links"] = stats.links;
  found["memory_entries"] = stats.memory_entries;
  found["memory_bytes"] = stats.memory_bytes;
  found["disk_entries"] = stats.disk_entries;
  found["disk_bytes"] = stats.disk_bytes;
  return found;
}

}  // namespace
}  // namespace wfpy

NB_MODULE(_core, module) {
  using namespace wfpy;
  // The tables live as long as the process.
  nb::set_leak_warnings(false);
  package.compile_error = PyErr_NewExceptionWithDoc(
      "warpfold.CompileError", "An operator did not compile or link. The message holds the log.",
      PyExc_RuntimeError, nullptr);
  module.attr("CompileError") = package.compile_error;

  module.def("connect", [](nb::object types, nb::object libraries, nb::object study,
                           nb::object reword, nb::object run_apart) {
    package.types = types.release();
    package.libraries = libraries.release();
    package.study = study.release();
    package.reword = reword.release();
    package.run_apart = run_apart.release();
  });
  module.def("version", wf_version);
  module.def("cache_stats", cache_stats);
  module.def("cache_get", cache_get);
  module.def("cache_put", [](const nb::bytes& key, const nb::bytes& data) {
    check(wf_cache_put(key.data(), key.size(), data.data(), data.size()));
  });
  module.def("cache_clear", [](bool disk) {
    forget_recordings();
    check(
        without_gil([&] { return wf_cache_clear(WF_CACHE_MEMORY | (disk ? WF_CACHE_DISK : 0)); }));
  });
  bind_handles(module);
  bind_arrays(module);
  bind_plans(module);
  bind_keys(module);
  bind_replay(module);
  bind_graphs(module);
  bind_xla(module);
}
