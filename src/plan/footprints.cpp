#include "plan/footprints.h"

#include "model/error.h"

namespace wf {

void Footprints::add(const void* pointer, int64_t items, uint32_t item_size, bool written,
                     SlotName name) {
  const auto first = reinterpret_cast<uintptr_t>(pointer);
  if (items > 0)
    all_.push_back({name, first, first, first + static_cast<uintptr_t>(items) * item_size, true,
                    written, item_size, group_});
}

void Footprints::add(const View& view, int64_t items, uint32_t item_size, bool written,
                     SlotName name) {
  const auto first = reinterpret_cast<uintptr_t>(view.data);
  Footprint print{name, first, first, first + item_size, false, written, 0, group_};
  Hasher order;
  bool row_major = true;
  int64_t inner = 1;
  int64_t distinct = 1;
  for (size_t d = view.shape.size(); d-- > 0 && items > 0; inner *= view.shape[d]) {
    if (view.shape[d] == 1) continue;
    (view.strides[d] < 0 ? print.begin : print.end) += view.strides[d] * (view.shape[d] - 1);
    order.add(view.shape[d]).add(view.strides[d]);
    row_major =
        row_major && view.strides[d] % item_size == 0 && view.strides[d] / item_size == inner;
    if (view.strides[d] != 0) distinct *= view.shape[d];
  }
  if (row_major) return add(view.data, items, item_size, written, name);
  print.gapless = items == view.items &&
                  print.end - print.begin == static_cast<uintptr_t>(distinct) * item_size;
  print.order = order.add(item_size).digest().low;
  all_.push_back(print);
}

void Footprints::check(bool in_place) const {
  for (const Footprint& out : all_) {
    if (!out.written) continue;
    for (const Footprint& other : all_) {
      const bool same_start = out.first_item == other.first_item;
      const bool may_coincide = in_place && !other.written && other.group == out.group;
      if (&other == &out || (may_coincide && same_start && out.order == other.order)) continue;
      if (same_start ||
          (out.gapless && other.gapless && out.begin < other.end && other.begin < out.end)) {
        invalid("{}[{}] overlaps {}[{}]{}", out.name.list, out.name.index, other.name.list,
                other.name.index, may_coincide ? ", and is not the very same items" : "");
      }
    }
  }
}

void Footprints::forget_inputs() {
  all_.resize(std::remove_if(all_.begin(), all_.end(),
                             [](const Footprint& print) { return !print.written; }) -
              all_.begin());
}

}  // namespace wf
