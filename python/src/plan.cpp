// Builds and runs any algorithm, from a dict of the fields of its desc and its args.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "algorithms.h"
#include "array.h"

namespace wfpy {
namespace {

using PlanHandle = Owned<wf_plan, wf_plan_cleanup>;

// A desc or an args.
class Struct {
 public:
  explicit Struct(uint64_t size) {
    std::memset(bytes_.data(), 0, size);
    set(0, size);
  }

  // The low `size` bytes, since the host is little-endian.
  template <class T>
  void set(size_t offset, T value, size_t size = sizeof(T)) {
    std::memcpy(bytes_.data() + offset, &value, size);
  }
  const void* get() const { return bytes_.data(); }

 private:
  alignas(8) std::array<char, kMaxStructSize> bytes_;
};

// Storage whose addresses last, and that costs no allocation.
template <class T, size_t Capacity>
class Stack {
 public:
  void push(T item) {
    if (size_ == Capacity) throw nb::value_error("the call has too many arrays or dimensions");
    items_[size_++] = item;
  }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  uint32_t size() const { return size_; }

 private:
  std::array<T, Capacity> items_;
  uint32_t size_ = 0;
};

PlanHandle build(const Algorithm& algorithm, const void* desc) {
  wf_plan* plan = nullptr;
  check(without_gil([&] { return algorithm.build(desc, &plan); }));
  return PlanHandle(plan);
}

PlanHandle build(const Algorithm& algorithm, const nb::dict& fields, uint32_t arch) {
  const wf_build_options options{sizeof options, arch};
  Struct desc(algorithm.desc_size);
  desc.set<const void*>(algorithm.options, &options);
  for (const auto [name, value] : fields) {
    if (value.is_none()) continue;
    const Field& field = named(algorithm.fields, name);
    const size_t at = field.in_desc;
    if (field.kind == Field::kIterator) desc.set<const void*>(at, iterator_of(value));
    if (field.kind == Field::kOperator) desc.set<const void*>(at, operator_of(value));
    if (field.kind == Field::kType) desc.set<const void*>(at, type_of(value).handle.get());
    if (field.kind == Field::kOption) desc.set(at, nb::cast<int32_t>(value));
  }
  return build(algorithm, desc.get());
}

// The args of one compute, and the arrays that it touches. The first of them leads: it gives the
// stream and the allocator.
class Call {
 public:
  Call(const Algorithm& algorithm, const nb::dict& fields)
      : algorithm_(algorithm), args_(algorithm.args_size) {
    for (const auto [name, value] : fields) {
      if (!value.is_none()) add(named(algorithm.fields, name), value);
    }
  }

  // `args` already points to the arrays, which are on one GPU.
  template <class Args>
  Call(const Algorithm& algorithm, const Args& args, std::initializer_list<const Array*> arrays)
      : algorithm_(algorithm), args_(sizeof args), device_((*arrays.begin())->device) {
    args_.set(0, args);
    for (const Array* array : arrays) arrays_.push(array);
  }

  int device() const { return device_; }

  uint64_t temp_size(const wf_plan* plan) const {
    uint64_t size = 0;
    check(algorithm_.measure(plan, args_.get(), &size));
    return size;
  }

  void use_temp(const void* temp, uint64_t size) {
    has_temp_ = temp != nullptr;
    args_.set(algorithm_.temp, temp);
    args_.set(algorithm_.temp_size, size);
  }

  // On a stream of the caller's choice, or else on the leader's. Returns the stream.
  Stream launch(const wf_plan* plan, std::optional<uintptr_t> chosen) {
    if (chosen) return launch_on(plan, reinterpret_cast<Stream>(*chosen));
    if (arrays_.size() == 0) return launch_on(plan, nullptr);
    const Array& leader = **arrays_.begin();
    if (!has_temp_) allocate_temp(plan, leader);

    // Work that other libraries have queued comes before ours, and what they queue next after it.
    Stream stream = leader.stream();
    std::set<Stream> others;
    bool blocks = false;
    for (const Array* array : arrays_) {
      blocks |= array->short_cuts().blocks;
      if (array->own_stream || !array->library.is(leader.library)) {
        if (Stream other = array->stream(); other != stream) others.insert(other);
      }
    }
    for (Stream other : others) make_wait(stream, other);
    launch_on(plan, stream);
    for (Stream other : others) make_wait(other, stream);
    if (blocks) synchronize(stream);
    return stream;
  }

