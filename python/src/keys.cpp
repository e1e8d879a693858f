// Finds what was built before, without running any Python.
#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "array.h"

namespace wfpy {
namespace {

// Either table starts afresh at this size. The C library's cache still holds the plans.
constexpr size_t kMaxEntries = 1024;

// Reads one attribute of any Python function. The stable ABI has no access to the fields, and
// looking the attribute up each time would take longer than all the rest of a repeated call.
class FunctionAttribute {
 public:
  explicit FunctionAttribute(const char* name)
      : descriptor_(nb::object(function_class.attr("__dict__")[name]).release()),
        get_(reinterpret_cast<descrgetfunc>(
            PyType_GetSlot(Py_TYPE(descriptor_.ptr()), Py_tp_descr_get))) {}

  nb::object operator()(nb::handle function) const {
    PyObject* const value = get_(descriptor_.ptr(), function.ptr(), nullptr);
    if (value == nullptr) PyErr_Clear();
    return nb::steal(value);
  }

 private:
  nb::handle descriptor_;
  descrgetfunc get_;
};

nb::object code_of(nb::handle function) {
  static const FunctionAttribute code("__code__");
  return code(function);
}

// What a function has besides its code.
using Surroundings = std::array<nb::object, 5>;

Surroundings surroundings_of(nb::handle function) {
  static const FunctionAttribute globals("__globals__"), closure("__closure__"),
      defaults("__defaults__"), keyword_defaults("__kwdefaults__"), annotations("__annotations__");
  nb::object hints = annotations(function);
  if (hints && PyDict_Size(hints.ptr()) == 0) hints.reset();
  return {globals(function), closure(function), defaults(function), keyword_defaults(function),
          std::move(hints)};
}

// The latest function that had some code. Its meaning holds for any function with that code and
// those surroundings, while every (holder, name, value) of its guards does.
struct Studied {
  nb::object code, meaning, digest, guards;
  Surroundings surroundings;

  bool holds_for(nb::handle function) const {
    const Surroundings now = surroundings_of(function);
    for (size_t i = 0; i < now.size(); ++i) {
      if (!now[i].is(surroundings[i])) return false;
    }
    for (const nb::handle guard : nb::borrow<nb::tuple>(guards)) {
      const auto part = [&](int i) { return PyTuple_GetItem(guard.ptr(), i); };
      const nb::object found = PyDict_Check(part(0)) ? nb::borrow(PyDict_GetItem(part(0), part(1)))
                                                     : nb::getattr(part(0), part(1), Py_Ellipsis);
      if ((found ? found.ptr() : Py_Ellipsis) != part(2)) return false;
    }
    return true;
  }
};

using Studies = std::unordered_map<PyObject*, Studied>;
Studies& studies = *new Studies;

const Studied* find_study(nb::handle function) {
  const auto known = studies.find(code_of(function).ptr());
  return known != studies.end() && known->second.holds_for(function) ? &known->second : nullptr;
}

// Returns its `meaning` or its `digest`. Dropping an entry can run any Python, so entries leave the
// table first.
template <nb::object Studied::*Part>
nb::object study(nb::handle function) {
  if (!is_function(function)) throw nb::type_error("a Python function is needed");
  if (const Studied* known = find_study(function)) return known->*Part;

  const nb::object code = code_of(function), meaning = package.study(function);
  Studied studied{code, meaning, meaning.attr("digest"), meaning.attr("guards"),
                  surroundings_of(function)};
  nb::object part = studied.*Part;
  if (studied.guards.is_none()) return part;
  Studies dropped;
  if (studies.size() >= kMaxEntries) dropped.swap(studies);
  std::swap(studies[code.ptr()], studied);
  return part;
}

// The first few classes whose instances were found to have a dtype, such as arrays. They take a
// short cut: under the stable ABI, each test of an operand's kind is a call, and an attribute that
// may be missing is looked up twice.
class TypedClasses {
 public:
  // Not valid if the operand's class is none of these, or this instance has no dtype.
  nb::object dtype_of(nb::handle operand) const {
    if (!has(operand.type())) return {};
    PyObject* const dtype = PyObject_GetAttr(operand.ptr(), WFPY_NAME("dtype").ptr());
    if (dtype == nullptr) PyErr_Clear();
    return nb::steal(dtype);
  }

  void add(nb::handle type) {
    if (size_ < classes_.size() && !has(type)) classes_[size_++] = type.inc_ref().ptr();
  }

 private:
  bool has(nb::handle type) const {
    return std::find(classes_.begin(), classes_.begin() + size_, type.ptr()) !=
           classes_.begin() + size_;
  }

