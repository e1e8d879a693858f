#include "boundary.h"
#include "plan/tuning.h"

namespace wf {

static_assert(same(Domain::kRange, WF_DOMAIN_RANGE) && same(Domain::kSegments, WF_DOMAIN_SEGMENTS));

namespace {

thread_local const Compiled* restoring = nullptr;
thread_local std::vector<std::string>* rehearsed_policies = nullptr;

}  // namespace

Restoring::Restoring(const Compiled& compiled) { restoring = &compiled; }
Restoring::~Restoring() { restoring = nullptr; }

Rehearsal::Rehearsal(std::vector<std::string>& policies) { rehearsed_policies = &policies; }
Rehearsal::~Rehearsal() { rehearsed_policies = nullptr; }

void check_arch(uint32_t arch) {
  if (arch < kMinArch || arch > kMaxArch) {
    invalid("the architecture is sm_{}, not one from sm_{} to sm_{}", arch, kMinArch, kMaxArch);
  }
}

BuildOptions options_of(const wf_build_options* options, const void* desc, RecordDesc record) {
  wf_build_options given{};
  if (options != nullptr)
    given = read_struct<wf_build_options>(options, sizeof(uint64_t), "options");
  check_flags(given.flags, WF_BUILD_FAST_MATH, "options.flags");
  const char* policy = given.policy != nullptr ? given.policy : "";
  const size_t length = strnlen(policy, kMaxPolicyText + 1);
  if (length > kMaxPolicyText) {
    fail(Status::kLimitExceeded, "options.policy is longer than {} bytes", kMaxPolicyText);
  }
  const uint32_t arch = given.arch != 0 ? given.arch : default_arch();
  check_arch(arch);
  return {{arch, (given.flags & WF_BUILD_FAST_MATH) != 0},
          {policy, length},
          desc,
          record,
          restoring,
          canonical_desc,
          rehearsed_policies};
}

}  // namespace wf

using namespace wf;

wf_status wf_plan_load(const wf_plan* plan, void* stream) {
  return guard([&] {
    const Plan& built = plan_of(plan);
    const StreamContext context(stream, built.arch());
    built.load();
  });
}

wf_status wf_plan_describe(const wf_plan* plan, const char** json) {
  return create(json, "json", [&] { return return_json(handle_of(plan).describe()); });
}

wf_status wf_tuning_load(const char* file) {
  return guard([&] { Tuning::instance().load(file, canonical_desc); });
}

void wf_plan_cleanup(wf_plan* plan) {
  if (is_a<PlanHandle>(plan)) reinterpret_cast<PlanHandle*>(plan)->release();
}
