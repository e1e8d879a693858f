#include "array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "dlpack.h"
#include "graphs.h"
#include "replay.h"

namespace wfpy {

// DLPackExchangeAPI, as DLPack 1.2 to 1.3 lay it out.
struct Exchange {
  uint32_t major, minor;
  void *previous, *allocate, *export_managed, *import_managed;
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int32_t device_type, int32_t device, Stream* stream);
};

namespace {

using Dims = std::vector<int64_t>;

constexpr int32_t kCuda = nb::device::cuda::value;

// Sets the strides of an array that has its shape.
void make_row_major(Array& array) {
  const size_t rank = array.rank();
  uint64_t stride = array.type->size;
  for (size_t d = rank; d-- > 0; stride *= array.dims[d])
    array.dims[rank + d] = static_cast<int64_t>(stride);
}

// The C library checks the tensor, and knows its type.
Array from_tensor(nb::object owner, nb::handle library, const nb::dlpack::dltensor& tensor) {
  const size_t rank = std::clamp<int32_t>(tensor.ndim, 0, WF_MAX_RANK);
  Array array{std::move(owner), library, nullptr, nullptr, tensor.device.device_id, Dims(2 * rank)};
  wf_view view{sizeof view};
  const wf_type* type = nullptr;
  wf_type_kind kind = 0;
  check(wf_view_from_dlpack(&tensor, &view, array.dims.data() + rank, &type));
  check(wf_type_query(type, &kind, nullptr, nullptr));
  array.type = &builtin_type(kind);
  array.data = static_cast<char*>(view.data);
  std::copy_n(view.shape, rank, array.dims.begin());
  if (view.strides == nullptr) make_row_major(array);
  array.measure();
  return array;
}

Array from_capsule(nb::object owner, nb::handle library, nb::handle capsule) {
  BorrowedTensor borrowed = consume_capsule(capsule);
  Array array = from_tensor(std::move(owner), library, *borrowed.tensor);
  array.readonly = borrowed.readonly;
  array.lease = std::move(borrowed.lease);
  array.own_stream = nullptr;
  return array;
}

// PyTorch's table does not tell of gradients, or of the flags that negate or conjugate lazily.
bool hides_something(nb::handle object, const nb::dlpack::dltensor& tensor) {
  const auto is_true = [](const nb::object& flag) { return flag.is(nb::handle(Py_True)); };
  const bool complex = tensor.dtype.code == uint8_t(nb::dlpack::dtype_code::Complex);
  return is_true(object.attr(WFPY_NAME("requires_grad"))) ||
         is_true(object.attr(WFPY_NAME("is_neg"))()) ||
         (complex && is_true(object.attr(WFPY_NAME("is_conj"))()));
}

bool describe_on_gpu(nb::handle object, const Exchange& exchange, nb::dlpack::dltensor& tensor) {
  if (exchange.describe(object.ptr(), &tensor) == 0) return tensor.device.device_type == kCuda;
  PyErr_Clear();
  return false;
}

std::optional<Array> from_torch(nb::handle object, nb::handle library, const Exchange& exchange) {
  nb::dlpack::dltensor tensor;
  if (!describe_on_gpu(object, exchange, tensor) || hides_something(object, tensor)) return {};
  return from_tensor(nb::borrow(object), library, tensor);
}

struct Place {
  char* data;
  int device;
};

Place place_in_cupy(nb::handle object) {
  const nb::object memory = object.attr(WFPY_NAME("data"));
  return {reinterpret_cast<char*>(nb::cast<uintptr_t>(memory.attr(WFPY_NAME("ptr")))),
          nb::cast<int>(memory.attr(WFPY_NAME("device_id")))};
}

// Of an array whose layout is known, if its library has a short cut.
std::optional<Place> place_of(nb::handle object, const Library& library) {
  if (library.is_cupy) return place_in_cupy(object);
  nb::dlpack::dltensor tensor;
  if (library.exchange == nullptr || !describe_on_gpu(object, *library.exchange, tensor)) return {};
  return Place{static_cast<char*>(tensor.data) + tensor.byte_offset, tensor.device.device_id};
}

// Several times faster than either protocol.
Array from_cupy(nb::handle object, nb::handle library) {
  const auto [data, device] = place_in_cupy(object);
  const auto shape = nb::cast<nb::tuple>(object.attr(WFPY_NAME("shape")));
  const auto strides = nb::cast<nb::tuple>(object.attr(WFPY_NAME("strides")));
  const size_t rank = shape.size();
  Type& type = type_of(object.attr(WFPY_NAME("dtype")));
  Array array{nb::borrow(object), library, &type, data, device, Dims(2 * rank)};
  for (size_t d = 0; d < rank; ++d) {
    array.dims[d] = nb::cast<int64_t>(shape[d]);
    array.dims[rank + d] = nb::cast<int64_t>(strides[d]);
  }
  array.measure();
  return array;
}

// By a short cut of its library, if one applies.
std::optional<Array> read_directly(nb::handle object, nb::handle library) {
  const Library& short_cuts = *nb::inst_ptr<Library>(library);
  if (short_cuts.is_cupy) return from_cupy(object, library);
  if (short_cuts.exchange != nullptr) return from_torch(object, library, *short_cuts.exchange);
  return {};
}

nb::object import_array(nb::handle object) {
  if (as_array(object) != nullptr) return nb::borrow(object);
  const nb::handle library = look_up(package.libraries, object.type());
  if (auto array = read_directly(object, library)) return nb::cast(std::move(*array));
  return library.attr(WFPY_NAME("load"))(object);
}

// It can be written even if the library's arrays are immutable.
nb::object import_fresh(nb::handle object) {
  nb::object imported = import_array(object);
  Array& array = *nb::inst_ptr<Array>(imported);
  array.fresh = true;
  array.readonly = false;
  return imported;
}

nb::object import_new_array(nb::handle object, const Array& like) {
  nb::object imported = import_fresh(object);
  record_allocation(*nb::inst_ptr<Array>(imported), like);
  return imported;
}

nb::tuple allocate_counted(nb::pointer_and_handle<Array> found, const nb::tuple& shape,
                           nb::handle dtype) {
  const Count count{Count::read(*found.p)};
  const nb::object made =
      import_fresh(found.p->library.attr(WFPY_NAME("empty"))(count.fill_in(shape), dtype, found.h));
  Array& array = *nb::inst_ptr<Array>(made);
  array.counted = true;
  const nb::object shared = nb::cast(count);
  record_counted_allocation(array, shape, *found.p, shared);
  return nb::make_tuple(made, shared);
}

// For what Python learns of a layout. That of a counted array is not the same in every replay.
const Array& inspected(const Array& array) {
  if (array.counted) spoil_recording();
  return array;
}

Array laid_out(Array array, const Dims& shape, const Dims& strides) {
  if (shape.size() != strides.size())
    throw nb::value_error("the shape and the strides differ in rank");
  array.dims = shape;
  array.dims.insert(array.dims.end(), strides.begin(), strides.end());
  array.measure();
  return array;
}

Array from_parts(nb::object owner, nb::handle library, nb::handle dtype, uintptr_t data,
                 const Dims& shape, const Dims& strides, std::optional<uintptr_t> stream,
                 bool readonly) {
  auto* const address = reinterpret_cast<char*>(data);
  Array array = laid_out({std::move(owner), library, &type_of(dtype), address}, shape, strides);
  if (stream) array.own_stream = reinterpret_cast<Stream>(*stream);
  array.readonly = readonly;
  if (array.size == 0 || array.short_cuts().abstract) return array;
  array.device = device_of(address);
  if (array.device < 0) throw nb::type_error("the array's address is not in a GPU's memory");
  return array;
}

// For the simulator, whose device addresses are host addresses.
Array from_host(nb::object owner, nb::handle library, nb::handle dtype, uintptr_t data,
                const Dims& shape, const Dims& strides, bool readonly) {
  if (!wf::simulated()) throw nb::type_error("only the simulator takes host memory");
  auto* const address = reinterpret_cast<char*>(data);
  Array array = laid_out({std::move(owner), library, &type_of(dtype), address, 0}, shape, strides);
  array.readonly = readonly;
  const auto [begin, end] = array.span();
  if (begin != end) array.lease = register_memory(begin, end - begin);
  return array;
}

// From the allocator of the library of `like`, or else from the driver.
Array make_temporary(const Array& like, const Dims& shape, nb::handle dtype) {
  Array array{like.owner, like.library, &type_of(dtype), nullptr, like.device, shape};
  array.dims.resize(2 * shape.size());
  make_row_major(array);
  array.measure();
  array.own_stream = like.own_stream;
  array.fresh = array.temporary = true;
  const size_t bytes = array.size * array.type->size;
  if (bytes == 0) return array;

  const OnDevice current(like.device);
  const nb::object scratch = like.library.attr(WFPY_NAME("scratch"))(bytes, like.device);
  if (scratch.is_none()) {
    array.lease = allocate_memory(like.device, bytes);
    array.data = static_cast<char*>(array.lease.get());
  } else {
    array.lease = std::make_shared<nb::object>(scratch);
    array.data = reinterpret_cast<char*>(nb::cast<uintptr_t>(scratch[0]));
  }
  return array;
}

nb::object result_of(nb::pointer_and_handle<Array> array) {
  return array.p->temporary ? array.p->library.attr(WFPY_NAME("deliver"))(array.h) : array.p->owner;
}

size_t dense_bytes(const Array& array) {
  if (!array.dense) throw nb::value_error("the array is not dense");
  return array.size * array.type->size;
}

void read_into(void* host, const Array& array) {
  if (array.short_cuts().abstract) throw nb::type_error("a traced call cannot read an array");
  const size_t bytes = dense_bytes(array);
  if (bytes == 0) return;
  const OnDevice current(array.device);
  Stream stream = array.stream();
  without_gil([&] { enqueue_copy(host, array.data, bytes, stream); });
  synchronize(stream);
}

nb::bytes read_bytes(const Array& array) {
  spoil_recording();
  const size_t bytes = dense_bytes(array);
  const auto host = std::make_unique_for_overwrite<char[]>(bytes);
  read_into(host.get(), array);
  return nb::bytes(host.get(), bytes);
}

}  // namespace

