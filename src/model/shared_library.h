// Libraries that are opened on first need, and never closed.
#pragma once

#include <dlfcn.h>

#include <string>

#include "model/error.h"

// CUDA's headers rename functions to their versioned symbols by macros, so expand before quoting.
#define WF_QUOTE(name) #name
#define WF_IMPORT(library, name) \
  decltype(&::name) name = (library).find<decltype(&::name)>(WF_QUOTE(name))

namespace wf {

class SharedLibrary {
 public:
  // Failures have the status `missing`, and end with `advice`.
  SharedLibrary(std::string path, Status missing, const char* advice)
      : path_(std::move(path)),
        missing_(missing),
        advice_(advice),
        handle_(dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail(missing_, "{}: {}", advice_, dlerror());
  }

  template <class Function>
  Function find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) fail(missing_, "{}: {} is too old to have {}", advice_, path_, name);
    return reinterpret_cast<Function>(symbol);
  }

 private:
  std::string path_;
  Status missing_;
  const char* advice_;
  void* handle_;
};

}  // namespace wf