 private:
  // If the library has no allocator to offer, the C library's pool serves.
  void allocate_temp(const wf_plan* plan, const Array& leader) {
    const uint64_t size = temp_size(plan);
    if (size == 0) return;
    temp_ = leader.library.attr(WFPY_NAME("scratch"))(size, device_);
    if (!temp_.is_none()) use_temp(reinterpret_cast<void*>(nb::cast<uintptr_t>(temp_[0])), size);
  }

  Stream launch_on(const wf_plan* plan, Stream stream) {
    args_.set(algorithm_.stream, stream);
    check(without_gil([&] { return algorithm_.compute(plan, args_.get()); }));
    return stream;
  }

  void add(const Field& field, nb::handle value) {
    const size_t at = field.in_args;
    if (field.kind == Field::kIterator) args_.set(at, add_slots(value));
    if (field.kind == Field::kOperator && !PyLong_Check(value.ptr())) {
      if (void** state = add_slots(value); state != slots_.end()) args_.set(at, *state);
    }
    if (field.kind == Field::kNumber) args_.set(at, nb::cast<int64_t>(value), field.extra);
    if (field.kind == Field::kValue) args_.set(at, nb::cast<nb::bytes>(value).data());
    if (field.kind == Field::kShape) add_list(shape_, field, value);
    if (field.kind == Field::kAxes) add_list(axes_, field, value);
  }

  template <class T>
  void add_list(Stack<T, WF_MAX_RANK>& list, const Field& field, nb::handle value) {
    for (const nb::handle number : nb::cast<nb::tuple>(value)) list.push(nb::cast<T>(number));
    args_.set(field.in_args, list.begin());
    args_.set(field.extra, list.size());
  }

  // Of an Array, or of an iterator or operator, which keeps its slots alive.
  void** add_slots(nb::handle value) {
    void** const first = slots_.end();
    if (as_array(value) != nullptr) {
      slots_.push(touch(value).slot());
      return first;
    }
    for (const nb::handle slot : nb::cast<nb::tuple>(value.attr(WFPY_NAME("slots")))) {
      slots_.push(PyBytes_Check(slot.ptr()) ? PyBytes_AsString(slot.ptr()) : touch(slot).slot());
    }
    for (const nb::handle array : nb::cast<nb::tuple>(value.attr(WFPY_NAME("captured"))))
      touch(array);
    return first;
  }

  Array& touch(nb::handle value) {
    Array* const array = as_array(value);
    if (array == nullptr) throw nb::type_error("a dtype or a proxy holds no data: pass an array");
    if (array->device >= 0 && device_ >= 0 && array->device != device_) {
      PyErr_Format(PyExc_ValueError, "the arrays are on different GPUs, %d and %d", device_,
                   array->device);
      throw nb::python_error();
    }
    device_ = std::max(device_, array->device);
    arrays_.push(array);
    return *array;
  }