Array read_array(nb::handle object, nb::handle library) {
  if (auto array = read_directly(object, library)) return std::move(*array);
  return nb::cast<Array>(import_array(object));
}

Allocator::Allocator(const Array& like, nb::object shape, nb::object dtype)
    : shape_(std::move(shape)),
      dtype_(std::move(dtype)),
      make_(like.library.attr(WFPY_NAME("allocator"))(shape_, dtype_)) {}

Array Allocator::operator()(const Array& like) {
  nb::object made = make_();
  std::optional<Place> place;
  if (layout_) place = place_of(made, like.short_cuts());
  Array array = place ? *layout_ : read_array(made, like.library);
  if (place) {
    array.owner = std::move(made);
    array.data = place->data;
    array.device = place->device;
  } else if (!layout_) {
    layout_ = Array{{}, like.library, array.type, nullptr, -1, array.dims};
    layout_->measure();
  }
  // PyTorch can have a current GPU of its own, until it first uses that one.
  if (array.device == like.device) return array;
  return read_array(like.library.attr(WFPY_NAME("empty"))(shape_, dtype_, like), like.library);
}

int64_t Count::read(const Array& found) {
  if (found.type != &builtin_type(WF_I64) || found.size != 1)
    throw nb::type_error("a count is one int64");
  int64_t count = 0;
  read_into(&count, found);
  return count;
}

