#include "driver/kernel.h"

#include "driver/api.h"

namespace wf {
namespace {

CUlaunchConfig config_of(const StreamContext& context, LaunchShape shape) {
  return {shape.blocks,
          1,
          1,
          shape.threads,
          1,
          1,
          shape.shared_bytes,
          static_cast<CUstream>(context.stream())};
}

}  // namespace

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
    if (driver_version() < 13000 && needs_cuda_13(cubin_)) {
      fail(Status::kNoCompiler,
           "{} was compiled by CUDA 13, but the driver serves only CUDA {}: build it with the "
           "NVRTC and nvJitLink of CUDA 12, or update the driver",
           name_, cuda_name(driver_version()));
    }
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

void Kernel::opt_in(const Device& device, uint32_t dynamic_bytes) const {
  const uint32_t room = device.block_shared_bytes() - static_shared_bytes_;
  if (dynamic_bytes > room) {
    fail(Status::kUnsupported,
         "{} needs {} bytes of shared memory, and this GPU has {}: build for sm_{}", name_,
         static_shared_bytes_ + dynamic_bytes, device.block_shared_bytes(), device.arch);
  }
  const uint64_t bit = device.handle < 64 ? uint64_t{1} << device.handle : 0;
  if ((opted_in_.load(std::memory_order_acquire) & bit) != 0) return;
  const RelaxedCapture relaxed;
  check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      static_cast<int>(room), handle(), device.handle),
        "asking for shared memory");
  if (device.arch >= 90) {
    check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1,
                                        handle(), device.handle),
          "asking for large clusters");
  }
  opted_in_.fetch_or(bit, std::memory_order_release);
}

bool Kernel::fits_cluster(const StreamContext& context, LaunchShape shape) const {
  opt_in(context.device(), shape.shared_bytes);
  auto* const function = reinterpret_cast<CUfunction>(handle());
  const std::tuple question{context.id(), shape.threads, shape.shared_bytes};
  const std::lock_guard lock(mutex_);
  if (question != cluster_question_) {
    const RelaxedCapture relaxed;
    const CUlaunchConfig config = config_of(context, shape);
    check(driver().cuOccupancyMaxPotentialClusterSize(&largest_cluster_, function, &config),
          "asking for the size of clusters");
    cluster_question_ = question;
  }
  return shape.cluster <= static_cast<uint32_t>(largest_cluster_);
}

void Kernel::launch(const StreamContext& context, LaunchShape shape, void** parameters) const {
  if (static_shared_bytes_ + shape.shared_bytes > kBlockSharedBytes)
    opt_in(context.device(), shape.shared_bytes);
  auto* const function = reinterpret_cast<CUfunction>(handle());
  CUresult result = CUDA_SUCCESS;
  if (shape.cluster == 1) {
    result = driver().cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1,
                                     shape.shared_bytes, static_cast<CUstream>(context.stream()),
                                     parameters, nullptr);
  } else {
    CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {shape.cluster, 1, 1};
    CUlaunchConfig config = config_of(context, shape);
    config.attrs = &cluster;
    config.numAttrs = 1;
    result = driver().cuLaunchKernelEx(&config, function, parameters, nullptr);
  }
  if (result != CUDA_SUCCESS) driver().refuse(result, "launching " + name_);
}

}  // namespace wf
