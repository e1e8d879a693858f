#include "algorithms/histogram/histogram.h"

#include "algorithm.h"

using namespace wf;

static_assert(same(Binning::kIndex, WF_BINS_INDEX));

wf_status wf_histogram_build(const wf_histogram_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_histogram_desc, weights), plan,
               [](const wf_histogram_desc& desc) {
                 check_flags(desc.flags, WF_HISTOGRAM_CLOSED, "desc.flags");
                 return build_histogram({
                     .in = WF_ITERATOR(in),
                     .out = WF_ITERATOR(out),
                     .weights = WF_OPTIONAL(weights),
                     .edges = WF_OPTIONAL(edges),
                     .bounds = WF_OPTIONAL(bounds),
                     .binning = enum_of(desc.binning, Binning::kIndex, "desc.binning"),
                     .closed = desc.flags != 0,
                     .options = options_of(desc),
                 });
               });
}

wf_status wf_histogram_temp_size(const wf_plan* plan, const wf_histogram_args* args,
                                 uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_histogram_compute(const wf_plan* plan, const wf_histogram_args* args) {
  return compute(plan, args);
}
