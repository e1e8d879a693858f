#include "boundary.h"
#include "json/reader.h"

using namespace wf;

struct wf_blob {
  static constexpr uint64_t kTag = 0x626f6c62'66770001;
  uint64_t tag;
  std::string bytes;
};

namespace {

// Builds through the public calls, which take what they can from `compiled`.
OwnedPlan rebuild(const Recipe& recipe, const Compiled& compiled) {
  DescReader reader([&](const Node& module) {
    const auto found = recipe.code.find(module["digest"].text());
    if (found == recipe.code.end()) module.refuse("its code is missing");
    return *found->second;
  });
  const Restoring restoring(compiled);
  return reader.build({recipe.desc, "the stored desc"}, compiled.arch);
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

OwnedPlan restore(const Blob& blob, uint32_t arch) {
  const Compiled* best = nullptr;
  std::vector<uint32_t> held;
  for (const Compiled& target : blob.targets) {
    held.push_back(target.arch);
    if (arch_runs(arch, target.arch) && (best == nullptr || target.arch > best->arch))
      best = &target;
  }
  const Compiled nothing{.arch = arch, .identity = blob.targets.front().identity};
  try {
    return rebuild(blob.recipe, best != nullptr ? *best : nothing);
  } catch (const Error& error) {
    if (error.status() != Status::kNoCompiler) throw;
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

wf_status wf_plan_serialize(const wf_plan* plan, const uint32_t* archs, uint32_t arch_count,
                            wf_blob** blob) {
  return create(blob, "blob", [&] {
    const Plan& built = plan_of(plan);
    std::vector<uint32_t> wanted;
    for (const uint32_t arch : list_of(archs, arch_count, WF_MAX_BLOB_ARCHS, "archs")) {
      check_arch(arch);
      if (std::find(wanted.begin(), wanted.end(), arch) == wanted.end()) wanted.push_back(arch);
    }
    if (wanted.empty()) wanted.push_back(built.arch());

    Blob stored{wf_version(), built.recipe()};
    for (const uint32_t arch : wanted) {
      stored.targets.push_back(arch == built.arch()
                                   ? built.compiled()
                                   : plan_of(rebuild(stored.recipe, {arch}).get()).compiled());
    }
    return new wf_blob{wf_blob::kTag, stored.encode()};
  });
}

wf_status wf_blob_query(const wf_blob* blob, const void** data, uint64_t* size) {
  return guard([&] {
    const std::string& bytes = unwrap<wf_blob>(blob, "blob", "a blob").bytes;
    if (data != nullptr) *data = bytes.data();
    if (size != nullptr) *size = bytes.size();
  });
}

void wf_blob_cleanup(wf_blob* blob) {
  if (is_a<wf_blob>(blob)) delete blob;
}

wf_status wf_plan_deserialize(const void* data, uint64_t size, uint32_t arch, wf_plan** plan) {
  const TraceRange range(__func__);
  return create(plan, "plan", [&] {
    const Blob blob = Blob::decode({static_cast<const char*>(required(data, "data")), size});
    if (arch != 0) check_arch(arch);
    return restore(blob, arch != 0 ? arch : present_arch(blob)).release();
  });
}
