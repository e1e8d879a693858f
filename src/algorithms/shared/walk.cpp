#include "algorithms/shared/walk.h"

#include "model/divisors.h"

namespace wf {

Layout walk_layout(Shape shape, uint64_t axis, bool counts_items,
                   std::initializer_list<GivenSlots> lists) {
  Layout layout(shape, axis, Ordering::kKept, false, counts_items);
  for (const GivenSlots& list : lists) layout.add_views(list);
  layout.forget_output_order();
  layout.simplify();
  return layout;
}

void fill_walk(const Layout& layout, WidestWalk& walk) {
  walk.rank = 0;
  for (uint32_t i = 0; i < layout.streams; ++i) {
    walk.streams[i].origin = layout.origins[i];
    walk.streams[i].step = walk.streams[i].strides[0] = 0;
  }
  for (const Dimension& dim : layout.dims()) {
    for (uint32_t i = 0; i < layout.streams; ++i) {
      (dim.reduced ? walk.streams[i].step : walk.streams[i].strides[walk.rank]) = dim.strides[i];
    }
    if (!dim.reduced) walk.extents[walk.rank++] = wide_divisor(dim.extent);
  }
  walk.rank = std::max(walk.rank, 1U);
}

}  // namespace wf
