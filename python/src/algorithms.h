// Where each field of each algorithm lies in its desc and its args.
#pragma once

#include <vector>

#include "bindings.h"

namespace wfpy {

struct Field {
  enum Kind { kInput, kOutput, kOperator, kType, kOption, kNumber, kSpare, kValue, kShape, kAxes };

  nb::handle name;
  Kind kind;
  size_t in_desc;
  size_t in_args;
  size_t extra = 0;  // the size of a number, or where the length of a shape or of axes lies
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
