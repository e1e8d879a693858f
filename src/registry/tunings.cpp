#include "registry/tunings.h"

#include <map>

#include "registry/build.h"

namespace wf {
namespace {

using nlohmann::json;

// An entry names a module's code by its digest. The reader needs code, and gets this and the
// digest.
constexpr std::string_view kStandIn = "the code with the digest ";
constexpr size_t kMaxListedProblems = 20;

std::string stand_in_code(const Node& module) {
  if (module.find("file"))
    module.refuse(
        R"(a tuning file names code by its "digest", which `warpfold explain --json` prints)");
  const std::string digest = lower_case(module["digest"].text());
  if (digest.size() != 32 || digest.find_first_not_of("0123456789abcdef") != std::string::npos)
    module["digest"].refuse("it is not 32 hexadecimal digits");
  return std::string(kStandIn) + digest;
}

void restore_digests(json& value, const Recipe& recipe) {
  if (!value.is_structured()) return;
  for (json& part : value) restore_digests(part, recipe);
  if (!value.contains("digest")) return;
  const std::string& code = *recipe.code.at(value["digest"]);
  if (code.starts_with(kStandIn)) value["digest"] = code.substr(kStandIn.size());
}

// Later GPUs than these are unknown, and so may exist.
bool may_exist(uint32_t arch) {
  constexpr std::array kKnown{75U,  80U,  86U,  87U,  88U,  89U, 90U,
                              100U, 101U, 103U, 110U, 120U, 121U};
  return arch > kKnown.back() || std::ranges::binary_search(kKnown, arch);
}

// Empty if some build can use the entry.
std::string problem_of(const TuningEntry& entry) {
  if (!entry.problem.empty()) return entry.problem;
  if (!may_exist(entry.arch)) return fmt::format("there is no GPU of sm_{}", entry.arch);
  std::vector<std::string> names;
  try {
    const Node node(entry.desc, "its desc");
    const OwnedDesc desc = read_desc(node, kTables, entry.arch, stand_in_code);
    names = made_at(node, policy_names, *desc.table, desc.get());
  } catch (const Error& error) {
    return error.what();
  }
  for (const auto& policy : entry.policies.items()) {
    if (std::ranges::find(names, policy.key()) != names.end()) continue;
    return fmt::format("its plan has no policy named {:?}, only {}", excerpt(policy.key()),
                       fmt::join(names, ", "));
  }
  return {};
}

}  // namespace

json canonical_desc(const Node& desc) {
  const OwnedDesc read = read_desc(desc, kTables, kMinArch, stand_in_code);
  Recipe recipe = write_recipe(*read.table, read.get());
  restore_digests(recipe.desc, recipe);
  // A desc's own "policy" is left out: it lies above the tuning, and does not choose the entry.
  if (const auto fast = desc.find("fast_math"); fast && fast->boolean())
    recipe.desc["fast_math"] = true;
  return std::move(recipe.desc);
}

std::vector<std::string> tuning_problems(const std::vector<TuningEntry>& entries) {
  std::map<std::pair<uint32_t, std::string>, size_t> winners;
  for (size_t i = 0; i < entries.size(); ++i)
    winners[{entries[i].arch, entries[i].desc.dump()}] = i;

  std::vector<std::string> problems;
  for (size_t i = 0; i < entries.size(); ++i) {
    std::string problem = problem_of(entries[i]);
    const size_t winner = winners[{entries[i].arch, entries[i].desc.dump()}];
    if (problem.empty() && winner != i)
      problem = fmt::format(".tunings[{}] has the same desc and architecture, and wins", winner);
    if (problem.empty()) continue;
    if (problems.size() == kMaxListedProblems) {
      problems.emplace_back("and more");
      break;
    }
    problems.push_back(fmt::format(".tunings[{}]: {}", i, problem));
  }
  return problems;
}

}  // namespace wf
