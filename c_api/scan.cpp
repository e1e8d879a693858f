#include "algorithms/scan/scan.h"

#include "algorithm.h"

using namespace wf;

wf_status wf_scan_build(const wf_scan_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_scan_desc, init), plan, [](const wf_scan_desc& desc) {
    check_flags(desc.flags, WF_SCAN_EXCLUSIVE, "desc.flags");
    return build_scan({
        .in = WF_ITERATOR(in),
        .out = WF_ITERATOR(out),
        .op = op_of(desc.op, "desc.op"),
        .init = WF_OPTIONAL(init),
        .accumulator = WF_OPTIONAL(accumulator),
        .offsets = WF_OPTIONAL(offsets),
        .ends = WF_OPTIONAL(ends),
        .domain = enum_of(desc.domain, Domain::kSegments, "desc.domain"),
        .exclusive = desc.flags != 0,
        .options = options_of(desc),
    });
  });
}

wf_status wf_scan_temp_size(const wf_plan* plan, const wf_scan_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_scan_compute(const wf_plan* plan, const wf_scan_args* args) {
  return compute(plan, args);
}
