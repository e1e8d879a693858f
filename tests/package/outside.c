#include <stdio.h>
#include <warpfold/warpfold.h>

int main(void) {
  wf_iter* ints = NULL;
  wf_plan* plan = NULL;
  wf_iter_pointer_create(wf_type_builtin(WF_I32), &ints);
  const wf_build_options options = {.struct_size = sizeof options, .arch = 90};
  const wf_reduce_desc desc = {.struct_size = sizeof desc,
                               .in = ints,
                               .out = ints,
                               .op = wf_op_builtin(WF_PLUS),
                               .options = &options};
  const wf_status status = wf_reduce_build(&desc, &plan);
  printf("%s %s\n", wf_status_name(status), wf_last_error());
  wf_plan_cleanup(plan);
  wf_iter_cleanup(ints);
  return status;
}
