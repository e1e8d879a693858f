#include "support/strided.h"

#include <numeric>

namespace client {

Shape Strided::byte_strides(size_t item_size) const {
  Shape bytes = strides;
  for (int64_t& stride : bytes) stride *= static_cast<int64_t>(item_size);
  return bytes;
}

std::vector<int64_t> Strided::places(const std::vector<int32_t>& axes) const {
  std::vector<int64_t> found{0};
  for (const int32_t axis : axes) {
    std::vector<int64_t> finer;
    for (const int64_t place : found) {
      for (int64_t i = 0; i < shape[axis]; ++i) finer.push_back(place + i * strides[axis]);
    }
    found = std::move(finer);
  }
  return found;
}

Strided dense(const Shape& shape) {
  Strided layout{shape, shape};
  for (size_t d = shape.size(); d-- > 0;) {
    layout.strides[d] = layout.span;
    layout.span *= std::max<int64_t>(shape[d], 1);
  }
  return layout;
}

Shape random_shape(Random& random, int64_t most_items) {
  Shape shape(uniform(random, 0, 4) == 0 ? uniform(random, 0, 10) : uniform(random, 2, 4));
  int64_t room = uniform(random, 0, 1) == 0 ? most_items : any_magnitude(random, most_items);
  for (size_t d = 0; d < shape.size(); ++d) {
    const int64_t most = shape.size() > 4 ? std::min<int64_t>(room, 8) : room;
    shape[d] = d + 1 == shape.size() ? uniform(random, 1, room) : any_magnitude(random, most);
    if (uniform(random, 0, 3) == 0 && shape[d] > 16) shape[d] -= shape[d] % 16;
    room /= shape[d];
    if (uniform(random, 0, 60) == 0) shape[d] = 0;
  }
  std::shuffle(shape.begin(), shape.end(), random);
  return shape;
}

Strided random_strides(Random& random, const Shape& shape, bool may_broadcast) {
  const bool plain = uniform(random, 0, 2) == 0;
  const auto sometimes = [&] { return !plain && uniform(random, 0, 5) == 0; };
  std::vector<size_t> inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  if (uniform(random, 0, 1) == 0) std::shuffle(inner_first.begin(), inner_first.end(), random);

  Strided layout{shape, shape};
  layout.origin = sometimes() ? uniform(random, 1, 15) : 0;
  layout.span += layout.origin;
  int64_t stride = 1;
  for (const size_t d : inner_first) {
    layout.strides[d] = 0;
    if (may_broadcast && sometimes()) continue;
    if (sometimes()) stride *= 2;
    const int64_t reach = stride * std::max<int64_t>(shape[d] - 1, 0);
    const bool reversed = sometimes();
    layout.strides[d] = reversed ? -stride : stride;
    layout.origin += reversed ? reach : 0;
    layout.span += reach;
    stride += reach + (sometimes() ? uniform(random, 1, 3) : 0);
  }
  return layout;
}

std::vector<int32_t> random_axes(Random& random, size_t rank) {
  std::vector<int32_t> axes = other_axes({}, rank);
  std::erase_if(axes, [&](int32_t) { return uniform(random, 0, 1) == 0; });
  return axes;
}

std::vector<int32_t> other_axes(const std::vector<int32_t>& axes, size_t rank) {
  std::vector<int32_t> others(rank);
  std::iota(others.begin(), others.end(), 0);
  for (const int32_t axis : axes) std::erase(others, axis);
  return others;
}

Offsets random_offsets(Random& random, int64_t count) {
  Offsets offsets{uniform(random, 0, 1) * uniform(random, 0, count / 4)};
  for (const int64_t end :
       {count / 2, count - uniform(random, 0, 1) * uniform(random, 0, count / 4)}) {
    const int64_t law = uniform(random, 0, 4);
    const int64_t scale = any_magnitude(random, count + 1);
    const size_t most = offsets.size() + count + 20;
    while (offsets.size() < most) {
      const int64_t length = law == 0   ? uniform(random, 0, 8)
                             : law == 1 ? scale
                             : law == 2 ? uniform(random, 0, scale)
                             : law == 3 ? any_magnitude(random, count + 1) - 1
                                        : (uniform(random, 0, 3000) == 0 ? scale : 0);
      if (offsets.back() + length > end) break;
      offsets.push_back(offsets.back() + length);
    }
  }
  return offsets;
}

std::optional<Bytes> reduce_axes_on_host(const Reducer& reducer, const Bytes& buffer,
                                         const Strided& input, const std::vector<int32_t>& axes) {
  const size_t size = reducer.in_size();
  const std::vector<int64_t> positions = input.places(axes);
  Bytes outputs;
  Bytes items(positions.size() * size);
  for (const int64_t start : input.places(other_axes(axes, input.shape.size()))) {
    for (size_t i = 0; i < positions.size(); ++i) {
      std::memcpy(&items[i * size], &buffer[(input.origin + start + positions[i]) * size], size);
    }
    const std::optional<Bytes> output = reducer.fold(items);
    if (!output) return std::nullopt;
    outputs.insert(outputs.end(), output->begin(), output->end());
  }
  return outputs;
}

}  // namespace client
