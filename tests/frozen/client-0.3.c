/* A program that uses what release 0.3 added: selection by rank, groups, the order-free sum,
 * windows, and more ways to scan and to search. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "warpfold-0.3.h"

#define REQUIRE(holds) \
  if (!(holds)) fprintf(stderr, "line %d: %s; %s\n", __LINE__, #holds, wf_last_error()), exit(1)
#define EXPECT(type, array, ...) \
  REQUIRE(!has_gpu || memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})) == 0)
#define SLOT(address) ((void*[]){address})
#define FIELDS(...) __VA_ARGS__
/* Builds a plan, and runs it once with the library's own temp storage. */
#define RUN(name, desc_fields, args_fields)                                               \
  do {                                                                                    \
    const wf_##name##_desc desc = {sizeof desc, .options = &options, FIELDS desc_fields}; \
    const wf_##name##_args args = {sizeof args, FIELDS args_fields};                      \
    wf_plan* plan = NULL;                                                                 \
    uint64_t size = 0;                                                                    \
    REQUIRE(wf_##name##_build(&desc, &plan) == WF_OK);                                    \
    REQUIRE(wf_##name##_temp_size(plan, &args, &size) == WF_OK);                          \
    REQUIRE(wf_##name##_compute(plan, &args) == (has_gpu ? WF_OK : WF_ERROR_NO_DEVICE));  \
    REQUIRE(!has_gpu || cudaDeviceSynchronize() == cudaSuccess);                          \
    wf_plan_cleanup(plan);                                                                \
  } while (0)

typedef struct Memory {
  float in[6], out[6];
  int labels[6], offsets[3], ks[2], places[6], others[6], found;
} Memory;

static int has_gpu;
static wf_build_options options = {sizeof options};
static wf_iter *floats, *ints;

static void select_by_rank(Memory* memory) {
  RUN(top_k,
      (.keys = floats, .out_keys = floats, .values = ints, .out_values = ints, .line_k = ints,
       .domain = WF_DOMAIN_SEGMENTS, .offsets = ints, .flags = WF_TOP_K_UNSORTED),
      (.keys = SLOT(memory->in), .out_keys = SLOT(memory->out), .values = SLOT(memory->labels),
       .out_values = SLOT(memory->places), .line_k = SLOT(memory->ks), .count = 6, .k = 2,
       .offsets = SLOT(memory->offsets), .segment_count = 2));
  EXPECT(float, memory->out, 3, 0, 6, 4);
  EXPECT(int, memory->places, 0, 0, 7, 1);

  const uint64_t ranks[] = {2, 5};
  RUN(nth,
      (.keys = floats, .out_keys = floats, .out_indices = ints,
       .flags = WF_NTH_PAIRS | WF_NTH_PROPAGATE_NAN),
      (.keys = SLOT(memory->in), .out_keys = SLOT(memory->out), .out_indices = SLOT(memory->places),
       .count = 6, .ranks = ranks, .ranks_per_line = 2));
  EXPECT(float, memory->out, 2, 3, 6, 6);
  EXPECT(int, memory->places, 4, 1, 3, 3);
}

static void group(Memory* memory) {
  const wf_op* plus = wf_op_builtin(WF_PLUS);
  RUN(reduce,
      (.in = floats, .out = floats, .op = wf_op_builtin(WF_ORDER_FREE_PLUS),
       .domain = WF_DOMAIN_LABELS, .labels = ints),
      (.in = SLOT(memory->in), .out = SLOT(memory->out), .count = 6, .labels = SLOT(memory->labels),
       .group_count = 3));
  EXPECT(float, memory->out, 5, 7, 0);

  /* The rows 1 and 2 of three, with the labels 1 and 0. */
  const int64_t shape[] = {3, 2};
  const int32_t axis = 0;
  RUN(reduce,
      (.in = floats, .out = floats, .op = plus, .domain = WF_DOMAIN_LABELS, .labels = ints,
       .gather = ints, .flags = WF_REDUCE_ALONG_AXIS | WF_REDUCE_NONDETERMINISTIC),
      (.in = SLOT(memory->in), .out = SLOT(memory->out), .count = 2, .shape = shape, .rank = 2,
       .axes = &axis, .axis_count = 1, .labels = SLOT(memory->labels), .group_count = 2,
       .gather = SLOT(memory->ks)));
  EXPECT(float, memory->out, 2, 4, 2, 6);

  RUN(scan,
      (.in = floats, .out = floats, .op = plus, .domain = WF_DOMAIN_SEGMENTS, .offsets = ints,
       .flags = WF_SCAN_ALONG_AXIS),
      (.in = SLOT(memory->in), .out = SLOT(memory->out), .shape = shape, .rank = 2,
       .offsets = SLOT(memory->offsets), .segment_count = 1));
  EXPECT(float, memory->out, 1, 3, 3, 9);

  RUN(scan, (.in = ints, .out = ints, .op = plus, .keys = ints),
      (.in = SLOT(memory->offsets), .out = SLOT(memory->places), .count = 3,
       .keys = SLOT(memory->others)));
  EXPECT(int, memory->places, 0, 2, 8);

  const uint64_t capacity = 4;
  RUN(group_by,
      (.keys = ints, .out_count = ints, .out_keys = ints, .out_labels = ints, .values = floats,
       .op = wf_op_builtin(WF_MAX), .out_values = floats),
      (.keys = SLOT(memory->labels), .out_count = SLOT(&memory->found),
       .out_keys = SLOT(memory->others), .out_labels = SLOT(memory->places), .count = 6,
       .capacity = &capacity, .values = SLOT(memory->in), .out_values = SLOT(memory->out)));
  REQUIRE(!has_gpu || memory->found == 3);
  EXPECT(int, memory->others, 0, 1, 7);
  EXPECT(int, memory->places, 1, 0, 1, 2, 0, 1);
  EXPECT(float, memory->out, 3, 4, 6);
}

static void along_lines(Memory* memory) {
  const wf_op* plus = wf_op_builtin(WF_PLUS);
  const int64_t shape[] = {2, 3};
  RUN(rolling, (.in = floats, .out = floats, .op = plus),
      (.in = SLOT(memory->in), .out = SLOT(memory->out), .before = 1, .after = 1, .shape = shape,
       .rank = 2, .axis = -1));
  EXPECT(float, memory->out, 4, 6, 5, 8, 12, 6);

  RUN(scan,
      (.in = floats, .out = floats, .op = plus, .init = ints, .domain = WF_DOMAIN_AXES,
       .flags = WF_SCAN_REVERSE),
      (.in = SLOT(memory->in), .out = SLOT(memory->out), .init = SLOT(memory->ks), .shape = shape,
       .rank = 2, .axis = 1));
  EXPECT(float, memory->out, 7, 6, 3, 14, 8, 6);

  /* The lines 1, 3 and 2, 6, with the needles 6 and 2. */
  RUN(search, (.sorted = floats, .needles = floats, .out = ints, .flags = WF_SEARCH_UPPER_BOUND),
      (.sorted = SLOT(memory->in), .needles = SLOT(memory->in + 3), .out = SLOT(memory->places),
       .count = 2, .needle_count = 1, .line_count = 2));
  EXPECT(int, memory->places, 2, 1);
}

int main(void) {
  has_gpu = wf_device_arch(&options.arch) == WF_OK;
  if (!has_gpu) options.arch = 90;
  REQUIRE(wf_version() >= 300);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_F32), &floats) == WF_OK);
  REQUIRE(wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints) == WF_OK);

  Memory host = {
      {1, 3, 2, 6, 2, 4}, .labels = {1, 0, 1, 7, 0, 1}, .offsets = {0, 2, 6}, .ks = {1, 2}};
  Memory* memory = &host;
  if (has_gpu) {
    REQUIRE(cudaMallocHost((void**)&memory, sizeof host) == cudaSuccess);
    *memory = host;
  }
  select_by_rank(memory);
  group(memory);
  along_lines(memory);
  wf_iter_cleanup(ints);
  wf_iter_cleanup(floats);
  puts(has_gpu ? "every result is right" : "No GPU: nothing was launched.");
  return 0;
}
