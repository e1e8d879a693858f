#include "plan/slots.h"

#include <algorithm>
#include <cstring>

#include "model/divisors.h"
#include "wf/iterator/parameters.h"

namespace wf {
namespace {

void check_address(const void* address, const Slot& slot, const Extent& extent, SlotName name) {
  if (address == nullptr && extent.items > 0) {
    invalid("{}[{}]: the device address is null", name.list, name.index);
  }
  if ((reinterpret_cast<uintptr_t>(address) & (slot.alignment - 1)) != 0) {
    invalid("{}[{}]: the address {} is not aligned to {} bytes, as its items are", name.list,
            name.index, address, slot.alignment);
  }
}

void flatten(const View& view, uint32_t item_size, SlotName name, FlatLayout& layout) {
  layout.data = view.data;
  layout.rank = 0;
  layout.dims[0].stride = item_size;
  for (size_t d = view.shape.size(); d-- > 0 && view.items > 0;) {
    if (view.shape[d] == 1) continue;
    if (layout.rank > 0) {
      auto& inner = layout.dims[layout.rank - 1];
      const auto extent = static_cast<int64_t>(inner.extent.value);
      if (inner.stride * extent == view.strides[d]) {
        inner.extent.value *= view.shape[d];
        continue;
      }
      inner.extent = wide_divisor(extent);
    }
    if (layout.rank == kMaxMergedRank) {
      fail(Status::kLimitExceeded, "{}[{}] has more than {} dimensions that do not merge",
           name.list, name.index, kMaxMergedRank);
    }
    layout.dims[layout.rank++] = {view.strides[d], {static_cast<u64>(view.shape[d])}};
  }
  layout.rank = std::max<i64>(layout.rank, 1);
}

}  // namespace

View SlotList::view(void* const* given, size_t index) const {
  return {required(given, name)[index], slots[index].size, slots[index].alignment, {name, index}};
}

void check_shape(const View& view, const Extent& extent, SlotName name) {
  if (extent.shape == nullptr) {
    if (view.items < extent.items || (extent.exact && view.items != extent.items)) {
      invalid("{}[{}] has the wrong shape: {} items, where {} are needed", name.list, name.index,
              view.items, extent.items);
    }
    return;
  }
  const Shape full = *extent.shape;
  const bool keeps_axes = view.shape.size() == full.size();
  std::array<int64_t, kMaxRank> wanted;
  size_t rank = 0;
  for (size_t d = 0; d < full.size(); ++d) {
    const bool dropped = (extent.dropped >> d & 1) != 0;
    if (!dropped || keeps_axes) wanted[rank++] = dropped ? 1 : full[d];
  }
  const Shape needed(wanted.data(), rank);
  if (!std::equal(view.shape.begin(), view.shape.end(), needed.begin(), needed.end())) {
    invalid("{}[{}] has the wrong shape: ({}), where ({}) is needed", name.list, name.index,
            fmt::join(view.shape, ", "), fmt::join(needed, ", "));
  }
}

// A reverse's own slot comes before those under it, so its n is in the state by now.
Touched State::touched(const Slot& slot, int64_t items) const {
  if (slot.reach == Slot::Reach::kUnknown) return {0, 0};
  if (slot.reach == Slot::Reach::kFirst) return {0, std::min<int64_t>(items, 1)};
  Touched range{0, items};
  for (const uint32_t offset : slot.reversals) {
    uint64_t n = 0;
    std::memcpy(&n, bytes_.data() + offset, sizeof n);
    range = {static_cast<int64_t>(n - range.first - items), items, !range.backward};
  }
  return range;
}

void State::bind(const SlotList& list, void* const* given, const Extent& extent, Sharing sharing) {
  if (!list.built && given != nullptr)
    invalid("{} is set, but the plan was built without it", list.name);
  if (list.slots.empty()) return;
  required(given, list.name);
  for (size_t i = 0; i < list.slots.size(); ++i) {
    const Slot& slot = list.slots[i];
    const SlotName name{list.name, i};
    char* const place = bytes_.data() + slot.offset;
    if (slot.kind == Slot::Kind::kValue) {
      if (given[i] == nullptr) invalid("{}[{}]: the value's host address is null", list.name, i);
      std::memcpy(place, given[i], slot.size);
      continue;
    }
    const Footprint print{name,
                          given[i],
                          slot.is_view(),
                          slot.written,
                          sharing,
                          slot.size,
                          touched(slot, extent.items)};
    if (slot.kind == Slot::Kind::kAddress) {
      check_address(given[i], slot, extent, name);
      footprints_.add(print);
      std::memcpy(place, &given[i], sizeof(void*));
    } else {
      const View view = list.view(given, i);
      check_address(view.data, slot, extent, name);
      if (slot.direct) check_shape(view, extent, name);
      footprints_.add(print, view);
      if (slot.written) view.check_no_overlap(slot.size, name);
      if (slot.kind == Slot::Kind::kFlatView) {
        flatten(view, slot.size, name, *new (place) FlatLayout);
      } else {
        std::memcpy(place, &view.data, sizeof view.data);
      }
    }
  }
}

void State::lend(const void* buffer, int64_t items, uint32_t item_size, uint32_t alignment,
                 const char* name, Sharing sharing) {
  check_address(buffer, {Slot::Kind::kAddress, 0, item_size, alignment}, {items}, {name, 0});
  footprints_.add({{name, 0}, buffer, false, true, sharing, item_size, {0, items}});
}

void State::bind_operator(const SlotList& list, const void* given) {
  if (list.slots.empty() != (given == nullptr)) {
    invalid("{} is {}, but the operator has {} state", list.name, given != nullptr ? "set" : "null",
            given != nullptr ? "no" : "a");
  }
  if (given != nullptr)
    std::memcpy(bytes_.data() + list.slots[0].offset, given, list.slots[0].size);
}

}  // namespace wf
