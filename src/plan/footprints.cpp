#include "plan/footprints.h"

#include <algorithm>
#include <cstdlib>

#include "model/error.h"
#include "model/overlap.h"

namespace wf {
namespace {

// Where each item of a footprint lies, in a form that is the same for a pointer and a dense view.
class Placement {
 public:
  explicit Placement(const Footprint& print)
      : data_(reinterpret_cast<uintptr_t>(print.slot)),
        item_size_(print.item_size),
        touched_(print.touched) {
    if (print.is_view) merge_dimensions(View(print.slot, item_size_, 1, print.name));
    if (rank_ > 1) return;
    // Along one dimension, the touched items are a box of their own.
    const int64_t stride = rank_ == 1 ? steps_[0].stride : item_size_;
    data_ += (touched_.first + (touched_.backward ? touched_.count - 1 : 0)) * stride;
    steps_[0] = {touched_.backward ? -stride : stride, touched_.count};
    rank_ = 1;
    touched_ = {0, touched_.count};
  }

  void drop_last_item() {
    --touched_.count;
    if (touched_.backward) ++touched_.first;
  }

  // Whether item i of either can overlap only item i of the other.
  bool is_in_step(const Placement& other) const {
    if (touched_.count != other.touched_.count) return false;
    if (touched_.count == 1) return true;
    if (touched_.first != other.touched_.first || touched_.backward != other.touched_.backward ||
        !std::ranges::equal(steps(), other.steps())) {
      return false;
    }
    // Take the two items as one. Each stride must then step past all the smaller dimensions.
    const uintptr_t both =
        std::max(data_ + item_size_, other.data_ + other.item_size_) - std::min(data_, other.data_);
    return std::ranges::all_of(steps(), [&](const BoxStep& step) {
      uintptr_t inner_span = both;
      for (const BoxStep& inner : steps()) {
        if (&inner != &step && std::abs(inner.stride) <= std::abs(step.stride))
          inner_span += std::abs(inner.stride) * (inner.extent - 1);
      }
      return static_cast<uintptr_t>(std::abs(step.stride)) >= inner_span;
    });
  }

  // Whether the two run towards each other along one line, with room for all their items between.
  bool faces(const Placement& other) const {
    const int64_t stride = steps_[0].stride;
    return rank_ == 1 && other.rank_ == 1 && other.steps_[0].stride == -stride && stride != 0 &&
           item_size_ == other.item_size_ &&
           static_cast<int64_t>(other.data_ - data_) / stride >= touched_.count - 1;
  }

  bool overlaps(const Placement& other, int64_t& budget) const {
    return any_box([&](const StridedBox& own) {
      return other.any_box([&](const StridedBox& box) { return boxes_overlap(own, box, budget); });
    });
  }

 private:
  std::span<const BoxStep> steps() const { return {steps_.data(), rank_}; }

  void merge_dimensions(const View& view) {
    data_ = reinterpret_cast<uintptr_t>(view.data);
    for (size_t d = 0; d < view.shape.size(); ++d) {
      if (view.shape[d] == 1) continue;
      BoxStep step{view.strides[d], view.shape[d]};
      if (rank_ > 0 && steps_[rank_ - 1].stride == step.stride * step.extent)
        step.extent *= steps_[--rank_].extent;
      steps_[rank_++] = step;
    }
  }

  // Cuts the touched items into boxes, and returns whether `test` holds for one. Each box is the
  // largest that starts where the one before has ended, so there are fewer than two for each axis.
  template <class Test>
  bool any_box(Test test) const {
    const int64_t end = touched_.first + touched_.count;
    for (int64_t index = touched_.first; index < end;) {
      size_t outer = rank_ - 1;
      int64_t slab = 1;  // the items of one step along `outer`
      while (outer > 0 && index % (slab * steps_[outer].extent) == 0 &&
             slab * steps_[outer].extent <= end - index) {
        slab *= steps_[outer--].extent;
      }
      std::array<BoxStep, kMaxRank> box;
      std::ranges::copy(steps().subspan(outer), box.begin());
      box[0].extent = std::min((end - index) / slab, box[0].extent - index / slab % box[0].extent);
      if (test(StridedBox{address_of(index), item_size_, {box.data(), rank_ - outer}})) return true;
      index += box[0].extent * slab;
    }
    return false;
  }

