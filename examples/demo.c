/* Finds the bounding box of many rectangles, with an operator given as LTO-IR.
 * Usage: demo bounds.ltoir CACHE_FOLDER */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <warpfold/warpfold.h>

#include "bounds.h"

enum { kCountOnGpu = 1 << 26, kCountSimulated = 1 << 22, kRuns = 20 };

static void require(int holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "demo: %s\n", otherwise);
  exit(1);
}

static void check(wf_status status) { require(status == WF_OK, wf_last_error()); }
static void check_cuda(cudaError_t error) {
  require(error == cudaSuccess, cudaGetErrorString(error));
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static wf_op* load_operator(const char* path) {
  static char code[1 << 20];
  FILE* file = fopen(path, "rb");
  require(file != NULL, "cannot open the operator's file");
  const wf_op_desc desc = {.struct_size = sizeof desc,
                           .name = "enclose",
                           .code = code,
                           .size = fread(code, 1, sizeof code, file),
                           .format = WF_CODE_LTOIR,
                           .flags = WF_OP_COMMUTATIVE};
  fclose(file);
  wf_op* op = NULL;
  check(wf_op_create(&desc, &op));
  return op;
}

static wf_plan* timed_build(const char* label, const wf_reduce_desc* desc) {
  wf_plan* plan = NULL;
  const double start = seconds();
  check(wf_reduce_build(desc, &plan));
  printf("%-24s %10.4f ms\n", label, (seconds() - start) * 1e3);
  return plan;
}

/* Fills device memory with random rectangles, and returns the box around them. */
static Bounds scatter(void* device, size_t count) {
  Bounds* items = malloc(count * sizeof(Bounds));
  require(items != NULL, "out of host memory");
  Bounds all = {0, 0, 0, 0};
  for (size_t i = 0; i < count; ++i) {
    const float x = (float)(drand48() - 0.5);
    const float y = (float)(drand48() - 0.5);
    const Bounds item = items[i] = (Bounds){x, y, x + y * y, y + x * x};
    if (item.left < all.left) all.left = item.left;
    if (item.bottom < all.bottom) all.bottom = item.bottom;
    if (item.right > all.right) all.right = item.right;
    if (item.top > all.top) all.top = item.top;
  }
  check_cuda(cudaMemcpy(device, items, count * sizeof(Bounds), cudaMemcpyHostToDevice));
  free(items);
  return all;
}

static void time_reduce(const wf_plan* plan, const wf_reduce_args* args) {
  const double start = seconds();
  for (int i = 0; i < kRuns; ++i) check(wf_reduce_compute(plan, args));
  check_cuda(cudaDeviceSynchronize());
  const double each = (seconds() - start) / kRuns;
  printf("%-24s %10.4f ms, %.0f GB/s\n", "reduce of 1 GiB", each * 1e3,
         args->count * sizeof(Bounds) / each / 1e9);
}

static void run(const wf_plan* plan) {
  const char* description = NULL;
  check(wf_plan_describe(plan, &description));
  const int simulated = strstr(description, "\"simulated\": true") != NULL;
  const size_t count = simulated ? kCountSimulated : kCountOnGpu;
  void* items = NULL;
  void* result = NULL;
  check_cuda(cudaMalloc(&items, count * sizeof(Bounds)));
  check_cuda(cudaMallocHost(&result, sizeof(Bounds)));
  const Bounds expected = scatter(items, count);

  wf_reduce_args args = {.struct_size = sizeof args, .in = &items, .out = &result, .count = count};
  check(wf_reduce_temp_size(plan, &args, &args.temp_size));
  check_cuda(cudaMalloc(&args.temp, args.temp_size));
  check(wf_reduce_compute(plan, &args));
  check_cuda(cudaDeviceSynchronize());
  const Bounds found = *(const Bounds*)result;
  require(found.left == expected.left && found.bottom == expected.bottom &&
              found.right == expected.right && found.top == expected.top,
          "the result differs from the CPU's");
  printf("(%g, %g) to (%g, %g), as on the CPU\n", found.left, found.bottom, found.right, found.top);

  if (simulated) {
    printf("Simulated: the kernel reduced %zu rectangles on the CPU, so it was not timed.\n",
           count);
  } else {
    time_reduce(plan, &args);
  }
  check_cuda(cudaFree(args.temp));
  check_cuda(cudaFreeHost(result));
  check_cuda(cudaFree(items));
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: demo bounds.ltoir CACHE_FOLDER");
  wf_build_options options = {.struct_size = sizeof options};
  check(wf_device_arch(&options.arch));

  /* An empty cache of its own, so that the first build is cold. */
  const wf_cache_config cache = {.struct_size = sizeof cache, .directory = argv[2]};
  check(wf_cache_configure(&cache));
  check(wf_cache_clear(WF_CACHE_DISK));

  wf_type* type = NULL;
  wf_iter* rectangles = NULL;
  wf_op* op = load_operator(argv[1]);
  check(wf_type_opaque_create(sizeof(Bounds), _Alignof(Bounds), &type));
  check(wf_iter_pointer_create(type, &rectangles));
  const wf_reduce_desc desc = {.struct_size = sizeof desc,
                               .in = rectangles,
                               .out = rectangles,
                               .op = op,
                               .options = &options};

  printf("Building for sm_%u\n", options.arch);
  wf_plan_cleanup(timed_build("cold build", &desc));
  check(wf_cache_clear(WF_CACHE_MEMORY));
  wf_plan_cleanup(timed_build("build cached on disk", &desc));
  wf_plan* plan = timed_build("build cached in memory", &desc);
  wf_iter_cleanup(rectangles);
  wf_type_cleanup(type);
  wf_op_cleanup(op);

  run(plan);
  wf_plan_cleanup(plan);
  return 0;
}
