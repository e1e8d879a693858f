#pragma once

#include <deque>
#include <memory>

#include "cache/memory_cache.h"
#include "driver/kernel.h"
#include "jit/program.h"
#include "plan/blob.h"
#include "plan/policy.h"
#include "plan/slots.h"

namespace wf {

// What a build is given beside the fields of its desc.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null json does not throw.
struct BuildOptions {
  const char* algorithm;
  Target target;
  std::string_view policy;  // the caller's overrides, as JSON
  Recipe recipe;
  PolicyInputs policy_inputs;
  const Compiled* stored;  // if the desc is a blob's
  // If set, the build only checks the desc, and puts the names of its policies here.
  std::vector<std::string>* rehearsal;
};

// The values of wf_domain.
enum class Domain : int32_t { kRange, kAxes, kSegments, kLabels };

inline const char* domain_name(Domain domain) {
  return std::array{"range", "axes", "segments", "labels"}.at(static_cast<size_t>(domain));
}

struct PlanKernel {
  Kernel kernel;
  Resources resources;
  ChosenPolicy chosen;

  PlanKernel(Image image, ChosenPolicy policy)
      : kernel(std::move(image.kernel), std::move(image.cubin), std::move(image.ptx),
               image.resources.shared_bytes),
        resources(image.resources),
        chosen(std::move(policy)) {}

  const Policy& policy() const { return chosen.policy; }
  // The blocks that fill `device` as many times as the policy has waves.
  uint32_t full_grid(const Device& device, uint32_t dynamic_shared = 0) const {
    return full_grid(device, dynamic_shared, policy().threads);
  }
  uint32_t full_grid(const Device& device, uint32_t dynamic_shared, uint32_t threads) const;

  template <class Launch>
  void launch(const StreamContext& context, uint32_t blocks, Launch& launch, State& state,
              uint32_t dynamic_shared = 0) const {
    this->launch(context,
                 LaunchShape{blocks, policy().threads, policy().dynamic_bytes + dynamic_shared},
                 launch, state);
  }
  // For a kernel whose blocks can have fewer threads than its policy.
  template <class Launch>
  void launch(const StreamContext& context, LaunchShape shape, Launch& launch, State& state) const {
    std::array<void*, 2> parameters{&launch, state.data()};
    kernel.launch(context, shape, parameters.data());
  }
};

class Plan;

// What a wf_plan* points to.
struct PlanHandle {
  static constexpr uint64_t kTag = 0x6e616c70'66770001;
  static constexpr const char* kKind = "a plan";

  uint64_t tag = kTag;
  Plan* plan;
  ServedBy served_by = ServedBy::kMemory;
  // Not for a plan found in memory, which takes less time than reading the clock twice.
  std::optional<double> milliseconds;

  explicit PlanHandle(Plan* owner) : plan(owner) {}
  nlohmann::json describe() const;
  void release() const;
};

// The kernels of one build. An algorithm derives from it, and adds what its compute needs.
class Plan {
 public:
  explicit Plan(const BuildOptions& options)
      : algorithm_(options.algorithm),
        target_(options.target),
        recipe_(options.recipe),
        policy_inputs_(options.policy_inputs) {}
  virtual ~Plan() = default;

  const char* algorithm() const { return algorithm_; }
  uint32_t arch() const { return target_.arch; }
  // Into the current context.
  void load() const;

  // The two parts of a blob.
  const Recipe& recipe() const { return recipe_; }
  Compiled compiled() const;

  // Returns the plan of `key`, which `make` builds if no one has.
  template <class Make>
  static PlanHandle* acquire(const Digest& key, Make make) {
    auto found = cache().get(key, [&] { return prepare(make); });
    return share(std::move(found.value), found.hit);
  }

  using Cache = MemoryCache<std::shared_ptr<Plan>>;
  static Cache& cache();

 private:
  friend PlanHandle;
  friend class PlanBuilder;

  static Cache::Produced prepare(const std::function<std::shared_ptr<Plan>()>& make);
  static PlanHandle* share(std::shared_ptr<Plan> plan, bool hit);

  const char* algorithm_;
  Target target_;
  std::deque<PlanKernel> kernels_;
  nlohmann::json summary_;
  Recipe recipe_;
  PolicyInputs policy_inputs_;
  Digest program_;

  // The first build gets one handle, and all that find the plan in memory share the other, so that
  // they allocate nothing. While a handle is out, the plan owns itself.
  PlanHandle first_{this};
  PlanHandle shared_{this};
  std::mutex mutex_;
  uint64_t handles_out_ = 0;
  std::shared_ptr<Plan> self_;
};

}  // namespace wf
