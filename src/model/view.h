#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace wf {

inline constexpr uint32_t kMaxRank = 64;
// Counts of items, and the bytes that a view spans, stay below it: sums of two cannot overflow.
inline constexpr int64_t kMaxCount = int64_t{1} << 62;

using Shape = std::span<const int64_t>;

// Names a slot in errors, such as "args.in[1]".
struct SlotName {
  std::string_view list;
  size_t index;
};

// Checks a shape. `what` names it in the error.
Shape checked_shape(const int64_t* extents, uint64_t rank, std::string_view what);
// Of a checked shape.
int64_t item_count(Shape shape);

// A checked wf_view. Its address is checked by whoever uses it.
struct View {
  char* data;
  Shape shape;
  int64_t items;
  std::array<int64_t, kMaxRank> strides;  // in bytes

  View(const void* given, uint32_t item_size, uint32_t alignment, SlotName name);
  // Dense and row-major, with no data.
  View(Shape dense, uint32_t item_size);

  void check_no_overlap(uint32_t item_size, SlotName name) const;
};

// Bit d is set if axis d is in the list. A null list is every axis.
uint64_t axis_mask(const int32_t* axes, uint32_t count, size_t rank, std::string_view what);

}  // namespace wf
