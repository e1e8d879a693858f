#pragma once

#include "driver/device.h"

namespace wf {

inline constexpr uint64_t kTempAlignment = 64;  // that of any item

// What a caller must give, at any alignment, for `bytes` aligned ones.
inline uint64_t temp_size_for(uint64_t bytes) {
  return bytes == 0 ? 0 : bytes + kTempAlignment - 1;
}

// Needs no GPU. A null `given` always passes.
void check_temp_size(const void* given, uint64_t given_size, uint64_t bytes);

// These enqueue the zeroing and the copying of device memory.
void clear(const StreamContext& context, char* memory, uint64_t bytes);
void copy(const StreamContext& context, void* to, const void* from, uint64_t bytes);

// Aligned temp storage for the launches enqueued during its lifetime: the caller's, if `given` is
// not null, else from a stream-ordered pool.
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
  char* data_ = nullptr;
};

}  // namespace wf
