#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <tuple>

#include "driver/device.h"

struct CUlib_st;
struct CUkern_st;

namespace wf {

struct LaunchShape {
  uint32_t blocks;
  uint32_t threads;
  uint32_t shared_bytes;
  uint32_t cluster = 1;  // the blocks in each
};

// No cubin of CUDA 12 has this section, whichever of the two ELF ABIs it follows.
inline bool needs_cuda_13(std::string_view cubin) {
  return cubin.find(".note.nv.cuinfo") != std::string_view::npos;
}

// A cubin with one kernel. The driver sees it on first use, and it then runs in any context. The
// simulator is given the PTX that the cubin came from.
class Kernel {
 public:
  Kernel(std::string name, std::string cubin, std::string ptx, uint32_t static_shared_bytes)
      : name_(std::move(name)),
        cubin_(std::move(cubin)),
        ptx_(std::move(ptx)),
        static_shared_bytes_(static_shared_bytes) {}
  ~Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  const std::string& name() const { return name_; }
  const std::string& cubin() const { return cubin_; }
  const std::string& ptx() const { return ptx_; }

  // Into the current context.
  void load() const;
  void launch(const StreamContext& context, LaunchShape shape, void** parameters) const;
  // Whether the context can run such a cluster. A part of a GPU may be too small for it.
  bool fits_cluster(const StreamContext& context, LaunchShape shape) const;

 private:
  CUkern_st* handle() const;
  // Lets launches on a device ask for all of its shared memory, and for its largest clusters.
  void opt_in(const Device& device, uint32_t dynamic_bytes) const;

  std::string name_;
  std::string cubin_;
  std::string ptx_;
  uint32_t static_shared_bytes_;
  mutable std::atomic<uint64_t> opted_in_ = 0;  // a bit for each of the first 64 devices
  mutable std::mutex mutex_;
  // The context, threads and shared bytes that fits_cluster last asked about, and the answer.
  mutable std::tuple<uint64_t, uint32_t, uint32_t> cluster_question_;
  mutable int largest_cluster_ = 0;
  mutable CUlib_st* library_ = nullptr;
  mutable std::atomic<CUkern_st*> handle_ = nullptr;
};

}  // namespace wf
