#include "plan/tuning.h"

#include "jit/compiler.h"
#include "model/document.h"
#include "model/environment.h"
#include "plan/policy.h"

namespace wf {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int64_t kTuningVersion = 1;

fs::path default_tuning_file() {
  if (const char* named = secure_getenv("WARPFOLD_TUNING")) return named;
  const fs::path folder = user_folder("XDG_CONFIG_HOME", ".config");
  return folder.empty() ? folder : folder / "tuning.json";
}

json read_tunings(const fs::path& file) {
  if (file.empty()) return json::array();
  const json parsed = parse_document(read_whole(file, kMaxDocumentBytes), file.native());
  const Node root(parsed, file);
  root.version(kTuningVersion);
  root.allow_only({"version", "tunings"});
  for (const Node& entry : root["tunings"].items()) {
    entry.allow_only({"desc", "arch", "policy", "measured"});
    entry["desc"]["algorithm"].text();
    entry["arch"].integer(kMinArch, kMaxArch);
    check_policies(entry["policy"]);
  }
  return parsed["tunings"];
}

// It need not be there, since `warpfold tune` makes it.
json read_default_tunings() {
  const fs::path file = default_tuning_file();
  std::error_code unreachable;
  return read_tunings(fs::exists(file, unreachable) ? file : fs::path());
}

}  // namespace

Tuning& Tuning::instance() {
  // Never destroyed: other threads may still build while the process exits.
  static auto* const tuning = new Tuning;
  return *tuning;
}

void Tuning::load(const char* file) {
  json read = file != nullptr ? read_tunings(file) : read_default_tunings();
  const std::lock_guard lock(mutex_);
  named_ = file != nullptr ? std::optional<fs::path>(file) : std::nullopt;
  entries_ = std::move(read);
  ++generation_;
}

const json& Tuning::entries() {
  if (!entries_) entries_ = read_default_tunings();
  return *entries_;
}

json Tuning::find(const json& desc, uint32_t arch) {
  const std::lock_guard lock(mutex_);
  json policies = json::object();
  for (const json& entry : entries()) {
    if (entry["arch"] == arch && entry["desc"] == desc) policies = entry["policy"];
  }
  return policies;
}

size_t Tuning::size() {
  const std::lock_guard lock(mutex_);
  return entries().size();
}

fs::path Tuning::file() const {
  const std::lock_guard lock(mutex_);
  return named_ ? *named_ : default_tuning_file();
}

}  // namespace wf
