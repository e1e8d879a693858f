#include "algorithms/shared/strided_indexer.h"

#include "model/divisors.h"

namespace wf {

Layout indexer_layout(Shape shape, uint64_t axis, bool counts_items,
                      std::initializer_list<GivenSlots> lists, std::optional<uint32_t> lead) {
  Layout layout(shape, axis, Ordering::kKept, false, counts_items);
  for (const GivenSlots& list : lists) layout.add_views(list);
  if (lead) layout.lead_with(*lead);
  layout.forget_output_order();
  layout.simplify();
  return layout;
}

void fill_indexer(const Layout& layout, WidestIndexer& indexer) {
  indexer.rank = 0;
  for (uint32_t i = 0; i < layout.operands; ++i) {
    indexer.operands[i].origin = layout.origins[i];
    indexer.operands[i].step = indexer.operands[i].strides[0] = 0;
  }
  for (const Dimension& dim : layout.dims()) {
    for (uint32_t i = 0; i < layout.operands; ++i) {
      (dim.reduced ? indexer.operands[i].step : indexer.operands[i].strides[indexer.rank]) =
          dim.strides[i];
    }
    if (!dim.reduced) indexer.extents[indexer.rank++] = wide_divisor(dim.extent);
  }
  indexer.rank = std::max(indexer.rank, 1U);
}

}  // namespace wf
