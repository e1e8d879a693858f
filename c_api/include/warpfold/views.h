/* Strided N-d views, given at compute for the slot of a view iterator. */
#ifndef WARPFOLD_VIEWS_H
#define WARPFOLD_VIEWS_H

#include <warpfold/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WF_MAX_RANK = 64 };

/* The item at (i, j, ...) lies at data + i * strides[0] + j * strides[1] + ... bytes. Strides may
 * be negative, and in an input zero. The address and the strides are multiples of the item's
 * alignment. At most 16 dimensions may remain once those of extent 1 are dropped and contiguous
 * ones merged.
 *
 * An output must not overlap itself: in order of size, each stride must step past all the smaller
 * dimensions. Every slice or transpose of a dense array does. */
typedef struct wf_view {
  uint64_t struct_size;
  void* data;
  const int64_t* shape;
  const int64_t* strides; /* null for dense row-major */
  uint64_t rank;
} wf_view;

/* Fills `view`, whose struct_size the caller has set, from a `const DLTensor*` in CUDA device,
 * managed or pinned memory. `strides` needs room for the tensor's rank. The view points to it and
 * to the tensor's shape. `type`, if not null, gets the built-in type of the items. */
wf_status wf_view_from_dlpack(const void* tensor, wf_view* view, int64_t* strides,
                              const wf_type** type);

#ifdef __cplusplus
}
#endif

#endif
