/* Binary search of a sorted range, or of each of several, for many needles.
 *
 * Output i is the number of items that come before needle i: its lower bound. If the items are not
 * sorted, it is some number from 0 to their count. The output may be the needles themselves. */
#ifndef WARPFOLD_SEARCH_H
#define WARPFOLD_SEARCH_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  WF_SEARCH_UPPER_BOUND = 1 /* count the items that are equivalent to the needle too */
};

typedef struct wf_search_desc {
  uint64_t struct_size;
  const wf_iter* sorted;
  const wf_iter* needles;
  const wf_iter* out; /* of an integer type */
  /* A device function that writes whether its first operand comes before its second. A lower bound
   * gives it an item and a needle, an upper bound a needle and an item. With none, both have one
   * built-in type, and the order is NumPy's, with NaNs last. */
  const wf_op* less;
  const wf_build_options* options;
  uint32_t flags;       /* WF_SEARCH_* */
  uint32_t index_flags; /* WF_INDEX_BASE_1 adds 1 */
} wf_search_desc;

typedef struct wf_search_args {
  uint64_t struct_size;
  void* const* sorted;
  void* const* needles;
  void* const* out;
  uint64_t count; /* of sorted items */
  uint64_t needle_count;
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* less_state;
  /* Optional: so many sorted lines follow one another, each of `count` items. Each has its own
   * `needle_count` needles, whose outputs count from its start. Zero means one. */
  uint64_t line_count;
} wf_search_args;

wf_status wf_search_build(const wf_search_desc* desc, wf_plan** plan);
wf_status wf_search_temp_size(const wf_plan* plan, const wf_search_args* args, uint64_t* size);
wf_status wf_search_compute(const wf_plan* plan, const wf_search_args* args);

#ifdef __cplusplus
}
#endif

#endif
