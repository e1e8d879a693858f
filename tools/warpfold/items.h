// Makes and compares items on the host, by their built-in parts.
#pragma once

#include <functional>

#include "desc/reader.h"

namespace wf {

// Gives the value of item `index`, for a part that holds whole numbers from 0 to `most`.
using Content = std::function<int64_t(int64_t index, int64_t most)>;

class ItemLayout {
 public:
  // An opaque type is taken as an array of `opaque_as`, or if that is empty of unsigned integers.
  ItemLayout(const Node& type, const std::string& opaque_as);

  uint64_t size() const { return size_; }
  // The greatest whole number that all its parts hold.
  int64_t most() const;

  std::string make(int64_t count, const Content& content) const;
  // Padding is left out. Floats may differ by the rounding of a long sum, and nothing else may.
  bool agree(const std::string& expected, const std::string& actual) const;

 private:
  struct Part {
    wf_type_kind kind;
    uint64_t offset;
  };

  // Puts `type` at the first aligned place from `offset`, and returns its end.
  uint64_t place(const Node& type, uint64_t offset, const std::string& opaque_as);

  std::vector<Part> parts_;
  uint64_t size_;
};

}  // namespace wf
