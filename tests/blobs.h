// Blobs, and their layout as docs/formats.md gives it.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <string>

namespace client {

// Where the header's fields lie.
constexpr size_t kVersionAt = 8, kIndexSizeAt = 40, kIndexAt = 48;

inline std::string index_of(const std::string& blob) {
  uint64_t size = 0;
  std::memcpy(&size, &blob[kIndexSizeAt], sizeof size);
  return blob.substr(kIndexAt, size);
}

// A blob of format 1, with a right checksum.
inline std::string sealed(const std::string& index, const std::string& attachments) {
  const auto words = [](std::initializer_list<uint64_t> list) {
    return std::string(reinterpret_cast<const char*>(list.begin()), list.size() * sizeof(uint64_t));
  };
  const std::string body = words({index.size()}) + index + attachments;
  const XXH128_hash_t sum = XXH3_128bits(body.data(), body.size());
  return "WARPPLAN" + words({1, kIndexSizeAt + body.size(), sum.low64, sum.high64}) + body;
}

}  // namespace client
