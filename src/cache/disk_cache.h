#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cache/memory_cache.h"

namespace wf {

// One file for each entry, safe among threads and processes. Trouble with the disk is never an
// error: a read misses, and a write is dropped. With an empty directory it holds nothing.
//
// Entries are spread over 16 folders that each get a sixteenth of the limit, so that a write looks
// at one folder to evict.
class DiskCache {
 public:
  DiskCache(std::filesystem::path directory, uint64_t limit)
      : directory_(std::move(directory)), limit_(limit) {}

  // From the environment; empty if it names no home.
  static std::filesystem::path default_directory();

  const std::filesystem::path& directory() const { return directory_; }
  uint64_t limit() const { return limit_; }
  std::filesystem::path file(const Digest& key) const;

  std::optional<std::string> read(const Digest& key) const;
  void write(const Digest& key, std::string_view payload) const;
  void clear() const;
  CacheUsage usage() const;

 private:
  std::filesystem::path shard(uint64_t number) const;

  std::filesystem::path directory_;
  uint64_t limit_;
};

}  // namespace wf
