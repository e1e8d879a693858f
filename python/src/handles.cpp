#include "handles.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "array.h"

namespace wfpy {
namespace {

// Runs a wf_*_create, whose last argument is the new handle.
template <class Owner, class Create, class... Arguments>
void create(Owner& owner, Create function, Arguments... arguments) {
  typename Owner::pointer made = nullptr;
  check(function(arguments..., &made));
  owner.reset(made);
}

Type make_type(nb::object dtype, wf_type_kind kind, const std::vector<nb::handle>& members,
               uint64_t size, uint64_t alignment) {
  Type type{std::move(dtype), nullptr, size};
  if (kind == WF_STRUCT) {
    std::vector<const wf_type*> handles;
    handles.reserve(members.size());
    for (const nb::handle member : members) handles.push_back(type_of(member).handle.get());
    create(type.handle, wf_type_struct_create, handles.data(), handles.size());
  } else if (kind == WF_OPAQUE) {
    create(type.handle, wf_type_opaque_create, size, alignment);
  } else {
    type.handle.reset(const_cast<wf_type*>(wf_type_builtin(kind)));
  }
  return type;
}

Code make_code(const char* name, const std::vector<std::pair<nb::bytes, wf_code_format>>& code,
               bool commutative, uint64_t state_size, uint64_t state_alignment) {
  std::vector<wf_module> modules;
  std::vector<const wf_module*> listed;
  modules.reserve(code.size());
  listed.reserve(code.size());
  for (const auto& [bytes, format] : code) {
    modules.push_back({sizeof(wf_module), bytes.data(), bytes.size(), format});
    listed.push_back(&modules.back());
  }
  Owned<wf_type, wf_type_cleanup> state;
  if (state_size > 0) create(state, wf_type_opaque_create, state_size, state_alignment);
  const wf_module& first = modules.at(0);
  const wf_op_desc desc{.struct_size = sizeof desc,
                        .name = name,
                        .code = first.code,
                        .size = first.size,
                        .format = first.format,
                        .flags = commutative ? uint32_t{WF_OP_COMMUTATIVE} : 0,
                        .state = state.get(),
                        .modules = listed.data() + 1,
                        .module_count = listed.size() - 1};
  Code made;
  create(made.handle, wf_op_create, &desc);
  return made;
}

Iter make_iterator(std::string_view kind, nb::handle dtype, const std::vector<nb::handle>& children,
                   nb::handle detail) {
  const wf_type* const type = type_of(dtype).handle.get();
  std::vector<const wf_iter*> parts;
  parts.reserve(children.size());
  for (const nb::handle child : children) parts.push_back(iterator_of(child));

  Iter made;
  auto& it = made.handle;
  if (kind == "pointer") create(it, wf_iter_pointer_create, type);
  if (kind == "counting") create(it, wf_iter_counting_create, type);
  if (kind == "constant") create(it, wf_iter_constant_create, type);
  if (kind == "device_constant") create(it, wf_iter_device_constant_create, type);
  if (kind == "discard") create(it, wf_iter_discard_create, type);
  if (kind == "shuffle") create(it, wf_iter_shuffle_create, type);
  if (kind == "cache_modified")
    create(it, wf_iter_cache_modified_create, type, nb::cast<wf_cache_modifier>(detail));
  if (kind == "zip") create(it, wf_iter_zip_create, parts.data(), parts.size());
  if (kind == "permutation") create(it, wf_iter_permutation_create, parts.at(0), parts.at(1));
  if (kind == "reverse") create(it, wf_iter_reverse_create, parts.at(0));
  if (kind == "transform")
    create(it, wf_iter_transform_create, parts.at(0), operator_of(detail), type);
  if (kind == "transform_output")
    create(it, wf_iter_transform_output_create, parts.at(0), operator_of(detail), type);
  return made;
}

}  // namespace

const wf_iter* Type::iterator(bool strided) {
  auto& it = (strided ? view : pointer).handle;
  if (!it) create(it, strided ? wf_iter_view_create : wf_iter_pointer_create, handle.get());
  return it.get();
}

Type& builtin_type(wf_type_kind kind) {
  static std::array<Type*, WF_F8E5M2 + 1> known{};
  Type*& type = known.at(kind);
  if (type == nullptr) type = &type_of(nb::int_(kind));
  return *type;
}

const wf_iter* iterator_of(nb::handle node) {
  if (const Array* array = as_array(node)) return array->type->iterator(array->is_view());
  return nb::cast<Iter&>(node.attr(WFPY_NAME("handle"))).handle.get();
}

const wf_op* operator_of(nb::handle op) {
  if (PyLong_Check(op.ptr())) return wf_op_builtin(PyLong_AsLong(op.ptr()));
  return nb::cast<Code&>(op.attr(WFPY_NAME("handle"))).handle.get();
}

void bind_handles(nb::module_& module) {
  nb::class_<Type>(module, "Type").def_static("create", make_type).def_ro("dtype", &Type::dtype);
  nb::class_<Code>(module, "Code").def_static("create", make_code);
  nb::class_<Iter>(module, "Iter")
      .def_static("create", make_iterator, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace wfpy