  std::array<PyObject*, 16> classes_{};
  size_t size_ = 0;
};
TypedClasses typed_classes;

// The classes and dtypes of operands, and the meanings of functions; never a value or an address.
class Key {
 public:
  // Returns false if the operand is of no kind that it knows.
  bool add(nb::handle operand) {
    PyObject* const object = operand.ptr();
    if (operand.is_none()) return push(operand);
    if (const nb::object dtype = typed_classes.dtype_of(operand))
      return push(operand.type()) && push(dtype);
    if (PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyBool_Check(object) ||
        PyComplex_CheckExact(object)) {
      return push(operand.type());
    }
    if (is_function(operand)) return push(study<&Studied::digest>(operand));
    // The last are enums, classes and built-in functions.
    if (PyUnicode_Check(object) || PyLong_Check(object) || PyType_Check(object) ||
        PyCFunction_Check(object)) {
      return push(operand);
    }
    if (PyTuple_Check(object)) {
      for (const nb::handle part : nb::borrow<nb::tuple>(operand)) {
        if (!add(part)) return false;
      }
      return push(nb::int_(Py_SIZE(object)));
    }
    if (const Array* array = as_array(operand))
      return push(array->type->dtype) && push(array->dense ? Py_True : Py_False);
    if (!push(operand.type())) return false;
    if (const nb::object dtype = nb::getattr(operand, WFPY_NAME("dtype"), {})) {
      typed_classes.add(operand.type());
      return push(dtype);
    }
    if (const nb::object parts = nb::getattr(operand, WFPY_NAME("_parts"), {})) return add(parts);
    return nb::isinstance(operand, value_classes) && push(operand);
  }

  bool push(nb::handle token) {
    if (size_ == tokens_.size()) return false;
    tokens_[size_++] = token.inc_ref().ptr();
    return true;
  }

  nb::object tuple() const {
    auto made = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(size_)));
    for (size_t i = 0; i < size_; ++i)
      PyTuple_SetItem(made.ptr(), static_cast<Py_ssize_t>(i), Py_NewRef(tokens_[i]));
    return made;
  }

  std::string_view addresses() const {
    return {reinterpret_cast<const char*>(tokens_.data()), size_ * sizeof(uintptr_t)};
  }

  ~Key() {
    for (size_t i = 0; i < size_; ++i) Py_DECREF(tokens_[i]);
  }

 private:
  std::array<PyObject*, 256> tokens_;
  size_t size_ = 0;
};

nb::handle built;

// In front of `built`. Most keys are made of the very same objects again, which need no tuple.
struct Recent {
  std::string addresses;
  nb::object tokens, found;
};
using Recents = std::array<Recent, 64>;
Recents& recents = *new Recents;

// find_or_build(build, target, *operands). It bypasses nanobind, which would pack the operands.
PyObject* find_or_build(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  try {
    uint32_t arch = 0;
    if (arguments[1] == Py_None) check(wf_device_arch(&arch));
    Key key;
    key.push(arguments[0]);
    key.push(arch != 0 ? nb::object(nb::int_(arch)) : nb::repr(arguments[1]));
    bool known = true;
    for (Py_ssize_t i = 2; i < count && known; ++i) known = key.add(arguments[i]);
    Recent& recent = recents[std::hash<std::string_view>{}(key.addresses()) % recents.size()];
    if (known && key.addresses() == recent.addresses) return Py_NewRef(recent.found.ptr());
    const nb::object tokens = key.tuple();
    if (PyObject* found = known ? PyDict_GetItem(built.ptr(), tokens.ptr()) : nullptr) {
      const Recent dropped =
          std::exchange(recent, {std::string(key.addresses()), tokens, nb::borrow(found)});
      return Py_NewRef(found);
    }

    PyObject* const made = PyObject_Vectorcall(arguments[0], arguments + 1, count - 1, nullptr);
    if (made == nullptr || !known) return made;
    if (nb::len(built) >= kMaxEntries) PyDict_Clear(built.ptr());
    if (PyDict_SetItem(built.ptr(), tokens.ptr(), made) != 0) PyErr_Clear();
    return made;
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  }
}

}  // namespace

nb::handle known_meaning(nb::handle function) {
  const Studied* const known = find_study(function);
  return known != nullptr ? known->meaning.ptr() : nullptr;
}

void bind_keys(nb::module_& module) {
  built = nb::dict().release();
  function_class = nb::getattr(nb::module_::import_("types"), "FunctionType").release();
  const nb::module_ numpy = nb::module_::import_("numpy");
  value_classes = nb::make_tuple(numpy.attr("dtype"), numpy.attr("ufunc")).release();

  static PyMethodDef method{"find_or_build",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(find_or_build)),
                            METH_FASTCALL};
  module.attr("find_or_build") = nb::steal(PyCFunction_New(&method, nullptr));
  module.def("meaning_of", study<&Studied::meaning>);
  module.def("forget", [] {
    Studies dropped;
    dropped.swap(studies);
    const Recents stale = std::exchange(recents, {});
    PyDict_Clear(built.ptr());
  });
}

}  // namespace wfpy
