// What the three calls of every algorithm do at the boundary.
#pragma once

#include "algorithms/shared/checks.h"
#include "boundary.h"
#include "plan/job.h"

// For a field of a desc that is named `desc`.
#define WF_ITERATOR(field) *iterator_of(desc.field, "desc." #field)
#define WF_OPTIONAL(field) optional(desc.field, "desc." #field)

namespace wf {

// `least` is the end of the fields that have no default. `call` is the caller's name.
template <class Desc, class Build>
wf_status build(const Desc* given, size_t least, wf_plan** plan, Build make,
                const char* call = __builtin_FUNCTION()) {
  const TraceRange range(call);
  return create(plan, "plan", [&] { return wrap(make(read_struct<Desc>(given, least, "desc"))); });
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
wf_status compute(const wf_plan* plan, const Args* args, const char* call = __builtin_FUNCTION()) {
  const TraceRange range(call);
  return guard([&] { plan_for<Args>(plan).compute(args_of(args)); });
}

inline IndexOptions index_options_of(uint32_t flags) {
  check_flags(flags, WF_INDEX_BASE_1 | WF_INDEX_COLUMN_MAJOR, "desc.index_flags");
  return {(flags & WF_INDEX_BASE_1) != 0, (flags & WF_INDEX_COLUMN_MAJOR) != 0};
}

// An enum of the model whose values run from 0 to `last`, as the header's do.
template <class Enum>
Enum enum_of(int32_t value, Enum last, std::string_view name) {
  if (value < 0 || value > static_cast<int32_t>(last))
    fail(Status::kUnsupported, "{} {} is unknown", name, value);
  return Enum{value};
}

}  // namespace wf
