#include "algorithms/reduce/direct.h"

#include <algorithm>
#include <bit>

#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {

std::optional<WidestDirect> choose_direct(const Layout& layout, const Policy& policy,
                                          uint32_t item_size) {
  const std::span dims = layout.dims();
  const int64_t most_bytes = int64_t{policy.direct_input_kib} << 10;
  const int64_t items = layout.outputs * layout.positions;
  if (dims.size() > 3 || std::ranges::count(dims, true, &Dimension::reduced) != 1 ||
      items > most_bytes / ceil_div(item_size, 8U)) {
    return std::nullopt;
  }
  const Dimension none{1};
  std::array kept{&none, &none};
  const Dimension* reduced = &none;
  size_t kept_count = 0;
  for (const Dimension& dim : dims) (dim.reduced ? reduced : kept.at(kept_count++)) = &dim;

  const bool columns = !dims[0].reduced;
  // Along columns, a warp reads at least a sector of each row.
  const uint64_t row =
      columns ? std::clamp<uint64_t>(kSectorBytes / item_size, 1, dims[0].extent) : 1;
  const uint64_t lanes = std::min(std::bit_ceil<uint64_t>(ceil_div(layout.positions, policy.items)),
                                  policy.threads / std::bit_ceil(row));
  // Every thread loads whole batches, however few items it has.
  const auto batch = static_cast<int64_t>(lanes) * policy.items;
  const int64_t batches = ceil_div(layout.positions, batch);
  if (batches > policy.batches ||
      (items > most_bytes / item_size && layout.outputs * batches * batch > most_bytes)) {
    return std::nullopt;
  }

  WidestDirect launch{.output_origin = layout.output_origin,
                      .inner_weight = kept[0]->weight,
                      .outer_weight = kept[1]->weight,
                      .inner = divisor(kept[0]->extent),
                      .outputs = static_cast<u32>(layout.outputs),
                      .positions = static_cast<u32>(layout.positions),
                      .lanes_log2 = static_cast<u32>(std::countr_zero(lanes))};
  if (columns && lanes > 1) launch.outputs_log2 = std::countr_zero(policy.threads / lanes);
  for (uint32_t i = 0; i < layout.operands; ++i) {
    launch.strides[i] = {layout.origins[i], kept[0]->strides[i], kept[1]->strides[i],
                         reduced->strides[i]};
  }
  return launch;
}

}  // namespace wf
