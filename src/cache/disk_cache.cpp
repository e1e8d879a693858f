#include "cache/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "model/environment.h"

namespace wf {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kShards = 16;
constexpr std::string_view kSuffix = ".wfcache";

struct Header {
  std::array<char, 8> magic{'W', 'A', 'R', 'P', 'F', 'O', 'L', 'D'};
  uint64_t version = 1;
  Digest key;
  Digest checksum;
  uint64_t size = 0;

  bool operator==(const Header&) const = default;
};

Header header_for(const Digest& key, std::string_view payload) {
  return {.key = key, .checksum = digest_of(payload), .size = payload.size()};
}

struct Close {
  void operator()(FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<FILE, Close>;

File adopt(int descriptor, const char* mode) {
  if (descriptor < 0) return nullptr;
  File file(fdopen(descriptor, mode));
  if (!file) close(descriptor);
  return file;
}

struct Stored {
  fs::path path;
  uint64_t size;
  fs::file_time_type used;
};

// Entries, and the drafts of writers that were killed. The folder may hold the user's files too.
std::vector<Stored> list(const fs::path& shard) {
  std::vector<Stored> found;
  std::error_code error;
  for (fs::directory_iterator it(shard, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    if (it->path().extension() != kSuffix) continue;
    std::error_code gone;
    const uint64_t size = it->file_size(gone);
    if (!gone) found.push_back({it->path(), size, it->last_write_time(gone)});
  }
  return found;
}

void evict(const fs::path& shard, uint64_t limit) {
  std::vector<Stored> entries = list(shard);
  std::sort(entries.begin(), entries.end(),
            [](const Stored& a, const Stored& b) { return a.used > b.used; });
  uint64_t kept = 0;
  for (const Stored& entry : entries) {
    kept += entry.size;
    if (kept > limit || limit == 0) unlink(entry.path.c_str());
  }
}

void make_private_directories(const fs::path& path) {
  fs::path prefix;
  for (const fs::path& part : path) mkdir((prefix /= part).c_str(), S_IRWXU);
}

}  // namespace

fs::path DiskCache::default_directory() {
  const fs::path own = environment("WARPFOLD_CACHE_DIR");
  return own.empty() ? user_folder("XDG_CACHE_HOME", ".cache") : own;
}

fs::path DiskCache::shard(uint64_t number) const {
  return directory_ / fmt::format("{:x}", number % kShards);
}

fs::path DiskCache::file(const Digest& key) const {
  return shard(key.low) / key.hex().append(kSuffix);
}

std::optional<std::string> DiskCache::read(const Digest& key) const {
  if (directory_.empty()) return std::nullopt;
  const File in = adopt(open(file(key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "r");
  struct stat facts {};
  if (!in || fstat(fileno(in.get()), &facts) != 0) return std::nullopt;
  // An entry is code that will run, so another user's is not taken.
  if (facts.st_uid != geteuid() && facts.st_uid != 0) return std::nullopt;

  Header header;
  if (std::fread(&header, sizeof header, 1, in.get()) != 1 || header.size > limit_ ||
      header.size != static_cast<uint64_t>(facts.st_size) - sizeof header) {
    return std::nullopt;
  }
  std::string payload(header.size, '\0');
  if (std::fread(payload.data(), 1, payload.size(), in.get()) != payload.size() ||
      header != header_for(key, payload)) {
    return std::nullopt;
  }
  futimens(fileno(in.get()), nullptr);
  return payload;
}

void DiskCache::write(const Digest& key, std::string_view payload) const {
  if (directory_.empty()) return;
  make_private_directories(shard(key.low));
  std::string draft = shard(key.low) / std::string("draft-XXXXXX").append(kSuffix);
  const File out = adopt(mkostemps(draft.data(), kSuffix.size(), O_CLOEXEC), "w");
  if (!out) return;
  const Header header = header_for(key, payload);
  const bool written =
      std::fwrite(&header, sizeof header, 1, out.get()) == 1 &&
      std::fwrite(payload.data(), 1, payload.size(), out.get()) == payload.size() &&
      std::fflush(out.get()) == 0;
  if (!written || std::rename(draft.c_str(), file(key).c_str()) != 0) unlink(draft.c_str());
  evict(shard(key.low), limit_ / kShards);
}

void DiskCache::clear() const {
  if (directory_.empty()) return;
  for (uint64_t number = 0; number < kShards; ++number) evict(shard(number), 0);
}

CacheUsage DiskCache::usage() const {
  CacheUsage usage;
  for (uint64_t number = 0; number < kShards && !directory_.empty(); ++number) {
    for (const Stored& entry : list(shard(number))) {
      ++usage.entries;
      usage.bytes += entry.size;
    }
  }
  return usage;
}

}  // namespace wf
