// The tuning file of the process: policies that `warpfold tune` found, each for one desc.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

namespace wf {

class Tuning {
 public:
  static Tuning& instance();

  // Null is the default file, and an empty name none. If it fails, the tuning stays as it was.
  void load(const char* file);

  // Policies by name, which is empty if the desc has not been tuned.
  nlohmann::json find(const nlohmann::json& desc, uint32_t arch);
  // The number of descs. This and `find` read the default file, unless one has been loaded.
  size_t size();
  // Where they come from, or would if the file were there.
  std::filesystem::path file() const;

  // Changes with every load.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  const nlohmann::json& entries();

  mutable std::mutex mutex_;
  std::optional<std::filesystem::path> named_;
  std::optional<nlohmann::json> entries_;
  std::atomic<uint64_t> generation_ = 0;
};

}  // namespace wf
