// Copies a compute's slot lists into the State that kernels read.
#pragma once

#include <vector>

#include "model/type.h"
#include "model/view.h"
#include "plan/footprints.h"

namespace wf {

// With a launch's own parameters, this stays within the 32,764 bytes that a kernel can take.
inline constexpr uint32_t kMaxPlanState = 24576;

struct Slot {
  enum class Kind {
    kValue,
    kAddress,
    kFlatView,     // addressed by index: its state is a FlatLayout
    kOperandView,  // walked by the kernel: its state is its address
  };

  Kind kind;
  uint32_t offset;  // in the state
  uint32_t size;    // of the value, or of an item
  uint32_t alignment;
  // Of a pointer or a view.
  bool direct = false;  // it has the algorithm's shape
  bool written = false;
  // Which of its items the algorithm touches.
  enum class Reach {
    kUnknown,  // indices on the device choose them
    kEach,     // one for each of its own
    kFirst,    // a device constant
  } reach = Reach::kUnknown;
  std::vector<uint32_t> reversals;  // where the state has the n of each reverse above it, in order

  bool is_view() const { return kind == Kind::kFlatView || kind == Kind::kOperandView; }
};

struct SlotList {
  const char* name = nullptr;  // of the argument
  std::vector<Slot> slots;
  bool built = true;  // false for an optional iterator that the plan lacks

  // Slot `index` of `given`, which is a view.
  View view(void* const* given, size_t index) const;
};

struct GivenSlots {
  const SlotList& list;
  void* const* given;
};

// The items that an algorithm will touch through a list.
struct Extent {
  int64_t items;
  bool exact = false;  // views must have no more
  // If set, views must have this shape, either without the `dropped` axes or with 1 for them.
  const Shape* shape = nullptr;
  uint64_t dropped = 0;
};

void check_shape(const View& view, const Extent& extent, SlotName name);

class State {
 public:
  void bind(const SlotList& list, void* const* given, const Extent& extent, Sharing sharing = {});
  void bind_operator(const SlotList& list, const void* given);
  // Checks a buffer that the algorithm may overwrite.
  void lend(const void* buffer, int64_t items, uint32_t item_size, uint32_t alignment,
            const char* name, Sharing sharing);

  // Once all lists are bound.
  void check_overlap(const void* temp, uint64_t temp_bytes) const {
    footprints_.check(temp, temp_bytes);
  }

  void* data() { return bytes_.data(); }

 private:
  Touched touched(const Slot& slot, int64_t items) const;

  Footprints footprints_;
  alignas(kMaxAlignment) std::array<char, kMaxPlanState> bytes_;
};

}  // namespace wf
