// The handles of the C API. Each is its value in the model, so an algorithm reads the caller's desc
// as it is: `desc.in->type`.
#pragma once

#include <warpfold/warpfold.h>

#include <cstring>

#include "model/error.h"
#include "model/iterator.h"

namespace wf {

// A caller through an FFI passes every handle as a bare pointer, so each starts with a tag.
struct Tagged {
  uint64_t tag;
};

}  // namespace wf

struct wf_type : wf::Tagged, wf::Type {
  static constexpr uint64_t kTag = 0x65707974'66770001;
  static constexpr const char* kKind = "a type";

  explicit wf_type(wf::Type value = {}) : Tagged{kTag}, Type(std::move(value)) {}
};

struct wf_op : wf::Tagged, wf::Operator {
  static constexpr uint64_t kTag = 0x7265706f'66770001;
  static constexpr const char* kKind = "an operator";

  explicit wf_op(wf::Operator value = {}) : Tagged{kTag}, Operator(std::move(value)) {}
};

struct wf_iter : wf::Tagged, wf::Iterator {
  static constexpr uint64_t kTag = 0x72657469'66770001;
  static constexpr const char* kKind = "an iterator";

  explicit wf_iter(Ptr value)
      : Tagged{kTag}, Iterator(*value), shared(std::move(value)), type_handle(type) {}

  Ptr shared;  // what an iterator that is made from this one keeps
  wf_type type_handle;
};

namespace wf {

template <class Handle>
bool is_a(const void* handle) {
  uint64_t tag = 0;
  if (handle != nullptr) std::memcpy(&tag, handle, sizeof tag);
  return tag == Handle::kTag;
}

// Refuses null, and a handle of another kind. `name` is the argument's.
template <class Handle>
const Handle& unwrap(const void* handle, std::string_view name) {
  if (!is_a<Handle>(required(handle, name))) invalid("{} is not {}", name, Handle::kKind);
  return *static_cast<const Handle*>(handle);
}

// The model mirrors the header's numbers, so that it need not include it.
template <class Model, class Header>
constexpr bool same(Model model, Header header) {
  return static_cast<int64_t>(model) == static_cast<int64_t>(header);
}

}  // namespace wf
