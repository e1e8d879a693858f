// Finds outputs that overlap other arguments, in a way that the algorithm cannot serve.
#pragma once

#include <fmt/format.h>

#include "model/view.h"

namespace wf {

// The overlaps that an algorithm can serve for one of its arguments. By default there are none.
struct Sharing {
  // If an output and an input have the same number, and it is not 0, item i of the one may overlap
  // item i of the other.
  uint8_t in_place = 0;
  // An output that is `written_last` may overlap an input that is `read_first` in any way.
  bool read_first = false;
  bool written_last = false;
  // The input may overlap the last item of an output.
  bool read_before_last_item = false;
  // Such outputs divide the items among them, so two can fill one buffer from its two ends.
  bool takes_a_share = false;
};

// The items of a pointer or a view that an algorithm touches, by their row-major index.
struct Touched {
  int64_t first;
  int64_t count;
  bool backward = false;  // the algorithm's item 0 is the last of them
};

struct Footprint {
  SlotName name;
  const void* slot;  // the pointer, or the wf_view
  bool is_view;
  bool written;
  Sharing sharing;
  uint32_t item_size;
  Touched touched;
  // No byte lies outside these. Most calls are settled by them alone.
  uintptr_t begin = 0, end = 0;
};

class Footprints {
 public:
  // They set the bounds. `view` is that of the footprint's slot.
  void add(Footprint print);
  void add(Footprint print, const View& view);

  // Fails if an output overlaps another footprint, or if any overlaps the temp storage.
  void check(const void* temp, uint64_t temp_bytes) const;

 private:
  // Every compute initialises so many, and allocates only for more.
  fmt::basic_memory_buffer<Footprint, 12> all_;
};

}  // namespace wf
