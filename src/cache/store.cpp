#include "cache/store.h"

namespace wf {

Store& Store::instance() {
  // Never destroyed: other threads may still build while the process exits.
  static auto* const store = new Store;
  return *store;
}

Store::Fetched Store::get(const Digest& key, const std::function<std::string()>& produce) {
  Tier tier = Tier::kMemory;
  auto found = memory_.get(key, [&]() -> MemoryCache<Bytes>::Produced {
    const DiskCache files = disk();
    std::optional<std::string> payload = files.read(key);
    if (payload) {
      tier = Tier::kDisk;
      ++disk_hits_;
    } else {
      tier = Tier::kProduced;
      payload = produce();
      files.write(key, *payload);
    }
    const uint64_t size = payload->size();
    return {std::make_shared<const std::string>(std::move(*payload)), size};
  });
  return {std::move(found.value), tier};
}

DiskCache Store::disk() const {
  const std::lock_guard lock(disk_mutex_);
  return disk_;
}

void Store::set_disk(DiskCache disk) {
  const std::lock_guard lock(disk_mutex_);
  disk_ = std::move(disk);
}

}  // namespace wf
