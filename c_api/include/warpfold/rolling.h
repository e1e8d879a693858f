/* Rolling reduce: the fold of a window around each item, along one axis. Fields that scan.h also
 * has mean what they do there.
 *
 * Output i of a line is the fold, in order, of its items from i - before to i + after. Near the
 * line's ends the window has fewer items. The operator must be associative, and needs no inverse,
 * so a float sum does not drift, and a NaN reaches only the windows that hold it. The time does not
 * grow with the window. Narrow windows need no temp storage. */
#ifndef WARPFOLD_ROLLING_H
#define WARPFOLD_ROLLING_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_rolling_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op; /* any but WF_ARGMIN and WF_ARGMAX */
  const wf_type* accumulator;
  const wf_build_options* options;
} wf_rolling_desc;

typedef struct wf_rolling_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count; /* of the one line, where there is neither a shape nor a view */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* op_state;

  /* Either may exceed the line. */
  uint64_t before;
  uint64_t after;

  const int64_t* shape; /* null for that of the first view */
  uint32_t rank;
  int32_t axis; /* a negative one counts from the last */
} wf_rolling_args;

wf_status wf_rolling_build(const wf_rolling_desc* desc, wf_plan** plan);
wf_status wf_rolling_temp_size(const wf_plan* plan, const wf_rolling_args* args, uint64_t* size);
wf_status wf_rolling_compute(const wf_plan* plan, const wf_rolling_args* args);

#ifdef __cplusplus
}
#endif

#endif
