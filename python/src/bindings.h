// What the parts of the extension share: errors, attribute names, and the way back into Python.
#pragma once

#include <nanobind/nanobind.h>
#include <warpfold/warpfold.h>

#include <memory>

namespace nb = nanobind;

namespace wfpy {

// Tables and functions of the package, which it hands over as it is imported.
struct Package {
  nb::handle types;      // dtype -> Type
  nb::handle libraries;  // class of array -> Library
  nb::handle study;      // function -> Meaning
  nb::handle reword;     // a message of the C library -> one about the Python call
  nb::handle run_apart;  // runs a call whose outputs overlap its inputs
  nb::handle compile_error;
};
inline Package package;

// Raises the exception that stands for the status. Needs the GIL.
[[noreturn]] void raise_status(wf_status status);

// Raises `kind`, with the names of C's fields in `message` replaced by those of Python's arguments.
[[noreturn]] void raise_reworded(PyObject* kind, const char* message);

inline void check(wf_status status) {
  if (status != WF_OK) raise_status(status);
}

// For a call that may compile or wait.
template <class Call>
auto without_gil(Call call) {
  const nb::gil_scoped_release released;
  return call();
}

// The tables are dicts that fill themselves on a miss, and never drop an entry.
inline nb::handle look_up(nb::handle table, nb::handle key) {
  PyObject* found = PyDict_GetItem(table.ptr(), key.ptr());
  return found != nullptr ? found : nb::object(table[key]).ptr();
}

template <class T, void (*Cleanup)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Cleanup), Cleanup>>;

// NumPy's classes of dtypes and of ufuncs, whose instances stand for themselves.
inline nb::handle value_classes;

inline nb::handle function_class;

inline bool is_function(nb::handle object) { return object.type().is(function_class); }

// That of a function that was studied before, if it still holds. Otherwise it is not valid.
nb::handle known_meaning(nb::handle function);

void forget_recordings();

void bind_handles(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_keys(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_xla(nb::module_& module);

}  // namespace wfpy

// A Python string that is made once.
#define WFPY_NAME(text)                                                 \
  [] {                                                                  \
    static PyObject* const interned = PyUnicode_InternFromString(text); \
    return nb::handle(interned);                                        \
  }()
