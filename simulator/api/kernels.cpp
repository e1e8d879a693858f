// The driver's functions that load and launch kernels. An image is PTX, as text.
#include <cfenv>
#include <cstring>
#include <span>

#include "api/boundary.h"
#include "api/contexts.h"
#include "api/handles.h"
#include "api/streams.h"
#include "machine/grid.h"
#include "settings.h"

struct CUkern_st {
  std::shared_ptr<const sim::Program> program;
  const sim::Function* function;
  // What a launch may ask for, beyond the kernel's own variables. Empty unless it was set.
  std::optional<uint32_t> dynamic_shared_limit;
  bool large_clusters = false;
};

struct CUlib_st {
  std::vector<CUkernel> kernels;
};

namespace sim {
namespace {

using Libraries = Handles<CUlib_st>;
using Kernels = Handles<CUkern_st>;

constexpr uint32_t kSharedBytesWithoutOptIn = 48 << 10;

uint32_t static_shared_bytes(const Program& program) {
  uint32_t bytes = 0;
  for (const Extent& variable : program.shared_variables) bytes += variable.size;
  return bytes;
}

// Kernels round to nearest and keep subnormals, whatever the calling thread has set.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t saved_;
};

void check_launch(const CUkern_st& kernel, uint32_t blocks, uint32_t threads, uint32_t shared) {
  const Function& function = *kernel.function;
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > function.max_threads) {
    fail(CUDA_ERROR_INVALID_VALUE, "{} cannot run as {} blocks of {} threads", function.name,
         blocks, threads);
  }
  const int64_t limit = kernel.dynamic_shared_limit ? *kernel.dynamic_shared_limit
                                                    : int64_t{kSharedBytesWithoutOptIn} -
                                                          static_shared_bytes(*kernel.program);
  if (shared > limit) {
    fail(CUDA_ERROR_INVALID_VALUE, "{} may have {} bytes of dynamic shared memory, and not {}",
         function.name, limit, shared);
  }
}

// Eight blocks are portable, and the data-centre cards take 16 on request. A card that has been cut
// down has room for one block on each multiprocessor.
uint32_t largest_cluster(const CUkern_st& kernel) {
  if (card().arch < 90) return 1;
  return std::min(kernel.large_clusters && card().arch < 120 ? 16U : 8U, card().multiprocessors);
}

uint32_t cluster_blocks(const CUlaunchConfig& config, const CUkern_st& kernel) {
  uint32_t blocks = 1;
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& size = attribute.value.clusterDim;
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION || size.y != 1 || size.z != 1)
      fail(CUDA_ERROR_NOT_SUPPORTED,
           "the only launch attribute that is simulated is a cluster of one dimension");
    blocks = size.x;
  }
  if (blocks == 0 || blocks > largest_cluster(kernel) || config.gridDimX % blocks != 0) {
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "{} blocks cannot run in clusters of {}", config.gridDimX,
         blocks);
  }
  return blocks;
}

void launch(const CUlaunchConfig& config, CUfunction function, void** arguments, void** extra) {
  const std::shared_ptr<CUkern_st>& kernel = Kernels::get(reinterpret_cast<CUkernel>(function));
  if (config.gridDimY != 1 || config.gridDimZ != 1 || config.blockDimY != 1 ||
      config.blockDimZ != 1 || extra != nullptr)
    fail(CUDA_ERROR_NOT_SUPPORTED,
         "only launches of one dimension, without `extra`, are simulated");
  check_launch(*kernel, config.gridDimX, config.blockDimX, config.sharedMemBytes);
  const uint32_t cluster = cluster_blocks(config, *kernel);

  const Function& code = *kernel->function;
  const auto parameters = std::make_shared<Allocation>(code.parameter_bytes, false);
  for (size_t i = 0; i < code.parameters.size(); ++i) {
    std::memcpy(parameters->data() + code.parameters[i].offset, (&required(arguments))[i],
                code.parameters[i].size);
  }
  enqueue(config.hStream, [=, name = code.name, weak = std::weak_ptr(kernel)] {
    const std::shared_ptr<CUkern_st> loaded = weak.lock();
    if (loaded == nullptr)
      fail(CUDA_ERROR_INVALID_HANDLE, "{} was unloaded before the graph that launches it", name);
    const DefaultFloatEnvironment environment;
    run_grid({*loaded->program, *loaded->function, *parameters, config.gridDimX, config.blockDimX,
              config.sharedMemBytes, cluster});
  });
}

}  // namespace
}  // namespace sim

using namespace sim;

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return guarded([&] {
    const std::string text = &required(static_cast<const char*>(image));
    if (text.find(".version") == std::string::npos)
      fail(CUDA_ERROR_INVALID_IMAGE, "only PTX can be simulated, and not a cubin or a fatbin");
    const std::shared_ptr<const Program> program = parse_program(text);
    if (program->arch > card().arch) {
      fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "PTX for sm_{} does not run on sm_{}", program->arch,
           card().arch);
    }
    auto loaded = std::make_shared<CUlib_st>();
    for (const Function& function : program->functions) {
      if (function.is_kernel)
        loaded->kernels.push_back(
            Kernels::add(std::make_shared<CUkern_st>(CUkern_st{program, &function})));
    }
    required(library) = Libraries::add(std::move(loaded));
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return guarded([&] {
    for (CUkernel kernel : Libraries::get(library)->kernels) Kernels::remove(kernel);
    Libraries::remove(library);
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return guarded([&] {
    for (CUkernel one : Libraries::get(library)->kernels) {
      required(kernel) = one;
      if (one->function->name == name) return;
    }
    fail(CUDA_ERROR_NOT_FOUND, "the PTX has no kernel {}", name);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return guarded([&] {
    current_context();
    required(function) = reinterpret_cast<CUfunction>(Kernels::get(kernel).get());
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice) {
  return guarded([&] {
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      Kernels::get(kernel)->large_clusters = value != 0;
      return;
    }
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      fail(CUDA_ERROR_NOT_SUPPORTED, "kernel attribute {} is not simulated", int{attribute});
    const uint32_t room = card().shared_bytes - card().reserved_shared_bytes -
                          static_shared_bytes(*Kernels::get(kernel)->program);
    if (value < 0 || static_cast<uint32_t>(value) > room)
      fail(CUDA_ERROR_INVALID_VALUE, "a block has room for {} more bytes, and not {}", room, value);
    kernel->dynamic_shared_limit = value;
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction function,
                                            const CUlaunchConfig* config) {
  return guarded([&] {
    const CUkern_st& kernel = *Kernels::get(reinterpret_cast<CUkernel>(function));
    check_launch(kernel, 1, required(config).blockDimX, config->sharedMemBytes);
    required(size) = static_cast<int>(largest_cluster(kernel));
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return guarded([&] { launch(required(config), function, arguments, extra); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return guarded([&] {
    launch({blocks, grid_y, grid_z, threads, block_y, block_z, shared_bytes, stream}, function,
           arguments, extra);
  });
}
