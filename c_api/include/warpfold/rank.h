/* Selection by rank: top-k, and the items of given ranks, such as a median. Both work on each line
 * of a whole range, of one axis or of segments. Fields that sort.h also has mean what they do
 * there.
 *
 * An item's rank is its place, from 0, in a stable sort of its line. So ties go to the lower index,
 * and NaNs are greatest. The same arguments always give the same bits. Long lines are sampled at
 * random, but only the time depends on that.
 *
 * Of the outputs, any may be null but not all. They have the same places, and overlap nothing.
 * Along an axis they have the keys' shape, with a line's outputs on that axis; for segments, the
 * outputs of one follow those of the one before. Indices count within the line or segment. A key
 * may be read more than once, and only the values of the chosen keys are read. */
#ifndef WARPFOLD_RANK_H
#define WARPFOLD_RANK_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Top-k writes the first k items of a descending sort. Each line has k outputs. If it has fewer
 * items, or a lower k of its own, its last outputs stay as they were. */
enum {
  WF_TOP_K_SMALLEST = 1, /* of an ascending sort */
  WF_TOP_K_UNSORTED = 2  /* the same items, in the order that they have in their line */
};

typedef struct wf_top_k_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_indices;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags; /* WF_TOP_K_* */
  uint32_t index_flags;
  uint32_t reserved;
  const wf_iter* values; /* both or neither */
  const wf_iter* out_values;
  /* Optional: an integer k for each line. One above args.k counts as args.k, and a negative one as
   * 0. A view has the keys' shape, without the axis or with 1 for it. */
  const wf_iter* line_k;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_top_k_desc;

typedef struct wf_top_k_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_indices;
  uint64_t count;
  uint64_t k; /* at most the count, or the axis's extent; for segments, any */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  const void* extract_state;
  const int64_t* shape; /* null for that of the keys' first view */
  uint32_t rank;
  int32_t axis;
  void* const* values;
  void* const* out_values;
  void* const* line_k;
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;
} wf_top_k_args;

wf_status wf_top_k_build(const wf_top_k_desc* desc, wf_plan** plan);
wf_status wf_top_k_temp_size(const wf_plan* plan, const wf_top_k_args* args, uint64_t* size);
wf_status wf_top_k_compute(const wf_plan* plan, const wf_top_k_args* args);

/* Nth writes the items of some ranks in an ascending sort, with one output for each rank of each
 * line. Ranks may come in any order, and count from 0 whatever the index flags say. If a segment is
 * too short for a rank, or a rank on the device lies outside its line, its outputs stay as they
 * were.
 *
 * A line that is too long for shared memory is read once for each rank. For more than about ten
 * ranks of such lines, a sort is quicker. */
enum {
  /* Each rank has two outputs, between which a quantile can be interpolated: its item, and the
   * next. The last item of a line is its own next. */
  WF_NTH_PAIRS = 1,
  /* A line that has a NaN gives its first NaN for every rank. For real floats, with no `less`. */
  WF_NTH_PROPAGATE_NAN = 2,
  /* For one rank, and with no other flag. The outputs have the places of the keys, and get the
   * whole line: the items that rank lower, the item of the rank, and the rest. Both parts keep
   * their order. */
  WF_NTH_PARTITION = 4
};

typedef struct wf_nth_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  const wf_iter* out_keys;
  const wf_iter* out_indices;
  const wf_iter* values; /* both or neither */
  const wf_iter* out_values;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags; /* WF_NTH_* */
  uint32_t index_flags;
  uint32_t reserved;
  /* Optional, in place of args.ranks: the integer ranks of each line, laid out as outputs would be
   * with one for each rank. */
  const wf_iter* line_ranks;
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_nth_desc;

typedef struct wf_nth_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* out_indices;
  uint64_t count;
  const uint64_t* ranks; /* on the host, and the same for every line; null with line_ranks */
  uint64_t ranks_per_line;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* values;
  void* const* out_values;
  void* const* line_ranks;
  const void* less_state;
  const void* extract_state;

  /* Segments. */
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  /* Axes. */
  const int64_t* shape; /* null for that of the keys' first view */
  uint32_t rank;        /* of the shape */
  int32_t axis;
} wf_nth_args;

wf_status wf_nth_build(const wf_nth_desc* desc, wf_plan** plan);
wf_status wf_nth_temp_size(const wf_plan* plan, const wf_nth_args* args, uint64_t* size);
wf_status wf_nth_compute(const wf_plan* plan, const wf_nth_args* args);

#ifdef __cplusplus
}
#endif

#endif
