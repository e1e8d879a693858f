// With every stride made positive, a byte of box a lies at low(a) + sum(stride * index), and one of
// box b at high(b) - sum(stride * index). The bytes of an item are one more dimension, of stride 1.
// So the boxes overlap if high(b) - low(a) is a sum of all their strides, each taken a bounded
// number of times.
#include "model/overlap.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "model/view.h"

namespace wf {
namespace {

class BoundedSum {
 public:
  // Returns the distance from the box's lowest byte to its first item.
  int64_t add(const StridedBox& box) {
    int64_t below = 0;
    add(1, box.item_size - 1);
    for (const BoxStep& step : box.steps) {
      add(std::abs(step.stride), step.extent - 1);
      if (step.stride < 0) below -= step.stride * (step.extent - 1);
    }
    return below;
  }

  // The largest sum.
  int64_t reach() const { return reach_; }

  bool can_be(int64_t sum, int64_t& budget) {
    merge();
    return passes_divisors(sum) && search(count_, sum, budget);
  }

 private:
  struct Term {
    int64_t stride;
    int64_t most;
    // Of the terms before it, which have the smaller strides.
    int64_t inner_reach = 0;
    int64_t inner_divisor = 0;
  };

  void add(int64_t stride, int64_t most) {
    if (stride == 0 || most == 0) return;
    terms_.at(count_++) = {stride, most};
    reach_ += stride * most;
  }

  // A term whose multiples fill the gaps between those of a larger one takes that one in.
  void merge() {
    std::sort(terms_.begin(), terms_.begin() + count_,
              [](const Term& a, const Term& b) { return a.stride < b.stride; });
    size_t kept = 0;
    for (const Term term : std::span(terms_.data(), count_)) {
      auto* const filler =
          std::find_if(terms_.data(), terms_.data() + kept, [&](const Term& inner) {
            return term.stride % inner.stride == 0 && term.stride / inner.stride <= inner.most + 1;
          });
      if (filler == terms_.data() + kept) {
        terms_[kept++] = term;
      } else {
        filler->most += term.stride / filler->stride * term.most;
      }
    }
    count_ = kept;
    for (size_t i = 1; i < count_; ++i) {
      const Term& inner = terms_[i - 1];
      terms_[i].inner_reach = inner.inner_reach + inner.stride * inner.most;
      terms_[i].inner_divisor = std::gcd(inner.inner_divisor, inner.stride);
    }
  }

  // The outer terms add a multiple of their common divisor, and the inner ones must reach the rest.
  // That settles disjoint columns of a matrix, whichever rows each box takes.
  bool passes_divisors(int64_t sum) const {
    int64_t divisor = 0;
    for (size_t i = count_; i-- > 0;) {
      divisor = std::gcd(divisor, terms_[i].stride);
      if (sum % divisor > terms_[i].inner_reach) return false;
    }
    return true;
  }

  // Tries each multiple of the outermost of `count` terms that leaves the others a possible rest.
  bool search(size_t count, int64_t sum, int64_t& budget) const {
    if (count == 0) return sum == 0;
    const Term& term = terms_[count - 1];
    for (int64_t times = std::min(term.most, sum / term.stride); times >= 0; --times) {
      const int64_t rest = sum - times * term.stride;
      if (rest > term.inner_reach) break;
      if (--budget < 0) return true;
      if ((count == 1 || rest % term.inner_divisor == 0) && search(count - 1, rest, budget))
        return true;
    }
    return false;
  }

  std::array<Term, 2 * (kMaxRank + 1)> terms_;
  size_t count_ = 0;
  int64_t reach_ = 0;
};

}  // namespace

bool boxes_overlap(const StridedBox& a, const StridedBox& b, int64_t& budget) {
  BoundedSum strides;
  const uintptr_t a_low = a.first_item - strides.add(a);
  const int64_t a_reach = strides.reach();
  const uintptr_t b_low = b.first_item - strides.add(b);
  // If b ends before a begins, this wraps to more than any reach.
  const uintptr_t distance = b_low + (strides.reach() - a_reach) - a_low;
  return distance <= static_cast<uintptr_t>(strides.reach()) &&
         strides.can_be(static_cast<int64_t>(distance), budget);
}

}  // namespace wf
