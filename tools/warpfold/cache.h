#pragma once

#include <string>

namespace wf {

// Returns the folder of the disk cache. A build never says that it cannot be written, so this does.
std::string writable_cache_folder();

}  // namespace wf
