// The host's side of iterator/strided_indexer.cuh: views that are read and written in step.
#pragma once

#include <optional>

#include "algorithms/shared/layout.h"
#include "wf/iterator/parameters.h"

namespace wf {

using WidestIndexer = StridedIndexer<kMaxOperands>;

// The simplified layout of the views in the lists. `axis` is a mask of at most one, which is left
// as it runs. `lead` is for Layout::lead_with().
Layout indexer_layout(Shape shape, uint64_t axis, bool counts_items,
                      std::initializer_list<GivenSlots> lists, std::optional<uint32_t> lead = {});

void fill_indexer(const Layout& layout, WidestIndexer& indexer);

}  // namespace wf
