// A kernel's policy: CUB's, then our measured departures, then a tuning, then the caller's
// overrides.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "driver/device.h"
#include "model/document.h"
#include "model/operator.h"
#include "plan/blob.h"

namespace wf {

inline constexpr size_t kMaxPolicyText = 4096;

struct Thresholds {
#define WF_THRESHOLD(policy, field, usual, least, most) uint32_t field = usual;
#include "policies/thresholds.def"
#undef WF_THRESHOLD
};

struct Policy : Thresholds {
  uint32_t threads;
  uint32_t items;   // for each thread
  uint32_t vector;  // items in a pack; it divides `items`
  uint32_t waves;   // the grid, in multiples of the blocks that fit on the GPU at once
  // The shared memory that a block may use, and the part of it that a launch must ask for, where
  // the tile is too large to be a static array.
  uint32_t shared_limit = kBlockSharedBytes;
  uint32_t dynamic_bytes = 0;

  uint32_t tile() const { return threads * items; }
  std::string device_name() const;
};

struct ChosenPolicy {
  Policy policy;
  nlohmann::json description;
};

// The shared memory of a kernel, in bytes. The tile is its shared_tile() (core/shared_memory.cuh).
struct SharedUse {
  uint32_t tile = 0;
  uint32_t other = 0;
};

// What a kernel needs with a policy, or nothing if it cannot be built so. The policy shrinks until
// the kernel can be built and fits.
using Needs = std::function<std::optional<SharedUse>(const Policy&)>;

struct PolicyQuery {
  const char* kernel;
  Type type;  // CUB is asked about this accumulator and operator
  OpKind op;
  uint32_t load_bytes;  // departures are matched on these
  uint32_t accumulator_bytes;
  bool keeps_order;
  Needs needs;                    // empty if any policy will do
  const char* family = "reduce";  // in policies/tunings.cuh
  std::optional<Type> value;      // that moves with each key of a sort or a merge
  uint32_t least_threads = 32;
  // Fits CUB's policy to a kernel that works otherwise than CUB's, before any departure.
  std::function<void(Policy&)> adapt;
};

// `type`, or an opaque one if one of `sizes` is larger.
Type widest(const Type& type, std::initializer_list<uint32_t> sizes);
// For a kernel whose threads hold items like `held`, in packs.
PolicyQuery packed_query(const char* kernel, const char* family, const Type& held,
                         Needs needs = {});
// For one that loads single items.
PolicyQuery itemwise_query(const char* kernel, const char* family, const Type& held,
                           Needs needs = {});
// For one that has no peer in CUB. Reduce's policy sizes it.
inline PolicyQuery peerless_query(const char* kernel, const Type& held) {
  return itemwise_query(kernel, "reduce", held);
}
// For a kernel that is named as its family.
PolicyQuery sort_query(const char* kernel, const Type& key, const std::optional<Type>& value,
                       Needs needs);

// Checks an object like wf_build_options.policy, whatever the names of its policies. Returns it
// with its keys in lower case.
nlohmann::json checked_policies(const Node& policies);

class PolicyChooser {
 public:
  // `overrides` is wf_build_options.policy. What NVRTC is asked is added to `inputs`.
  PolicyChooser(uint32_t arch, std::string_view overrides, PolicyInputs& inputs);

  const nlohmann::json& overrides() const { return overrides_; }

  // For a build that wants only the names of the policies: NVRTC is not asked for CUB's.
  void use_stand_ins() { stand_ins_ = true; }

  ChosenPolicy choose(const PolicyQuery& query);
  const std::vector<std::string_view>& asked() const { return asked_; }
  // Fails if an override names a kernel that was not asked for.
  void check_all_used() const;

 private:
  // Returns where it came from.
  const char* find_cub_policy(const std::string& query, std::array<uint32_t, 3>& policy);

  uint32_t arch_;
  nlohmann::json table_;  // evaluated when the library was built
  nlohmann::json departures_;
  nlohmann::json overrides_ = nlohmann::json::object();
  PolicyInputs& inputs_;
  std::vector<std::string_view> asked_;
  bool stand_ins_ = false;
};

}  // namespace wf
