#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <set>

#include "manifest.h"
#include "workload.h"

namespace wf {
namespace {

using Clock = std::chrono::steady_clock;

// A candidate must take less than this share of the best's time in two races, or noise would win.
constexpr double kGain = 0.985;
constexpr int kMostLaps = 31;
constexpr double kRaceMicroseconds = 200'000;

struct Dimension {
  std::string field;
  std::vector<uint32_t> values;
};

const std::array<Dimension, 4>& dimensions() {
  static const std::array<Dimension, 4> all{{
      {"items_per_thread", {1, 2, 4, 6, 8, 11, 12, 16, 17, 20, 24, 32, 48, 64, 128}},
      {"threads_per_block", {64, 128, 192, 256, 384, 512, 768, 1024}},
      {"vec_size", {1, 2, 4, 8, 16}},
      {"waves", {1, 2, 4}},
  }};
  return all;
}

// The fields of `policy` that only the host reads, each with a few values around its own.
std::vector<Dimension> thresholds_of(const Json& policy) {
  std::vector<Dimension> found;
  for (const auto& entry : policy.items()) {
    if (std::ranges::count(dimensions(), entry.key(), &Dimension::field) != 0) continue;
    const uint32_t now = entry.value();
    found.push_back({entry.key(), {now / 4, now / 2, now * 2, now * 4}});
  }
  return found;
}

// As the kernels got them, which is less than was asked for where that did not fit.
Json policies_of(const OwnedPlan& plan) {
  Json policies;
  const Json description = describe(plan);
  for (const Json& kernel : description["kernels"]) {
    const Json& policy = kernel["policy"];
    Json& fields = policies[policy["name"].get<std::string>()] =
        policy.value("thresholds", Json::object());
    for (const Dimension& dimension : dimensions())
      fields[dimension.field] = policy[dimension.field];
  }
  return policies;
}

// Changes one field of one policy at a time, and keeps what is faster, until nothing is.
class Tuner {
 public:
  using Build = std::function<OwnedPlan(const Json& policies)>;

  Tuner(const Console& console, Build build, Workload& workload)
      : console_(console), build_(std::move(build)), workload_(workload) {
    workload_.check(default_);
    if (!workload_.check(default_))
      invalid("two runs of the plan disagree, so no candidate can be checked; see --opaque-as");
  }

  // Returns whether it ended before its time was up.
  bool search(const Search& search) {
    std::vector<std::string> names = search.policies;
    for (std::string& name : names) Node(current_, "the plan's policies")[name = lower_case(name)];
    for (const auto& entry : current_.items()) {
      if (search.policies.empty()) names.push_back(entry.key());
    }
    const auto start = Clock::now();
    for (Json before; before != changed_;) {
      before = changed_;
      std::vector<std::pair<std::string, Dimension>> steps;
      for (const Dimension& dimension : dimensions()) {
        for (const std::string& name : names) steps.emplace_back(name, dimension);
      }
      for (const std::string& name : names) {
        for (const Dimension& threshold : thresholds_of(current_[name]))
          steps.emplace_back(name, threshold);
      }
      for (const auto& [name, dimension] : steps) {
        if (std::chrono::duration<double>(Clock::now() - start).count() > search.seconds)
          return false;
        vary(name, dimension);
      }
    }
    return true;
  }

  const Json& changed() const { return changed_; }
  const Json& trials() const { return trials_; }
  // Microseconds of the default, and of the best.
  std::pair<double, double> times() { return race(default_, best_); }

 private:
  void vary(const std::string& name, const Dimension& dimension) {
    const uint32_t now = current_[name][dimension.field];
    std::vector<std::pair<Json, std::future<OwnedPlan>>> builds;
    for (const uint32_t value : dimension.values) {
      Json asked = current_;
      asked[name][dimension.field] = value;
      if (value > 4 * now || 4 * value < now || !asked_.insert(asked).second) continue;
      Json overrides = changed_;
      overrides[name] = asked[name];
      builds.emplace_back(asked[name], std::async(std::launch::async, build_, overrides));
    }
    // A host that is busy compiling would launch late.
    for (const auto& build : builds) build.second.wait();
    for (auto& [policy, pending] : builds) {
      Json trial{{"name", name}, {"policy", policy}};
      try {
        if (!contest(pending.get(), trial)) continue;
      } catch (const Error& error) {
        trial.update({{"verdict", "refused"}, {"reason", error.what()}});
      } catch (const GpuLost& error) {
        fail(Status::kCuda, "with {} at {}, {}", name, policy_text(policy), error.what());
      }
      const std::string time = trial.contains("microseconds")
                                   ? fmt::format("{:.1f} us, ", trial["microseconds"].get<double>())
                                   : "";
      trials_.push_back(trial);
      progress(console_,
               fmt::format("[{}] {}: {}: {}{}", trials_.size(), name, policy_text(trial["policy"]),
                           time, trial["verdict"].get<std::string>()));
    }
  }

