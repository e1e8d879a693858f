#include "registry/build.h"

#include "desc/key.h"
#include "model/versioned.h"
#include "registry/tunings.h"

namespace wf {

// Each algorithm's folder defines its own.
#define WF_ALGORITHM(name, ...) \
  std::shared_ptr<Plan> make_plan(const wf_##name##_desc& desc, const BuildOptions& options);
#include "registry/algorithms.def"
#undef WF_ALGORITHM

namespace {

std::shared_ptr<Plan> make_any_plan(const Table& table, const void* desc,
                                    const BuildOptions& options) {
#define WF_ALGORITHM(name, ...)                     \
  if (&table == &TableOf<wf_##name##_desc>::kTable) \
    return make_plan(*static_cast<const wf_##name##_desc*>(desc), options);
#include "registry/algorithms.def"
#undef WF_ALGORITHM
  fail(Status::kInternal, "{} is not registered", table.algorithm);
}

// A desc whose fields and options have each been checked.
class Request {
 public:
  Request(const Table& table, const void* desc, const Compiled* stored)
      : table_(table), desc_(desc), stored_(stored) {
    Hasher hasher;
    check_and_hash(table, desc, hasher);
    read_options(get_field<const void*>(desc, table.options_offset));
    hasher.add(target_.arch).add(target_.fast_math).add(policy_);
    hasher.add(Tuning::instance().generation() + (stored != nullptr ? stored->identity : 0));
    key_ = hasher.digest();
  }

  const Digest& key() const { return key_; }

  // A plan that is found in memory pays for none of this.
  std::shared_ptr<Plan> make(std::vector<std::string>* rehearsal = nullptr) const {
    BuildOptions options{table_.algorithm,
                         target_,
                         policy_,
                         write_recipe(table_, desc_),
                         stored_ != nullptr ? stored_->policies : PolicyInputs{},
                         stored_,
                         rehearsal};
    if (target_.fast_math) options.recipe.desc["fast_math"] = true;
    nlohmann::json& tuned = options.policy_inputs.tuned;
    if (tuned.is_null())
      tuned = Tuning::instance().find(options.recipe.desc, target_.arch, canonical_desc);
    return make_any_plan(table_, desc_, options);
  }

 private:
  void read_options(const void* options) {
    wf_build_options given{};
    if (options != nullptr)
      given = read_struct<wf_build_options>(options, sizeof(uint64_t), "options");
    check_flags(given.flags, WF_BUILD_FAST_MATH, "options.flags");
    if (given.policy != nullptr)
      policy_ = {given.policy, strnlen(given.policy, kMaxPolicyText + 1)};
    if (policy_.size() > kMaxPolicyText)
      fail(Status::kLimitExceeded, "options.policy is longer than {} bytes", kMaxPolicyText);
    target_ = {given.arch != 0 ? given.arch : default_arch(),
               (given.flags & WF_BUILD_FAST_MATH) != 0};
    check_arch(target_.arch);
  }

  const Table& table_;
  const void* desc_;
  const Compiled* stored_;
  Target target_{};
  std::string_view policy_ = "";
  Digest key_;
};

}  // namespace

void check_arch(uint32_t arch) {
  if (arch < kMinArch || arch > kMaxArch) {
    invalid("the architecture is sm_{}, not one from sm_{} to sm_{}", arch, kMinArch, kMaxArch);
  }
}

PlanHandle* build_plan(const Table& table, const void* desc, const Compiled* stored) {
  const Request request(table, desc, stored);
  return Plan::acquire(request.key(), [&] { return request.make(); });
}

std::vector<std::string> policy_names(const Table& table, const void* desc) {
  std::vector<std::string> names;
  Request(table, desc, nullptr).make(&names);
  return names;
}

}  // namespace wf
