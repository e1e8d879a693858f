// The few calls of the CUDA driver that arrays need, beyond what the C library does.
#pragma once

#include <cstddef>

namespace wfpy {

using Stream = void*;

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

bool is_capturing(Stream stream);
void make_wait(Stream waiting, Stream awaited);
void synchronize(Stream stream);
void enqueue_zeros(void* to, size_t bytes, Stream stream);

// The host's side has been read or written on return, if it is pageable memory.
void enqueue_copy(void* to, const void* from, size_t bytes, Stream stream);

}  // namespace wfpy
