#include "algorithms/search/search.h"

#include "algorithm.h"

using namespace wf;

wf_status wf_search_build(const wf_search_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_search_desc, less), plan, [](const wf_search_desc& desc) {
    check_flags(desc.flags, WF_SEARCH_UPPER_BOUND, "desc.flags");
    return build_search({
        .sorted = WF_ITERATOR(sorted),
        .needles = WF_ITERATOR(needles),
        .out = WF_ITERATOR(out),
        .less = WF_OPTIONAL(less),
        .upper = desc.flags != 0,
        .base_1 = index_options_of(desc.index_flags).base_1,
        .options = options_of(desc),
    });
  });
}

wf_status wf_search_temp_size(const wf_plan* plan, const wf_search_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_search_compute(const wf_plan* plan, const wf_search_args* args) {
  return compute(plan, args);
}
