// One compute of any algorithm: its args, the arrays that it uses, and their streams.
#pragma once

#include <array>
#include <cstring>
#include <optional>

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
  Call(const Algorithm& algorithm, const nb::dict& fields);

  // `args` already points to the two arrays, which are on one GPU.
  template <class Args>
  Call(const Algorithm& algorithm, const Args& args, const Array& in, const Array& out)
      : algorithm_(algorithm), args_(sizeof args), device_(in.device) {
    args_.set(0, args);
    uses_.push({&in, false, false});
    uses_.push({&out, true, false});
  }

  int device() const { return device_; }
  const Array& leader() { return *uses_.begin()->array; }

  uint64_t temp_size(const wf_plan* plan) const;
  void use_temp(const Array& temp);

  // Whether an output may overlap an input in a way that the C library cannot see.
  bool hides_overlap();

  // On a stream of the caller's choice, or else on the leader's. `Plan` is a smart pointer, which a
  // graph that captures the call takes over. With `may_decline`, it returns false if the C library
  // finds an overlap, and has then enqueued nothing.
  template <class Plan>
  bool launch(Plan& plan, std::optional<uintptr_t> chosen, bool may_decline) {
    const wf_status status = enqueue(plan.get(), chosen);
    if (status != WF_OK && may_decline && is_overlap(status)) return false;
    check(status);
    if (is_capturing(stream_)) keep_resources(std::move(plan));
    note_writes();
    return true;
  }

 private:
  struct Use {
    const Array* array;
    bool written;
    bool hidden;  // the C library does not know which of its items are used
  };

  static bool is_overlap(wf_status status);

  void add(const Field& field, nb::handle value);
  template <class T>
  void add_list(Stack<T, WF_MAX_RANK>& list, const Field& field, nb::handle value);
  void** add_slots(nb::handle value, bool written);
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
  Stack<int64_t, WF_MAX_RANK> shape_;
  Stack<int32_t, WF_MAX_RANK> axes_;
  Stack<char*, 2> spares_;  // inputs that a sort may overwrite
  int device_ = -1;
  Stream stream_ = nullptr;
  const Array* given_temp_ = nullptr;
  nb::object allocated_temp_;
};

}  // namespace wfpy
