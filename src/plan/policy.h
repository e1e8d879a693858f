// A kernel's policy: CUB's, then our measured departures, then the caller's overrides.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "model/operator.h"

namespace wf {

inline constexpr size_t kMaxPolicyText = 4096;

struct Policy {
  uint32_t threads;
  uint32_t items;   // for each thread
  uint32_t vector;  // items in a pack; it divides `items`
  uint32_t waves;   // the grid, in multiples of the blocks that fit on the GPU at once

  uint32_t tile() const { return threads * items; }
  std::string device_name() const;
};

struct ChosenPolicy {
  Policy policy;
  nlohmann::json description;
};

struct PolicyQuery {
  const char* kernel;
  Type type;  // CUB is asked about this accumulator and operator
  OpKind op;
  uint32_t load_bytes;  // departures are matched on these
  uint32_t accumulator_bytes;
  bool keeps_order;
  // Whether the kernel can be built so. The policy shrinks until it can.
  std::function<bool(const Policy&)> fits;
};

class PolicyChooser {
 public:
  // `overrides` is wf_build_options.policy.
  PolicyChooser(uint32_t arch, std::string_view overrides);

  ChosenPolicy choose(const PolicyQuery& query);
  // Fails if an override names a kernel that was not asked for.
  void check_all_used() const;

 private:
  uint32_t arch_;
  nlohmann::json overrides_ = nlohmann::json::object();
};

}  // namespace wf
