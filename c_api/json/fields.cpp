#include "json/fields.h"

#include <cstddef>

namespace wf {
namespace {

using FieldKind = DescField::Kind;

FieldKind kind_of(const wf_iter*) { return FieldKind::kIterator; }
FieldKind kind_of(const wf_op*) { return FieldKind::kOperator; }
FieldKind kind_of(const wf_type*) { return FieldKind::kType; }
FieldKind kind_of(int32_t) { return FieldKind::kEnum; }
FieldKind kind_of(uint32_t) { return FieldKind::kFlags; }

template <class Desc>
std::vector<DescField> fields_of();

// clang-format off
#define DESC(name, ...) \
  template <> std::vector<DescField> fields_of<wf_##name##_desc>() { \
    using Desc = wf_##name##_desc; \
    return {__VA_ARGS__}; \
  }
#define FIELD(field, ...) {#field, offsetof(Desc, field), kind_of(Desc{}.field), {__VA_ARGS__}}
#define LIST(field, kind, count) \
  {#field, offsetof(Desc, field), FieldKind::kind, {}, offsetof(Desc, count)}
#define DOMAINS FIELD(domain, "range", "axes", "segments")
#define INDICES FIELD(index_flags, "base_1", "column_major")
#define ORDER FIELD(less), FIELD(extract), FIELD(extracted)

DESC(reduce, FIELD(in), FIELD(out), FIELD(op), FIELD(init), FIELD(accumulator), DOMAINS, INDICES,
     FIELD(offsets), FIELD(ends), LIST(shape, kShape, rank), LIST(axes, kAxes, axis_count))
DESC(scan, FIELD(in), FIELD(out), FIELD(op), FIELD(init), FIELD(accumulator), DOMAINS,
     FIELD(flags, "exclusive"), FIELD(offsets), FIELD(ends))
DESC(transform, FIELD(in), FIELD(out), FIELD(op), FIELD(second))
DESC(for_each, FIELD(in), FIELD(op))
DESC(select, FIELD(in), FIELD(out), FIELD(out_count), FIELD(predicate), FIELD(flags), FIELD(rest),
     FIELD(second_predicate), FIELD(second_out))
DESC(find_all, FIELD(in), FIELD(out), FIELD(out_count), FIELD(predicate),
     FIELD(layout, "flat", "by_item", "by_axis"), INDICES)
DESC(unique, FIELD(keys), FIELD(out_keys), FIELD(out_count), FIELD(equal), FIELD(values),
     FIELD(out_values))
DESC(reduce_by_key, FIELD(keys), FIELD(out_keys), FIELD(out_values), FIELD(out_count),
     FIELD(values), FIELD(op), FIELD(accumulator), FIELD(equal))
DESC(histogram, FIELD(in), FIELD(out), FIELD(weights), FIELD(edges), FIELD(bounds),
     FIELD(binning, "even", "edges", "index"), FIELD(flags, "closed"))
DESC(search, FIELD(sorted), FIELD(needles), FIELD(out), FIELD(less), FIELD(flags, "upper_bound"),
     INDICES)
DESC(sort, FIELD(keys), FIELD(out_keys), FIELD(values), FIELD(out_values), ORDER, DOMAINS,
     FIELD(flags, "descending"), FIELD(method, "auto", "radix", "merge"), INDICES, FIELD(offsets),
     FIELD(ends))
DESC(top_k, FIELD(keys), FIELD(out_keys), FIELD(out_indices), ORDER, DOMAINS,
     FIELD(flags, "smallest"), INDICES)
DESC(merge, FIELD(first_keys), FIELD(second_keys), FIELD(out_keys), FIELD(first_values),
     FIELD(second_values), FIELD(out_values), ORDER, FIELD(flags, "descending"))
// clang-format on

template <class Desc, auto build>
Algorithm entry(const char* name) {
  return {
      name,
      typeid(Desc),
      sizeof(Desc),
      offsetof(Desc, options),
      [](const void* desc, wf_plan** plan) { return build(static_cast<const Desc*>(desc), plan); },
      fields_of<Desc>()};
}

}  // namespace

const std::vector<Algorithm>& algorithms() {
#define ENTRY(name) entry<wf_##name##_desc, wf_##name##_build>(#name),
  static const auto* const all = new std::vector<Algorithm>{WF_ALGORITHMS(ENTRY)};
  return *all;
}

}  // namespace wf
