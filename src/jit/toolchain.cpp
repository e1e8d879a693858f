#include "jit/toolchain.h"

#include <cuda.h>
#include <link.h>

#include <filesystem>
#include <sstream>
#include <vector>

#include "model/environment.h"
#include "model/shared_library.h"

namespace wf {
namespace {

namespace fs = std::filesystem;

std::string soname(std::string_view library) {
  return fmt::format("lib{}.so.{}", library, CUDA_VERSION / 1000);
}

// Where the dynamic loader finds a library, or an empty path.
fs::path loader_folder(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) return {};
  return fs::path(map->l_name).parent_path();
}

// Both come from one folder, since nvJitLink must be as new as NVRTC.
bool holds_both(const fs::path& folder) {
  std::error_code error;
  return !folder.empty() && fs::exists(folder / soname("nvrtc"), error) &&
         fs::exists(folder / soname("nvJitLink"), error);
}

fs::path find_folder() {
  std::vector<fs::path> folders;
  if (const std::string chosen = environment("WARPFOLD_CUDA_LIB_DIR"); !chosen.empty()) {
    folders.emplace_back(chosen);
  } else {
    std::istringstream search_path(environment("LD_LIBRARY_PATH"));
    for (std::string folder; std::getline(search_path, folder, ':');) folders.emplace_back(folder);
    if (const fs::path home = environment("CUDA_HOME"); !home.empty()) {
      folders.insert(folders.end(), {home / "lib64", home / "lib"});
    }
    folders.insert(folders.end(), {WF_BUILD_CUDA_LIB_DIR, "/usr/local/cuda/lib64"});
    if (std::none_of(folders.begin(), folders.end(), holds_both)) {
      folders.push_back(loader_folder(soname("nvrtc")));
    }
  }
  std::string tried;
  for (const fs::path& folder : folders) {
    if (holds_both(folder)) return folder;
    if (!folder.empty()) tried.append(" ").append(folder.native());
  }
  fail(Status::kNoCompiler, "{}: {} and {} are not in{}", kToolchainAdvice, soname("nvrtc"),
       soname("nvJitLink"), tried);
}

}  // namespace

const Toolchain& toolchain() {
  static const auto* const found = [] {
    const fs::path folder = find_folder();
    Hasher hasher;
    const auto identify = [&](std::string_view library) {
      const fs::path file = fs::canonical(folder / soname(library));
      hasher.add(file.native()).add(fs::file_size(file));
      hasher.add(fs::last_write_time(file).time_since_epoch().count());
      return file.string();
    };
    return new Toolchain{identify("nvrtc"), identify("nvJitLink"), hasher.digest()};
  }();
  return *found;
}

}  // namespace wf
