/* The cross-entropy of each row of logits with its target class, in one kernel that reads them
 * once. A target of -100 is ignored. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <warpfold/warpfold.h>

enum { kRows = 300, kClasses = 1001, kIgnored = -100 };

/* <warpfold/reduce_map.h> says what each map is given. A map declares as much of that as it needs.
 */
static const char kMaps[] =
    "struct Item { float logit; int target; long long position; };"
    "struct Results { float top, total, picked; };"
    "extern \"C\" void power(const Item* x, const float* top, float* out) {"
    "  *out = expf(x->logit - *top);"
    "}"
    "extern \"C\" void pick(const Item* x, const void*, float* out) {"
    "  *out = x->position == x->target ? x->logit : 0;"
    "}"
    "extern \"C\" void loss(const int* target, const Results* r, float* out) {"
    "  *out = *target == -100 ? 0 : r->top - r->picked + logf(r->total);"
    "}";

static void require(int holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "cross_entropy: %s\n", otherwise);
  exit(1);
}

static void check(wf_status status) { require(status == WF_OK, wf_last_error()); }
static void check_cuda(cudaError_t error) {
  require(error == cudaSuccess, cudaGetErrorString(error));
}

static wf_op* map_named(const char* name) {
  const wf_op_desc desc = {.struct_size = sizeof desc,
                           .name = name,
                           .code = kMaps,
                           .size = sizeof kMaps - 1,
                           .format = WF_CODE_SOURCE};
  wf_op* op = NULL;
  check(wf_op_create(&desc, &op));
  return op;
}

static wf_plan* build(void) {
  wf_iter *floats = NULL, *ints = NULL;
  check(wf_iter_pointer_create(wf_type_builtin(WF_F32), &floats));
  check(wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints));
  wf_op *power = map_named("power"), *pick = map_named("pick"), *loss = map_named("loss");
  const wf_stage top = {.struct_size = sizeof top, .op = wf_op_builtin(WF_MAX)};
  const wf_stage total = {.struct_size = sizeof total, .op = wf_op_builtin(WF_PLUS), .map = power};
  const wf_stage picked = {.struct_size = sizeof picked, .op = wf_op_builtin(WF_PLUS), .map = pick};
  const wf_stage* const stages[] = {&top, &total, &picked};
  const wf_reduce_map_desc desc = {.struct_size = sizeof desc,
                                   .in = floats,
                                   .stages = stages,
                                   .stage_count = 3,
                                   .domain = WF_DOMAIN_AXES,
                                   .line_out = floats,
                                   .line_map = loss,
                                   .per_line = ints};
  wf_plan* plan = NULL;
  check(wf_reduce_map_build(&desc, &plan));
  wf_op_cleanup(power);
  wf_op_cleanup(pick);
  wf_op_cleanup(loss);
  wf_iter_cleanup(floats);
  wf_iter_cleanup(ints);
  return plan;
}

static void* on_device(const void* host, size_t size) {
  void* device = NULL;
  check_cuda(cudaMalloc(&device, size));
  check_cuda(cudaMemcpy(device, host, size, cudaMemcpyHostToDevice));
  return device;
}

int main(void) {
  static float logits[kRows][kClasses], losses[kRows];
  static int targets[kRows];
  for (int row = 0; row < kRows; ++row) {
    targets[row] = row % 5 == 0 ? kIgnored : row * 37 % kClasses;
    for (int i = 0; i < kClasses; ++i) logits[row][i] = 9 * sinf((float)(row * kClasses + i));
  }
  void* const in = on_device(logits, sizeof logits);
  void* const per_line = on_device(targets, sizeof targets);
  void* const line_out = on_device(losses, sizeof losses);

  wf_plan* const plan = build();
  const int64_t shape[] = {kRows, kClasses};
  const int32_t last = -1;
  const wf_reduce_map_args args = {.struct_size = sizeof args,
                                   .in = &in,
                                   .line_out = &line_out,
                                   .per_line = &per_line,
                                   .shape = shape,
                                   .axes = &last,
                                   .rank = 2,
                                   .axis_count = 1};
  check(wf_reduce_map_compute(plan, &args));
  check_cuda(cudaMemcpy(losses, line_out, sizeof losses, cudaMemcpyDeviceToHost));

  for (int row = 0; row < kRows; ++row) {
    double total = 0;
    for (int i = 0; i < kClasses; ++i) total += exp((double)logits[row][i]);
    const double wanted = targets[row] == kIgnored ? 0 : log(total) - logits[row][targets[row]];
    require(fabs(losses[row] - wanted) < 1e-5, "a loss differs from the host's");
  }
  printf("the losses of %d rows agree with the host's\n", kRows);
  wf_plan_cleanup(plan);
  check_cuda(cudaFree(in));
  check_cuda(cudaFree(per_line));
  check_cuda(cudaFree(line_out));
  return 0;
}
