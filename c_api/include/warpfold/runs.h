/* Algorithms on runs of equal neighbouring keys: unique, unique-by-key, run-length encode and
 * reduce-by-key. Each writes one item for each run, from its first key.
 *
 * `equal` is a device function of a key and the next one that writes a bool. With none, keys are of
 * a built-in type, or a struct or zip of those; NaNs are equal, and so are 0.0 and -0.0.
 * The count and the capacity are as in select.h. No output may overlap an input. */
#ifndef WARPFOLD_RUNS_H
#define WARPFOLD_RUNS_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_unique_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_count;
  const wf_op* equal;
  const wf_build_options* options;
  /* Optional, both or neither: the first value of each run is kept too. */
  const wf_iter* values;
  const wf_iter* out_values;
} wf_unique_desc;

typedef struct wf_unique_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  const void* equal_state;
  void* const* values;
  void* const* out_values;
} wf_unique_args;

wf_status wf_unique_build(const wf_unique_desc* desc, wf_plan** plan);
wf_status wf_unique_temp_size(const wf_plan* plan, const wf_unique_args* args, uint64_t* size);
wf_status wf_unique_compute(const wf_plan* plan, const wf_unique_args* args);

/* With neither `values` nor `op` it is a run-length encode: `out_values` gets the lengths. */
typedef struct wf_reduce_by_key_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_values;
  const wf_iter* out_count;
  const wf_iter* values;
  const wf_op* op; /* as in scan.h */
  const wf_type* accumulator;
  const wf_op* equal;
  const wf_build_options* options;
} wf_reduce_by_key_desc;

typedef struct wf_reduce_by_key_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_values;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity;
  void* const* values;
  const void* op_state;
  const void* equal_state;
} wf_reduce_by_key_args;

wf_status wf_reduce_by_key_build(const wf_reduce_by_key_desc* desc, wf_plan** plan);
wf_status wf_reduce_by_key_temp_size(const wf_plan* plan, const wf_reduce_by_key_args* args,
                                     uint64_t* size);
wf_status wf_reduce_by_key_compute(const wf_plan* plan, const wf_reduce_by_key_args* args);

#ifdef __cplusplus
}
#endif

#endif
