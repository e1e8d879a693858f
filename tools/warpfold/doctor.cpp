#include "cache.h"
#include "gpu.h"
#include "library.h"

namespace wf {
namespace {

constexpr uint32_t kLeastArch = 75;

constexpr const char* kAdviceFor12 =
    "Install CUDA 12.4 to 12.9, or run pip install nvidia-cuda-nvrtc-cu12 nvidia-nvjitlink-cu12 "
    "and set WARPFOLD_CUDA_LIB_DIR to its nvidia/cuda_nvrtc/lib. Without them, only blobs that "
    "CUDA 12 compiled can be loaded.";
constexpr const char* kAdviceFor13 =
    "Install CUDA 13, or run pip install 'nvidia-cuda-nvrtc==13.*' 'nvidia-nvjitlink==13.*' and "
    "set WARPFOLD_CUDA_LIB_DIR to its nvidia/cu13/lib. Without them, only blobs can be loaded.";

// A section of wf_describe_system.
const Json& sound(const Json& section) {
  if (section.contains("error")) invalid("{}", section["error"].get<std::string>());
  return section;
}

std::string check_driver(const Json& driver) {
  const std::string cuda = (driver.contains("cuda") ? driver : sound(driver))["cuda"];
  if (driver["simulated"]) return "simulated, as WARPFOLD_SIMULATE asks: kernels run on the CPU";
  return "for CUDA " + cuda;
}

std::string check_gpus(const Json& driver) {
  std::vector<std::string> gpus;
  for (const Json& gpu : sound(driver)["gpus"])
    gpus.push_back(fmt::format("{} (sm_{})", gpu["name"].get<std::string>(), gpu["arch"].dump()));
  if (gpu_arch() < kLeastArch) invalid("{} is too old", gpus.front());
  return fmt::format("{}", fmt::join(gpus, ", "));
}

OwnedPlan build_sum(uint32_t arch) {
  const Json desc{{"algorithm", "reduce"},
                  {"in", {{"kind", "counting"}, {"type", "i64"}}},
                  {"out", "i64"},
                  {"op", "plus"}};
  return build_desc({desc, "a trial"}, arch);
}

std::string check_compiler(const Json& compiler, const Json& driver) {
  sound(compiler);
  build_sum(kLeastArch);
  const auto fact = [&](const char* part, const char* key) -> std::string {
    return compiler[part][key];
  };
  const std::string served = driver.value("cuda", fact("nvjitlink", "version"));
  if (std::stoi(served) < std::stoi(fact("nvjitlink", "version"))) {
    invalid("{} is of CUDA {}, but the driver serves only CUDA {}", fact("nvjitlink", "file"),
            fact("nvjitlink", "version"), served);
  }
  return fmt::format("NVRTC {} and nvJitLink {}, in {}", fact("nvrtc", "version"),
                     fact("nvjitlink", "version"),
                     std::filesystem::path(fact("nvrtc", "file")).parent_path().native());
}

std::string check_tuning(const Json& tuning) {
  const std::string file = sound(tuning)["file"];
  if (file.empty()) return "none is read";
  if (!tuning["problems"].empty()) invalid("{}", unused_tunings(tuning));
  return fmt::format("{} entries in {}", tuning["entries"].dump(), file);
}

std::string check_launch() {
  constexpr int64_t kCount = 1'000'000;
  const OwnedPlan plan = build_sum(gpu_arch());
  const DeviceBuffer result(sizeof(int64_t));
  int64_t first = 1;
  void* in = &first;
  void* out = result.data();
  const wf_reduce_args args{sizeof args, &in, &out, kCount};
  microseconds_on_gpu([&] { require(wf_reduce_compute(plan.get(), &args)); });
  std::string bytes;
  result.download(bytes);
  const auto sum = get_field<int64_t>(bytes.data(), 0);
  if (sum != kCount * (kCount + 1) / 2) invalid("the sum of 1 to {} came out as {}", kCount, sum);
  return "a sum was compiled and run, and is right";
}

}  // namespace

bool doctor(const Console& console) {
  const Json system = describe_system();
  Json checks;
  std::string text = fmt::format("Warpfold {}\n", system["version"].get<std::string>());
  bool all_well = true;
  const auto run = [&](const char* name, const std::function<std::string()>& check,
                       const char* advice) {
    Json outcome{{"name", name}, {"ok", true}};
    try {
      outcome["detail"] = check();
    } catch (const std::exception& error) {
      outcome.update({{"ok", false}, {"detail", error.what()}, {"advice", advice}});
    }
    const bool ok = outcome["ok"];
    text += fmt::format("{:8} {:9} {}\n", ok ? "ok" : "PROBLEM", name,
                        outcome["detail"].get<std::string>());
    if (!ok) text += fmt::format("{:18} {}\n", "", advice);
    checks.push_back(std::move(outcome));
    all_well &= ok;
    return ok;
  };

  bool can_launch = run(
      "driver", [&] { return check_driver(system["driver"]); },
      "Install NVIDIA's driver, release 550 or later; start a container with --gpus all. Without "
      "one, plans can still be compiled for a given architecture, and WARPFOLD_SIMULATE=sm_90 runs "
      "them on the CPU.");
  can_launch = can_launch && run(
                                 "gpu", [&] { return check_gpus(system["driver"]); },
                                 "sm_75 or later is needed. See that nvidia-smi lists one, and "
                                 "that CUDA_VISIBLE_DEVICES puts it first.");
  run("cache", writable_cache_folder,
      "Set WARPFOLD_CACHE_DIR to a folder that you can write. Until then, every process compiles "
      "afresh.");
  run(
      "tuning", [&] { return check_tuning(system["tuning"]); },
      system["tuning"].contains("error")
          ? "Mend or delete the file, or set WARPFOLD_TUNING to nothing. Until then, builds fail."
          : "Mend or delete those entries. Builds ignore them, and use the others.");

  // The trials must not fail for the tuning, nor pass for the cache.
  const wf_cache_config uncached{.struct_size = sizeof uncached, .disabled = WF_CACHE_DISK};
  require(wf_cache_configure(&uncached));
  require(wf_tuning_load(""));
  can_launch &= run(
      "compiler", [&] { return check_compiler(system["compiler"], system["driver"]); },
      system["driver"].value("cuda", "").starts_with("12.") ? kAdviceFor12 : kAdviceFor13);
  if (can_launch) {
    run("launch", check_launch,
        "See that the GPU has memory free, and that another process does not hold it exclusively.");
  }
  report(console, {{"ok", all_well}, {"checks", checks}, {"system", system}}, text);
  return all_well;
}

}  // namespace wf
