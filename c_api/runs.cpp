#include "algorithms/runs/runs.h"

#include "algorithm.h"

using namespace wf;

wf_status wf_unique_build(const wf_unique_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_unique_desc, equal), plan, [](const wf_unique_desc& desc) {
    return build_unique({
        .keys = WF_ITERATOR(keys),
        .out_keys = WF_ITERATOR(out_keys),
        .out_count = WF_ITERATOR(out_count),
        .values = WF_OPTIONAL(values),
        .out_values = WF_OPTIONAL(out_values),
        .equal = WF_OPTIONAL(equal),
        .options = options_of(desc),
    });
  });
}

wf_status wf_unique_temp_size(const wf_plan* plan, const wf_unique_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_unique_compute(const wf_plan* plan, const wf_unique_args* args) {
  return compute(plan, args);
}

wf_status wf_reduce_by_key_build(const wf_reduce_by_key_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_reduce_by_key_desc, values), plan,
               [](const wf_reduce_by_key_desc& desc) {
                 return build_reduce_by_key({
                     .keys = WF_ITERATOR(keys),
                     .out_keys = WF_ITERATOR(out_keys),
                     .out_count = WF_ITERATOR(out_count),
                     .values = WF_OPTIONAL(values),
                     .out_values = &WF_ITERATOR(out_values),
                     .equal = WF_OPTIONAL(equal),
                     .options = options_of(desc),
                     .op = WF_OPTIONAL(op),
                     .accumulator = WF_OPTIONAL(accumulator),
                 });
               });
}

wf_status wf_reduce_by_key_temp_size(const wf_plan* plan, const wf_reduce_by_key_args* args,
                                     uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_reduce_by_key_compute(const wf_plan* plan, const wf_reduce_by_key_args* args) {
  return compute(plan, args);
}
