// The objects behind one kind of the driver's handles. A stale or stray handle is an error.
#pragma once

#include <map>
#include <memory>

#include "failure.h"

namespace sim {

template <class T>
class Handles {
 public:
  using Live = std::map<const T*, std::shared_ptr<T>>;

  static T* add(std::shared_ptr<T> object) {
    return live().emplace(object.get(), object).first->second.get();
  }
  static const std::shared_ptr<T>& get(const T* handle) {
    const auto found = live().find(handle);
    if (found == live().end())
      fail(CUDA_ERROR_INVALID_HANDLE, "{} is not a live handle", fmt::ptr(handle));
    return found->second;
  }
  static void remove(const T* handle) {
    // The object goes last, since its destructor may come back here.
    const std::shared_ptr<T> object = get(handle);
    live().erase(handle);
  }
  static Live& live() {
    static auto* const objects = new Live;
    return *objects;
  }
};

}  // namespace sim
