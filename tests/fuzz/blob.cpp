// libFuzzer on wf_plan_deserialize. It is run with no compiler, so that no input takes long.
#include <warpfold/warpfold.h>

#include <cstdio>
#include <cstdlib>

#include "blobs.h"

// An input that starts as an index does is given a header, since none would pass a checksum.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string kAttachments(200'000, 'x');
  const std::string input(data, size);
  const std::string blob = input.starts_with('{') ? client::sealed(input, kAttachments) : input;
  wf_plan* plan = nullptr;
  wf_blob* again = nullptr;
  const char* json = nullptr;
  const wf_status status = wf_plan_deserialize(blob.data(), blob.size(), 0, &plan);
  const bool sound = status == WF_OK ? wf_plan_describe(plan, &json) == WF_OK &&
                                           wf_plan_serialize(plan, nullptr, 0, &again) == WF_OK
                                     : status != WF_ERROR_INTERNAL && plan == nullptr;
  if (!sound) {
    std::fputs(wf_last_error(), stderr);
    std::abort();
  }
  wf_blob_cleanup(again);
  wf_plan_cleanup(plan);
  return 0;
}