  // Fills in `trial`, unless the plan has shrunk to one that has run.
  bool contest(OwnedPlan plan, Json& trial) {
    const std::string name = trial["name"];
    const Json policies = policies_of(plan);
    if (!run_.insert(policies).second) return false;
    trial.update({{"policy", policies[name]}, {"verdict", "wrong"}});
    if (!workload_.check(plan)) return true;
    const auto wins = [&] {
      const auto [best, own] = race(best_, plan);
      trial["microseconds"] = own;
      return own < kGain * best;
    };
    trial["verdict"] = "no faster";
    for (int heat = 0; heat < 2; ++heat) {
      if (!wins()) return true;
    }
    trial["verdict"] = "faster";
    best_ = std::move(plan);
    current_ = policies;
    changed_[name] = policies[name];
    return true;
  }

  // The median times of two plans that take turns.
  std::pair<double, double> race(const OwnedPlan& first, const OwnedPlan& second) {
    const double lap = workload_.run(first) + workload_.run(second);
    const int laps = static_cast<int>(std::clamp<double>(kRaceMicroseconds / lap, 5, kMostLaps));
    std::array<std::vector<double>, 2> times;
    for (int i = 0; i < laps; ++i) {
      times[0].push_back(workload_.run(first));
      times[1].push_back(workload_.run(second));
    }
    for (auto& list : times) std::sort(list.begin(), list.end());
    return {times[0][laps / 2], times[1][laps / 2]};
  }

  const Console& console_;
  Build build_;
  Workload& workload_;
  Json changed_ = Json::object();  // the policies of the best that are not the default's
  OwnedPlan default_ = build_(changed_);
  OwnedPlan best_ = build_(changed_);
  Json current_ = policies_of(best_);
  std::set<Json> asked_{current_};
  std::set<Json> run_{current_};
  Json trials_ = Json::array();
};

// Fails if the library would refuse the file.
Json read_tuning_file(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return {{"version", 1}, {"tunings", Json::array()}};
  require(wf_tuning_load(file.c_str()));
  return parse_document(read_whole(file, kMaxDocumentBytes), file.native());
}

// It takes the place of any entry for the same desc and architecture.
void add_tuning(const std::filesystem::path& file, const Json& entry) {
  // Tuners on other GPUs may share the file. The lock goes with the process.
  flock(open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX);
  const Json parsed = read_tuning_file(file);
  const Node root(parsed, file);
  Json all{{"version", root["version"].value()}};
  for (const Node& old : root["tunings"].items()) {
    if (old["arch"].value() != entry["arch"] || old["desc"].value() != entry["desc"])
      all["tunings"].push_back(old.value());
  }
  all["tunings"].push_back(entry);
  const std::string text = all.dump(2) + "\n";
  parse_document(text, file.native());  // It must stay within the limits.
  replace_file(file, text);
}

}  // namespace

void tune(const Console& console, const PlanChoice& choice, const Problem& problem,
          const Search& search) {
  const Manifest manifest(choice.file);
  const Node desc = manifest.plan(choice.name);
  if (desc.find("policy")) desc["policy"].refuse("it would override the tuning: remove it");
  const Json system = describe_system();
  if (system["driver"]["simulated"])
    invalid("the simulator says nothing about speed: unset WARPFOLD_SIMULATE, and tune on a GPU");
  const std::string out = !search.out.empty() ? search.out : system["tuning"].value("file", "");
  if (out.empty()) invalid("builds read no tuning file here: give --out");
  const std::filesystem::path file = std::filesystem::absolute(out);
  read_tuning_file(file);
  const uint32_t arch = gpu_arch();
  check_writable_folder(file.parent_path());

  // Candidates start from the library's own choice, and are not worth keeping.
  require(wf_tuning_load(""));
  const wf_cache_config uncached{.struct_size = sizeof uncached, .disabled = WF_CACHE_DISK};
  require(wf_cache_configure(&uncached));
  const Json canonical = describe(manifest.build(desc, arch))["desc"];
  progress(console, "Making the data");
  Workload workload(canonical, problem);
  Tuner tuner(
      console,
      [&](const Json& policies) {
        Json candidate = desc.value();
        candidate["policy"] = policies;
        return manifest.build({candidate, choice.file}, arch);
      },
      workload);
  const bool complete = tuner.search(search);
  const auto [before, after] = tuner.times();

  Json result{{"desc", canonical},
              {"arch", arch},
              {"policy", tuner.changed()},
              {"measured",
               {{"gpu", system["driver"]["gpus"][0]["name"]},
                {"release", system["version"]},
                {"shape", canonical.value("shape", problem.shape)},
                {"default_microseconds", before},
                {"microseconds", after}}}};
  add_tuning(file, result);

  std::string text = complete ? "" : "The time ran out before the search ended.\n";
  for (const auto& entry : tuner.changed().items())
    text += fmt::format("{}: {}\n", entry.key(), policy_text(entry.value()));
  text += tuner.changed().empty()
              ? fmt::format("No candidate beat the default's {:.1f} us.", before)
              : fmt::format("{:.1f} us, against the default's {:.1f}.", after, before);
  result.update({{"file", file.native()}, {"complete", complete}, {"trials", tuner.trials()}});
  report(console, result, fmt::format("{} Recorded in {}\n", text, file.native()));
}

}  // namespace wf
