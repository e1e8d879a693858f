// The stored form of a plan. docs/formats.md gives the layout.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "desc/writer.h"
#include "jit/linker.h"

namespace wf {

// What policies were chosen from, beyond the desc and the library itself.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null json does not throw.
struct PolicyInputs {
  nlohmann::json tuned;  // from a tuning file; null if none has been consulted
  std::map<std::string, std::array<uint32_t, 3>> cub;  // the answers that took NVRTC, by query
};

// What a recipe came to for one architecture.
struct Compiled {
  uint32_t arch;
  PolicyInputs policies;
  std::string program;  // the images serve a program with this digest, and no other
  std::vector<Image> images;
  uint64_t identity = 0;  // of the blob that it was read from, to keep its plans apart in the cache
};

// What wf_version returns.
inline constexpr uint32_t kRelease =
    WF_VERSION_MAJOR * 10000 + WF_VERSION_MINOR * 100 + WF_VERSION_PATCH;

struct Blob {
  uint32_t release;  // the one that wrote it
  Recipe recipe;
  std::vector<Compiled> targets;  // never empty

  std::string encode() const;
  static Blob decode(std::string_view bytes);
};

}  // namespace wf
