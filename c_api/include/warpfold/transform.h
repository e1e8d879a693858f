/* Transform and for-each. Zips give them any number of inputs and outputs.
 *
 * Views are walked by their strides, and all have one shape; an input is broadcast by strides of
 * zero. Other iterators count as dense row-major. An output may be an input itself. The operator
 * runs exactly once for each item, in no stated order. */
#ifndef WARPFOLD_TRANSFORM_H
#define WARPFOLD_TRANSFORM_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_transform_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  /* As for wf_iter_transform_create, with the output's type as its result. Null converts. */
  const wf_op* op;
  /* Optional. With it, `op` is a binary built-in or a device function of two operands. */
  const wf_iter* second;
  const wf_build_options* options;
} wf_transform_desc;

typedef struct wf_transform_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count; /* used only if there is neither a shape nor a view */
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* second;
  const void* op_state;
  const int64_t* shape; /* null for that of the first view */
  uint64_t rank;
} wf_transform_args;

wf_status wf_transform_build(const wf_transform_desc* desc, wf_plan** plan);
wf_status wf_transform_temp_size(const wf_plan* plan, const wf_transform_args* args,
                                 uint64_t* size);
wf_status wf_transform_compute(const wf_plan* plan, const wf_transform_args* args);

typedef struct wf_for_each_desc {
  uint64_t struct_size;
  const wf_iter* in;
  /* void name([void* state,] const void* item). It gets a copy of the item, and works through
   * pointers in its state or in the item. */
  const wf_op* op;
  const wf_build_options* options;
} wf_for_each_desc;

typedef struct wf_for_each_args {
  uint64_t struct_size;
  void* const* in;
  uint64_t count; /* this, the shape and the rank are as in wf_transform_args */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* op_state;
  const int64_t* shape;
  uint64_t rank;
} wf_for_each_args;

wf_status wf_for_each_build(const wf_for_each_desc* desc, wf_plan** plan);
wf_status wf_for_each_temp_size(const wf_plan* plan, const wf_for_each_args* args, uint64_t* size);
wf_status wf_for_each_compute(const wf_plan* plan, const wf_for_each_args* args);

#ifdef __cplusplus
}
#endif

#endif
