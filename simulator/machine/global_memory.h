// The memory that kernels may touch. A device address is a host address, so all that is kept here
// is which ranges are known.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

namespace sim {

// What memory and registers hold before they are written. As a float of any width it is a NaN, and
// as an integer it is large.
inline constexpr uint64_t kGarbage = 0x7ff7'7fc5'7ffb'7fd3;

struct Range {
  uint64_t begin = 0;
  uint64_t size = 0;
  bool writable = false;
  bool allocated = false;  // by the simulator, and not lent to it

  bool holds(uint64_t address, uint64_t bytes) const {
    return bytes <= size && address - begin <= size - bytes;
  }
};

// Known for its lifetime.
class Allocation {
 public:
  explicit Allocation(uint64_t bytes, bool writable = true);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  char* data() const { return data_; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data_); }
  void fill_with_garbage();

 private:
  char* data_;
  uint64_t size_;
};

class GlobalMemory {
 public:
  static constexpr uint64_t kCapacity = uint64_t{8} << 30;

  // The caller's own memory. Such ranges may overlap and repeat, as views of one array do.
  void lend(Range range) { lent_.emplace(range.begin, range); }
  // Forgets the smallest that begins there.
  void take_back(uint64_t begin);

  // One that holds all the bytes, and a writable one if there is a choice. Null if there is none.
  const Range* find(uint64_t address, uint64_t bytes) const;
  // Where an address lies from the nearest range, for a message.
  std::string describe(uint64_t address) const;

  uint64_t allocated_bytes() const { return allocated_bytes_; }

 private:
  friend Allocation;

  std::map<uint64_t, Range> allocated_;
  std::multimap<uint64_t, Range> lent_;
  uint64_t allocated_bytes_ = 0;
};

GlobalMemory& global_memory();

}  // namespace sim
