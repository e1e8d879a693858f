#include "boundary.h"
#include "cache/store.h"
#include "driver/driver_file.h"
#include "jit/toolchain.h"
#include "registry/tunings.h"

using namespace wf;

namespace {

// What `fill` found before it failed stays, beside the reason.
template <class Fill>
nlohmann::json section(Fill fill) {
  auto facts = nlohmann::json::object();
  try {
    fill(facts);
  } catch (const Error& error) {
    facts["error"] = error.what();
  }
  return facts;
}

void describe_driver(nlohmann::json& facts) {
  facts["file"] = driver_file(wf_describe_system);
  facts["simulated"] = simulated();
  facts["cuda"] = cuda_name(driver_version());
  for (const Device& device : devices())
    facts["gpus"].push_back({{"name", device_name(device)}, {"arch", device.arch}});
}

void describe_compiler(nlohmann::json& facts) {
  facts["nvrtc"]["file"] = toolchain().nvrtc;
  facts["nvjitlink"]["file"] = toolchain().nvjitlink;
  facts["nvrtc"]["version"] = cuda_name(compiler_version());
  facts["nvjitlink"]["version"] = cuda_name(linker_version());
}

void describe_tuning(nlohmann::json& facts) {
  facts["file"] = Tuning::instance().file().native();
  const std::vector<TuningEntry> entries = Tuning::instance().entries(canonical_desc);
  facts["entries"] = entries.size();
  facts["problems"] = tuning_problems(entries);
}

}  // namespace

wf_status wf_describe_system(const char** json) {
  return create(json, "json", [] {
    const DiskCache disk = Store::instance().disk();
    return return_json({
        {"version", fmt::format("{}.{}.{}", WF_VERSION_MAJOR, WF_VERSION_MINOR, WF_VERSION_PATCH)},
        {"driver", section(describe_driver)},
        {"compiler", section(describe_compiler)},
        {"cache", {{"directory", disk.directory().native()}, {"limit", disk.limit()}}},
        {"tuning", section(describe_tuning)},
    });
  });
}
