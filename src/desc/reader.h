// Reads the JSON form of a desc, which blobs, manifests and tuning files hold.
#pragma once

#include <functional>

#include "desc/handles.h"
#include "desc/table.h"
#include "model/document.h"

namespace wf {

// A wf_*_desc of any algorithm, with the handles, lists and options that it points to.
struct OwnedDesc {
  const Table* table;
  std::vector<char> fields;
  std::vector<std::shared_ptr<void>> parts;

  const void* get() const { return fields.data(); }

  template <class T>
  const T& keep(T part) {
    return *static_cast<T*>(parts.emplace_back(std::make_shared<T>(std::move(part))).get());
  }
};

using Tables = std::span<const Table* const>;
// Gives the code of a module that does not hold it in place.
using FindCode = std::function<std::string(const Node& module)>;

// The one that the desc names as its "algorithm".
const Table& table_of(const Node& desc, Tables tables);
OwnedDesc read_desc(const Node& desc, Tables tables, uint32_t arch, const FindCode& find_code = {});
Type read_type(const Node& node);

// Returns make(arguments...). Its error then starts with the place of `node` in the document.
template <class Make, class... Arguments>
auto made_at(const Node& node, Make make, Arguments&&... arguments) {
  try {
    return make(std::forward<Arguments>(arguments)...);
  } catch (const Error& error) {
    node.refuse(error.what(), error.status());
  }
}

}  // namespace wf
