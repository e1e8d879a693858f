// Structs of the C ABI, which start with their size and grow only at the end.
#pragma once

#include <algorithm>
#include <cstring>

#include "model/error.h"

namespace wf {

// No struct will grow this large, so a greater size is a field that was never set.
inline constexpr uint64_t kMaxStructSize = 4096;

// The size that the caller's struct declares. It must reach `least`, the end of the fields that
// have no default, and must not cut a field in two: every struct is a sequence of 8-byte groups.
inline uint64_t declared_size(const void* given, uint64_t least, std::string_view name) {
  uint64_t size = 0;
  std::memcpy(&size, required(given, name), sizeof size);
  if (size < least) {
    invalid("{}.struct_size is {}, too short: it must be at least {}", name, size, least);
  }
  if (size > kMaxStructSize || size % 8 != 0) {
    invalid("{}.struct_size is {}, which is not the size of any version of it", name, size);
  }
  return size;
}

template <class T>
T read_struct(const void* given, uint64_t least, std::string_view name) {
  const uint64_t size = declared_size(given, least, name);
  const auto* bytes = static_cast<const char*>(given);
  for (uint64_t at = sizeof(T); at < size; ++at) {
    if (bytes[at] != 0) {
      fail(Status::kUnsupported, "{} has an unknown field set at byte {}; this release knows {}",
           name, at, sizeof(T));
    }
  }
  T copy{};
  std::memcpy(&copy, given, std::min<uint64_t>(size, sizeof copy));
  return copy;
}

// Fills as much as the caller's struct holds, and zeroes the fields that this release lacks.
template <class T>
void write_struct(void* given, T value, uint64_t least, std::string_view name) {
  value.struct_size = declared_size(given, least, name);
  std::memset(given, 0, value.struct_size);
  std::memcpy(given, &value, std::min<uint64_t>(value.struct_size, sizeof value));
}

inline void check_flags(uint32_t flags, uint32_t known, std::string_view name) {
  if ((flags & ~known) != 0) {
    fail(Status::kUnsupported, "{} has unknown bits set: {:#x}", name, flags & ~known);
  }
}

}  // namespace wf
