/* Statuses, versions, and the rules of every call.
 *
 * Errors   A call that can fail returns a status, and wf_last_error() says why. A refused call has
 *          enqueued nothing, and has set the handle it would have returned to null. The library
 *          never prints or aborts.
 * Structs  Zero a struct, set struct_size to its sizeof, then set the fields that you need: zero is
 *          always the default. Structs grow only at the end. One from an older header is accepted;
 *          one from a newer header is, if the fields that this library does not know are zero.
 * Handles  Types, operators, iterators and plans are immutable. Every call copies what it is
 *          given, so handles can be cleaned up in any order. Cleaning up null does nothing.
 * Threads  Any call can be made from any thread, on any handle that is not being cleaned up. */
#ifndef WARPFOLD_CORE_H
#define WARPFOLD_CORE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WF_VERSION_MAJOR 0
#define WF_VERSION_MINOR 3
#define WF_VERSION_PATCH 0

typedef int32_t wf_status;
enum {
  WF_OK = 0,
  WF_ERROR_INVALID_ARGUMENT = 1,
  WF_ERROR_TYPE_MISMATCH = 2,
  WF_ERROR_LIMIT_EXCEEDED = 3,
  WF_ERROR_UNSUPPORTED = 4, /* a field, flag or enum value that this release does not know */
  WF_ERROR_TEMP_TOO_SMALL = 5,
  WF_ERROR_COMPILE = 6,
  WF_ERROR_LINK = 7,
  WF_ERROR_NO_COMPILER = 8, /* NVRTC or nvJitLink cannot be loaded */
  WF_ERROR_NO_DEVICE = 9,   /* no driver, or no GPU */
  WF_ERROR_WRONG_ARCH = 10, /* the plan was built for another architecture */
  WF_ERROR_CUDA = 11,       /* a driver call failed */
  WF_ERROR_OUT_OF_MEMORY = 12,
  WF_ERROR_INTERNAL = 13
};

/* The library's version, as major * 10000 + minor * 100 + patch. */
uint32_t wf_version(void);

/* The name of a status, such as "WF_ERROR_LINK". The string is static. */
const char* wf_status_name(wf_status status);

/* Why this thread's latest failed call failed, with the compiler's log if there is one. Never null.
 * The string lasts until this thread's next failure. */
const char* wf_last_error(void);

/* The architecture of the current context's GPU, else of the first GPU: 90 for sm_90. */
wf_status wf_device_arch(uint32_t* arch);

/* JSON: the driver and its GPUs, the compiler, the cache folder and the tuning file. A part that is
 * missing or broken has the key "error", and the tuning's "problems" are its entries that can never
 * apply. It loads and starts what it finds. Later releases may add keys. The string lasts until
 * this thread's next call that returns JSON. */
wf_status wf_describe_system(const char** json);

#ifdef __cplusplus
}
#endif

#endif
