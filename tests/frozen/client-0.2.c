/* A program that uses what release 0.2 added: reduce-then-map, the 8-bit floats, thresholds in a
 * policy, and a binding's own cache entries. Its argument is blob-1-stages.wfplan. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "warpfold-0.2.h"

#define REQUIRE(holds) \
  if (!(holds)) fprintf(stderr, "line %d: %s; %s\n", __LINE__, #holds, wf_last_error()), exit(1)
#define EXPECT(type, array, ...) \
  REQUIRE(!has_gpu || memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})) == 0)

typedef struct Memory {
  float in[6], weights[3], out[6];
  int biases[2], places[2], offsets[3];
  unsigned char codes[6];
} Memory;

static int has_gpu;

static void run(wf_plan* plan, wf_reduce_map_args args) {
  const char* json = NULL;
  args.struct_size = sizeof args;
  REQUIRE(wf_reduce_map_explain(plan, &args, &json) == WF_OK && json[0] == '{');
  REQUIRE(wf_reduce_map_temp_size(plan, &args, &args.temp_size) == WF_OK);
  REQUIRE(wf_reduce_map_compute(plan, &args) == (has_gpu ? WF_OK : WF_ERROR_NO_DEVICE));
  REQUIRE(!has_gpu || cudaDeviceSynchronize() == cudaSuccess);
  wf_plan_cleanup(plan);
}

/* It holds the plan "rows" of manifest-1-stages.json. */
static void run_stored_plan(const char* path, uint32_t arch, Memory* memory) {
  static char bytes[1 << 20];
  FILE* file = fopen(path, "rb");
  REQUIRE(file != NULL);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  REQUIRE(fclose(file) == 0);
  wf_plan* plan = NULL;
  REQUIRE(wf_plan_deserialize(bytes, size, arch, &plan) == WF_OK);
  const float bonus = 100;
  run(plan, (wf_reduce_map_args){.in = (void*[]){memory->in},
                                 .out = (void*[]){memory->out},
                                 .line_out = (void*[]){memory->places},
                                 .per_position = (void*[]){memory->weights},
                                 .per_line = (void*[]){memory->biases},
                                 .map_state = &bonus,
                                 .shape = (int64_t[]){2, 3},
                                 .axes = (int32_t[]){-1},
                                 .rank = 2,
                                 .axis_count = 1});
  EXPECT(float, memory->out, 4, 106, 5, 107, 3, 4);
  EXPECT(int, memory->places, 1, 0);
}

static void run_on_segments(uint32_t arch, Memory* memory) {
  const wf_build_options options = {sizeof options, arch,
                                    .policy = "{\"short_lines\": {\"solo_items\": 2}}"};
  wf_iter *floats = NULL, *ints = NULL, *narrow = NULL, *narrower = NULL;
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_F32), &floats) == WF_OK);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints) == WF_OK);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_F8E4M3), &narrow) == WF_OK);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_F8E5M2), &narrower) == WF_OK);
  const wf_op_desc less_desc = {
      sizeof less_desc, "less",
      "extern \"C\" __device__ void less(const float* x, const float* top, float* out) {"
      "  *out = *top - *x; }",
      .format = WF_CODE_SOURCE};
  wf_op* less = NULL;
  REQUIRE(wf_op_create(&less_desc, &less) == WF_OK);
  const wf_stage top = {sizeof top, wf_op_builtin(WF_MAX), NULL, wf_type_builtin(WF_F32)};
  const wf_stage* stages[WF_MAX_STAGES] = {&top};
  const wf_reduce_map_desc desc = {sizeof desc,
                                   floats,
                                   stages,
                                   1,
                                   WF_DOMAIN_SEGMENTS,
                                   narrow,
                                   less,
                                   wf_type_builtin(WF_F32),
                                   narrower,
                                   .options = &options,
                                   .offsets = ints};
  wf_plan* plan = NULL;
  REQUIRE(wf_reduce_map_build(&desc, &plan) == WF_OK);
  run(plan, (wf_reduce_map_args){.in = (void*[]){memory->in},
                                 .out = (void*[]){memory->codes},
                                 .line_out = (void*[]){memory->places},
                                 .count = 6,
                                 .offsets = (void*[]){memory->offsets},
                                 .segment_count = 2});
  EXPECT(unsigned char, memory->codes, 0x40, 0, 0x48, 0, 0x48, 0x44); /* 2, 0, 4, 0, 4, 3 */
  EXPECT(unsigned char, memory->places, 0x42, 0x46);                  /* 3, 6 */
  wf_op_cleanup(less);
  wf_iter_cleanup(narrower);
  wf_iter_cleanup(narrow);
  wf_iter_cleanup(ints);
  wf_iter_cleanup(floats);
}

static void keep_bytes(void) {
  wf_blob* blob = NULL;
  const void* bytes = NULL;
  uint64_t size = 0;
  REQUIRE(wf_cache_get("client: absent", 14, &blob) == WF_OK && blob == NULL);
  REQUIRE(wf_cache_put("client: kept", 12, "bytes", 5) == WF_OK);
  REQUIRE(wf_cache_get("client: kept", 12, &blob) == WF_OK && blob != NULL);
  REQUIRE(wf_blob_query(blob, &bytes, &size) == WF_OK);
  REQUIRE(size == 5 && memcmp(bytes, "bytes", 5) == 0);
  wf_blob_cleanup(blob);
}

int main(int count, char** words) {
  uint32_t arch = 0;
  has_gpu = wf_device_arch(&arch) == WF_OK;
  if (!has_gpu) arch = 90;
  REQUIRE(count == 2 && wf_version() >= 200);

  Memory host = {{1, 3, 2, 6, 2, 3}, {1, 2, 0}, .biases = {10, 11}, .offsets = {0, 2, 6}};
  Memory* memory = &host;
  if (has_gpu) {
    REQUIRE(cudaMallocHost((void**)&memory, sizeof host) == cudaSuccess);
    *memory = host;
  }
  run_stored_plan(words[1], arch, memory);
  run_on_segments(arch, memory);
  keep_bytes();
  puts(has_gpu ? "every result is right" : "No GPU: nothing was launched.");
  return 0;
}
