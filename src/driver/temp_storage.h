#pragma once

#include <memory>

#include "driver/device.h"
#include "model/arithmetic.h"

namespace wf {

inline constexpr uint64_t kTempAlignment = 64;  // that of any item
// A device's default pool gives its memory back at every synchronisation, so the next call would
// pay for an allocation. Ours keeps this much.
inline constexpr uint64_t kTempReserve = uint64_t{64} << 20;

// What a caller must give, at any alignment, for `bytes` aligned ones.
inline uint64_t temp_size_for(uint64_t bytes) {
  return bytes == 0 ? 0 : bytes + kTempAlignment - 1;
}

// The part of a caller's temp storage that is used starts here.
inline char* aligned_temp(void* given) {
  return reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(given), kTempAlignment));
}

// Needs no GPU. A null `given` always passes.
void check_temp_size(const void* given, uint64_t given_size, uint64_t bytes);

// These enqueue the filling and the copying of device memory.
void clear(const StreamContext& context, char* memory, uint64_t bytes, uint8_t value = 0);
void copy(const StreamContext& context, void* to, const void* from, uint64_t bytes);

// Aligned temp storage for the launches enqueued during its lifetime: the caller's, if `given` is
// not null, else from a stream-ordered pool, or a plain buffer where the device has no pools.
class TempStorage {
 public:
  TempStorage(const StreamContext& context, void* given, uint64_t bytes);
  TempStorage(const TempStorage&) = delete;
  TempStorage& operator=(const TempStorage&) = delete;

  char* data() const { return data_; }

 private:
  struct Pooled {
    void* stream;
    unsigned long long address = 0;
    ~Pooled();
  };

  Pooled pooled_;
  std::shared_ptr<char> plain_;
  char* data_ = nullptr;
};

}  // namespace wf
