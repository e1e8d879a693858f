#include "algorithms/select/select.h"

#include "algorithm.h"

using namespace wf;

static_assert(same(IndexLayout::kByAxis, WF_INDICES_BY_AXIS));

wf_status wf_select_build(const wf_select_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_select_desc, predicate), plan, [](const wf_select_desc& desc) {
    return build_select({
        .in = WF_ITERATOR(in),
        .out = WF_ITERATOR(out),
        .out_count = WF_ITERATOR(out_count),
        .predicate = WF_OPTIONAL(predicate),
        .flags = WF_OPTIONAL(flags),
        .rest = WF_OPTIONAL(rest),
        .second_predicate = WF_OPTIONAL(second_predicate),
        .second_out = WF_OPTIONAL(second_out),
        .options = options_of(desc),
    });
  });
}

wf_status wf_select_temp_size(const wf_plan* plan, const wf_select_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_select_compute(const wf_plan* plan, const wf_select_args* args) {
  return compute(plan, args);
}

wf_status wf_find_all_build(const wf_find_all_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_find_all_desc, predicate), plan,
               [](const wf_find_all_desc& desc) {
                 return build_find_all({
                     .in = WF_ITERATOR(in),
                     .out = WF_ITERATOR(out),
                     .out_count = WF_ITERATOR(out_count),
                     .predicate = WF_OPTIONAL(predicate),
                     .layout = enum_of(desc.layout, IndexLayout::kByAxis, "desc.layout"),
                     .index = index_options_of(desc.index_flags),
                     .options = options_of(desc),
                 });
               });
}

wf_status wf_find_all_temp_size(const wf_plan* plan, const wf_find_all_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_find_all_compute(const wf_plan* plan, const wf_find_all_args* args) {
  return compute(plan, args);
}
