#include "algorithms/reduce/reduce.h"

#include "algorithm.h"

using namespace wf;

namespace {

std::optional<Axes> fixed_axes_of(const wf_reduce_desc& desc) {
  if (desc.shape == nullptr) {
    if (desc.rank != 0 || desc.axes != nullptr || desc.axis_count != 0) {
      invalid("desc.shape is null, but desc.rank or desc.axes is set");
    }
    return std::nullopt;
  }
  const Shape shape = checked_shape(desc.shape, desc.rank, "desc.shape");
  return Axes{shape, axis_mask(desc.axes, desc.axis_count, shape.size(), "desc.axes")};
}

}  // namespace

wf_status wf_reduce_build(const wf_reduce_desc* given, wf_plan** plan) {
  return build(given, offsetof(wf_reduce_desc, init), plan, [](const wf_reduce_desc& desc) {
    return build_reduce({
        .in = WF_ITERATOR(in),
        .out = WF_ITERATOR(out),
        .op = op_of(desc.op, "desc.op"),
        .init = WF_OPTIONAL(init),
        .accumulator = WF_OPTIONAL(accumulator),
        .offsets = WF_OPTIONAL(offsets),
        .ends = WF_OPTIONAL(ends),
        .domain = enum_of(desc.domain, Domain::kSegments, "desc.domain"),
        .index = index_options_of(desc.index_flags),
        .fixed = fixed_axes_of(desc),
        .options = options_of(desc),
    });
  });
}

wf_status wf_reduce_temp_size(const wf_plan* plan, const wf_reduce_args* args, uint64_t* size) {
  return temp_size(plan, args, size);
}

wf_status wf_reduce_compute(const wf_plan* plan, const wf_reduce_args* args) {
  return compute(plan, args);
}

wf_status wf_reduce_explain(const wf_plan* plan, const wf_reduce_args* args, const char** json) {
  return create(json, "json", [&] {
    return return_json(explain_reduce(plan_for<wf_reduce_args>(plan), args_of(args)));
  });
}
