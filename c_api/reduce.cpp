#include "algorithms/reduce.h"

#include "boundary.h"

using namespace wf;

namespace {

static_assert(sizeof(ReduceArgs) == sizeof(wf_reduce_args) &&
              offsetof(ReduceArgs, op_state) == offsetof(wf_reduce_args, op_state) &&
              offsetof(ReduceArgs, shape) == offsetof(wf_reduce_args, shape));

ReduceArgs args_of(const wf_reduce_args* args) {
  return read_struct<ReduceArgs>(args, offsetof(wf_reduce_args, stream), "args");
}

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

wf_status wf_reduce_build(const wf_reduce_desc* desc, wf_plan** plan) {
  return create(plan, "plan", [&] {
    const auto given = read_struct<wf_reduce_desc>(desc, offsetof(wf_reduce_desc, init), "desc");
    check_flags(given.index_flags, WF_INDEX_BASE_1 | WF_INDEX_COLUMN_MAJOR, "desc.index_flags");
    return wrap(build_reduce({
        .in = *iterator_of(given.in, "desc.in"),
        .out = *iterator_of(given.out, "desc.out"),
        .op = op_of(given.op, "desc.op"),
        .init = optional_iterator(given.init, "desc.init"),
        .accumulator = optional_type(given.accumulator, "desc.accumulator"),
        .offsets = optional_iterator(given.offsets, "desc.offsets"),
        .ends = optional_iterator(given.ends, "desc.ends"),
        .domain = domain_of(given.domain),
        .index = {(given.index_flags & WF_INDEX_BASE_1) != 0,
                  (given.index_flags & WF_INDEX_COLUMN_MAJOR) != 0},
        .fixed = fixed_axes_of(given),
        .options = options_of(given.options),
    }));
  });
}

wf_status wf_reduce_temp_size(const wf_plan* plan, const wf_reduce_args* args, uint64_t* size) {
  return guard([&] { *required(size, "size") = reduce_temp_size(plan_of(plan), args_of(args)); });
}

wf_status wf_reduce_compute(const wf_plan* plan, const wf_reduce_args* args) {
  return guard([&] { compute_reduce(plan_of(plan), args_of(args)); });
}

wf_status wf_reduce_explain(const wf_plan* plan, const wf_reduce_args* args, const char** json) {
  return create(json, "json",
                [&] { return return_json(explain_reduce(plan_of(plan), args_of(args))); });
}
