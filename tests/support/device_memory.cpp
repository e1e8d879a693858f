#include "support/device_memory.h"

#include <algorithm>
#include <stdexcept>

namespace client {

void check_cuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

Allocation::Allocation(size_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes));
  memory_.reset(static_cast<char*>(memory), cudaFree);
}

Allocation::Allocation(const void* host, size_t bytes) : Allocation(bytes) {
  check_cuda(cudaMemcpy(data(), host, bytes, cudaMemcpyHostToDevice));
}

Bytes download(const void* device, size_t bytes) {
  Bytes host(bytes);
  check_cuda(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost));
  return host;
}

Output::Output(size_t bytes) : size_(bytes), memory_(bytes + 2 * kGuard) {
  check_cuda(cudaMemset(memory_.data(), kPoison, bytes + 2 * kGuard));
}

Bytes Output::bytes() const {
  const Bytes all = download(memory_.data(), size_ + 2 * kGuard);
  const auto first = all.begin() + kGuard;
  const auto last = all.end() - kGuard;
  if (std::count(all.begin(), first, kPoison) + std::count(last, all.end(), kPoison) !=
      2 * kGuard) {
    throw std::runtime_error("bytes beside a buffer were written");
  }
  return {first, last};
}

}  // namespace client
