#include "driver/kernel.h"

#include "driver/api.h"

namespace wf {

Kernel::~Kernel() {
  if (library_ == nullptr) return;
  // The driver lets the library's launches finish before it frees their code.
  const RelaxedCapture relaxed;
  driver().cuLibraryUnload(library_);
}

CUkernel Kernel::handle() const {
  if (CUkernel known = handle_.load(std::memory_order_acquire)) return known;
  const std::lock_guard lock(mutex_);
  const RelaxedCapture relaxed;
  if (library_ == nullptr) {
    CUlibrary library = nullptr;
    const std::string& image = simulated() ? ptx_ : cubin_;
    check(driver().cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr,
                                     0),
          "loading " + name_);
    library_ = library;
  }
  CUkernel kernel = nullptr;
  check(driver().cuLibraryGetKernel(&kernel, library_, name_.c_str()), "finding a kernel");
  handle_.store(kernel, std::memory_order_release);
  return kernel;
}

void Kernel::load() const {
  const RelaxedCapture relaxed;
  CUfunction function = nullptr;
  check(driver().cuKernelGetFunction(&function, handle()), "loading a kernel into the context");
}

void Kernel::launch(const StreamContext& context, LaunchShape shape, void** parameters) const {
  const CUresult result = driver().cuLaunchKernel(
      reinterpret_cast<CUfunction>(handle()), shape.blocks, 1, 1, shape.threads, 1, 1,
      shape.shared_bytes, static_cast<CUstream>(context.stream()), parameters, nullptr);
  if (result != CUDA_SUCCESS) driver().refuse(result, "launching " + name_);
}

}  // namespace wf
