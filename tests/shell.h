// Runs the programs that the build has put beside the tests.
#pragma once

#include <fmt/format.h>

#include "support/harness.h"

namespace client {

// Runs `command` in `folder`, with those programs on its PATH and their folder in $BIN. Returns
// what it prints, or throws that if it fails.
inline std::string shell(const ScratchFolder& folder, const std::string& command) {
  const std::string script =
      fmt::format("cd '{}' && BIN='{}' && PATH=$BIN:$PATH && ({}) 2>&1", folder.path().native(),
                  beside_program("").native(), command);
  FILE* pipe = popen(script.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot start " + command);
  std::string output;
  for (int letter = fgetc(pipe); letter != EOF; letter = fgetc(pipe))
    output += static_cast<char>(letter);
  if (pclose(pipe) != 0) throw std::runtime_error(command + " failed: " + output);
  return output;
}

}  // namespace client
