// The buffers of a sort's keys or values, and the way into them and out: the host's side of
// kernels/sort/staging.cuh. A pointer or a dense view is used where it lies.
#pragma once

#include "plan/builder.h"
#include "wf/kernels/sort/parameters.h"

namespace wf {

// A shape around the axis that is sorted.
struct Lines {
  int64_t outer, length, inner;

  Lines(int64_t outer_extent, int64_t extent, int64_t inner_extent)
      : outer(outer_extent), length(extent), inner(inner_extent) {}
  Lines(Shape shape, size_t axis)
      : Lines(item_count(shape.first(axis)), shape[axis], item_count(shape.subspan(axis + 1))) {}

  int64_t count() const { return outer * inner; }
  int64_t items() const { return count() * length; }
};

// How a sorting method uses the two buffers. Its result always ends in buffer 0.
struct Route {
  bool two_buffers;
  uint32_t start;  // the buffer where the input may always lie
  bool in_place;   // it may lie in the other too
};

struct SortBuffersDesc {
  const char* name;  // of its iterators and kernels in device code
  Type type;         // in the buffers
  const Iterator* in;
  const char* in_argument;
  const Iterator* out;
  const char* out_argument;
};

struct SortBuffersPlan {
  SlotList in{nullptr, {}, false}, out{nullptr, {}, false};
  const PlanKernel* stage = nullptr;
  const PlanKernel* unstage = nullptr;
  uint32_t item_size = 0;  // 0 if the plan has no such items
  uint32_t alignment = 1;
  // Whether the iterator is a pointer or a view of the buffers' type.
  bool plain_in = false, plain_out = false;
};

// Adds the iterators and staging kernels of one plan's keys and values. The aliases Offsets and
// Ends must be defined in device code.
class SortBuffersComposer {
 public:
  SortBuffersComposer(PlanBuilder& builder, Domain domain, uint32_t widest_item)
      : builder_(builder), domain_(domain), widest_item_(widest_item) {}

  void add(const SortBuffersDesc& desc, SortBuffersPlan& plan);

 private:
  const ChosenPolicy& policy();

  PlanBuilder& builder_;
  Domain domain_;
  uint32_t widest_item_;
  std::optional<ChosenPolicy> policy_;
};

class SortBuffers {
 public:
  struct Arguments {
    void* const* in = nullptr;
    void* const* out = nullptr;
    void* spare = nullptr;
  };

  SortBuffers(const SortBuffersPlan& plan, const Arguments& arguments, const Lines& lines,
              const Route& route);

  uint64_t temp_bytes() const { return (first_in_temp_ + second_in_temp_) * buffer_bytes_; }

  // Binds the iterators. The output and the spare buffer may be the same memory as the input.
  // `number` tells keys from values, so that the keys' output cannot pass for the values' input.
  void bind(const Extent& items, const char* spare_name, uint8_t number, State& state) const;

  // Takes its buffers from `temp`, which it advances. The input is left null.
  DoubleBuffer place(char*& temp);
  // The same, and brings the input to where the sort may read it.
  DoubleBuffer load(const StreamContext& context, char*& temp, State& state);
  // Writes the output, if the sort has not.
  void store(const StreamContext& context, const SegmentMarks& marks, State& state);

 private:
  void move(const PlanKernel& kernel, const StreamContext& context, void* buffer,
            const SegmentMarks& marks, State& state) const;

  const SortBuffersPlan& plan_;
  Arguments arguments_;
  Lines lines_;
  Route route_;
  bool reads_directly_, writes_directly_;
  bool first_in_temp_, second_in_temp_;
  uint64_t buffer_bytes_;
  DoubleBuffer double_buffer_{};
};

}  // namespace wf
