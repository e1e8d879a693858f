// The host's side of walk.cuh: views that are read and written in step.
#pragma once

#include "algorithms/shared/layout.h"
#include "wf/parameters.h"

namespace wf {

using WidestWalk = Walk<kMaxStreams>;

// The simplified layout of the views in the lists. `axis` is a mask of at most one, which is left
// as it runs.
Layout walk_layout(Shape shape, uint64_t axis, bool counts_items,
                   std::initializer_list<GivenSlots> lists);

void fill_walk(const Layout& layout, WidestWalk& walk);

}  // namespace wf
