#include "algorithms.h"

#include <cstddef>

namespace wfpy {
namespace {

template <class Desc, class Args, auto Build, auto Measure, auto Compute>
Algorithm describe(const char* name, std::vector<Field> fields) {
  static_assert(sizeof(Desc) <= kMaxStructSize && sizeof(Args) <= kMaxStructSize);
  return {
      PyUnicode_InternFromString(name),
      std::move(fields),
      sizeof(Desc),
      sizeof(Args),
      offsetof(Desc, options),
      offsetof(Args, stream),
      offsetof(Args, temp),
      offsetof(Args, temp_size),
      [](const void* desc, wf_plan** plan) { return Build(static_cast<const Desc*>(desc), plan); },
      [](const wf_plan* plan, const void* args, uint64_t* size) {
        return Measure(plan, static_cast<const Args*>(args), size);
      },
      [](const wf_plan* plan, const void* args) {
        return Compute(plan, static_cast<const Args*>(args));
      }};
}

#define ALGORITHM(name, ...)                                                                    \
  [] {                                                                                          \
    using Desc = wf_##name##_desc;                                                              \
    using Args = wf_##name##_args;                                                              \
    return describe<Desc, Args, wf_##name##_build, wf_##name##_temp_size, wf_##name##_compute>( \
        #name, {__VA_ARGS__});                                                                  \
  }()
#define FIELD(name, ...) \
  Field { PyUnicode_InternFromString(#name), __VA_ARGS__ }
#define INPUT(name) FIELD(name, Field::kInput, offsetof(Desc, name), offsetof(Args, name))
#define OUTPUT(name) FIELD(name, Field::kOutput, offsetof(Desc, name), offsetof(Args, name))
#define OPERATOR(name) \
  FIELD(name, Field::kOperator, offsetof(Desc, name), offsetof(Args, name##_state))
#define TYPE(name) FIELD(name, Field::kType, offsetof(Desc, name), 0)
#define OPTION(name) FIELD(name, Field::kOption, offsetof(Desc, name), 0)
#define NUMBER(name) FIELD(name, Field::kNumber, 0, offsetof(Args, name), sizeof(Args::name))
#define SPARE(name) FIELD(name, Field::kSpare, 0, offsetof(Args, name))
#define VALUE(name) FIELD(name, Field::kValue, 0, offsetof(Args, name))
#define SHAPE FIELD(shape, Field::kShape, 0, offsetof(Args, shape), offsetof(Args, rank))
#define AXES FIELD(axes, Field::kAxes, 0, offsetof(Args, axes), offsetof(Args, axis_count))

#define DOMAINS \
  NUMBER(count), OPTION(domain), SHAPE, INPUT(offsets), INPUT(ends), NUMBER(segment_count)
#define FOLD INPUT(in), OUTPUT(out), OPERATOR(op), TYPE(accumulator), INPUT(init), DOMAINS
#define ORDER \
  INPUT(keys), OUTPUT(out_keys), OPERATOR(less), OPERATOR(extract), TYPE(extracted), OPTION(flags)
#define COMPACTION NUMBER(count), OUTPUT(out_count), VALUE(capacity)
#define RUNS \
  INPUT(keys), OUTPUT(out_keys), INPUT(values), OUTPUT(out_values), OPERATOR(equal), COMPACTION

}  // namespace

const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> all{
      ALGORITHM(reduce, FOLD, AXES),
      ALGORITHM(scan, FOLD, NUMBER(axis), OPTION(flags)),
      ALGORITHM(transform, INPUT(in), INPUT(second), OUTPUT(out), OPERATOR(op), NUMBER(count),
                SHAPE),
      ALGORITHM(sort, ORDER, INPUT(values), OUTPUT(out_values), DOMAINS, NUMBER(axis),
                OPTION(method), NUMBER(begin_bit), NUMBER(end_bit), SPARE(spare_keys),
                SPARE(spare_values)),
      ALGORITHM(top_k, ORDER, OUTPUT(out_indices), NUMBER(k), NUMBER(count), OPTION(domain), SHAPE,
                NUMBER(axis)),
      ALGORITHM(select, INPUT(in), OUTPUT(out), OPERATOR(predicate), COMPACTION, OUTPUT(rest),
                OPERATOR(second_predicate), OUTPUT(second_out)),
      ALGORITHM(find_all, INPUT(in), OUTPUT(out), COMPACTION, OPTION(layout), SHAPE),
      ALGORITHM(unique, RUNS),
      ALGORITHM(reduce_by_key, RUNS),
      ALGORITHM(histogram, INPUT(in), OUTPUT(out), INPUT(weights), INPUT(edges), TYPE(bounds),
                OPTION(binning), OPTION(flags), NUMBER(count), NUMBER(bin_count), VALUE(lower),
                VALUE(upper)),
      ALGORITHM(search, INPUT(sorted), INPUT(needles), OUTPUT(out), OPERATOR(less), OPTION(flags),
                NUMBER(count), NUMBER(needle_count))};
  return all;
}

}  // namespace wfpy
