#include "model/trace.h"

#include <nvtx3/nvToolsExt.h>

namespace wf {
namespace {

nvtxDomainHandle_t trace_domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("Warpfold");
  return domain;
}

}  // namespace

TraceRange::TraceRange(const char* name) {
  const nvtxEventAttributes_t event{.version = NVTX_VERSION,
                                    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {.ascii = name}};
  nvtxDomainRangePushEx(trace_domain(), &event);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(trace_domain()); }

}  // namespace wf
