#include "signature.h"

#include <cstring>

namespace wfpy {
namespace {

bool is_dtype_or_ufunc(nb::handle object) {
  static auto& classes = *new std::vector<nb::object>;
  if (std::ranges::any_of(classes,
                          [&](const nb::object& known) { return known.is(object.type()); }))
    return true;
  const bool is = nb::isinstance(object, value_classes) ||
                  std::strcmp(nb::inst_name(object).c_str(), "torch.dtype") == 0;
  if (is) classes.push_back(nb::borrow(object.type()));
  return is;
}

}  // namespace

Signature::Signature(bool keeps_objects) : keeps_objects_(keeps_objects) { arrays.reserve(4); }

bool Signature::append_bytes(const void* first, size_t count) {
  if (count > bytes_.size() - size_) return false;
  std::memcpy(bytes_.data() + size_, first, count);
  size_ += count;
  return true;
}

template <class T>
bool Signature::append(char kind, T value) {
  return append_bytes(&kind, 1) && append_bytes(&value, sizeof value);
}

bool Signature::add_identity(nb::handle object) {
  if (keeps_objects_) objects.push_back(nb::borrow(object));
  return append('o', reinterpret_cast<uintptr_t>(object.ptr()));
}

bool Signature::add_text(char kind, const char* text, Py_ssize_t size) {
  if (text == nullptr) PyErr_Clear();
  return text != nullptr && append(kind, size) && append_bytes(text, size);
}

bool Signature::add_array(nb::handle object, nb::handle library) {
  // A single item might serve both as an array and as a number, which Python would read unseen.
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].owner.is(object)) return arrays[i].size > 1 && append('=', i);
  }
  try {
    arrays.push_back(read_array(object, library));
  } catch (const nb::python_error&) {
    return false;
  }
  const Array& array = arrays.back();
  return array.device >= 0 && array.device == arrays.front().device &&
         append('l', reinterpret_cast<uintptr_t>(array.library.ptr())) &&
         append(array.readonly ? 'r' : 'w', reinterpret_cast<uintptr_t>(array.type)) &&
         append('d', array.device) && append('s', array.rank()) &&
         (array.rank() == 0 ||
          append_bytes(array.dims.data(), array.dims.size() * sizeof(int64_t)));
}

bool Signature::add(nb::handle argument) {
  PyObject* const object = argument.ptr();
  const nb::handle library = PyDict_GetItem(package.libraries.ptr(), argument.type().ptr());
  if (library.is_valid() && nb::inst_ptr<Library>(library)->replays)
    return add_array(argument, library);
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
  if (is_dtype_or_ufunc(argument)) return add_identity(argument);
  // An Operator.
  const nb::object parts = nb::getattr(argument, WFPY_NAME("_parts"), {});
  const nb::object state = nb::getattr(argument, WFPY_NAME("_state"), {});
  return parts && state && add_identity(argument.type()) && add(parts) && add(state);
}

bool Signature::add_call(nb::handle function, const nb::tuple& arguments,
                         const nb::dict& keywords) {
  if (!add_identity(function) || !append('n', arguments.size())) return false;
  for (const nb::handle argument : arguments) {
    if (!add(argument)) return false;
  }
  for (const auto [name, value] : keywords) {
    if (!add(name) || !add(value)) return false;
  }
  return true;
}

}  // namespace wfpy
