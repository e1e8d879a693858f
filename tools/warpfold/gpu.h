// Memory and timing on the first GPU. The driver is opened on first need, as the library opens it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace wf {

class DeviceBuffer {
 public:
  explicit DeviceBuffer(uint64_t size);

  void* data() const { return memory_.get(); }
  uint64_t size() const { return size_; }

  void fill(unsigned char byte) const;
  void upload(const std::string& bytes) const;
  // It waits for the GPU.
  void download(std::string& bytes) const;

 private:
  uint64_t size_;
  std::shared_ptr<void> memory_;
};

// The GPU can run nothing more in this process.
struct GpuLost : std::runtime_error {
  using runtime_error::runtime_error;
};

// How long the GPU takes for what `enqueue` puts on the default stream.
double microseconds_on_gpu(const std::function<void()>& enqueue);

}  // namespace wf
