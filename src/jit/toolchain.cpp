#include "jit/toolchain.h"

#include <link.h>

#include <filesystem>
#include <optional>
#include <sstream>
#include <vector>

#include "driver/driver_file.h"

namespace wf {
namespace {

namespace fs = std::filesystem;

struct Pair {
  fs::path nvrtc;
  fs::path nvjitlink;
};

std::string soname(std::string_view library, int major) {
  return fmt::format("lib{}.so.{}", library, major);
}

// Where the dynamic loader finds a library, or an empty path.
fs::path loader_folder(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) return {};
  return fs::path(map->l_name).parent_path();
}

std::vector<fs::path> split_folders(const std::string& list) {
  std::vector<fs::path> folders;
  std::istringstream rest(list);
  for (std::string folder; std::getline(rest, folder, ':');) folders.emplace_back(folder);
  return folders;
}

std::vector<fs::path> usual_folders() {
  std::vector<fs::path> folders = split_folders(environment("LD_LIBRARY_PATH"));
  if (const fs::path home = environment("CUDA_HOME"); !home.empty())
    folders.insert(folders.end(), {home / "lib64", home / "lib"});
  folders.insert(folders.end(), {WF_BUILD_CUDA_LIB_DIR, "/usr/local/cuda/lib64"});
  return folders;
}

// Both come from one installation, since nvJitLink must be as new as NVRTC. In CUDA 12's wheels
// each has a folder of its own.
std::optional<Pair> first_pair(const std::vector<fs::path>& folders, int major) {
  std::error_code error;
  for (const fs::path& folder : folders) {
    const fs::path nvrtc = folder / soname("nvrtc", major);
    if (folder.empty() || !fs::exists(nvrtc, error)) continue;
    for (const fs::path& beside : {folder, folder / "../../nvjitlink/lib"}) {
      const fs::path nvjitlink = beside / soname("nvJitLink", major);
      if (fs::exists(nvjitlink, error)) return Pair{nvrtc, nvjitlink};
    }
  }
  return std::nullopt;
}

Pair find_pair() {
  const std::string chosen = environment("WARPFOLD_CUDA_LIB_DIR");
  const std::vector<fs::path> folders = chosen.empty() ? usual_folders() : split_folders(chosen);
  const auto from_loader = [&](int major) {
    return chosen.empty() ? first_pair({loader_folder(soname("nvrtc", major))}, major)
                          : std::nullopt;
  };
  // Asking the loader or the driver loads a large library, so each is asked only if it matters.
  std::optional<Pair> older = first_pair(folders, 12);
  std::optional<Pair> newer = first_pair(folders, 13);
  if (!newer) newer = from_loader(13);
  if (newer && !driver_lacks_cuda_13(older ? 0 : RTLD_NOLOAD)) return *newer;
  if (!older) older = from_loader(12);
  if (older) return *older;
  // It can still compile for another machine.
  if (newer) return *newer;

  std::string tried;
  for (const fs::path& folder : folders) {
    if (!folder.empty()) tried.append(" ").append(folder.native());
  }
  fail(Status::kNoCompiler, "{}: libnvrtc and libnvJitLink of CUDA 12 or 13 are not in{}",
       kToolchainAdvice, tried);
}

}  // namespace

const Toolchain& toolchain() {
  static const auto* const found = [] {
    const Pair pair = find_pair();
    Hasher hasher;
    const auto identify = [&](const fs::path& library) {
      const fs::path file = fs::canonical(library);
      hasher.add(file.native()).add(fs::file_size(file));
      hasher.add(fs::last_write_time(file).time_since_epoch().count());
      return file.string();
    };
    return new Toolchain{identify(pair.nvrtc), identify(pair.nvjitlink), hasher.digest()};
  }();
  return *found;
}

int checked_release(const std::string& file, int major, int minor) {
  const int release = major * 1000 + minor * 10;
  if (release < kLeastCuda) {
    fail(Status::kNoCompiler, "{} is of CUDA {}, and {} or later is needed: {}", file,
         cuda_name(release), cuda_name(kLeastCuda), kToolchainAdvice);
  }
  return release;
}

}  // namespace wf
