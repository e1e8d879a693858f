/* Runs a plan that was compiled ahead of time. It needs neither NVRTC nor nvJitLink.
 *   warpfold compile plans.json sum --arch 80,90 --out .
 *   from_blob < sum.wfplan */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <warpfold/warpfold.h>

enum { kCount = 1000 };

static int fail(const char* why) {
  fprintf(stderr, "from_blob: %s\n", why);
  return 1;
}

int main(void) {
  static char blob[1 << 20];
  wf_plan* plan = NULL;
  if (wf_plan_deserialize(blob, fread(blob, 1, sizeof blob, stdin), 0, &plan) != WF_OK)
    return fail(wf_last_error());

  struct {
    int32_t items[kCount];
    int64_t sum;
  }* shared = NULL;
  if (cudaMallocHost((void**)&shared, sizeof *shared) == cudaSuccess) {
    for (int i = 0; i < kCount; ++i) shared->items[i] = i + 1;
    const wf_reduce_args args = {.struct_size = sizeof args,
                                 .in = (void*[]){shared->items},
                                 .out = (void*[]){&shared->sum},
                                 .count = kCount};
    if (wf_reduce_compute(plan, &args) != WF_OK) return fail(wf_last_error());
    if (cudaDeviceSynchronize() != cudaSuccess) return fail("the kernel failed");
    printf("sum = %lld\n", (long long)shared->sum);
  } else {
    puts("No GPU: nothing was launched.");
  }
  wf_plan_cleanup(plan);
  return 0;
}
