// All that the package's Python can learn from the arguments of a call, without asking for an
// address or reading an array: values, the meanings of functions, and the layouts of arrays.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "array.h"

namespace wfpy {

class Signature {
 public:
  // One that will be stored `keeps_objects`.
  explicit Signature(bool keeps_objects);

  // Returns false if there is an argument that it cannot describe.
  bool add_call(nb::handle function, const nb::tuple& arguments, const nb::dict& keywords);

  std::string_view bytes() const { return {bytes_.data(), size_}; }

  std::vector<Array> arrays;        // each object once
  std::vector<nb::object> objects;  // whose addresses are in the bytes

 private:
  bool add(nb::handle argument);
  // For an object that never changes.
  bool add_identity(nb::handle object);
  bool add_text(char kind, const char* text, Py_ssize_t size);
  bool add_array(nb::handle object, nb::handle library);
  template <class T>
  bool append(char kind, T value);
  bool append_bytes(const void* first, size_t count);

  bool keeps_objects_;
  size_t size_ = 0;
  // Its size bounds the time and the depth that absurd arguments take.
  std::array<char, 1 << 13> bytes_;
};

}  // namespace wfpy
