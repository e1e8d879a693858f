// Random N-d shapes, strides and segments, and the reference of a reduce over axes.
#pragma once

#include "support/reducers.h"

namespace client {

using Shape = std::vector<int64_t>;

// Strides and places count items, within a buffer of `span` items.
struct Strided {
  Shape shape;
  Shape strides;
  int64_t origin = 0;
  int64_t span = 1;

  Shape byte_strides(size_t item_size) const;
  // Of the items along `axes`, in row-major order, from the origin.
  std::vector<int64_t> places(const std::vector<int32_t>& axes) const;
};

Strided dense(const Shape& shape);
Shape random_shape(Random& random, int64_t most_items);
// Transposed, sliced, reversed and, if `may_broadcast`, broadcast at random.
Strided random_strides(Random& random, const Shape& shape, bool may_broadcast);
// In rising order.
std::vector<int32_t> random_axes(Random& random, size_t rank);
std::vector<int32_t> other_axes(const std::vector<int32_t>& axes, size_t rank);

using Offsets = std::vector<int64_t>;

// Offsets within `count` items. Lengths follow one of several laws, which may change half way.
Offsets random_offsets(Random& random, int64_t count);

// The outputs in row-major order, or nothing if they are not defined.
std::optional<Bytes> reduce_axes_on_host(const Reducer& reducer, const Bytes& buffer,
                                         const Strided& input, const std::vector<int32_t>& axes);

}  // namespace client
