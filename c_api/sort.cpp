#include "algorithms/sort/sort.h"

#include "algorithm.h"

using namespace wf;

namespace {

static_assert(same(SortMethod::kRadix, WF_SORT_RADIX) && same(SortMethod::kMerge, WF_SORT_MERGE));

// The desc has one flag, which turns the order around.
template <class Desc>
KeyOrder order_of(const Desc& desc, uint32_t flag, bool descending_with_flag) {
  check_flags(desc.flags, flag, "desc.flags");
  return {WF_OPTIONAL(less), WF_OPTIONAL(extract), WF_OPTIONAL(extracted),
          (desc.flags != 0) == descending_with_flag};
}

}  // namespace

wf_status wf_sort_build(const wf_sort_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_sort_desc, values), plan, [](const wf_sort_desc& desc) {
    return build_sort({
        .keys = WF_ITERATOR(keys),
        .out_keys = WF_OPTIONAL(out_keys),
        .values = WF_OPTIONAL(values),
        .out_values = WF_OPTIONAL(out_values),
        .order = order_of(desc, WF_SORT_DESCENDING, true),
        .offsets = WF_OPTIONAL(offsets),
        .ends = WF_OPTIONAL(ends),
        .domain = enum_of(desc.domain, Domain::kSegments, "desc.domain"),
        .method = enum_of(desc.method, SortMethod::kMerge, "desc.method"),
        .base_1 = index_options_of(desc.index_flags).base_1,
        .options = options_of(desc),
    });
  });
}

wf_status wf_sort_temp_size(const wf_plan* plan, const wf_sort_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_sort_compute(const wf_plan* plan, const wf_sort_args* args) {
  return compute(plan, args);
}

wf_status wf_top_k_build(const wf_top_k_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_top_k_desc, out_indices), plan, [](const wf_top_k_desc& desc) {
    check_flags(desc.reserved, 0, "desc.reserved");
    return build_top_k({
        .keys = WF_ITERATOR(keys),
        .out_keys = WF_OPTIONAL(out_keys),
        .out_indices = WF_OPTIONAL(out_indices),
        .order = order_of(desc, WF_TOP_K_SMALLEST, false),
        .domain = enum_of(desc.domain, Domain::kAxes, "for top-k, desc.domain"),
        .base_1 = index_options_of(desc.index_flags).base_1,
        .options = options_of(desc),
    });
  });
}

wf_status wf_top_k_temp_size(const wf_plan* plan, const wf_top_k_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_top_k_compute(const wf_plan* plan, const wf_top_k_args* args) {
  return compute(plan, args);
}

wf_status wf_merge_build(const wf_merge_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_merge_desc, first_values), plan, [](const wf_merge_desc& desc) {
    check_flags(desc.reserved, 0, "desc.reserved");
    return build_merge({
        .first_keys = WF_ITERATOR(first_keys),
        .second_keys = WF_ITERATOR(second_keys),
        .out_keys = WF_ITERATOR(out_keys),
        .first_values = WF_OPTIONAL(first_values),
        .second_values = WF_OPTIONAL(second_values),
        .out_values = WF_OPTIONAL(out_values),
        .order = order_of(desc, WF_SORT_DESCENDING, true),
        .options = options_of(desc),
    });
  });
}

wf_status wf_merge_temp_size(const wf_plan* plan, const wf_merge_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_merge_compute(const wf_plan* plan, const wf_merge_args* args) {
  return compute(plan, args);
}
