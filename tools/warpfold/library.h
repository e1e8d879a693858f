// Calls of the library, with exceptions and parsed JSON.
#pragma once

#include "json/reader.h"
#include "output.h"

namespace wf {

inline void require(wf_status status) {
  if (status != WF_OK) throw Error(Status{status}, wf_last_error());
}

inline Json describe(const OwnedPlan& plan) {
  const char* text = nullptr;
  require(wf_plan_describe(plan.get(), &text));
  return Json::parse(text);
}

inline Json describe_system() {
  const char* text = nullptr;
  require(wf_describe_system(&text));
  return Json::parse(text);
}

inline uint32_t gpu_arch() {
  uint32_t arch = 0;
  require(wf_device_arch(&arch));
  return arch;
}

inline std::string policy_text(const Json& policy) {
  const auto field = [&](const char* name) { return policy.at(name).get<int>(); };
  return fmt::format("{} threads x {} items, vectors of {}, waves {}", field("threads_per_block"),
                     field("items_per_thread"), field("vec_size"), field("waves"));
}

}  // namespace wf
