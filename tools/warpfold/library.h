// Calls of the library, with exceptions and parsed JSON.
#pragma once

#include "descs.h"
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

// Of the tuning section of describe_system(), if it has problems.
inline std::string unused_tunings(const Json& tuning) {
  const std::vector<std::string> problems = tuning["problems"];
  return fmt::format("{} has entries that can never apply:\n  {}",
                     tuning["file"].get<std::string>(), fmt::join(problems, "\n  "));
}

inline uint32_t gpu_arch() {
  uint32_t arch = 0;
  require(wf_device_arch(&arch));
  return arch;
}

inline std::string policy_text(const Json& policy) {
  const auto field = [&](const char* name) { return policy.at(name).get<int>(); };
  std::string text =
      fmt::format("{} threads x {} items, vectors of {}, waves {}", field("threads_per_block"),
                  field("items_per_thread"), field("vec_size"), field("waves"));
  // A description has the thresholds apart, and a tuning has them beside the other fields.
  Json thresholds = policy.value("thresholds", policy.contains("name") ? Json::object() : policy);
  for (const char* name : {"threads_per_block", "items_per_thread", "vec_size", "waves"})
    thresholds.erase(name);
  for (const auto& entry : thresholds.items())
    text += fmt::format(", {} {}", entry.key(), entry.value().dump());
  return text;
}

}  // namespace wf
