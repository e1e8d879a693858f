#include "boundary.h"
#include "cache/store.h"

using namespace wf;

namespace {

constexpr uint32_t kBothCaches = WF_CACHE_MEMORY | WF_CACHE_DISK;

std::string_view bytes_at(const void* data, uint64_t size, std::string_view name) {
  return {static_cast<const char*>(size > 0 ? required(data, name) : ""), size};
}

// No key of the library's own starts with these words.
Digest callers_key(const void* key, uint64_t size) {
  return Hasher().add("a caller's entry").add(bytes_at(key, size, "key")).digest();
}

}  // namespace

wf_status wf_cache_get_stats(wf_cache_stats* stats) {
  return guard([&] {
    Store& store = Store::instance();
    const CacheUsage plans = Plan::cache().usage();
    const CacheUsage code = store.memory().usage();
    const CacheUsage disk = store.disk().usage();
    write_struct(stats,
                 wf_cache_stats{0, Plan::cache().hits() + store.memory().hits(), store.disk_hits(),
                                compile_count(), link_count(), plans.entries + code.entries,
                                plans.bytes + code.bytes, disk.entries, disk.bytes},
                 sizeof(uint64_t), "stats");
  });
}

wf_status wf_cache_clear(uint32_t which) {
  return guard([&] {
    check_flags(which, kBothCaches, "which");
    if ((which & WF_CACHE_MEMORY) != 0) {
      Plan::cache().clear();
      Store::instance().memory().clear();
    }
    if ((which & WF_CACHE_DISK) != 0) Store::instance().disk().clear();
  });
}

wf_status wf_cache_configure(const wf_cache_config* config) {
  return guard([&] {
    const auto given = read_struct<wf_cache_config>(config, sizeof(uint64_t), "config");
    check_flags(given.disabled, kBothCaches, "config.disabled");
    check_flags(given.reserved, 0, "config.reserved");
    std::filesystem::path directory;
    if ((given.disabled & WF_CACHE_DISK) == 0) {
      if (given.directory != nullptr && *given.directory == '\0')
        invalid("config.directory is empty");
      directory = given.directory != nullptr ? given.directory : DiskCache::default_directory();
    }
    Store::instance().set_disk(
        {directory, given.disk_limit != 0 ? given.disk_limit : kDefaultDiskLimit});

    uint64_t memory = given.memory_limit != 0 ? given.memory_limit : kDefaultMemoryLimit;
    if ((given.disabled & WF_CACHE_MEMORY) != 0) memory = 0;
    Plan::cache().set_limit(memory / 2);
    Store::instance().memory().set_limit(memory / 2);
  });
}

wf_status wf_cache_put(const void* key, uint64_t key_size, const void* data, uint64_t size) {
  return guard([&] {
    Store::instance().disk().write(callers_key(key, key_size), bytes_at(data, size, "data"));
  });
}

wf_status wf_cache_get(const void* key, uint64_t key_size, wf_blob** blob) {
  return create(blob, "blob", [&] {
    std::optional<std::string> found = Store::instance().disk().read(callers_key(key, key_size));
    return found ? new wf_blob{wf_blob::kTag, std::move(*found)} : nullptr;
  });
}
