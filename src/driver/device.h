#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct CUctx_st;

namespace wf {

// The GPUs inside Tegra chips: Orin, its sibling sm_88, and Thor, which CUDA 12 numbered 101.
inline bool is_tegra(uint32_t arch) {
  return arch == 87 || arch == 88 || arch == 101 || arch == 110;
}

// A cubin runs on its own major version, from its minor version up. CUDA's programming guide
// ("Binary Compatibility") promises that only among desktop GPUs.
inline bool arch_runs(uint32_t arch, uint32_t image_arch) {
  if (arch == image_arch) return true;
  if (is_tegra(arch) || is_tegra(image_arch)) return false;
  return arch / 10 == image_arch / 10 && arch >= image_arch;
}

// The shared memory that a block can have without asking.
inline constexpr uint32_t kBlockSharedBytes = 48 << 10;

// What it can have on request, by the programming guide's table of compute capabilities. An
// architecture that is not listed gets the least of those since Ampere.
inline uint32_t opt_in_shared_bytes(uint32_t arch) {
  if (arch < 80) return 64 << 10;
  if (arch == 80 || arch == 87) return 163 << 10;
  return arch == 90 || arch == 100 || arch == 103 || arch == 110 ? 227 << 10 : 99 << 10;
}

// The same on every card that runs the architecture's code. That for sm_80 also runs on sm_86.
inline uint32_t portable_shared_bytes(uint32_t arch) {
  return opt_in_shared_bytes(arch == 80 ? 86 : arch);
}

struct Device {
  int handle;
  uint32_t arch;
  uint32_t multiprocessors;
  // For each multiprocessor.
  uint32_t max_threads;
  uint32_t max_blocks;
  uint32_t registers;
  uint32_t shared_bytes;
  uint32_t reserved_shared_bytes;  // for each block
  bool has_memory_pools;

  // The most that one block can have.
  uint32_t block_shared_bytes() const { return shared_bytes - reserved_shared_bytes; }
  bool runs(uint32_t image_arch) const { return arch_runs(arch, image_arch); }
};

// The newest CUDA that the driver serves: 13000 for 13.0.
int driver_version();
// Never empty.
const std::vector<Device>& devices();
std::string device_name(const Device& device);

// That of the current context's GPU, else of the first.
uint32_t default_arch();

// That of the current context, or null. It never loads or initialises the driver.
const Device* current_device();

// Makes current, for its lifetime, the context in which work on a stream runs.
class StreamContext {
 public:
  // Fails unless that context's device runs `arch`.
  StreamContext(void* stream, uint32_t arch);
  StreamContext(const StreamContext&) = delete;
  StreamContext& operator=(const StreamContext&) = delete;

  const Device& device() const { return *device_; }
  void* stream() const { return stream_; }
  // Of the context. Handles of contexts are used again, but their ids are not.
  uint64_t id() const;
  // Those that the context may use: fewer than the device has, if it is a green context.
  uint32_t multiprocessors() const;
  // Whether the stream is being captured in a graph.
  bool capturing() const;

 private:
  struct Push {
    bool active = false;
    ~Push();
  };

  void* stream_;
  CUctx_st* context_;
  Push push_;
  const Device* device_;
};

}  // namespace wf
