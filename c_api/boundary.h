// What every function of the C ABI does on the way in and out.
#pragma once

#include <warpfold/warpfold.h>

#include "desc/handles.h"
#include "model/trace.h"
#include "model/versioned.h"
#include "plan/plan.h"

struct wf_blob {
  static constexpr uint64_t kTag = 0x626f6c62'66770001;
  static constexpr const char* kKind = "a blob";
  uint64_t tag;
  std::string bytes;
};

namespace wf {

// Records the exception in flight as this thread's last error.
wf_status current_failure() noexcept;

template <class Body>
wf_status guard(Body body) noexcept {
  try {
    body();
    return WF_OK;
  } catch (...) {
    return current_failure();
  }
}

// For a call that returns a new handle, which is null if it fails.
template <class Handle, class Make>
wf_status create(Handle** result, const char* name, Make make) noexcept {
  return guard([&] {
    *required(result, name) = nullptr;
    *result = make();
  });
}

inline const Type& type_of(const wf_type* type, std::string_view name) {
  return unwrap<wf_type>(type, name);
}
inline const Operator& op_of(const wf_op* op, std::string_view name) {
  return unwrap<wf_op>(op, name);
}
inline const Iterator::Ptr& iterator_of(const wf_iter* iter, std::string_view name) {
  return unwrap<wf_iter>(iter, name).shared;
}
inline const PlanHandle& handle_of(const wf_plan* plan) { return unwrap<PlanHandle>(plan, "plan"); }
inline const Plan& plan_of(const wf_plan* plan) { return *handle_of(plan).plan; }
inline wf_plan* wrap(PlanHandle* handle) { return reinterpret_cast<wf_plan*>(handle); }

inline const Operator* optional(const wf_op* op, std::string_view name) {
  return op != nullptr ? &op_of(op, name) : nullptr;
}

// The items of a list argument, once its length is known to be sane.
template <class T>
std::span<const T> list_of(const T* items, uint64_t count, uint64_t limit, std::string_view name) {
  if (count > limit) {
    fail(Status::kLimitExceeded, "{} has {} items, above the limit of {}", name, count, limit);
  }
  return {count > 0 ? required(items, name) : items, count};
}

// Keeps the text for this thread.
const char* return_json(const nlohmann::json& value);

}  // namespace wf
