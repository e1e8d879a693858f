// libFuzzer on the reader of the disk cache's files, in the folder $WARPFOLD_CACHE_DIR.
#include <fstream>

#include "cache/disk_cache.h"

// A file is a hit if, and only if, it is the very one that would be written for its payload.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  constexpr size_t kKeyAt = 16, kPayloadAt = 56;
  const wf::DiskCache cache(wf::DiskCache::default_directory(), 1 << 30);
  const std::string input(data, size);
  const std::string payload = input.substr(std::min(size, kPayloadAt));
  wf::Digest key;
  if (size >= kPayloadAt) input.copy(reinterpret_cast<char*>(&key), sizeof key, kKeyAt);

  cache.write(key, payload);
  if (cache.read(key) != payload) std::abort();
  const std::filesystem::path path = cache.file(key);
  std::ifstream written(path);
  const bool genuine = input == std::string(std::istreambuf_iterator<char>(written), {});
  std::ofstream(path) << input;
  if (cache.read(key) != (genuine ? std::optional(payload) : std::nullopt)) std::abort();
  std::filesystem::remove(path);
  return 0;
}
