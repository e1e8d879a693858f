// What the command prints and writes.
#pragma once

#include "commands.h"
#include "model/document.h"

namespace wf {

using Json = nlohmann::json;

void report(const Console& console, const Json& result, std::string_view text);
void progress(const Console& console, std::string_view line);

// Fails with the cause unless files can be made in `folder`, which is made if need be.
void check_writable_folder(const std::filesystem::path& folder);
// If it fails, the file stays as it was.
void replace_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace wf
