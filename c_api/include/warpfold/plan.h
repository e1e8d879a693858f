/* Plans, and what the calls of all algorithms have in common.
 *
 * wf_*_build      compiles, or finds in the cache, the kernels for some types and operators. It
 *                 needs no data, and with an explicit architecture no GPU.
 * wf_*_temp_size  gives the bytes of temp storage that a compute needs. It needs no GPU, and reads
 *                 only counts, shapes and strides.
 * wf_*_compute    enqueues on a stream. It never compiles or synchronises, and can be captured in a
 *                 graph. It runs in the stream's context; for a default stream in the current one,
 *                 or else in the primary context of the first GPU that suits the plan.
 *
 * Temp storage is device memory of any alignment and any content, used by one compute at a time.
 * If `temp` is null it comes from a stream-ordered pool.
 *
 * The same release, plan, data, shape, strides and GPU model give the same bits. */
#ifndef WARPFOLD_PLAN_H
#define WARPFOLD_PLAN_H

#include <warpfold/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_plan wf_plan;

enum {
  /* Flush denormals, and approximate division and square root. */
  WF_BUILD_FAST_MATH = 1
};

typedef struct wf_build_options {
  uint64_t struct_size;
  uint32_t arch;  /* 90 for sm_90, from 75 up; 0 for that of wf_device_arch */
  uint32_t flags; /* WF_BUILD_* */
  /* JSON of up to 4096 bytes that overrides fields of the policies named in wf_plan_describe:
   * {"reduce": {"threads_per_block": 512, "items_per_thread": 8, "vec_size": 4, "waves": 1}} */
  const char* policy;
} wf_build_options;

/* Where an algorithm works. */
typedef int32_t wf_domain;
enum {
  WF_DOMAIN_RANGE = 0,   /* on all the items */
  WF_DOMAIN_AXES = 1,    /* along axes of an N-d shape */
  WF_DOMAIN_SEGMENTS = 2 /* within each of many ragged segments */
};

/* How the indices that an algorithm returns are counted. */
enum {
  WF_INDEX_BASE_1 = 1,
  WF_INDEX_COLUMN_MAJOR = 2 /* over several axes, the first runs fastest */
};

/* Loads the kernels into the context that a compute on `stream`, a CUstream, would use. A build
 * does this for the current context. In any other, the first compute does, and may wait for the
 * GPU. */
wf_status wf_plan_load(const wf_plan* plan, void* stream);

/* JSON: the kernels with their policies and resources, and how the build was served. Later releases
 * may add keys. The string lasts until this thread's next call that returns JSON. */
wf_status wf_plan_describe(const wf_plan* plan, const char** json);

/* Once for each build that returned the plan. Safe while its work is in flight, but a plan must
 * outlive the graphs that captured it. */
void wf_plan_cleanup(wf_plan* plan);

#ifdef __cplusplus
}
#endif

#endif
