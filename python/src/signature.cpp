#include "signature.h"

#include <cstring>

namespace wfpy {
namespace {

// It bounds the time and the depth that absurd arguments take.
constexpr size_t kLongestSignature = 1 << 13;

bool is_dtype_or_ufunc(nb::handle object) {
  return nb::isinstance(object, value_classes) ||
         std::strcmp(nb::inst_name(object).c_str(), "torch.dtype") == 0;
}

}  // namespace

Signature::Signature() {
  bytes.reserve(256);
  arrays.reserve(4);
  objects.reserve(8);
}

template <class T>
bool Signature::append(char kind, T value) {
  bytes.push_back(kind);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return bytes.size() < kLongestSignature;
}

bool Signature::add_identity(nb::handle object) {
  objects.push_back(nb::borrow(object));
  return append('o', reinterpret_cast<uintptr_t>(object.ptr()));
}

bool Signature::add_text(char kind, const char* text, Py_ssize_t size) {
  if (text == nullptr) PyErr_Clear();
  if (text == nullptr || !append(kind, size) || bytes.size() + size > kLongestSignature)
    return false;
  bytes.append(text, size);
  return true;
}

bool Signature::add_array(nb::handle object) {
  // A single item might serve both as an array and as a number, which Python would read unseen.
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].owner.is(object)) return arrays[i].size > 1 && append('=', i);
  }
  try {
    arrays.push_back(read_array(object));
  } catch (const nb::python_error&) {
    return false;
  }
  const Array& array = arrays.back();
  append('l', reinterpret_cast<uintptr_t>(array.library.ptr()));
  append(array.readonly ? 'r' : 'w', reinterpret_cast<uintptr_t>(array.type));
  append('d', array.device);
  return array.device >= 0 && array.device == arrays.front().device &&
         add_text('s', reinterpret_cast<const char*>(array.dims.data()),
                  static_cast<Py_ssize_t>(array.dims.size() * sizeof(int64_t)));
}

bool Signature::add(nb::handle argument) {
  PyObject* const object = argument.ptr();
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 && append('i', value);
  }
  if (PyFloat_CheckExact(object)) return append('f', PyFloat_AsDouble(object));
  if (PyUnicode_CheckExact(object)) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(object, &size);
    return add_text('u', text, size);
  }
  if (PyBytes_CheckExact(object))
    return add_text('b', PyBytes_AsString(object), PyBytes_Size(object));
  // The integers are bools and enums.
  if (argument.is_none() || PyLong_Check(object) || PyType_Check(object) ||
      PyCFunction_Check(object)) {
    return add_identity(argument);
  }
  if (PyTuple_Check(object) || PyList_CheckExact(object)) {
    const auto item = PyTuple_Check(object) ? PyTuple_GetItem : PyList_GetItem;
    bool known = add_identity(argument.type()) && append('n', Py_SIZE(object));
    for (Py_ssize_t i = 0; known && i < Py_SIZE(object); ++i) known = add(item(object, i));
    return known;
  }
  if (is_function(argument)) {
    const nb::handle meaning = known_meaning(argument);
    return meaning.is_valid() && add_identity(meaning);
  }
  const nb::handle library = PyDict_GetItem(package.libraries.ptr(), argument.type().ptr());
  if (library.is_valid() && nb::inst_ptr<Library>(library)->replays) return add_array(argument);
  if (is_dtype_or_ufunc(argument)) return add_identity(argument);
  // An Operator.
  const nb::object parts = nb::getattr(argument, WFPY_NAME("_parts"), {});
  const nb::object state = nb::getattr(argument, WFPY_NAME("_state"), {});
  return parts && state && add_identity(argument.type()) && add(parts) && add(state);
}

bool Signature::add_keywords(const nb::dict& keywords) {
  for (const auto [name, value] : keywords) {
    if (!add(name) || !add(value)) return false;
  }
  return true;
}

}  // namespace wfpy