  uintptr_t address_of(int64_t index) const {
    uintptr_t address = data_;
    for (size_t d = rank_; d-- > 0; index /= steps_[d].extent)
      address += index % steps_[d].extent * steps_[d].stride;
    return address;
  }

  uintptr_t data_;
  uint32_t item_size_;
  Touched touched_;
  std::array<BoxStep, kMaxRank> steps_;  // from the outermost
  size_t rank_ = 0;
};

bool bounds_meet(const Footprint& a, const Footprint& b) {
  return a.begin < b.end && b.begin < a.end;
}

// The end of the message if the two overlap in a way that cannot be served, else null.
const char* conflict(const Footprint& out, const Footprint& other) {
  const bool input = !other.written;
  if (input && out.sharing.written_last && other.sharing.read_first) return nullptr;
  const bool may_coincide =
      input && out.sharing.in_place != 0 && out.sharing.in_place == other.sharing.in_place;

  Placement written(out);
  const Placement placed(other);
  if (may_coincide && written.is_in_step(placed)) return nullptr;
  if (!input && out.sharing.takes_a_share && other.sharing.takes_a_share && written.faces(placed))
    return nullptr;
  if (input && other.sharing.read_before_last_item) written.drop_last_item();

  int64_t budget = kOverlapBudget;
  if (!written.overlaps(placed, budget)) return nullptr;
  if (budget < 0) return ", or may: their strides are too irregular to tell";
  return may_coincide ? ", and is not the very same items" : "";
}

}  // namespace

void Footprints::add(Footprint print) {
  Touched& touched = print.touched;
  // No memory is so large. The limit only keeps the arithmetic from overflowing.
  constexpr int64_t kMostItems = int64_t{1} << 47;
  touched.first = std::clamp(touched.first, -kMostItems, kMostItems);
  touched.count = std::min(touched.count, kMostItems);
  if (touched.count <= 0) return;
  print.begin = reinterpret_cast<uintptr_t>(print.slot) + touched.first * print.item_size;
  print.end = print.begin + touched.count * print.item_size;
  all_.push_back(print);
}

void Footprints::add(Footprint print, const View& view) {
  // Only a view under another iterator can lack items, since its shape is not checked.
  Touched& touched = print.touched;
  touched.first = std::clamp<int64_t>(touched.first, 0, view.items);
  touched.count = std::min(touched.count, view.items - touched.first);
  if (touched.count <= 0) return;
  print.begin = reinterpret_cast<uintptr_t>(view.data);
  print.end = print.begin + print.item_size;
  for (size_t d = 0; d < view.shape.size(); ++d)
    (view.strides[d] < 0 ? print.begin : print.end) += view.strides[d] * (view.shape[d] - 1);
  all_.push_back(print);
}

void Footprints::check(const void* temp, uint64_t temp_bytes) const {
  const auto temp_begin = reinterpret_cast<uintptr_t>(temp);
  const Footprint scratch{.slot = temp,
                          .written = true,
                          .item_size = 1,
                          .touched = {0, static_cast<int64_t>(temp_bytes)},
                          .begin = temp_begin,
                          .end = temp_begin + temp_bytes};
  for (const Footprint& print : all_) {
    if (temp_bytes > 0 && bounds_meet(scratch, print)) {
      if (const char* how = conflict(scratch, print))
        invalid("args.temp overlaps {}[{}]{}", print.name.list, print.name.index, how);
    }
    if (!print.written) continue;
    for (const Footprint& other : all_) {
      if (&other == &print || !bounds_meet(print, other)) continue;
      if (const char* how = conflict(print, other)) {
        invalid("{}[{}] overlaps {}[{}]{}", print.name.list, print.name.index, other.name.list,
                other.name.index, how);
      }
    }
  }
}

}  // namespace wf
