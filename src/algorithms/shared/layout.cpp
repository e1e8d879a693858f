#include "algorithms/shared/layout.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "model/error.h"
#include "wf/iterator/parameters.h"

namespace wf {

Layout::Layout(Shape shape, uint64_t reduced_axes, Ordering order, bool column_major,
               bool counts_items)
    : ordering(order), shape_(shape), rank_(shape.size()) {
  int64_t items = 1;
  for (size_t d = rank_; d-- > 0;) {
    const bool reduced = (reduced_axes >> d & 1) != 0;
    int64_t& count = reduced ? positions : outputs;
    dims_[d] = {shape[d], reduced, count, count, {counts_items ? items : 0}};
    count *= shape[d];
    items *= shape[d];
  }
  int64_t weight = 1;
  for (size_t d = 0; d < rank_ && ordering == Ordering::kIndexed && column_major; ++d) {
    if (dims_[d].reduced) dims_[d].weight = std::exchange(weight, weight * shape[d]);
  }
  dense_steps_[0] = counts_items ? 1 : 0;
  lead_bytes_ = static_cast<double>(dense_steps_[0] * items);
}

void Layout::add_input(const View& view, uint32_t item_size) {
  double bytes = item_size;
  for (size_t d = 0; d < rank_; ++d) {
    dims_[d].strides[operands] = view.strides[d];
    if (view.strides[d] != 0) bytes *= static_cast<double>(shape_[d]);
  }
  if (bytes >= lead_bytes_) {
    lead_bytes_ = bytes;
    lead_ = operands;
  }
  dense_steps_[operands++] = item_size;
}

void Layout::add_views(const GivenSlots& slots) {
  const SlotList& list = slots.list;
  for (size_t i = 0; i < list.slots.size(); ++i) {
    if (list.slots[i].kind != Slot::Kind::kOperandView) continue;
    const View view = list.view(slots.given, i);
    check_shape(view, {.shape = &shape_}, {list.name, i});
    add_input(view, list.slots[i].size);
  }
}

void Layout::forget_output_order() {
  for (size_t d = 0; d < rank_; ++d) dims_[d].weight *= dims_[d].reduced ? 1 : 0;
}

void Layout::set_output(const View& view) {
  const bool keeps_axes = view.shape.size() == rank_;
  for (size_t d = 0, kept = 0; d < rank_; ++d) {
    if (!dims_[d].reduced) dims_[d].output_stride = std::abs(view.strides[keeps_axes ? d : kept++]);
  }
}

bool Layout::contiguous(const Dimension& inner, const Dimension& outer) const {
  for (uint32_t i = 0; i < operands; ++i) {
    if (inner.strides[i] * inner.extent != outer.strides[i]) return false;
  }
  return true;
}

bool Layout::is_dense() const {
  for (size_t d = 1; d < rank_; ++d) {
    if (!contiguous(dims_[d - 1], dims_[d])) return false;
  }
  return rank_ == 0 || dims_[0].strides == dense_steps_;
}

int64_t Layout::neighbouring_outputs() const {
  int64_t count = 1;
  for (const Dimension& dim : dims()) {
    for (uint32_t i = 0; i < operands && count > 1; ++i) {
      if (std::abs(dim.strides[i]) > 2 * count * std::abs(dims_[0].strides[i])) return count;
    }
    if (dim.reduced) break;
    count *= dim.extent;
  }
  return count;
}

void Layout::sort_outer(size_t first, uint32_t operand) {
  const auto key = [&](const Dimension& dim) {
    return std::pair(static_cast<uint64_t>(std::abs(dim.strides[operand])) - 1,
                     std::abs(dim.weight));
  };
  std::sort(dims_.begin() + first, dims_.begin() + rank_,
            [&](const Dimension& a, const Dimension& b) { return key(a) < key(b); });
}

// Where order is kept, reduced dimensions do not pass each other.
void Layout::sort() {
  sort_outer(0, lead_);
  const std::span dims(dims_.data(), rank_);
  for (size_t a = 0; a < rank_ && ordering == Ordering::kKept; ++a) {
    for (size_t b = a + 1; b < rank_ && dims[a].reduced; ++b) {
      if (dims[b].reduced && dims[b].weight < dims[a].weight) std::swap(dims[a], dims[b]);
    }
  }
}

void Layout::simplify() {
  size_t rank = 0;
  for (Dimension dim : dims()) {
    if (dim.extent == 1 || outputs == 0 || (dim.reduced && positions == 0)) continue;
    if (dim.strides[lead_] < 0 && (!dim.reduced || ordering == Ordering::kAny)) {
      for (uint32_t i = 0; i < operands; ++i) {
        origins[i] += dim.strides[i] * (dim.extent - 1);
        dim.strides[i] = -dim.strides[i];
      }
      if (!dim.reduced) output_origin += dim.weight * (dim.extent - 1);
      dim.weight = -dim.weight;
    }
    dims_[rank++] = dim;
  }
  rank_ = rank;
  sort();

  rank = std::min<size_t>(rank_, 1);
  for (const Dimension& dim : dims().subspan(rank)) {
    Dimension& inner = dims_[rank - 1];
    const bool weighed = !dim.reduced || ordering != Ordering::kAny;
    if (inner.reduced == dim.reduced && contiguous(inner, dim) &&
        (!weighed || inner.weight * inner.extent == dim.weight)) {
      inner.extent *= dim.extent;
    } else {
      dims_[rank++] = dim;
    }
  }
  rank_ = rank;
  if (rank_ > kMaxMergedRank) {
    fail(Status::kLimitExceeded,
         "the input has {} dimensions that do not merge, above the limit of {}", rank_,
         kMaxMergedRank);
  }
}

}  // namespace wf
