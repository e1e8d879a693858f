#include "plan/plan.h"

#include <chrono>

#include "cache/store.h"
#include "driver/driver_file.h"
#include "model/arithmetic.h"

namespace wf {
namespace {

using nlohmann::json;

// What a loaded kernel is charged in the cache beyond its cubin, for the driver's own memory.
constexpr uint64_t kLoadedKernelBytes = 128 << 10;

}  // namespace

uint32_t PlanKernel::full_grid(const Device& device, uint32_t dynamic_shared,
                               uint32_t threads) const {
  // Registers go to a warp 256 at a time, from each of four partitions.
  const uint32_t warp_registers = round_up(std::max(resources.registers, 1U) * 32, 256);
  const uint32_t warps = device.registers / 4 / warp_registers * 4;
  const uint32_t shared = round_up(resources.shared_bytes + policy().dynamic_bytes +
                                       dynamic_shared + device.reserved_shared_bytes + 1,
                                   128);
  const uint32_t resident = std::min({device.max_blocks, device.max_threads / threads,
                                      warps * 32 / threads, device.shared_bytes / shared});
  return std::max(resident, 1U) * device.multiprocessors * policy().waves;
}

Compiled Plan::compiled() const {
  Compiled all{target_.arch, policy_inputs_, program_.hex()};
  for (const PlanKernel& entry : kernels_)
    all.images.push_back({entry.kernel.name(), entry.kernel.cubin(), entry.resources});
  return all;
}

void Plan::load() const {
  for (const PlanKernel& entry : kernels_) entry.kernel.load();
}

Plan::Cache& Plan::cache() {
  // Never destroyed: at exit the driver may be gone before it.
  static auto* const plans = new Cache(kDefaultMemoryLimit / 2);
  return *plans;
}

Plan::Cache::Produced Plan::prepare(const std::function<std::shared_ptr<Plan>()>& make) {
  const auto start = std::chrono::steady_clock::now();
  std::shared_ptr<Plan> plan = make();
  const Device* device = current_device();
  if (device != nullptr && device->runs(plan->arch())) plan->load();
  uint64_t bytes = 0;
  for (const PlanKernel& entry : plan->kernels_)
    bytes += entry.kernel.cubin().size() + entry.kernel.ptx().size() + kLoadedKernelBytes;
  for (const auto& [digest, code] : plan->recipe_.code) bytes += code->size();
  plan->first_.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return {std::move(plan), bytes};
}

PlanHandle* Plan::share(std::shared_ptr<Plan> plan, bool hit) {
  Plan& shared = *plan;
  PlanHandle& handle = hit ? shared.shared_ : shared.first_;
  const std::lock_guard lock(shared.mutex_);
  if (shared.handles_out_++ == 0) shared.self_ = std::move(plan);
  return &handle;
}

void PlanHandle::release() const {
  std::shared_ptr<Plan> last;
  const std::lock_guard lock(plan->mutex_);
  if (--plan->handles_out_ == 0) last = std::move(plan->self_);
}

json PlanHandle::describe() const {
  static constexpr std::array kServedBy{"memory", "disk", "link", "compile", "blob"};
  json description = plan->summary_;
  description.update({{"algorithm", plan->algorithm_},
                      {"desc", plan->recipe_.desc},
                      {"arch", plan->target_.arch},
                      {"fast_math", plan->target_.fast_math},
                      {"simulated", simulated()},
                      {"build",
                       {{"served_by", kServedBy.at(static_cast<size_t>(served_by))},
                        {"milliseconds", milliseconds ? json(*milliseconds) : json()}}}});
  for (const PlanKernel& entry : plan->kernels_) {
    description["kernels"].push_back(
        {{"name", entry.kernel.name()},
         {"registers", entry.resources.registers},
         {"shared_bytes", entry.resources.shared_bytes + entry.policy().dynamic_bytes},
         {"stack_bytes", entry.resources.stack_bytes},
         {"cubin_bytes", entry.kernel.cubin().size()},
         {"policy", entry.chosen.description}});
    // The simulator's reports give lines of this.
    if (!entry.kernel.ptx().empty()) description["kernels"].back()["ptx"] = entry.kernel.ptx();
  }
  return description;
}

}  // namespace wf
