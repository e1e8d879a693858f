// The library's algorithms, as their tables of fields describe them.
#pragma once

#include <vector>

#include "bindings.h"
#include "desc/table.h"

namespace wfpy {

// A row of the library's table, under a name that Python has interned.
struct Field {
  using enum wf::Field::Kind;

  nb::handle name;
  wf::Field::Kind kind;
  wf::Field::Place in_desc, in_args, length;
};

struct Algorithm {
  nb::handle name;
  std::vector<Field> fields;
  uint64_t desc_size, args_size;
  size_t options, stream, temp, temp_size;
  wf_status (*build)(const void* desc, wf_plan** plan);
  wf_status (*measure)(const wf_plan* plan, const void* args, uint64_t* size);
  wf_status (*compute)(const wf_plan* plan, const void* args);
};

inline constexpr size_t kMaxStructSize = 512;

const std::vector<Algorithm>& algorithms();

// The algorithm or field of a name. Names that Python has interned are found fastest.
template <class Entry>
const Entry& named(const std::vector<Entry>& entries, nb::handle name) {
  for (const Entry& entry : entries) {
    if (entry.name.is(name)) return entry;
  }
  for (const Entry& entry : entries) {
    if (entry.name.equal(name)) return entry;
  }
  nb::raise("%s is unknown", nb::repr(name).c_str());
}

}  // namespace wfpy
