#include "cache.h"
#include "manifest.h"

namespace wf {
namespace {

std::string serialize(const OwnedPlan& plan, const std::vector<uint32_t>& archs) {
  wf_blob* made = nullptr;
  require(wf_plan_serialize(plan.get(), archs.data(), archs.size(), &made));
  const std::shared_ptr<wf_blob> blob(made, wf_blob_cleanup);
  const void* data = nullptr;
  uint64_t size = 0;
  require(wf_blob_query(blob.get(), &data, &size));
  return {static_cast<const char*>(data), size};
}

// A build never fails for the sake of the cache, so this asks what a later process would get.
void check_cached(const Manifest& manifest, const PlanChoice& choice, const std::string& cache) {
  require(wf_cache_clear(WF_CACHE_MEMORY));
  for (const auto& [name, desc] : manifest.plans(choice.name)) {
    for (const uint32_t arch : manifest.archs(choice.archs)) {
      const Json served_by = describe(manifest.build(desc, arch))["build"]["served_by"];
      // Memory serves a plan that is the same as an earlier one.
      if (served_by == "disk" || served_by == "memory") continue;
      invalid(
          "cannot write {} for sm_{} into the cache {}: a part of it is read-only, or it is full",
          name, arch, cache);
    }
  }
}

}  // namespace

void compile(const Console& console, const PlanChoice& choice, const std::string& out) {
  const Manifest manifest(choice.file);
  const auto plans = manifest.plans(choice.name);
  const std::vector<uint32_t> archs = manifest.archs(choice.archs);
  const std::string cache = out.empty() ? writable_cache_folder() : "";
  if (!out.empty()) check_writable_folder(out);

  Json result{{"archs", archs}};
  std::map<std::string, std::string> blobs;
  size_t started = 0;
  for (const auto& [name, desc] : plans) {
    OwnedPlan plan(nullptr, wf_plan_cleanup);
    for (const uint32_t arch : archs) {
      progress(console, fmt::format("[{}/{}] {} for sm_{}", ++started, plans.size() * archs.size(),
                                    name, arch));
      plan = manifest.build(desc, arch);
      result["plans"][name]["served_by"].push_back(describe(plan)["build"]["served_by"]);
    }
    if (!out.empty()) blobs[name] = serialize(plan, archs);
  }

  // Nothing is written until every plan has built.
  std::string text;
  for (const auto& [name, bytes] : blobs) {
    const std::string file = std::filesystem::path(out) / (name + ".wfplan");
    replace_file(file, bytes);
    result["plans"][name].update({{"file", file}, {"bytes", bytes.size()}});
    text += fmt::format("{}: {} bytes\n", file, bytes.size());
  }
  if (out.empty()) {
    check_cached(manifest, choice, cache);
    result["cache"] = cache;
    text = fmt::format("{}: holds the plans for sm_{}\n", cache, fmt::join(archs, ", sm_"));
  }
  report(console, result, text);
}

}  // namespace wf
