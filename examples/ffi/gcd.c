/* The greatest common divisor of some numbers, with an operator given as source. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpfold/warpfold.h>

static const char kSource[] =
    "extern \"C\" __device__ void gcd(const int* a, const int* b, int* out) {"
    "  int x = *a, y = *b; while (y) { int r = x % y; x = y; y = r; } *out = x; }";

static void check(wf_status status) {
  if (status == WF_OK) return;
  fprintf(stderr, "%s\n", wf_last_error());
  exit(1);
}

static int run(const wf_plan* plan) {
  const int numbers[] = {84, 126, 210, 0};
  int* shared = NULL;
  if (cudaMallocHost((void**)&shared, sizeof numbers) != cudaSuccess) return 1;
  void* in = memcpy(shared, numbers, sizeof numbers);
  void* out = &shared[3];
  const wf_reduce_args args = {.struct_size = sizeof args, .in = &in, .out = &out, .count = 3};
  check(wf_reduce_compute(plan, &args));
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("gcd = %d\n", shared[3]);
  return cudaFreeHost(shared) != cudaSuccess;
}

int main(void) {
  wf_build_options options = {.struct_size = sizeof options};
  const int has_gpu = wf_device_arch(&options.arch) == WF_OK;
  if (!has_gpu) options.arch = 90;

  wf_op* gcd = NULL;
  wf_iter* ints = NULL;
  wf_plan* plan = NULL;
  const wf_op_desc op = {
      .struct_size = sizeof op, .name = "gcd", .code = kSource, .format = WF_CODE_SOURCE};
  check(wf_op_create(&op, &gcd));
  check(wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints));
  const wf_reduce_desc desc = {
      .struct_size = sizeof desc, .in = ints, .out = ints, .op = gcd, .options = &options};
  check(wf_reduce_build(&desc, &plan));
  wf_iter_cleanup(ints);
  wf_op_cleanup(gcd);

  if (!has_gpu) puts("No GPU: nothing was launched.");
  const int failed = has_gpu && run(plan);
  wf_plan_cleanup(plan);
  return failed;
}
