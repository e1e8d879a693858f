#include "registry/blobs.h"

#include "driver/driver_file.h"
#include "registry/build.h"

namespace wf {
namespace {

// The build takes what it can from `compiled`.
PlanHandle* rebuild(const Recipe& recipe, const Compiled& compiled) {
  const Node node(recipe.desc, "the stored desc");
  const OwnedDesc desc = read_desc(node, kTables, compiled.arch, [&](const Node& module) {
    const auto found = recipe.code.find(module["digest"].text());
    if (found == recipe.code.end()) module.refuse("its code is missing");
    return *found->second;
  });
  return made_at(node, build_plan, *desc.table, desc.get(), &compiled);
}

uint32_t present_arch(const Blob& blob) {
  uint32_t arch = 0;
  try {
    arch = default_arch();
  } catch (const Error& error) {
    if (error.status() != Status::kNoDevice) throw;
  }
  return arch != 0 ? arch : blob.targets.front().arch;
}

PlanHandle* restore(const Blob& blob, uint32_t arch) {
  const Compiled* best = nullptr;
  std::vector<uint32_t> held;
  for (const Compiled& target : blob.targets) {
    held.push_back(target.arch);
    if (arch_runs(arch, target.arch) && (best == nullptr || target.arch > best->arch))
      best = &target;
  }
  const Compiled nothing{.arch = arch, .identity = blob.targets.front().identity};
  const bool too_new = best != nullptr && !best->images.empty() &&
                       needs_cuda_13(best->images.front().cubin) &&
                       driver_lacks_cuda_13(RTLD_NOLOAD);
  try {
    if (!too_new) return rebuild(blob.recipe, best != nullptr ? *best : nothing);
    Compiled policies_only = *best;
    policies_only.images.clear();
    return rebuild(blob.recipe, policies_only);
  } catch (const Error& error) {
    if (error.status() != Status::kNoCompiler) throw;
    if (too_new) {
      fail(error.status(),
           "the blob's kernels are from CUDA 13 and the driver serves only CUDA 12, so they must "
           "be compiled again: {}",
           error.what());
    }
    if (best == nullptr) {
      fail(error.status(), "the blob has kernels for sm_{}, so sm_{} must be compiled for: {}",
           fmt::join(held, ", sm_"), arch, error.what());
    }
    fail(error.status(),
         "the blob's kernels, of release {}.{}.{}, differ from this library's, so they must be "
         "compiled again: {}",
         blob.release / 10000, blob.release / 100 % 100, blob.release % 100, error.what());
  }
}

}  // namespace

Blob store_plan(const Plan& plan, std::span<const uint32_t> archs) {
  std::vector<uint32_t> wanted;
  for (const uint32_t arch : archs) {
    check_arch(arch);
    if (std::find(wanted.begin(), wanted.end(), arch) == wanted.end()) wanted.push_back(arch);
  }
  if (wanted.empty()) wanted.push_back(plan.arch());

  Blob blob{kRelease, plan.recipe()};
  for (const uint32_t arch : wanted) {
    if (arch == plan.arch()) {
      blob.targets.push_back(plan.compiled());
    } else {
      const std::shared_ptr<PlanHandle> other(rebuild(blob.recipe, {arch}),
                                              std::mem_fn(&PlanHandle::release));
      blob.targets.push_back(other->plan->compiled());
    }
  }
  return blob;
}

PlanHandle* restore_plan(const Blob& blob, uint32_t arch) {
  if (arch != 0) check_arch(arch);
  return restore(blob, arch != 0 ? arch : present_arch(blob));
}

}  // namespace wf
