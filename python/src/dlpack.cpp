#include "dlpack.h"

namespace wfpy {
namespace {

// DLManagedTensor.
struct Unversioned {
  nb::dlpack::dltensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

// DLManagedTensorVersioned. Another major version may move all that follows the deleter.
struct Versioned {
  uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// DLPACK_FLAG_BITMASK_READ_ONLY and DLPACK_FLAG_BITMASK_IS_COPIED.
constexpr uint64_t kReadOnly = 1, kCopied = 2;

// Null if the capsule has another name.
template <class Managed>
std::shared_ptr<Managed> consume(nb::handle capsule, const char* name, const char* used_name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
  PyCapsule_SetName(capsule.ptr(), used_name);
  return {managed, [](Managed* done) {
            if (done->deleter != nullptr) done->deleter(done);
          }};
}

}  // namespace

BorrowedTensor consume_capsule(nb::handle capsule) {
  if (auto managed = consume<Versioned>(capsule, "dltensor_versioned", "used_dltensor_versioned")) {
    if (managed->major != 1)
      nb::raise_type_error("the array has version %u of DLPack, not 1", managed->major);
    // What is written to a copy would never reach the caller's array.
    return {&managed->tensor, (managed->flags & (kReadOnly | kCopied)) != 0, managed};
  }
  if (auto managed = consume<Unversioned>(capsule, "dltensor", "used_dltensor"))
    return {&managed->tensor, false, managed};
  throw nb::type_error("the array's __dlpack__ did not return an unused DLPack capsule");
}

}  // namespace wfpy
