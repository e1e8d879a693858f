// The tuning file of the process: policies that `warpfold tune` found, each for one desc.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "model/document.h"

namespace wf {

// Gives a desc that a person may have typed in the form in which a build records it, or fails.
using CanonicalDesc = nlohmann::json (*)(const Node& desc);

// NOLINTNEXTLINE(bugprone-exception-escape): making a null json does not throw.
struct TuningEntry {
  nlohmann::json desc;  // canonical, or null if it could not be read
  uint32_t arch;
  nlohmann::json policies;
  std::string problem;  // why the desc could not be read
};

class Tuning {
 public:
  static Tuning& instance();

  // Null is the default file, and an empty name none. If it fails, the tuning stays as it was.
  void load(const char* file, CanonicalDesc canonical);

  // Policies by name, which is empty if the desc has not been tuned.
  nlohmann::json find(const nlohmann::json& desc, uint32_t arch, CanonicalDesc canonical);
  // This and `find` read the default file, unless one has been loaded.
  std::vector<TuningEntry> entries(CanonicalDesc canonical);
  // Where they come from, or would if the file were there.
  std::filesystem::path file() const;

  // Changes with every load.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  const std::vector<TuningEntry>& loaded(CanonicalDesc canonical);

  mutable std::mutex mutex_;
  std::optional<std::filesystem::path> named_;
  std::optional<std::vector<TuningEntry>> entries_;
  std::atomic<uint64_t> generation_ = 0;
};

}  // namespace wf