nb::object Count::fill_in(const nb::tuple& shape) const {
  Dims extents;
  for (const nb::handle extent : shape)
    extents.push_back(extent.is_none() ? value : nb::cast<int64_t>(extent));
  return tuple_of(extents.data(), extents.size());
}

void write_bytes(const Array& array, const std::optional<nb::bytes>& bytes) {
  const size_t size = dense_bytes(array);
  if (bytes && bytes->size() != size) throw nb::value_error("the bytes do not fill the array");
  if (size == 0) return;
  if (array.short_cuts().abstract) {
    array.library.attr(WFPY_NAME("write"))(array, bytes);
    return;
  }
  record_write(array, bytes);
  const OnDevice current(array.device);
  Stream stream = array.stream();
  const void* const source = bytes ? bytes->data() : nullptr;
  without_gil([&] {
    if (source != nullptr) enqueue_copy(array.data, source, size, stream);
    if (source == nullptr) enqueue_zeros(array.data, size, stream);
  });
  // A graph reads the host's bytes anew at each replay.
  if (is_capturing(stream))
    keep_with_graph(stream, {{array}, bytes ? nb::object(*bytes) : nb::object()});
  if (array.short_cuts().blocks) synchronize(stream);
}

nb::object tuple_of(const int64_t* numbers, size_t count) {
  auto made = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (size_t i = 0; i < count; ++i)
    PyTuple_SetItem(made.ptr(), static_cast<Py_ssize_t>(i), PyLong_FromLongLong(numbers[i]));
  return made;
}

