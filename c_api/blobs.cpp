#include "registry/blobs.h"

#include "boundary.h"

using namespace wf;

wf_status wf_plan_serialize(const wf_plan* plan, const uint32_t* archs, uint32_t arch_count,
                            wf_blob** blob) {
  return create(blob, "blob", [&] {
    const Plan& built = plan_of(plan);
    const Blob stored = store_plan(built, list_of(archs, arch_count, WF_MAX_BLOB_ARCHS, "archs"));
    return new wf_blob{wf_blob::kTag, stored.encode()};
  });
}

wf_status wf_blob_query(const wf_blob* blob, const void** data, uint64_t* size) {
  return guard([&] {
    const std::string& bytes = unwrap<wf_blob>(blob, "blob").bytes;
    if (data != nullptr) *data = bytes.data();
    if (size != nullptr) *size = bytes.size();
  });
}

void wf_blob_cleanup(wf_blob* blob) {
  if (is_a<wf_blob>(blob)) delete blob;
}

wf_status wf_plan_deserialize(const void* data, uint64_t size, uint32_t arch, wf_plan** plan) {
  const TraceRange range(__func__);
  return create(plan, "plan", [&] {
    const Blob blob = Blob::decode({static_cast<const char*>(required(data, "data")), size});
    return wrap(restore_plan(blob, arch));
  });
}
