#include "model/view.h"

#include <algorithm>
#include <cstdlib>

#include "model/versioned.h"

namespace wf {
namespace {

// wf_view.
struct GivenView {
  uint64_t struct_size;
  void* data;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t rank;
};

// Runs `check`, and puts the slot's name before its error.
template <class Check>
void naming(SlotName name, Check check) {
  try {
    check();
  } catch (const Error& error) {
    fail(error.status(), "{}[{}]: {}", name.list, name.index, error.what());
  }
}

void fill_dense(View& view, uint32_t item_size) {
  int64_t stride = item_size;
  for (size_t d = view.shape.size(); d-- > 0;) {
    view.strides[d] = stride;
    if (__builtin_mul_overflow(stride, view.shape[d], &stride) || stride >= kMaxCount) {
      fail(Status::kLimitExceeded, "the view's size in bytes overflows 2^62");
    }
  }
}

}  // namespace

Shape checked_shape(const int64_t* extents, uint64_t rank, std::string_view what) {
  if (rank > kMaxRank) {
    fail(Status::kLimitExceeded, "{} has rank {}, above the limit of {}", what, rank, kMaxRank);
  }
  if (rank > 0) required(extents, what);
  const Shape shape(extents, rank);
  // Extents of 0 are left out, so that no part of the shape overflows either.
  int64_t product = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) invalid("{} ({}) has a negative extent", what, fmt::join(shape, ", "));
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product) ||
        product >= kMaxCount) {
      fail(Status::kLimitExceeded, "the product of {} ({}) overflows 2^62", what,
           fmt::join(shape, ", "));
    }
  }
  return shape;
}

int64_t item_count(Shape shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

View::View(const void* given, uint32_t item_size, uint32_t alignment, SlotName name) {
  naming(name, [&] {
    const auto view = read_struct<GivenView>(given, sizeof(GivenView), "view");
    data = static_cast<char*>(view.data);
    shape = checked_shape(view.shape, view.rank, "view.shape");
    items = item_count(shape);
    if (view.strides == nullptr) return fill_dense(*this, item_size);
    __extension__ __int128 span = 0;
    for (size_t d = 0; d < shape.size(); ++d) {
      // Array libraries leave any stride on an axis that is never stepped along.
      strides[d] = items == 0 || shape[d] == 1 ? 0 : view.strides[d];
      if ((strides[d] & (alignment - 1)) != 0) {
        invalid("stride {} is not a multiple of the item's alignment, {}", strides[d], alignment);
      }
      const auto reach = static_cast<decltype(span)>(strides[d]) * shape[d];
      span += reach < 0 ? -reach : reach;
      if (span >= kMaxCount) fail(Status::kLimitExceeded, "the view's strides overflow 2^62");
    }
  });
}

View::View(Shape dense, uint32_t item_size)
    : data(nullptr), shape(dense), items(item_count(dense)) {
  fill_dense(*this, item_size);
}

void View::check_no_overlap(uint32_t item_size, SlotName name) const {
  if (items == 0) return;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) continue;
    int64_t inner_span = item_size;
    for (size_t other = 0; other < shape.size(); ++other) {
      if (other != d && std::abs(strides[other]) <= std::abs(strides[d])) {
        inner_span += std::abs(strides[other]) * (shape[other] - 1);
      }
    }
    if (std::abs(strides[d]) < inner_span) {
      invalid("{}[{}] overlaps itself: shape ({}), strides ({})", name.list, name.index,
              fmt::join(shape, ", "), fmt::join(Shape(strides.data(), shape.size()), ", "));
    }
  }
}

uint64_t axis_mask(const int32_t* axes, uint32_t count, size_t rank, std::string_view what) {
  if (axes == nullptr) {
    if (count != 0) invalid("{} is null, but the axis count is {}", what, count);
    return rank == 0 ? 0 : ~uint64_t{0} >> (kMaxRank - rank);
  }
  const auto signed_rank = static_cast<int32_t>(rank);
  uint64_t mask = 0;
  for (const int32_t axis : std::span(axes, count)) {
    if (axis < -signed_rank || axis >= signed_rank) {
      invalid("{}: axis {} is out of range for rank {}", what, axis, rank);
    }
    const uint64_t bit = uint64_t{1} << (axis < 0 ? axis + signed_rank : axis);
    if ((mask & bit) != 0) invalid("{}: axis {} is repeated", what, axis);
    mask |= bit;
  }
  return mask;
}

}  // namespace wf
