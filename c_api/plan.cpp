#include "boundary.h"
#include "registry/tunings.h"

using namespace wf;

static_assert(same(Domain::kRange, WF_DOMAIN_RANGE) && same(Domain::kSegments, WF_DOMAIN_SEGMENTS));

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
