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
 * If `temp` is null it comes from a stream-ordered pool. On a GPU that has none it is a plain
 * buffer that later calls reuse, and a call that needs another size may wait for the GPU.
 *
 * The same release, plan, tuning, data, shape, strides and GPU model give the same bits. */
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
  WF_DOMAIN_RANGE = 0,    /* on all the items */
  WF_DOMAIN_AXES = 1,     /* along axes of an N-d shape */
  WF_DOMAIN_SEGMENTS = 2, /* within each of many ragged segments */
  WF_DOMAIN_LABELS = 3    /* within groups, which an unsorted label for each item gives */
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

/* JSON: the desc, the kernels with their policies and resources, and how the build was served.
 * Later releases may add keys. The string lasts until this thread's next call that returns JSON. */
wf_status wf_plan_describe(const wf_plan* plan, const char** json);

/* Once for each build that returned the plan. Safe while its work is in flight, but a plan must
 * outlive the graphs that captured it. */
void wf_plan_cleanup(wf_plan* plan);

/* Reads a file that `warpfold tune` wrote, for all later builds of the process. A desc that is in
 * it gets its policies, below those of wf_build_options. An empty name is no file. Null is the
 * default, which is read anyway if it exists: $WARPFOLD_TUNING, else warpfold/tuning.json in
 * $XDG_CONFIG_HOME or ~/.config. */
wf_status wf_tuning_load(const char* file);

/* A plan as bytes, to store or to send. It holds the whole desc, with its options and the code of
 * its operators, and the kernels for one or more architectures. */
typedef struct wf_blob wf_blob;

enum { WF_MAX_BLOB_ARCHS = 64 };

/* With an `arch_count` of 0, the blob is for the plan's own architecture. Any other is built as by
 * wf_*_build. It needs no GPU. */
wf_status wf_plan_serialize(const wf_plan* plan, const uint32_t* archs, uint32_t arch_count,
                            wf_blob** blob);

/* The bytes last as long as the blob. Each of the results may be null. */
wf_status wf_blob_query(const wf_blob* blob, const void** data, uint64_t* size);

void wf_blob_cleanup(wf_blob* blob);

/* A plan for a GPU of architecture `arch`, from a blob's bytes at any alignment. An `arch` of 0 is
 * that of wf_device_arch, or with no GPU the blob's first.
 *
 * If the blob has this release's kernels for such a GPU, NVRTC and nvJitLink are not needed.
 * Otherwise the plan is built from the blob's desc, or the call fails with WF_ERROR_NO_COMPILER. So
 * a blob opens in every later release.
 *
 * A damaged blob is WF_ERROR_INVALID_ARGUMENT, and one of a later format WF_ERROR_UNSUPPORTED. The
 * checksum finds accidents, not forgeries: a blob is code, and is trusted as operators are. */
wf_status wf_plan_deserialize(const void* data, uint64_t size, uint32_t arch, wf_plan** plan);

#ifdef __cplusplus
}
#endif

#endif
