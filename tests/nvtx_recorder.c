/* A profiler for NVTX_INJECTION64_PATH, which prints each range as it opens and closes. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

static char ours;

static nvtxDomainHandle_t create(const char* name) {
  return strcmp(name, "Warpfold") == 0 ? (nvtxDomainHandle_t)&ours : NULL;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return domain != NULL ? fprintf(stderr, "%s(", event->message.ascii) : 0;
}

static int pop(nvtxDomainHandle_t domain) { return domain != NULL ? fputs(")", stderr) : 0; }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const NvtxExportTableCallbacks* callbacks = export_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
