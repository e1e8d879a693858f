#pragma once

#include <cstdint>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "model/digest.h"

namespace wf {

struct CacheUsage {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

// A cache of shared handles that evicts the least recently used. Threads that ask for one key share
// one production; other keys do not wait. A hit allocates nothing.
template <class Value>
class MemoryCache {
 public:
  struct Produced {
    Value value;
    uint64_t bytes;
  };
  struct Found {
    Value value;
    bool hit;
  };

  explicit MemoryCache(uint64_t limit) : limit_(limit) {}

  // `produce` returns a Produced. If it throws, so do all who waited for it, and nothing is kept.
  template <class Produce>
  Found get(const Digest& key, Produce produce) {
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      ++hits_;
      return {found->second->produced.value, true};
    }
    if (const auto found = pending_.find(key); found != pending_.end()) {
      const std::shared_future<Value> future = found->second;
      ++hits_;
      lock.unlock();
      return {future.get(), true};
    }

    std::promise<Value> promise;
    pending_.emplace(key, promise.get_future());
    lock.unlock();
    try {
      Produced produced = produce();
      keep(key, produced);
      promise.set_value(produced.value);
      return {std::move(produced.value), false};
    } catch (...) {
      promise.set_exception(std::current_exception());
      lock.lock();
      pending_.erase(key);
      throw;
    }
  }

  void set_limit(uint64_t limit) {
    Entries evicted;
    const std::lock_guard lock(mutex_);
    limit_ = limit;
    shrink(limit, evicted);
  }

  void clear() {
    Entries evicted;
    const std::lock_guard lock(mutex_);
    shrink(0, evicted);
  }

  CacheUsage usage() const {
    const std::lock_guard lock(mutex_);
    return {entries_.size(), bytes_};
  }

  uint64_t hits() const {
    const std::lock_guard lock(mutex_);
    return hits_;
  }

 private:
  struct Entry {
    Digest key;
    Produced produced;
  };
  using Entries = std::list<Entry>;
  struct KeyHash {
    size_t operator()(const Digest& key) const noexcept { return key.low; }
  };

  void keep(const Digest& key, const Produced& produced) {
    Entries evicted;
    Entries fresh{{key, produced}};
    const std::lock_guard lock(mutex_);
    index_.emplace(key, fresh.begin());
    entries_.splice(entries_.begin(), fresh);
    bytes_ += produced.bytes;
    pending_.erase(key);
    shrink(limit_, evicted);
  }

  // The caller destroys `evicted` after it unlocks: unloading a plan can wait for the GPU.
  void shrink(uint64_t limit, Entries& evicted) {
    while (!entries_.empty() && (bytes_ > limit || limit == 0)) {
      bytes_ -= entries_.back().produced.bytes;
      index_.erase(entries_.back().key);
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
  }

  mutable std::mutex mutex_;
  Entries entries_;  // most recently used first
  std::unordered_map<Digest, typename Entries::iterator, KeyHash> index_;
  std::unordered_map<Digest, std::shared_future<Value>, KeyHash> pending_;
  uint64_t bytes_ = 0;
  uint64_t hits_ = 0;
  uint64_t limit_;
};

}  // namespace wf