  const Algorithm& algorithm_;
  Struct args_;
  Stack<void*, 1024> slots_;
  Stack<const Array*, 1024> arrays_;
  Stack<int64_t, WF_MAX_RANK> shape_;
  Stack<int32_t, WF_MAX_RANK> axes_;
  int device_ = -1;
  bool has_temp_ = false;
  nb::object temp_;
};

// A graph can be replayed at any later time, so the plans that it captures are kept.
void keep_for_good(std::shared_ptr<wf_plan> plan) {
  static auto* const kept = new std::set<std::shared_ptr<wf_plan>>;
  kept->insert(std::move(plan));
}

// The C library's cache makes the build cheap.
void run(nb::handle name, const nb::dict& fields, std::optional<uintptr_t> stream) {
  const Algorithm& algorithm = named(algorithms(), name);
  Call call(algorithm, fields);
  const OnDevice current(call.device());
  PlanHandle plan = build(algorithm, fields, 0);
  if (is_capturing(call.launch(plan.get(), stream))) keep_for_good(std::move(plan));
}

// A built-in over all of a dense array, into one item of the same type. A small one costs little
// but host time, so it makes no Python objects. Returns false if the arrays are not such.
bool reduce_all(wf_op_kind op, nb::handle in, nb::handle out) {
  static const Algorithm& algorithm = named(algorithms(), WFPY_NAME("reduce"));
  std::optional<Array> x = read_directly(in);
  std::optional<Array> y = x && x->dense ? read_directly(out) : std::nullopt;
  if (!y || y->rank() != 0 || y->type != x->type || y->device != x->device) return false;
  void* const from = x->data;
  void* const to = y->data;
  const wf_iter* const items = x->type->iterator(false);
  const wf_reduce_desc desc{sizeof desc, items, items, wf_op_builtin(op)};
  const wf_reduce_args args{sizeof args, &from, &to, static_cast<uint64_t>(x->size)};
  Call call(algorithm, args, {&*x, &*y});
  const OnDevice current(call.device());
  PlanHandle plan = build(algorithm, &desc);
  if (is_capturing(call.launch(plan.get(), {}))) keep_for_good(std::move(plan));
  return true;
}

uint32_t device_arch() {
  uint32_t arch = 0;
  check(wf_device_arch(&arch));
  return arch;
}

// One desc, built for any number of architectures.
class Plan {
 public:
  Plan(nb::handle name, const nb::dict& fields, const std::vector<uint32_t>& archs)
      : algorithm_(named(algorithms(), name)) {
    const uint32_t first = archs.empty() ? device_arch() : archs.front();
    plans_.emplace_back(first, build(algorithm_, fields, first));
    if (archs.size() > 1) blob_ = write_blob(archs);
  }

  Plan(nb::handle name, nb::bytes blob)
      : algorithm_(named(algorithms(), name)), blob_(std::move(blob)) {
    plans_.emplace_back(0, read_blob(0));
  }

  nb::bytes serialize() {
    if (!blob_) blob_ = write_blob({});
    return *blob_;
  }

  nb::str describe() const {
    const char* json = nullptr;
    check(wf_plan_describe(plans_.front().second.get(), &json));
    return nb::str(json);
  }

  uint64_t temp_size(const nb::dict& fields) {
    const Call call(algorithm_, fields);
    const OnDevice current(call.device());
    return call.temp_size(plan_here().get());
  }

  void compute(const nb::dict& fields, const Array* temp, std::optional<uintptr_t> stream) {
    Call call(algorithm_, fields);
    const OnDevice current(call.device());
    const std::shared_ptr<wf_plan> plan = plan_here();
    if (temp != nullptr) call.use_temp(temp->data, temp->size * temp->type->size);
    if (is_capturing(call.launch(plan.get(), stream))) keep_for_good(plan);
  }

 private:
  std::shared_ptr<wf_plan> plan_here() {
    const uint32_t arch = device_arch();
    for (const auto& [served, plan] : plans_) {
      if (served == arch) return plan;
    }
    PlanHandle plan = read_blob(arch);
    return plans_.emplace_back(arch, std::move(plan)).second;
  }

  nb::bytes write_blob(const std::vector<uint32_t>& archs) const {
    const wf_plan* const plan = plans_.front().second.get();
    wf_blob* made = nullptr;
    check(without_gil([&] { return wf_plan_serialize(plan, archs.data(), archs.size(), &made); }));
    const Owned<wf_blob, wf_blob_cleanup> blob(made);
    const void* data = nullptr;
    uint64_t size = 0;
    check(wf_blob_query(made, &data, &size));
    return nb::bytes(data, size);
  }

  PlanHandle read_blob(uint32_t arch) {
    const nb::bytes blob = serialize();
    const void* const data = blob.data();
    const size_t size = blob.size();
    wf_plan* plan = nullptr;
    check(without_gil([&] { return wf_plan_deserialize(data, size, arch, &plan); }));
    return PlanHandle(plan);
  }

  const Algorithm& algorithm_;
  std::optional<nb::bytes> blob_;
  std::vector<std::pair<uint32_t, std::shared_ptr<wf_plan>>> plans_;
};

}  // namespace

void bind_plans(nb::module_& module) {
  module.def("run", run, nb::arg(), nb::arg(), nb::arg().none() = nb::none());
  module.def("reduce_all", reduce_all);
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<nb::handle, const nb::dict&, const std::vector<uint32_t>&>())
      .def(nb::init<nb::handle, nb::bytes>())
      .def("serialize", &Plan::serialize)
      .def("describe", &Plan::describe)
      .def("temp_size", &Plan::temp_size)
      .def("compute", &Plan::compute, nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace wfpy
