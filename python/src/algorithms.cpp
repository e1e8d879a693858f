#include "algorithms.h"

#include <cstddef>

#include "registry/tables.h"

namespace wfpy {
namespace {

template <class Desc, class Args, auto Build, auto Measure, auto Compute>
Algorithm describe() {
  static_assert(sizeof(Desc) <= kMaxStructSize && sizeof(Args) <= kMaxStructSize);
  const wf::Table& table = wf::TableOf<Desc>::kTable;
  std::vector<Field> fields;
  for (const wf::Field& row : table.fields) {
    // The package gives shapes at compute, where they have the same names.
    if (row.kind == wf::Field::kFixedShape || row.kind == wf::Field::kFixedAxes) continue;
    fields.push_back(
        {PyUnicode_InternFromString(row.name), row.kind, row.in_desc, row.in_args, row.length});
  }
  return {
      PyUnicode_InternFromString(table.algorithm),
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

}  // namespace

const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> all{
#define WF_ALGORITHM(name, ...)                                                          \
  describe<wf_##name##_desc, wf_##name##_args, wf_##name##_build, wf_##name##_temp_size, \
           wf_##name##_compute>(),
#include "registry/algorithms.def"
#undef WF_ALGORITHM
  };
  return all;
}

}  // namespace wfpy
