/* Select, partition and find-all. All keep the order of the items.
 *
 * A predicate is a device function of one operand that writes a bool. It runs once for each item,
 * in no stated order, and so do the maps of the input. With none, an item of a built-in type passes
 * if it is not zero.
 *
 * `out_count` is an output of an integer type, and gets the number of items that passed, whether or
 * not there was room for them. No output may overlap an input, or the room of another, except
 * that two may fill one buffer from its two ends. */
#ifndef WARPFOLD_SELECT_H
#define WARPFOLD_SELECT_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With `rest` it is a two-way partition, and with `second_out` too a three-way one. */
typedef struct wf_select_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_iter* out_count;
  const wf_op* predicate;
  const wf_iter* flags; /* optional: the predicates test these, and not the items */
  const wf_build_options* options;
  const wf_iter* rest; /* optional: the items that pass no predicate */
  /* Optional, both or neither: the items that pass this predicate and not the first. Their number
   * is the second item of `out_count`. */
  const wf_op* second_predicate;
  const wf_iter* second_out;
} wf_select_desc;

typedef struct wf_select_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* out_count;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity; /* the room in each output, on the host; null for `count` */
  void* const* flags;
  const void* predicate_state;
  void* const* rest;
  void* const* second_out;
  const void* second_predicate_state;
} wf_select_args;

wf_status wf_select_build(const wf_select_desc* desc, wf_plan** plan);
wf_status wf_select_temp_size(const wf_plan* plan, const wf_select_args* args, uint64_t* size);
wf_status wf_select_compute(const wf_plan* plan, const wf_select_args* args);

/* How find-all writes the place of its k-th find. All but a flat row-major index need a rank of at
 * most 32. */
typedef int32_t wf_index_layout;
enum {
  WF_INDICES_FLAT = 0,    /* out[k] */
  WF_INDICES_BY_ITEM = 1, /* out[k * rank + axis], as numpy.argwhere */
  WF_INDICES_BY_AXIS = 2  /* out[axis * capacity + k], as numpy.nonzero */
};

/* Finds are in row-major order. WF_INDEX_COLUMN_MAJOR changes only how a flat index is counted. */
typedef struct wf_find_all_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out; /* of an integer type */
  const wf_iter* out_count;
  const wf_op* predicate;
  const wf_build_options* options;
  wf_index_layout layout;
  uint32_t index_flags; /* WF_INDEX_* */
} wf_find_all_desc;

typedef struct wf_find_all_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* out_count;
  uint64_t count; /* used only if there is neither a shape nor a view */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const uint64_t* capacity; /* in finds; null for the number of items */
  const void* predicate_state;
  const int64_t* shape; /* null for that of the input's first view */
  uint64_t rank;
} wf_find_all_args;

wf_status wf_find_all_build(const wf_find_all_desc* desc, wf_plan** plan);
wf_status wf_find_all_temp_size(const wf_plan* plan, const wf_find_all_args* args, uint64_t* size);
wf_status wf_find_all_compute(const wf_plan* plan, const wf_find_all_args* args);

#ifdef __cplusplus
}
#endif

#endif
