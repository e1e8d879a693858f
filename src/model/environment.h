#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace wf {

// Empty if it is not set, or if the process has more rights than its user.
inline std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// Ours in one of the XDG base folders, which by default lies at `in_home`. Empty with no home.
inline std::filesystem::path user_folder(const char* xdg_variable, const char* in_home) {
  const std::filesystem::path xdg = environment(xdg_variable);
  if (xdg.is_absolute()) return xdg / "warpfold";
  const std::filesystem::path home = environment("HOME");
  return home.empty() ? home : home / in_home / "warpfold";
}

}  // namespace wf
