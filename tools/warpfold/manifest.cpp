#include "manifest.h"

namespace wf {
namespace {

constexpr int64_t kManifestVersion = 1;
constexpr size_t kMaxPlanName = 128;
constexpr size_t kMaxListedNames = 600;  // bytes, in a message

// It becomes the name of a file.
bool is_plan_name(const std::string& name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= kMaxPlanName && name[0] != '.' && name[0] != '-' &&
         std::all_of(name.begin(), name.end(), allowed);
}

}  // namespace

Manifest::Manifest(const std::string& file, const std::string& text)
    : folder_(std::filesystem::path(file).parent_path()),
      parsed_(parse_document(text, file)),
      root_(parsed_, file) {
  root_.version(kManifestVersion);
  root_.allow_only({"version", "archs", "plans"});
  if (const auto list = root_.find("archs")) {
    for (const Node& arch : list->items()) archs_.push_back(arch.integer(75, 999));
  }
  for (const auto& [name, desc] : plans({})) {
    if (is_plan_name(name)) continue;
    root_["plans"].refuse(fmt::format(
        "the name {:?} must be 1 to {} letters, digits, '_', '-' or '.', and start with neither "
        "of the last two",
        excerpt(name), kMaxPlanName));
  }
}

std::vector<std::pair<std::string, Node>> Manifest::plans(const std::string& name) const {
  if (!name.empty()) return {{name, root_["plans"][name]}};
  auto all = root_["plans"].members();
  if (all.empty()) root_["plans"].refuse("there are none");
  return all;
}

Node Manifest::plan(const std::string& name) const {
  const auto found = plans(name);
  if (found.size() == 1) return found[0].second;
  std::string names;
  for (const auto& entry : found) names += " " + entry.first;
  root_.refuse("name one of its plans:" + excerpt(names, kMaxListedNames));
}

std::vector<uint32_t> Manifest::archs(const std::vector<uint32_t>& given) const {
  if (!given.empty()) return given;
  if (!archs_.empty()) return archs_;
  try {
    return {gpu_arch()};
  } catch (const Error& error) {
    fail(error.status(), "give --arch, such as 90, since there is {}", error.what());
  }
}

OwnedPlan Manifest::build(const Node& desc, uint32_t arch) const {
  return build_desc(desc, arch, [&](const Node& module) {
    const std::string& file = module["file"].text();
    try {
      return read_whole(folder_ / file, WF_MAX_MODULE_SIZE);
    } catch (const Error& error) {
      module["file"].refuse(error.what(), error.status());
    }
  });
}

}  // namespace wf
