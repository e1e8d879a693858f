// All that the package's Python can learn from the arguments of a call, without asking for an
// address or reading an array: values, the meanings of functions, and the layouts of arrays.
#pragma once

#include <string>
#include <vector>

#include "array.h"

namespace wfpy {

class Signature {
 public:
  Signature();

  // Each returns false for an argument that it cannot describe.
  bool add(nb::handle argument);
  bool add_keywords(const nb::dict& keywords);

  // For an object that never changes.
  bool add_identity(nb::handle object);

  std::string bytes;
  std::vector<Array> arrays;        // each object once
  std::vector<nb::object> objects;  // whose addresses are in `bytes`

 private:
  template <class T>
  bool append(char kind, T value);
  bool add_text(char kind, const char* text, Py_ssize_t size);
  bool add_array(nb::handle object);
};

}  // namespace wfpy
