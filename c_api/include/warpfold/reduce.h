/* Reduce: over the whole range, over axes, over segments, or by labels. plan.h describes the calls.
 *
 * The operator must be associative. Items are folded in order (over axes, in row-major order),
 * unless the operator is a built-in or is flagged commutative. Its operands are only ever items,
 * the initial value, and folds of them. Except over the whole range, the output must not overlap
 * the input.
 *
 * The initial value comes first, once for each output, and need not be neutral. With no items, the
 * result is the initial value, else the identity of plus, times, count, or a logical or bitwise
 * built-in. With neither, an empty range or axis is an error, and the output of an empty segment or
 * group is left as it was. */
#ifndef WARPFOLD_REDUCE_H
#define WARPFOLD_REDUCE_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /* Waives the promise that results repeat bit for bit. A float sum by labels may then take
     atomics. */
  WF_REDUCE_NONDETERMINISTIC = 1,
  /* Segments or labels divide one axis of an N-d shape, so that each of their items is a row of
   * features. The output has that shape, with the number of segments or groups on the axis. */
  WF_REDUCE_ALONG_AXIS = 2
};

typedef struct wf_reduce_desc {
  uint64_t struct_size;
  const wf_iter* in;
  /* One item for the whole range; else one for each segment or group, or for each place along the
   * axes that are kept, in row-major order.
   *
   * WF_MINMAX writes a struct or zip of (minimum, maximum). WF_ARGMIN and WF_ARGMAX write an
   * integer index, or a struct or zip of (value, index). The index is that of the first NaN, else
   * of the first extreme, counted within the segment or within the reduced axes. By labels, it is
   * counted among all the labelled items. */
  const wf_iter* out;
  const wf_op* op;
  /* Optional; read as the output is written. A constant gives a host value, a device constant one
   * on the device, and a pointer or view one for each output: it may be the output itself.
   * WF_ARGMIN and WF_ARGMAX take none. */
  const wf_iter* init;
  /* Items and the initial value are converted to it, and it to the output. By default it is the
   * output's type; for WF_MINMAX, WF_ARGMIN and WF_ARGMAX the input's. A logical built-in uses
   * bool. */
  const wf_type* accumulator;
  const wf_build_options* options; /* optional */
  wf_domain domain;
  uint32_t index_flags; /* WF_INDEX_* */

  /* Segments, as iterators of any integer type. Alone, `offsets` has one item more than there are
   * segments, and never decreases: segment i is [offsets[i], offsets[i + 1]). With `ends`, segment
   * i is [offsets[i], ends[i]), and segments may have gaps and come in any order.
   *
   * Segments must lie within the items and not overlap. That is not checked: other offsets give
   * unspecified results, but nothing is accessed outside the items, offsets and outputs. */
  const wf_iter* offsets;
  const wf_iter* ends;

  /* Axes: if `shape` is not null, the plan serves only this shape and these axes (both as in
   * wf_reduce_args, where they can then be left out), and has a kernel specialised for dense
   * row-major data. Other strides still work. */
  const int64_t* shape;
  const int32_t* axes;
  uint32_t rank;
  uint32_t axis_count;

  /* Labels, of any integer type: one for each item, or along an axis for each row. They count from
   * 0. An item whose label is negative, or not below the number of groups, is dropped. Temp storage
   * is at most 9 bytes for each group, and for each item 17 bytes, or 41 if items have 5 to 16
   * bytes. Beside that, it holds accumulators for up to a quarter of the items. */
  const wf_iter* labels;
  /* Optional, along an axis: integers that pick the rows to which the offsets or the labels refer.
   * A row may be picked many times. One that is negative or beyond the axis gives the last row. */
  const wf_iter* gather;
  uint32_t flags; /* WF_REDUCE_* */
  uint32_t reserved;
} wf_reduce_desc;

typedef struct wf_reduce_args {
  uint64_t struct_size;
  void* const* in; /* slot lists, as in iterators.h */
  void* const* out;
  uint64_t count; /* of input items, below 2^62; with a shape, used only for those of `gather` */
  void* stream;   /* a CUstream or cudaStream_t */
  void* temp;
  uint64_t temp_size;
  void* const* init;
  const void* op_state; /* its host address */

  /* Segments. */
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  /* Axes. Views in the input are walked by their strides, and must all have the shape.
   * Other iterators count as dense row-major. A view in the output or the initial value has the
   * shape without the reduced axes, or with 1 in their place. */
  const int64_t* shape; /* null for that of the input's first view */
  const int32_t* axes;  /* negative ones count from the last; null for all */
  uint32_t rank;
  uint32_t axis_count;

  /* Labels. With WF_REDUCE_ALONG_AXIS, they and segments also take a shape and one axis. */
  void* const* labels;
  uint64_t group_count; /* below 2^31 */
  void* const* gather;
} wf_reduce_args;

wf_status wf_reduce_build(const wf_reduce_desc* desc, wf_plan** plan);
wf_status wf_reduce_temp_size(const wf_plan* plan, const wf_reduce_args* args, uint64_t* size);
wf_status wf_reduce_compute(const wf_plan* plan, const wf_reduce_args* args);

/* JSON: the kernel that a compute with these arguments takes, and how it tiles them. It needs what
 * wf_reduce_temp_size needs. The string lasts until this thread's next call that returns JSON. */
wf_status wf_reduce_explain(const wf_plan* plan, const wf_reduce_args* args, const char** json);

#ifdef __cplusplus
}
#endif

#endif
