#include "call.h"

#include <algorithm>

#include "graphs.h"

namespace wfpy {
namespace {

int64_t number_for(const Field& field, nb::handle value) {
  int64_t number = 0;
  if (!nb::try_cast(value, number)) {
    const nb::str message =
        nb::str("args.{} is {!r}, not an integer of 64 bits").format(field.name, value);
    raise_reworded(PyIndex_Check(value.ptr()) ? PyExc_ValueError : PyExc_TypeError,
                   message.c_str());
  }
  return number;
}

// A stream joins a capture by waiting for one that is in it, but the legacy stream cannot. Nothing
// in a capture can wait for work outside it.
void check_can_wait(Stream waiting, Stream awaited) {
  if (is_capturing(awaited) ? is_legacy(waiting) : is_capturing(waiting)) {
    nb::raise(
        "this call cannot be captured in a CUDA graph: its arrays use different streams, and only "
        "one of those is being captured. Pass arrays of one library, as with cupy.asarray(tensor), "
        "or make the capturing stream the current one of each library");
  }
}

}  // namespace

Call::Call(const Algorithm& algorithm, const nb::dict& fields)
    : algorithm_(algorithm), args_(algorithm.args_size) {
  for (const auto [name, value] : fields) {
    if (!value.is_none()) add(named(algorithm.fields, name), value);
  }
}

void Call::add(const Field& field, nb::handle value) {
  const size_t at = field.in_args.offset;
  if (field.kind == Field::kInput) args_.set(at, add_slots(value, false));
  if (field.kind == Field::kOutput) args_.set(at, add_slots(value, true));
  if (field.kind == Field::kOperator && !PyLong_Check(value.ptr())) {
    if (void** state = add_slots(value, false); state != slots_.end()) args_.set(at, *state);
  }
  if (field.kind == Field::kStages) {
    if (void** states = add_slots(value, false); states != slots_.end()) args_.set(at, states);
  }
  if (field.kind == Field::kNumber) args_.set(at, number_for(field, value), field.in_args.size);
  if (field.kind == Field::kSpare) {
    spares_.push(reinterpret_cast<char*>(nb::cast<uintptr_t>(value)));
    args_.set(at, spares_.end()[-1]);
  }
  if (field.kind == Field::kValue) args_.set(at, host_value(value));
  if (field.kind == Field::kShape) add_list(shape_, field, value);
  if (field.kind == Field::kAxes) add_list(axes_, field, value);
}

template <class T>
void Call::add_list(Stack<T, WF_MAX_RANK>& list, const Field& field, nb::handle value) {
  for (const nb::handle number : nb::cast<nb::tuple>(value)) list.push(nb::cast<T>(number));
  args_.set(field.in_args.offset, list.begin());
  args_.set(field.length.offset, list.size());
}

// Of an Array, or of an iterator or operator, which keeps its slots alive.
void** Call::add_slots(nb::handle value, bool written) {
  void** const first = slots_.end();
  if (as_array(value) != nullptr) {
    slots_.push(use(value, written).slot());
    return first;
  }
  for (const nb::handle slot : nb::cast<nb::tuple>(value.attr(WFPY_NAME("slots")))) {
    slots_.push(PyBytes_Check(slot.ptr()) ? host_value(slot) : use(slot, written).slot());
  }
  for (const nb::handle array : nb::cast<nb::tuple>(value.attr(WFPY_NAME("captured"))))
    use(array, false, true);
  return first;
}

// Of bytes or of a Count.
void* Call::host_value(nb::handle value) {
  host_values_.push(value.ptr());
  if (PyBytes_Check(value.ptr())) return PyBytes_AsString(value.ptr());
  return &nb::cast<Count&>(value).value;
}

// Unless the array is captured, the caller pushes its slot next.
Array& Call::use(nb::handle value, bool written, bool captured) {
  Array* const array = as_array(value);
  if (array == nullptr) throw nb::type_error("a dtype or a proxy holds no data: pass an array");
  if (array->device >= 0 && device_ >= 0 && array->device != device_) {
    PyErr_Format(PyExc_ValueError, "the arrays are on different GPUs, %d and %d", device_,
                 array->device);
    throw nb::python_error();
  }
  device_ = std::max(device_, array->device);
  // The read-only arrays of an output are the indices of its permutations.
  uses_.push({array, captured ? nullptr : slots_.end(), written && !array->readonly,
              captured || array->gathered});
  return *array;
}

uint64_t Call::temp_size(const wf_plan* plan) const {
  uint64_t size = 0;
  check(algorithm_.measure(plan, args_.get(), &size));
  return size;
}

void Call::use_temp(const Array& temp) {
  if (temp.data == nullptr) return;
  given_temp_ = &temp;
  args_.set(algorithm_.temp, temp.data);
  args_.set(algorithm_.temp_size, temp.size * temp.type->size);
}

// If the library has no allocator to offer, the C library's pool serves.
void Call::allocate_temp(const wf_plan* plan) {
  const uint64_t size = temp_size(plan);
  if (size == 0) return;
  allocated_temp_ = leader().library.attr(WFPY_NAME("scratch"))(size, device_);
  if (allocated_temp_.is_none()) return;
  args_.set(algorithm_.temp, nb::cast<uintptr_t>(allocated_temp_[0]));
  args_.set(algorithm_.temp_size, size);
}

void Call::refuse_tracing() {
  for (const Use& each : uses_) {
    const nb::object& refuse = each.array->short_cuts().refuse_tracing;
    if (refuse && each.written && !each.array->fresh) refuse();
  }
}

bool Call::hides_overlap() {
  for (const Use& one : uses_) {
    if (!one.hidden) continue;
    for (const Use& other : uses_) {
      if (one.written != other.written && one.array->span().meets(other.array->span())) return true;
    }
  }
  return false;
}

bool Call::launch(const std::shared_ptr<wf_plan>& plan, std::optional<uintptr_t> chosen,
                  bool may_decline) {
  const wf_status status = enqueue(plan.get(), chosen);
  if (status != WF_OK && may_decline && is_overlap(status)) return false;
  check(status);
  if (is_capturing(stream_)) keep_resources(plan);
  allocated_temp_.reset();
  note_writes();
  return true;
}

nb::list Call::detach(std::vector<Array>& arrays) {
  arrays.reserve(uses_.size());
  for (Use& each : uses_) each.array = &arrays.emplace_back(*each.array);
  nb::list values;
  for (PyObject* value : host_values_) values.append(nb::handle(value));
  return values;
}

void Call::launch_again(const std::shared_ptr<wf_plan>& plan, const Array& temp) {
  for (const Use& each : uses_) *each.slot = each.array->slot();
  given_temp_ = &temp;
  use_temp(temp);
  launch(plan, {}, false);
  given_temp_ = nullptr;
}

wf_status Call::launch_bare(const wf_plan* plan, void* temp, uint64_t temp_size, Stream stream) {
  for (const Use& each : uses_) *each.slot = each.array->slot();
  args_.set(algorithm_.temp, temp_size > 0 ? temp : nullptr);
  args_.set(algorithm_.temp_size, temp_size);
  args_.set(algorithm_.stream, stream);
  return algorithm_.compute(plan, args_.get());
}

bool Call::is_overlap(wf_status status) {
  return status == WF_ERROR_INVALID_ARGUMENT &&
         std::strstr(wf_last_error(), " overlaps args.") != nullptr;
}

wf_status Call::enqueue(const wf_plan* plan, std::optional<uintptr_t> chosen) {
  if (chosen) return enqueue_on(plan, reinterpret_cast<Stream>(*chosen));
  if (uses_.size() == 0) return enqueue_on(plan, nullptr);

  // Work that other libraries have queued comes before ours, and what they queue next after it.
  Stream stream = leader().stream();
  std::vector<Stream> others;
  bool blocks = false;
  for (const Use& each : uses_) {
    blocks |= each.array->short_cuts().blocks;
    if (each.array->own_stream || !each.array->library.is(leader().library)) {
      Stream other = each.array->stream();
      if (other != stream && std::ranges::count(others, other) == 0) others.push_back(other);
    }
  }
  for (Stream other : others) {
    check_can_wait(stream, other);
    make_wait(stream, other);
  }
  if (given_temp_ == nullptr) allocate_temp(plan);
  const wf_status status = enqueue_on(plan, stream);
  for (Stream other : others) make_wait(other, stream);
  if (blocks) synchronize(stream);
  return status;
}

wf_status Call::enqueue_on(const wf_plan* plan, Stream stream) {
  stream_ = stream;
  args_.set(algorithm_.stream, stream);
  return without_gil([&] { return algorithm_.compute(plan, args_.get()); });
}

void Call::keep_resources(std::shared_ptr<wf_plan> plan) {
  Resources resources{{}, allocated_temp_, std::move(plan)};
  for (const Use& each : uses_) resources.arrays.push_back(*each.array);
  if (given_temp_ != nullptr) resources.arrays.push_back(*given_temp_);
  keep_with_graph(stream_, std::move(resources));
}

void Call::note_writes() {
  for (const Use& each : uses_) {
    const nb::object& note_write = each.array->short_cuts().note_write;
    if (!note_write || each.array->fresh) continue;
    if (each.written || std::count(spares_.begin(), spares_.end(), each.array->data) > 0)
      note_write(nb::make_tuple(each.array->owner));
  }
}

}  // namespace wfpy
