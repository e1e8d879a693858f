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

// A desc that cannot be read does not fail the file, which a later release may have written.
TuningEntry read_entry(const Node& node, CanonicalDesc canonical) {
  node.allow_only({"desc", "arch", "policy", "measured"});
  node["desc"]["algorithm"].text();
  TuningEntry entry{{},
                    static_cast<uint32_t>(node["arch"].integer(kMinArch, kMaxArch)),
                    checked_policies(node["policy"])};
  try {
    entry.desc = canonical({node["desc"].value(), "its desc"});
  } catch (const Error& error) {
    entry.problem = error.what();
  }
  return entry;
}

std::vector<TuningEntry> read_tunings(const fs::path& file, CanonicalDesc canonical) {
  if (file.empty()) return {};
  const json parsed = parse_document(read_whole(file, kMaxDocumentBytes), file.native());
  const Node root(parsed, file);
  root.version(kTuningVersion);
  root.allow_only({"version", "tunings"});
  std::vector<TuningEntry> entries;
  for (const Node& entry : root["tunings"].items()) entries.push_back(read_entry(entry, canonical));
  return entries;
}

// It need not be there, since `warpfold tune` makes it.
std::vector<TuningEntry> read_default_tunings(CanonicalDesc canonical) {
  const fs::path file = default_tuning_file();
  std::error_code unreachable;
  return read_tunings(fs::exists(file, unreachable) ? file : fs::path(), canonical);
}

}  // namespace

Tuning& Tuning::instance() {
  // Never destroyed: other threads may still build while the process exits.
  static auto* const tuning = new Tuning;
  return *tuning;
}

void Tuning::load(const char* file, CanonicalDesc canonical) {
  auto read = file != nullptr ? read_tunings(file, canonical) : read_default_tunings(canonical);
  const std::lock_guard lock(mutex_);
  named_ = file != nullptr ? std::optional<fs::path>(file) : std::nullopt;
  entries_ = std::move(read);
  ++generation_;
}

const std::vector<TuningEntry>& Tuning::loaded(CanonicalDesc canonical) {
  if (!entries_) entries_ = read_default_tunings(canonical);
  return *entries_;
}

json Tuning::find(const json& desc, uint32_t arch, CanonicalDesc canonical) {
  const std::lock_guard lock(mutex_);
  json policies = json::object();
  for (const TuningEntry& entry : loaded(canonical)) {
    if (entry.arch == arch && entry.desc == desc) policies = entry.policies;
  }
  return policies;
}

std::vector<TuningEntry> Tuning::entries(CanonicalDesc canonical) {
  const std::lock_guard lock(mutex_);
  return loaded(canonical);
}

fs::path Tuning::file() const {
  const std::lock_guard lock(mutex_);
  return named_ ? *named_ : default_tuning_file();
}

}  // namespace wf
