#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "cache/disk_cache.h"

namespace wf {

inline constexpr uint64_t kDefaultMemoryLimit = uint64_t{64} << 20;
inline constexpr uint64_t kDefaultDiskLimit = uint64_t{1} << 30;

using Bytes = std::shared_ptr<const std::string>;

// The process's cache of bytes: memory, then disk, then whoever can produce them.
class Store {
 public:
  enum class Tier { kMemory, kDisk, kProduced };
  struct Fetched {
    Bytes bytes;
    Tier tier;
  };

  static Store& instance();

  Fetched get(const Digest& key, const std::function<std::string()>& produce);

  MemoryCache<Bytes>& memory() { return memory_; }
  DiskCache disk() const;
  void set_disk(DiskCache disk);
  uint64_t disk_hits() const { return disk_hits_; }

 private:
  // Plans get the other half.
  MemoryCache<Bytes> memory_{kDefaultMemoryLimit / 2};
  mutable std::mutex disk_mutex_;
  DiskCache disk_{DiskCache::default_directory(), kDefaultDiskLimit};
  std::atomic<uint64_t> disk_hits_ = 0;
};

}  // namespace wf
