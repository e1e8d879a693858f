/* A program that was written against release 0.1. It builds every algorithm, and with a GPU runs
 * each and checks its result. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "warpfold-0.1.h"

#define REQUIRE(holds) \
  if (!(holds)) fprintf(stderr, "line %d: %s; %s\n", __LINE__, #holds, wf_last_error()), exit(1)

/* The plan that runs has been through a blob. */
#define RUN(name, desc_fields, args_fields)                                              \
  {                                                                                      \
    const wf_##name##_desc desc = {sizeof desc, LIST desc_fields, .options = &options};  \
    wf_##name##_args args = {sizeof args, LIST args_fields};                             \
    wf_plan* plan = NULL;                                                                \
    REQUIRE(wf_##name##_build(&desc, &plan) == WF_OK);                                   \
    plan = through_a_blob(plan);                                                         \
    REQUIRE(wf_##name##_temp_size(plan, &args, &args.temp_size) == WF_OK);               \
    REQUIRE(wf_##name##_compute(plan, &args) == (has_gpu ? WF_OK : WF_ERROR_NO_DEVICE)); \
    REQUIRE(!has_gpu || cudaDeviceSynchronize() == cudaSuccess);                         \
    wf_plan_cleanup(plan);                                                               \
  }
#define LIST(...) __VA_ARGS__
#define EXPECT(array, ...) \
  REQUIRE(!has_gpu || memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static wf_plan* through_a_blob(wf_plan* plan) {
  wf_blob* blob = NULL;
  const void* bytes = NULL;
  uint64_t size = 0;
  REQUIRE(wf_plan_serialize(plan, NULL, 0, &blob) == WF_OK);
  wf_plan_cleanup(plan);
  REQUIRE(wf_blob_query(blob, &bytes, &size) == WF_OK);
  REQUIRE(wf_plan_deserialize(bytes, size, 0, &plan) == WF_OK);
  wf_blob_cleanup(blob);
  return plan;
}

int main(void) {
  wf_build_options options = {sizeof options};
  const int has_gpu = wf_device_arch(&options.arch) == WF_OK;
  if (!has_gpu) options.arch = 90;
  REQUIRE(wf_version() >= 100);

  int host[4][16] = {{3, 0, 3, 3, 1, 2}, {1, 2, 2, 5, 7, 9}};
  char* memory = (char*)host;
  if (has_gpu) {
    REQUIRE(cudaMallocHost((void**)&memory, sizeof host) == cudaSuccess);
    memcpy(memory, host, sizeof host);
  }
  void* in = memory;
  void* sorted = memory + sizeof host[0];
  void* out = memory + 2 * sizeof host[0];
  void* more = memory + 3 * sizeof host[0];
  void* count = (int*)more + 15;

  wf_iter* ints = NULL;
  wf_iter* views = NULL;
  wf_type* address = NULL;
  wf_op* mark = NULL;
  const wf_op* plus = wf_op_builtin(WF_PLUS);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints) == WF_OK);
  REQUIRE(wf_iter_view_create(wf_type_builtin(WF_I32), &views) == WF_OK);
  REQUIRE(wf_type_opaque_create(8, 8, &address) == WF_OK);
  const wf_op_desc mark_desc = {
      sizeof mark_desc, "mark",
      "extern \"C\" __device__ void mark(int* const* to, const int* a) { (*to)[*a] = -1; }",
      .format = WF_CODE_SOURCE, .state = address};
  REQUIRE(wf_op_create(&mark_desc, &mark) == WF_OK);
  const int64_t shape[] = {2, 3};
  const int32_t axis = 0;
  wf_view matrix = {sizeof matrix, in, shape, NULL, 2};
  void* view = &matrix;

  RUN(reduce, (ints, ints, plus), (&in, &out, 6));
  EXPECT(out, 12);
  RUN(reduce, (views, ints, wf_op_builtin(WF_MAX), .domain = WF_DOMAIN_AXES),
      (&view, &out, .axes = &axis, .axis_count = 1));
  EXPECT(out, 3, 1, 3);
  RUN(scan, (ints, ints, plus, .flags = WF_SCAN_EXCLUSIVE), (&in, &out, 6));
  EXPECT(out, 0, 3, 3, 6, 9, 10);
  RUN(transform, (ints, ints, plus, ints), (&in, &out, 6, .second = &sorted));
  EXPECT(out, 4, 2, 5, 8, 8, 11);
  RUN(for_each, (ints, mark), (&in, 6, .op_state = &out));
  EXPECT(out, -1, -1, -1, -1, 8, 11);
  RUN(select, (ints, ints, ints), (&in, &out, &count, 6));
  EXPECT(out, 3, 3, 3, 1, 2);
  EXPECT(count, 5);
  RUN(find_all, (ints, ints, ints, .index_flags = WF_INDEX_BASE_1), (&in, &out, &count, 6));
  EXPECT(out, 1, 3, 4, 5, 6);
  RUN(unique, (ints, ints, ints), (&in, &out, &count, 6));
  EXPECT(out, 3, 0, 3, 1, 2);
  RUN(reduce_by_key, (ints, ints, ints, ints), (&in, &out, &more, &count, 6));
  EXPECT(more, 1, 1, 2, 1, 1);
  RUN(histogram, (ints, ints, .binning = WF_BINS_INDEX), (&in, &out, 6, 4));
  EXPECT(out, 1, 1, 1, 3);
  RUN(search, (ints, ints, ints, .index_flags = WF_INDEX_BASE_1), (&sorted, &in, &out, 6, 6));
  EXPECT(out, 4, 1, 4, 4, 1, 2);
  RUN(sort, (ints, ints, NULL, ints, .flags = WF_SORT_DESCENDING), (&in, &out, NULL, &more, 6));
  EXPECT(out, 3, 3, 3, 2, 1, 0);
  EXPECT(more, 0, 2, 3, 5, 4, 1);
  RUN(top_k, (ints, ints, .flags = WF_TOP_K_SMALLEST), (&in, &out, NULL, 6, 2));
  EXPECT(out, 0, 1);
  RUN(merge, (ints, ints, ints), (&sorted, &sorted, &out, 2, 4));
  EXPECT(out, 1, 1, 2, 2, 2, 5);

  wf_cache_stats stats = {sizeof stats};
  REQUIRE(wf_cache_get_stats(&stats) == WF_OK && stats.memory_entries > 0);
  wf_op_cleanup(mark);
  wf_type_cleanup(address);
  wf_iter_cleanup(views);
  wf_iter_cleanup(ints);
  puts(has_gpu ? "every result is right" : "No GPU: nothing was launched.");
  return 0;
}
