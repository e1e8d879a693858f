/* Reduce, then map: softmax, norms and anything of their kind. Fields that reduce.h also has mean
 * what they do there.
 *
 * A line is the items that are reduced together: the whole range, a segment, or those at one place
 * along the axes that are kept. Each line goes through one to four stages. A stage maps every item,
 * seeing the results of the earlier stages, and reduces what it gets. Then `map` makes an output of
 * every item, and `line_map` one of the line. A line that fits on the chip is read from memory
 * once.
 *
 * Maps are device functions, as in operators.h. Their operands are laid out as C structs:
 *
 *   struct Item    { I item; P per_position; L per_line; int64_t position, length; };
 *   struct Line    { L per_line; int64_t length; };
 *   struct Results { R0 first; R1 second; ... };
 *
 *   the first stage's map        (const Item*, out)
 *   later stages' maps, `map`    (const Item*, const Results*, out)
 *   `line_map`                   (const Line*, const Results*, out)
 *
 * A side input that the desc lacks has no member. `position` is the item's index in its line, in
 * row-major order over several axes, and `length` is the line's. A stage sees only the results
 * before its own. A map may declare just the first members of a struct, so one that needs only the
 * item can take a const I*. C++ source that declares a larger struct than it gets does not compile.
 *
 * In an empty line, each result is its operator's identity, or all zero bytes if there is none. */
#ifndef WARPFOLD_REDUCE_MAP_H
#define WARPFOLD_REDUCE_MAP_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WF_MAX_STAGES = 4 };

typedef struct wf_stage {
  uint64_t struct_size;
  const wf_op* op;
  const wf_op* map; /* writes an `accumulator`; null to reduce the items themselves */
  /* By default the item's type, with f32 for a float of 8 or 16 bits, i64 for WF_COUNT, and bool
   * for a logical built-in. It is the type of the stage's result too, but WF_MINMAX gives a struct
   * of two of them, and WF_ARGMIN and WF_ARGMAX a struct of one and an int64_t position. All
   * results together may have WF_MAX_ITEM_SIZE bytes. */
  const wf_type* accumulator;
} wf_stage;

typedef struct wf_reduce_map_desc {
  uint64_t struct_size;
  const wf_iter* in; /* a zip, for several inputs */
  const wf_stage* const* stages;
  uint32_t stage_count;
  wf_domain domain;

  /* Outputs, of which there must be at least one. Each map writes a value of its type, by default
   * that of its output, to which the value is converted. */
  const wf_iter* out; /* one for each item; it may be the input itself */
  const wf_op* map;
  const wf_type* map_type;
  /* One for each line. Without `line_map` it gets the last stage's result. If that stage's operator
   * has no identity, an empty range or axis is then an error, and an empty segment is passed over.
   */
  const wf_iter* line_out;
  const wf_op* line_map;
  const wf_type* line_map_type;

  /* Optional side inputs, such as a weight for each column and a temperature for each row. */
  const wf_iter* per_position; /* not for segments */
  const wf_iter* per_line;

  const wf_build_options* options;
  /* The outputs of items outside all segments stay as they were. */
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_reduce_map_desc;

typedef struct wf_reduce_map_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  void* const* line_out;
  uint64_t count; /* not used for axes */
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* per_position;
  void* const* per_line;

  /* A slot list of the host addresses of the stages' states: for each stage in turn, that of its
   * `op` and then that of its `map`, where they have one. */
  void* const* stages;
  const void* map_state;
  const void* line_map_state;

  /* Segments. */
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  /* Axes. Views in `in` and `out` have the shape. Those in `per_line` and `line_out` have it
   * without the reduced axes, and those in `per_position` without the others; 1 may stand in their
   * place. */
  const int64_t* shape; /* null for that of the first view in `in` or `out` */
  const int32_t* axes;  /* negative ones count from the last; null for all */
  uint32_t rank;
  uint32_t axis_count;
} wf_reduce_map_args;

wf_status wf_reduce_map_build(const wf_reduce_map_desc* desc, wf_plan** plan);
wf_status wf_reduce_map_temp_size(const wf_plan* plan, const wf_reduce_map_args* args,
                                  uint64_t* size);
wf_status wf_reduce_map_compute(const wf_plan* plan, const wf_reduce_map_args* args);

/* JSON: the kernel that a compute with these arguments takes, and how often it reads the input. It
 * is used as wf_reduce_explain is. */
wf_status wf_reduce_map_explain(const wf_plan* plan, const wf_reduce_map_args* args,
                                const char** json);

#ifdef __cplusplus
}
#endif

#endif
