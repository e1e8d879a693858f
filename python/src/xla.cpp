// The handler that XLA calls for jax.ffi. It runs a Program on XLA's buffers and stream.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>

#include "program.h"

namespace wfpy {
namespace {

// The first members of the structs of XLA's foreign function interface, as version 0.4 has them.
namespace xla {

constexpr int kMinorVersion = 4, kMetadataExtension = 1, kInternalError = 13;

struct Extension {
  size_t size;
  int type;
  Extension* next;
};
struct Header {
  size_t size;
  Extension* extension;
};
struct Version : Header {
  int major, minor;
};
struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};
struct MetadataExtension : Extension {
  Metadata* metadata;
};
struct Error : Header {
  const char* message;
  int code;
};
struct StreamQuery : Header {
  void* context;
  Stream stream;
};
struct Api : Header {
  Version version;
  void* internal;
  void* (*create_error)(Error*);
  void *describe_error, *destroy_error, *register_handler;
  void* (*get_stream)(StreamQuery*);
};
struct Buffer : Header {
  int dtype;
  char* data;
};
struct Buffers : Header {
  int64_t count;
  void* types;
  Buffer** items;
};
struct Scalar {
  int dtype;
  void* value;
};
struct Attributes : Header {
  int64_t count;
  void *types, *names;
  Scalar** items;
};
struct Frame : Header {
  const Api* api;
  void* context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

}  // namespace xla

// XLA's buffers are the arguments and then the results. The last is scratch memory, which starts
// with the temp storage.
struct XlaProgram {
  Program program;
  std::vector<std::tuple<size_t, size_t>> places;  // of the program's buffers: XLA's, and an offset
  std::vector<size_t> sizes;                       // of XLA's
};

// Compiled code may call a program at any time, so none is ever dropped.
struct XlaPrograms {
  std::mutex mutex;
  std::unordered_map<int64_t, XlaProgram*> by_key;
};
XlaPrograms& xla_programs = *new XlaPrograms;

XlaProgram& find_program(int64_t key) {
  const std::lock_guard lock(xla_programs.mutex);
  const auto found = xla_programs.by_key.find(key);
  if (found == xla_programs.by_key.end()) {
    throw std::runtime_error(
        "this Warpfold call was traced in another process: trace the function again in this one");
  }
  return *found->second;
}

void execute(const xla::Frame& frame, Stream stream) {
  XlaProgram& found = find_program(*static_cast<int64_t*>(frame.attributes.items[0]->value));
  std::vector<char*> given, buffers;
  for (const xla::Buffers& list : {frame.arguments, frame.results}) {
    for (const xla::Buffer* buffer : std::span(list.items, list.count))
      given.push_back(buffer->data);
  }
  if (given.size() != found.sizes.size()) throw std::runtime_error("a Warpfold call lost a buffer");
  buffers.reserve(found.places.size());
  for (const auto& [index, offset] : found.places) buffers.push_back(given[index] + offset);

  std::vector<std::shared_ptr<void>> leases;
  const OnDevice current(wf::simulated() ? 0 : -1);
  for (size_t i = 0; i < given.size() && wf::simulated(); ++i) {
    if (found.sizes[i] > 0) leases.push_back(register_memory(given[i], found.sizes[i]));
  }
  found.program.run(buffers, given.back(), stream);
}

void* handle_call(xla::Frame* frame) noexcept {
  const xla::Api& api = *frame->api;
  if (frame->extension != nullptr && frame->extension->type == xla::kMetadataExtension) {
    xla::Metadata& metadata = *static_cast<xla::MetadataExtension*>(frame->extension)->metadata;
    const int minor = api.version.major == 0 ? api.version.minor : xla::kMinorVersion;
    metadata.version = {{sizeof(xla::Version)}, 0, std::min(minor, xla::kMinorVersion)};
    metadata.traits = 0;
    return nullptr;
  }
  xla::StreamQuery query{{sizeof query}, frame->context};
  if (void* error = wf::simulated() ? nullptr : api.get_stream(&query)) return error;
  try {
    execute(*frame, query.stream);
    return nullptr;
  } catch (const std::exception& failure) {
    xla::Error error{{sizeof error}, failure.what(), xla::kInternalError};
    return api.create_error(&error);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.attr("BUFFER_SHIFT") = kBufferShift;
  module.attr("XLA_HANDLER") = nb::capsule(reinterpret_cast<void*>(handle_call));
  nb::class_<XlaProgram>(module, "XlaProgram")
      .def(nb::init<>())
      .def("launch",
           [](XlaProgram& self, nb::handle name, const nb::dict& fields) {
             self.program.add_launch(named(algorithms(), name), fields);
           })
      .def(
          "write",
          [](XlaProgram& self, const Array& array, const std::optional<nb::bytes>& bytes) {
            self.program.add_write(array, bytes);
          },
          nb::arg(), nb::arg().none())
      .def_prop_ro("temp_bytes", [](const XlaProgram& self) { return self.program.temp_bytes(); })
      .def_rw("places", &XlaProgram::places)
      .def_rw("sizes", &XlaProgram::sizes)
      .def("publish", [](nb::pointer_and_handle<XlaProgram> self, int64_t key) {
        const std::lock_guard lock(xla_programs.mutex);
        if (xla_programs.by_key.try_emplace(key, self.p).second) self.h.inc_ref();
      });
}

}  // namespace wfpy
