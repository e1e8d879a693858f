/* Scan: over the whole range, along one axis, within segments, or within runs of equal keys. Fields
 * that reduce.h also has mean what they do there.
 *
 * The operator must be associative, and items are folded in order. Output i is the fold of the
 * initial value and the items up to i; if the scan is exclusive, of those before i. The output may
 * be the input itself. Over the whole range, the initial value may lie in the last output, unless
 * the scan is reversed. */
#ifndef WARPFOLD_SCAN_H
#define WARPFOLD_SCAN_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /* Needs an initial value, or a built-in that has an identity. */
  WF_SCAN_EXCLUSIVE = 1,
  /* The segments divide one axis of an N-d shape, so that each of their items is a row of features.
   */
  WF_SCAN_ALONG_AXIS = 2,
  /* Each line, segment or run is taken from its last item to its first. So the operator's first
   * operand is the fold of items that lie after its second. */
  WF_SCAN_REVERSE = 4
};

typedef struct wf_scan_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out;
  const wf_op* op; /* any but WF_ARGMIN and WF_ARGMAX */
  /* Optional: a constant or a device constant, with which every line, segment or run starts. Any
   * other iterator has a value for each line or segment, as for the outputs of a reduce, or one for
   * the whole range. Segments of single items then take 4 more bytes of temp storage for each item.
   */
  const wf_iter* init;
  const wf_type* accumulator;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags; /* WF_SCAN_* */
  /* Items outside all segments may be read, but do not reach `op`, and their outputs stay. */
  const wf_iter* offsets;
  const wf_iter* ends;
  /* Optional, for the whole range: the scan starts afresh at each run of equal keys, as in runs.h.
   */
  const wf_iter* keys;
  const wf_op* equal;
} wf_scan_desc;

typedef struct wf_scan_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count; /* not used with a shape */
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* init;
  const void* op_state;

  /* Segments. */
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  /* Axes. Views in the input and the output all have the shape. */
  const int64_t* shape; /* null for that of the first view */
  uint32_t rank;
  int32_t axis; /* a negative one counts from the last */

  /* Runs. */
  void* const* keys;
  const void* equal_state;
} wf_scan_args;

wf_status wf_scan_build(const wf_scan_desc* desc, wf_plan** plan);
wf_status wf_scan_temp_size(const wf_plan* plan, const wf_scan_args* args, uint64_t* size);
wf_status wf_scan_compute(const wf_plan* plan, const wf_scan_args* args);

#ifdef __cplusplus
}
#endif

#endif
