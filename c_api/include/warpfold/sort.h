/* Sort and merge. Both are stable: keys that are equivalent keep their order, in a descending
 * sort too. Fields that scan.h also has mean what they do there.
 *
 * The built-in order is NumPy's. NaNs of either sign are greatest, and -0.0 equals 0.0; no key's
 * bits are changed. Complex numbers compare by real part first, and structs member by member.
 *
 * `less` is a device function that writes whether its first operand comes before its second. If it
 * is not a strict weak order, the outputs are unspecified and may repeat or lack items, but the
 * call ends, and nothing is accessed out of bounds. */
#ifndef WARPFOLD_SORT_H
#define WARPFOLD_SORT_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>
#include <warpfold/rank.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WF_SORT_DESCENDING = 1 };

typedef int32_t wf_sort_method;
enum {
  WF_SORT_AUTO = 0,
  /* For the whole range, with no `less`. The key, or what is extracted from it, is bool, an integer
   * or a real float, and the key has at most 128 bytes. */
  WF_SORT_RADIX = 1,
  WF_SORT_MERGE = 2
};

typedef struct wf_sort_desc {
  uint64_t struct_size;
  const wf_iter* keys;
  /* One of the two outputs may be null. Each may be its own input, and overlaps nothing else. */
  const wf_iter* out_keys;
  /* Values above 16 bytes move only once, by index; there must then be fewer than 2^32. */
  const wf_iter* values;
  /* With no `values`, an integer type: it gets each key's index in its line or segment. */
  const wf_iter* out_values;
  const wf_op* less;
  /* Optional, and both or neither: a map, as in a transform iterator, from a key to the part of it
   * that is compared, and the type of that part. It lets structs take the radix sort. */
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  wf_domain domain;
  uint32_t flags; /* WF_SORT_DESCENDING */
  wf_sort_method method;
  uint32_t index_flags; /* WF_INDEX_BASE_1 */
  /* Items outside all segments may be read, but are not compared, and their outputs stay. */
  const wf_iter* offsets;
  const wf_iter* ends;
} wf_sort_desc;

typedef struct wf_sort_args {
  uint64_t struct_size;
  void* const* keys;
  void* const* out_keys;
  void* const* values;
  void* const* out_values;
  uint64_t count; /* not used for axes */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  const void* extract_state;

  /* Optional device buffers, with room for every key or value, that the sort may overwrite. Each
   * takes the place of as much temp storage where the input is a pointer or a dense view, and may
   * be that input itself. The temp size depends on whether they are null. */
  void* spare_keys;
  void* spare_values;

  /* If either is set, a radix sort looks only at these bits, so it must be possible. They are those
   * of an unsigned key; a signed key's top bit is inverted, and a float is first mapped to the
   * unsigned number of its rank. An end of 0 is the key's width. */
  uint32_t begin_bit;
  uint32_t end_bit;

  /* Segments. */
  void* const* offsets;
  void* const* ends;
  uint64_t segment_count;

  /* Axes. */
  const int64_t* shape;
  uint32_t rank;
  int32_t axis;
} wf_sort_args;

wf_status wf_sort_build(const wf_sort_desc* desc, wf_plan** plan);
wf_status wf_sort_temp_size(const wf_plan* plan, const wf_sort_args* args, uint64_t* size);
wf_status wf_sort_compute(const wf_plan* plan, const wf_sort_args* args);

/* Merge of two sorted ranges, with ties going to the first. Inputs are converted to the type of
 * their output before they are compared. No output may overlap an input. */
typedef struct wf_merge_desc {
  uint64_t struct_size;
  const wf_iter* first_keys;
  const wf_iter* second_keys;
  const wf_iter* out_keys;
  const wf_iter* first_values; /* all three, or none */
  const wf_iter* second_values;
  const wf_iter* out_values;
  const wf_op* less;
  const wf_op* extract;
  const wf_type* extracted;
  const wf_build_options* options;
  uint32_t flags; /* WF_SORT_DESCENDING, if the ranges are so sorted */
  uint32_t reserved;
} wf_merge_desc;

typedef struct wf_merge_args {
  uint64_t struct_size;
  void* const* first_keys;
  void* const* second_keys;
  void* const* out_keys;
  uint64_t first_count;
  uint64_t second_count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  void* const* first_values;
  void* const* second_values;
  void* const* out_values;
  const void* less_state;
  const void* extract_state;
} wf_merge_args;

wf_status wf_merge_build(const wf_merge_desc* desc, wf_plan** plan);
wf_status wf_merge_temp_size(const wf_plan* plan, const wf_merge_args* args, uint64_t* size);
wf_status wf_merge_compute(const wf_plan* plan, const wf_merge_args* args);

#ifdef __cplusplus
}
#endif

#endif
