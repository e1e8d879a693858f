// The three calls that every algorithm has.
#include "algorithms/reduce/reduce.h"
#include "algorithms/reduce_map/reduce_map.h"
#include "boundary.h"
#include "plan/job.h"
#include "registry/build.h"

using namespace wf;

namespace {

// `call` names the range that a profiler shows.
template <class Desc>
wf_status build(const Desc* given, wf_plan** plan, const char* call) {
  const TraceRange range(call);
  return create(plan, "plan", [&] {
    const Table& table = TableOf<Desc>::kTable;
    const auto desc = read_struct<Desc>(given, table.least_desc_size, "desc");
    return wrap(build_plan(table, &desc));
  });
}

template <class Args>
const PlanFor<Args>& plan_for(const wf_plan* plan) {
  const auto* typed = dynamic_cast<const PlanFor<Args>*>(&plan_of(plan));
  if (typed == nullptr)
    invalid("the plan is for {}, which is another algorithm", plan_of(plan).algorithm());
  return *typed;
}

template <class Args>
Args args_of(const Args* args) {
  return read_struct<Args>(args, offsetof(Args, stream), "args");
}

template <class Args>
wf_status temp_size(const wf_plan* plan, const Args* args, uint64_t* size) {
  return guard([&] { *required(size, "size") = plan_for<Args>(plan).temp_size(args_of(args)); });
}

template <class Args>
wf_status compute(const wf_plan* plan, const Args* args, const char* call) {
  const TraceRange range(call);
  return guard([&] { plan_for<Args>(plan).compute(args_of(args)); });
}

}  // namespace

// clang-format off
#define WF_ALGORITHM(name, ...) \
  wf_status wf_##name##_build(const wf_##name##_desc* desc, wf_plan** plan) { \
    return build(desc, plan, __func__); \
  } \
  wf_status wf_##name##_temp_size(const wf_plan* plan, const wf_##name##_args* args, \
                                  uint64_t* size) { \
    return temp_size(plan, args, size); \
  } \
  wf_status wf_##name##_compute(const wf_plan* plan, const wf_##name##_args* args) { \
    return compute(plan, args, __func__); \
  }
// clang-format on
#include "registry/algorithms.def"
#undef WF_ALGORITHM

wf_status wf_reduce_explain(const wf_plan* plan, const wf_reduce_args* args, const char** json) {
  return create(json, "json", [&] {
    return return_json(explain_reduce(plan_for<wf_reduce_args>(plan), args_of(args)));
  });
}

wf_status wf_reduce_map_explain(const wf_plan* plan, const wf_reduce_map_args* args,
                                const char** json) {
  return create(json, "json", [&] {
    return return_json(explain_reduce_map(plan_for<wf_reduce_map_args>(plan), args_of(args)));
  });
}
