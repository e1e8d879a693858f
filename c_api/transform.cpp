#include "algorithms/transform/transform.h"

#include "algorithm.h"

using namespace wf;

wf_status wf_transform_build(const wf_transform_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_transform_desc, op), plan, [](const wf_transform_desc& desc) {
    return build_transform({
        .in = WF_ITERATOR(in),
        .second = WF_OPTIONAL(second),
        .out = &WF_ITERATOR(out),
        .op = WF_OPTIONAL(op),
        .options = options_of(desc),
    });
  });
}

wf_status wf_transform_temp_size(const wf_plan* plan, const wf_transform_args* args,
                                 uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_transform_compute(const wf_plan* plan, const wf_transform_args* args) {
  return compute(plan, args);
}

wf_status wf_for_each_build(const wf_for_each_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_for_each_desc, options), plan, [](const wf_for_each_desc& desc) {
    return build_transform({
        .in = WF_ITERATOR(in),
        .op = &op_of(desc.op, "desc.op"),
        .options = options_of(desc),
    });
  });
}

wf_status wf_for_each_temp_size(const wf_plan* plan, const wf_for_each_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_for_each_compute(const wf_plan* plan, const wf_for_each_args* args) {
  return compute(plan, args);
}
