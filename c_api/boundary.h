// What every function of the C ABI does on the way in and out.
#pragma once

#include <warpfold/warpfold.h>

#include "model/iterator.h"
#include "model/trace.h"
#include "model/versioned.h"
#include "plan/plan.h"

// A caller through an FFI passes every handle as a bare pointer, so each starts with a tag.
struct wf_type {
  static constexpr uint64_t kTag = 0x65707974'66770001;
  uint64_t tag;
  wf::Type type;
};

struct wf_op {
  static constexpr uint64_t kTag = 0x7265706f'66770001;
  uint64_t tag;
  wf::Operator op;
};

struct wf_iter {
  static constexpr uint64_t kTag = 0x72657469'66770001;
  uint64_t tag;
  wf::Iterator::Ptr iterator;
  wf_type type;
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

template <class Handle>
bool is_a(const void* handle) {
  uint64_t tag = 0;
  if (handle != nullptr) std::memcpy(&tag, handle, sizeof tag);
  return tag == Handle::kTag;
}

template <class Handle>
const Handle& unwrap(const void* handle, std::string_view name, const char* kind) {
  if (!is_a<Handle>(required(handle, name))) invalid("{} is not {}", name, kind);
  return *static_cast<const Handle*>(handle);
}

inline const Type& type_of(const wf_type* type, std::string_view name) {
  return unwrap<wf_type>(type, name, "a type").type;
}
inline const Operator& op_of(const wf_op* op, std::string_view name) {
  return unwrap<wf_op>(op, name, "an operator").op;
}
inline const Iterator::Ptr& iterator_of(const wf_iter* iter, std::string_view name) {
  return unwrap<wf_iter>(iter, name, "an iterator").iterator;
}
inline const PlanHandle& handle_of(const wf_plan* plan) {
  return unwrap<PlanHandle>(plan, "plan", "a plan");
}
inline const Plan& plan_of(const wf_plan* plan) { return *handle_of(plan).plan; }
inline wf_plan* wrap(PlanHandle* handle) { return reinterpret_cast<wf_plan*>(handle); }

inline const Type* optional(const wf_type* type, std::string_view name) {
  return type != nullptr ? &type_of(type, name) : nullptr;
}
inline const Operator* optional(const wf_op* op, std::string_view name) {
  return op != nullptr ? &op_of(op, name) : nullptr;
}
inline const Iterator* optional(const wf_iter* iter, std::string_view name) {
  return iter != nullptr ? iterator_of(iter, name).get() : nullptr;
}

// The items of a list argument, once its length is known to be sane.
template <class T>
std::span<const T> list_of(const T* items, uint64_t count, uint64_t limit, std::string_view name) {
  if (count > limit) {
    fail(Status::kLimitExceeded, "{} has {} items, above the limit of {}", name, count, limit);
  }
  return {count > 0 ? required(items, name) : items, count};
}

void check_arch(uint32_t arch);
Recipe record_desc(const std::type_info& type, const void* desc);
BuildOptions options_of(const wf_build_options* options, const void* desc, RecordDesc record);

// They refer to `desc`.
template <class Desc>
BuildOptions options_of(const Desc& desc) {
  return options_of(desc.options, &desc,
                    [](const void* given) { return record_desc(typeid(Desc), given); });
}

// For its lifetime, this thread's builds have `compiled` among their options.
class Restoring {
 public:
  explicit Restoring(const Compiled& compiled);
  ~Restoring();
  Restoring(const Restoring&) = delete;
  Restoring& operator=(const Restoring&) = delete;
};

// For its lifetime, this thread's builds compile nothing and give no plan. They check their desc,
// and list the names of its policies.
class Rehearsal {
 public:
  explicit Rehearsal(std::vector<std::string>& policies);
  ~Rehearsal();
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
};

// A CanonicalDesc.
nlohmann::json canonical_desc(const Node& desc);
// Says of each entry that no build can use why that is.
std::vector<std::string> tuning_problems(const std::vector<TuningEntry>& entries);

// Keeps the text for this thread.
const char* return_json(const nlohmann::json& value);

// The model mirrors the header's numbers, so that it need not include it.
template <class Model, class Header>
constexpr bool same(Model model, Header header) {
  return static_cast<int64_t>(model) == static_cast<int64_t>(header);
}

}  // namespace wf
