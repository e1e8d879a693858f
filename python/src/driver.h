// The few calls of the CUDA driver that arrays need, beyond what the C library does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "driver/driver_file.h"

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

// Lets the simulator's kernels use a range of host memory, for as long as the result lives.
std::shared_ptr<void> register_memory(void* first, size_t bytes);

// Device memory. Freeing it waits for the GPU.
std::shared_ptr<void> allocate_memory(int device, size_t bytes);

// No graph can capture the legacy default stream, which has two handles.
inline bool is_legacy(Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 1; }
bool is_capturing(Stream stream);

// The driver calls `release(argument)` once the graph that `stream` is capturing can no longer run.
// It does so on a thread of its own, which must not call CUDA.
void release_after_graph(Stream stream, void (*release)(void*), void* argument);

void make_wait(Stream waiting, Stream awaited);
void synchronize(Stream stream);

// These two may wait, so a caller that has the GIL releases it.
void enqueue_zeros(void* to, size_t bytes, Stream stream);

// The host's side has been read or written on return, if it is pageable memory.
void enqueue_copy(void* to, const void* from, size_t bytes, Stream stream);

}  // namespace wfpy
