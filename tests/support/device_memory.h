// Device memory for the tests and the benchmarks.
#pragma once

#include <cuda_runtime_api.h>

#include <cstring>
#include <memory>
#include <span>
#include <vector>

namespace client {

using Bytes = std::vector<unsigned char>;

void check_cuda(cudaError_t error);

// Exactly so many bytes, so that compute-sanitizer sees a read past the end.
class Allocation {
 public:
  explicit Allocation(size_t bytes);
  Allocation(const void* host, size_t bytes);
  template <class T>
  explicit Allocation(const std::vector<T>& items)
      : Allocation(items.data(), items.size() * sizeof(T)) {}

  char* data() const { return memory_.get(); }

 private:
  std::shared_ptr<char> memory_;
};

Bytes download(const void* device, size_t bytes);

template <class T>
std::vector<T> items_of(const Bytes& bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::memcpy(items.data(), bytes.data(), bytes.size());
  return items;
}

// Poisoned bytes between guards.
class Output {
 public:
  static constexpr unsigned char kPoison = 0xa5;

  explicit Output(size_t bytes);

  char* data() const { return memory_.data() + kGuard; }
  // Waits for the device, and throws if a guard was written.
  Bytes bytes() const;

  template <class T>
  std::vector<T> items() const {
    return items_of<T>(bytes());
  }
  template <class T>
  T item() const {
    return items<T>().at(0);
  }

 private:
  static constexpr size_t kGuard = 256;

  size_t size_;
  Allocation memory_;
};

}  // namespace client
