// Writes a desc as JSON, in the one form that reader.h reads back to the same desc.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "desc/table.h"

namespace wf {

// All that the caller gave to a build, but for the architecture.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null json does not throw.
struct Recipe {
  nlohmann::json desc;  // its modules name their code by a digest
  std::map<std::string, std::shared_ptr<const std::string>> code;
};

// Of a checked desc, without its options. A field that has its default is left out, so a new field
// does not change the files that users have stored.
Recipe write_recipe(const Table& table, const void* desc);

}  // namespace wf
