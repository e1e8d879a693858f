// Finds outputs that overlap other arguments.
#pragma once

#include "model/digest.h"
#include "model/view.h"

namespace wf {

// The memory of a pointer or a view. Two that interleave may share no item, and telling is a hard
// problem. So an overlap is known only where both have no gaps, or start at the same item.
struct Footprint {
  SlotName name;
  uintptr_t first_item;
  uintptr_t begin, end;
  bool gapless;
  bool written;
  uint64_t order;  // a hash of where each item lies; that of a pointer is its item size
  uint32_t group;  // it may be in place only with others of its group
};

class Footprints {
 public:
  void add(const void* pointer, int64_t items, uint32_t item_size, bool written, SlotName name);
  void add(const View& view, int64_t items, uint32_t item_size, bool written, SlotName name);

  void check(bool in_place) const;
  void forget_inputs();
  void end_group() { ++group_; }

 private:
  // It allocates only for more.
  fmt::basic_memory_buffer<Footprint, 32> all_;
  uint32_t group_ = 0;
};

}  // namespace wf
