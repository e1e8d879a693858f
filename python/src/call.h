// One compute of any algorithm: its args, the arrays that it uses, and their streams.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "algorithms.h"
#include "array.h"

namespace wfpy {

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

// The first array of a call leads: it gives the stream and the allocator.
class Call {
 public:
  struct Use {
    Array* array;
    void** slot;  // null for an array that an operator captures
    bool written;
    bool hidden;  // the C library does not know which of its items are used
  };

  Call(const Algorithm& algorithm, const nb::dict& fields);

  int device() const { return device_; }
  const Array& leader() { return *uses_.begin()->array; }

  std::span<const Use> uses() { return {uses_.begin(), uses_.end()}; }

  uint64_t temp_size(const wf_plan* plan) const;
  void use_temp(const Array& temp);

  // Raises if the library of an output is tracing, and so would miss this call.
  void refuse_tracing();

  // Whether an output may overlap an input in a way that the C library cannot see.
  bool hides_overlap();

  // On a stream of the caller's choice, or else on the leader's. With `may_decline`, it returns
  // false if the C library finds an overlap, and has then enqueued nothing.
  bool launch(const std::shared_ptr<wf_plan>& plan, std::optional<uintptr_t> chosen,
              bool may_decline);

  // Lets the call outlive its fields. From now on it uses the copies that it leaves in `arrays`,
  // one for each use, and the host values that it returns.
  nb::list detach(std::vector<Array>& arrays);
  // For a detached call, whose arrays may have moved. `temp` has no data if the call needs none.
  void launch_again(const std::shared_ptr<wf_plan>& plan, const Array& temp);
  // The same with no use of Python, and so with no look at the arrays' libraries.
  wf_status launch_bare(const wf_plan* plan, void* temp, uint64_t temp_size, Stream stream);

 private:
  static bool is_overlap(wf_status status);

  void add(const Field& field, nb::handle value);
  template <class T>
  void add_list(Stack<T, WF_MAX_RANK>& list, const Field& field, nb::handle value);
  void** add_slots(nb::handle value, bool written);
  void* host_value(nb::handle value);
  Array& use(nb::handle value, bool written, bool captured = false);

  wf_status enqueue(const wf_plan* plan, std::optional<uintptr_t> chosen);
  wf_status enqueue_on(const wf_plan* plan, Stream stream);
  void allocate_temp(const wf_plan* plan);
  void keep_resources(std::shared_ptr<wf_plan> plan);
  void note_writes();

  const Algorithm& algorithm_;
  Struct args_;
  Stack<void*, 1024> slots_;
  Stack<Use, 1024> uses_;
  Stack<PyObject*, 1024> host_values_;
  Stack<int64_t, WF_MAX_RANK> shape_;
  Stack<int32_t, WF_MAX_RANK> axes_;
  Stack<char*, 2> spares_;  // inputs that a sort may overwrite
  int device_ = -1;
  Stream stream_ = nullptr;
  const Array* given_temp_ = nullptr;
  nb::object allocated_temp_;
};

// For the current GPU.
std::shared_ptr<wf_plan> build_plan(const Algorithm& algorithm, const nb::dict& fields);

}  // namespace wfpy
