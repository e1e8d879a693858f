/* The caches of compiled code, in memory and on disk. No call here affects a live plan. */
#ifndef WARPFOLD_CACHE_H
#define WARPFOLD_CACHE_H

#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_cache_stats {
  uint64_t struct_size;
  /* Since the process started. A hit is a plan, policy, compiled fragment or linked image. */
  uint64_t memory_hits;
  uint64_t disk_hits;
  uint64_t compiles; /* runs of NVRTC */
  uint64_t links;    /* images linked, each with all the kernels of a plan */
  /* Now. */
  uint64_t memory_entries;
  uint64_t memory_bytes;
  uint64_t disk_entries;
  uint64_t disk_bytes;
} wf_cache_stats;

/* Fills `stats`, whose struct_size the caller has set. It walks the cache folder. */
wf_status wf_cache_get_stats(wf_cache_stats* stats);

enum { WF_CACHE_MEMORY = 1, WF_CACHE_DISK = 2 };

/* Empties the caches in `which`, a set of WF_CACHE_*. Files that are not entries stay. */
wf_status wf_cache_clear(uint32_t which);

typedef struct wf_cache_config {
  uint64_t struct_size;
  /* Null for $WARPFOLD_CACHE_DIR, else $XDG_CACHE_HOME/warpfold, else ~/.cache/warpfold. */
  const char* directory;
  uint64_t memory_limit; /* bytes; 0 for 64 MiB */
  uint64_t disk_limit;   /* bytes; 0 for 1 GiB */
  uint32_t disabled;     /* a set of WF_CACHE_* */
  uint32_t reserved;
} wf_cache_config;

/* Replaces the whole configuration, for the process. */
wf_status wf_cache_configure(const wf_cache_config* config);

/* A binding can keep what its own compiler makes in the disk cache, under the same folder, limit
 * and checksums. `key` is any bytes that name the entry, and should hold the binding's name and all
 * that the data depends on. As with any entry, the data may be gone by the next call. */
wf_status wf_cache_put(const void* key, uint64_t key_size, const void* data, uint64_t size);

/* Gives the data as a blob, which the caller cleans up. A miss is WF_OK, with a null blob. */
wf_status wf_cache_get(const void* key, uint64_t key_size, wf_blob** blob);

#ifdef __cplusplus
}
#endif

#endif
