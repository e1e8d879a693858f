// The few calls of the CUDA driver that arrays need, beyond what the C library does.
#pragma once

#include <cstddef>
#include <memory>

namespace wfpy {

using Stream = void*;

// Whether $WARPFOLD_SIMULATE puts the simulator in the driver's place. It is read once.
bool simulating();

// Makes a GPU current while it lives. A negative number leaves things as they are.
class OnDevice {
 public:
  explicit OnDevice(int device);
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  bool pushed_ = false;
};

// The GPU that holds the address, or -1 if none does.
int device_of(const void* address);

// Lets the simulator's kernels use a range of host memory, for as long as the result lives.
std::shared_ptr<void> register_memory(void* first, size_t bytes);

bool is_capturing(Stream stream);
void make_wait(Stream waiting, Stream awaited);
void synchronize(Stream stream);
void enqueue_zeros(void* to, size_t bytes, Stream stream);

// The host's side has been read or written on return, if it is pageable memory.
void enqueue_copy(void* to, const void* from, size_t bytes, Stream stream);

}  // namespace wfpy
