// Reduce, as <warpfold/reduce.h> states it.
#pragma once

#include "model/iterator.h"
#include "plan/plan.h"

namespace wf {

struct IndexOptions {
  bool base_1;
  bool column_major;
};

// A shape, and a bit for each of its axes that is reduced.
struct Axes {
  Shape shape;
  uint64_t reduced;
};

struct ReduceDesc {
  const Iterator& in;
  const Iterator& out;
  const Operator& op;
  const Iterator* init;
  const Type* accumulator;
  const Iterator* offsets;
  const Iterator* ends;
  Domain domain;
  IndexOptions index;
  std::optional<Axes> fixed;
  BuildOptions options;
};

// wf_reduce_args.
struct ReduceArgs {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* init;
  void* op_state;
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;
  const int64_t* shape;
  const int32_t* axes;
  uint32_t rank;
  uint32_t axis_count;
};

PlanHandle* build_reduce(const ReduceDesc& desc);
uint64_t reduce_temp_size(const Plan& plan, const ReduceArgs& args);
nlohmann::json explain_reduce(const Plan& plan, const ReduceArgs& args);
void compute_reduce(const Plan& plan, const ReduceArgs& args);

}  // namespace wf
