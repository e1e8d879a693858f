#include "machine/global_memory.h"

#include <algorithm>
#include <cstdlib>

#include "failure.h"

namespace sim {
namespace {

// That of cuMemAlloc. As much again stays unknown after each allocation, so that an access just
// past its end never lands in the next one.
constexpr uint64_t kAlignment = 256;

}  // namespace

Allocation::Allocation(uint64_t bytes, bool writable) : size_(bytes) {
  GlobalMemory& memory = global_memory();
  void* data = bytes <= GlobalMemory::kCapacity - memory.allocated_bytes_
                   ? std::aligned_alloc(kAlignment, (bytes / kAlignment + 2) * kAlignment)
                   : nullptr;
  if (data == nullptr) fail(CUDA_ERROR_OUT_OF_MEMORY, "out of memory, asked for {} bytes", bytes);
  data_ = static_cast<char*>(data);
  fill_with_garbage();
  memory.allocated_[address()] = {address(), bytes, writable, true};
  memory.allocated_bytes_ += bytes;
}

Allocation::~Allocation() {
  global_memory().allocated_.erase(address());
  global_memory().allocated_bytes_ -= size_;
  std::free(data_);
}

void Allocation::fill_with_garbage() {
  std::fill_n(reinterpret_cast<uint64_t*>(data_), size_ / 8 + 1, kGarbage);
}

void GlobalMemory::take_back(uint64_t begin) {
  const auto [first, last] = lent_.equal_range(begin);
  if (first == last) fail(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "{:#x} is not registered", begin);
  lent_.erase(std::min_element(
      first, last, [](const auto& a, const auto& b) { return a.second.size < b.second.size; }));
}

const Range* GlobalMemory::find(uint64_t address, uint64_t bytes) const {
  if (auto after = allocated_.upper_bound(address); after != allocated_.begin()) {
    const Range& range = std::prev(after)->second;
    if (range.holds(address, bytes)) return &range;
  }
  const Range* found = nullptr;
  for (auto at = lent_.upper_bound(address); at != lent_.begin();) {
    const Range& range = (--at)->second;
    if (!range.holds(address, bytes)) continue;
    found = &range;
    if (range.writable) break;
  }
  return found;
}

std::string GlobalMemory::describe(uint64_t address) const {
  std::string text = fmt::format("{:#x}", address);
  uint64_t nearest = 1 << 20;
  const auto consider = [&](const auto& ranges) {
    for (const auto& [begin, range] : ranges) {
      const uint64_t distance =
          address < begin ? begin - address : address - std::min(address, begin + range.size);
      if (distance >= nearest) continue;
      nearest = distance;
      text = fmt::format("offset {} of a buffer of {} bytes", static_cast<int64_t>(address - begin),
                         range.size);
    }
  };
  consider(allocated_);
  consider(lent_);
  return text;
}

GlobalMemory& global_memory() {
  // Never destroyed, since a program's static objects may free memory at exit.
  static auto* const memory = new GlobalMemory;
  return *memory;
}

}  // namespace sim
