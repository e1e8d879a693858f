// Owners of the C API's types, operators and iterators.
#pragma once

#include "bindings.h"

namespace wfpy {

struct Iter {
  Owned<wf_iter, wf_iter_cleanup> handle;
};

struct Code {
  Owned<wf_op, wf_op_cleanup> handle;
};

struct Type {
  nb::object dtype;
  Owned<wf_type, wf_type_cleanup> handle;
  uint64_t size = 0;
  // Those of arrays, made on first need.
  Iter pointer, view;

  const wf_iter* iterator(bool strided);
};

Type& builtin_type(wf_type_kind kind);

inline Type& type_of(nb::handle dtype) {
  return *nb::inst_ptr<Type>(look_up(package.types, dtype));
}

// Of an Array, or of an object whose `handle` is an Iter.
const wf_iter* iterator_of(nb::handle node);

// Of the number of a built-in, or of an object whose `handle` is a Code.
const wf_op* operator_of(nb::handle op);

}  // namespace wfpy
