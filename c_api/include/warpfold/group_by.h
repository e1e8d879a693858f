/* Group by unsorted keys: the distinct keys in ascending order, how many there are, and optionally
 * a label for each item and a reduction of each group's values.
 *
 * Keys are of a built-in type, or a struct or zip of those. They are equal as in runs.h, and
 * ordered as in sort.h. Of keys that are equal but differ in their bits, the first is written.
 *
 * The keys go into a hash table with room for `capacity` of them, so a tight capacity saves time
 * and temp storage. That is up to 100 bytes and twice the key's size for each key of the capacity,
 * 4 bytes for each item if there are labels or values, and what a reduce by so many labels takes.
 * Where most keys are distinct, wf_sort and then wf_reduce_by_key are quicker. No output may
 * overlap an input. */
#ifndef WARPFOLD_GROUP_BY_H
#define WARPFOLD_GROUP_BY_H

#include <warpfold/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_group_by_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  /* One integer: the number of distinct keys. If they are more than the capacity, it gets the
   * capacity plus one, and the other outputs are unspecified. */
  const wf_iter* out_count;
  const wf_iter* out_keys;   /* optional */
  const wf_iter* out_labels; /* optional: for each item, the place of its key in `out_keys` */
  /* All three or none. They are `in`, `op` and `out` of a reduce by those labels. The outputs
   * between the count and the capacity are unspecified. */
  const wf_iter* values;
  const wf_op* op;
  const wf_iter* out_values;
  const wf_type* accumulator;
  const wf_build_options* options;
  uint32_t flags;       /* WF_REDUCE_NONDETERMINISTIC */
  uint32_t index_flags; /* WF_INDEX_BASE_1, for WF_ARGMIN and WF_ARGMAX; labels count from 0 */
} wf_group_by_desc;

typedef struct wf_group_by_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_count;
  void* const* out_keys;
  uint64_t count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  /* The host address of the room in `out_keys` and `out_values`; null for `count`. The lesser of
   * the two must be below 2^29. */
  const uint64_t* capacity;
  void* const* out_labels;
  void* const* values;
  void* const* out_values;
  const void* op_state;
} wf_group_by_args;

wf_status wf_group_by_build(const wf_group_by_desc* desc, wf_plan** plan);
wf_status wf_group_by_temp_size(const wf_plan* plan, const wf_group_by_args* args, uint64_t* size);
wf_status wf_group_by_compute(const wf_plan* plan, const wf_group_by_args* args);

#ifdef __cplusplus
}
#endif

#endif
