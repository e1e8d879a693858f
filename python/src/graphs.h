// Keeps what a captured call uses for as long as its graph can be replayed.
#pragma once

#include <vector>

#include "array.h"

namespace wfpy {

struct Resources {
  std::vector<Array> arrays;  // each holds its owner
  nb::object memory;          // temp storage, or the host's side of a copy
  std::shared_ptr<wf_plan> plan;
};

// `stream` is capturing.
void keep_with_graph(Stream stream, Resources resources);

}  // namespace wfpy
