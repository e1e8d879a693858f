// Select, partition and find-all, as <warpfold/select.h> states them.
#pragma once

#include "algorithms/shared/checks.h"

namespace wf {

struct SelectDesc {
  const Iterator& in;
  const Iterator& out;
  const Iterator& out_count;
  const Operator* predicate;
  const Iterator* flags;
  const Iterator* rest;
  const Operator* second_predicate;
  const Iterator* second_out;
  BuildOptions options;
};

// The values of wf_index_layout.
enum class IndexLayout : int32_t { kFlat, kByItem, kByAxis };

struct FindAllDesc {
  const Iterator& in;
  const Iterator& out;
  const Iterator& out_count;
  const Operator* predicate;
  IndexLayout layout;
  IndexOptions index;
  BuildOptions options;
};

PlanHandle* build_select(const SelectDesc& desc);
PlanHandle* build_find_all(const FindAllDesc& desc);

}  // namespace wf