void Array::measure() {
  size = 1;
  dense = true;
  for (size_t d = rank(); d-- > 0;) {
    dense &= dims[d] == 1 || dims[rank() + d] == size * static_cast<int64_t>(type->size);
    if (dims[d] < 0 || __builtin_mul_overflow(size, dims[d], &size))
      throw nb::value_error("the array's shape is negative or too large");
  }
  dense |= size == 0;
}

Span Array::span() const {
  const auto item_size = static_cast<int64_t>(type->size);
  if (dense) return {data, data + size * item_size};
  Span span{data, data + item_size};
  for (size_t d = 0; d < rank(); ++d) {
    const int64_t reach = (dims[d] - 1) * dims[rank() + d];
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

Stream Array::stream() const {
  if (own_stream) return *own_stream;
  Stream current = nullptr;
  if (const Exchange* exchange = short_cuts().exchange; exchange != nullptr && device >= 0) {
    if (exchange->current_stream(kCuda, device, &current) != 0) throw nb::python_error();
    return current;
  }
  return reinterpret_cast<Stream>(nb::cast<uintptr_t>(library.attr(WFPY_NAME("stream"))(device)));
}

void* Array::slot() {
  if (!is_view()) return data;
  view = {sizeof view, data, dims.data(), dims.data() + rank(), rank()};
  return &view;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Library>(module, "Library")
      .def(nb::init<>())
      .def_rw("is_cupy", &Library::is_cupy)
      .def_rw("blocks", &Library::blocks)
      .def_rw("replays", &Library::replays)
      .def_rw("abstract", &Library::abstract)
      .def_rw("note_write", &Library::note_write)
      .def_rw("refuse_tracing", &Library::refuse_tracing)
      .def("use_exchange", [](Library& library, const nb::capsule& table) {
        const auto* exchange = static_cast<const Exchange*>(table.data("dlpack_exchange_api"));
        if (exchange->major == 1 && exchange->describe != nullptr) library.exchange = exchange;
      });

  const nb::class_<Count> counts(module, "Count");

  array_class =
      nb::class_<Array>(module, "Array")
          .def_static("from_capsule", from_capsule)
          .def_static("from_parts", from_parts, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
                      nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
          .def_static("from_host", from_host)
          .def_ro("owner", &Array::owner)
          .def_ro("library", &Array::library)
          .def_ro("device", &Array::device)
          .def_prop_ro("size", [](const Array& a) { return inspected(a).size; })
          .def_ro("dense", &Array::dense)
          .def_rw("readonly", &Array::readonly)
          .def_rw("gathered", &Array::gathered)
          .def_prop_ro("result", result_of)
          .def_prop_ro("is_view", &Array::is_view)
          .def_prop_ro("capturing",
                       [](const Array& a) {
                         const bool capturing = is_capturing(a.stream());
                         record_question_of_capture(capturing);
                         return capturing;
                       })
          .def("may_overlap",
               [](const Array& a, const Array& b) {
                 spoil_recording();
                 return a.span().meets(b.span());
               })
          .def("temporary", make_temporary)
          .def("allocate_counted", allocate_counted)
          .def_prop_ro("dtype", [](const Array& a) { return a.type->dtype; })
          .def_prop_ro("data",
                       [](const Array& a) {
                         spoil_recording();
                         return reinterpret_cast<uintptr_t>(a.data);
                       })
          .def_prop_ro("ndim", &Array::rank)
          .def_prop_ro("shape",
                       [](const Array& a) { return tuple_of(inspected(a).dims.data(), a.rank()); })
          .def_prop_ro("strides",
                       [](const Array& a) {
                         return tuple_of(inspected(a).dims.data() + a.rank(), a.rank());
                       })
          .def_prop_ro("key",
                       [](const Array& a) {
                         return nb::make_tuple(
                             a.is_view() ? WFPY_NAME("view") : WFPY_NAME("pointer"), a.type->dtype);
                       })
          .def("restride",
               [](Array array, const Dims& shape, const Dims& strides, int64_t shift, bool walked) {
                 array.data += shift;
                 array.walked = walked;
                 return laid_out(std::move(array), shape, strides);
               })
          .def("walk",
               [](Array array) {
                 array.walked = true;
                 return array;
               })
          .def("read", read_bytes)
          .def("write", write_bytes, nb::arg().none());
  module.def("new_array", import_new_array);
  module.def("simulating", wf::simulated);
  module.def("array", import_array, nb::arg().none());
}

}  // namespace wfpy
