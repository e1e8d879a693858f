// The stages of a reduce-then-map, which are the only structs within a desc.
#pragma once

#include "desc/table.h"
#include "model/versioned.h"

namespace wf {

inline wf_stage stage_of(const wf_stage* const* stages, uint32_t index) {
  static constexpr std::array<const char*, WF_MAX_STAGES> kNames{
      "desc.stages[0]", "desc.stages[1]", "desc.stages[2]", "desc.stages[3]"};
  return read_struct<wf_stage>(stages[index], offsetof(wf_stage, map), kNames.at(index));
}

// Calls `visit` with each stage of a field.
template <class Visit>
void for_stages(const Field& field, const void* desc, Visit visit) {
  const auto* stages = get_field<const wf_stage* const*>(desc, field.in_desc.offset);
  const auto count = get_field<uint32_t>(desc, field.length.offset);
  if (count == 0 || count > WF_MAX_STAGES) {
    fail(count == 0 ? Status::kInvalidArgument : Status::kLimitExceeded,
         "there are {} stages, but there must be 1 to {}", count, int{WF_MAX_STAGES});
  }
  for (uint32_t index = 0; index < count; ++index)
    visit(stage_of(required(stages, field.label), index));
}

}  // namespace wf
