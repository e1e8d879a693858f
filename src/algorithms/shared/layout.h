// The dimensions of an axes problem, as few as they can be and in the order of memory.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/view.h"
#include "plan/composer.h"

namespace wf {

// What a reduction needs of the order of its items.
enum class Ordering {
  kAny,
  kIndexed,  // any order, but each item's index must be known
  kKept,     // row-major
};

struct Dimension {
  int64_t extent;
  bool reduced;
  int64_t weight;         // in the output's index if kept, else in the item's index
  int64_t output_stride;  // its size, if kept
  std::array<int64_t, kMaxOperands> strides;
};

// Takes a problem's parts in order: the constructor, the views, then simplify().
class Layout {
 public:
  // With `counts_items`, operand 0 is read. `column_major` applies to the indices of kIndexed.
  Layout(Shape shape, uint64_t reduced_axes, Ordering ordering, bool column_major,
         bool counts_items);

  void add_input(const View& view, uint32_t item_size);
  // Adds those of a list that are walked.
  void add_views(const GivenSlots& slots);
  void set_output(const View& view);
  // For a problem whose outputs are walked too, so that kept dimensions merge in any order.
  void forget_output_order();
  // The order of memory is that of this operand, and not of the one that moves the most bytes.
  void lead_with(uint32_t operand) { lead_ = operand; }
  // Turns reversed dimensions round, sorts them from the innermost, and merges them.
  void simplify();

  void swap_dimensions(size_t a, size_t b) { std::swap(dims_[a], dims_[b]); }
  // Sorts the dimensions from `first` on by the strides of `operand`, with broadcast ones last.
  void sort_outer(size_t first, uint32_t operand);

  // The stride of an operand whose items follow one another.
  int64_t dense_step(uint32_t operand) const { return dense_steps_[operand]; }
  std::span<const Dimension> dims() const { return {dims_.data(), rank_}; }
  // Whether stepping past the end of `inner` is one step along `outer`, in every operand.
  bool contiguous(const Dimension& inner, const Dimension& outer) const;
  // Whether the items follow one another in every operand.
  bool is_dense() const;
  // The outputs whose items lie side by side in memory, with gaps no larger than themselves. It is
  // one if a reduced dimension runs innermost.
  int64_t neighbouring_outputs() const;
  bool is_range() const { return outputs == 1 && rank_ <= 1 && is_dense(); }

  Ordering ordering;
  uint32_t operands = 1;
  int64_t outputs = 1;
  int64_t positions = 1;  // items for each output
  int64_t output_origin = 0;
  std::array<int64_t, kMaxOperands> origins{};

 private:
  void sort();

  Shape shape_;
  std::array<Dimension, kMaxRank> dims_;
  size_t rank_;
  std::array<int64_t, kMaxOperands> dense_steps_{};
  uint32_t lead_ = 0;  // the operand that moves the most bytes, whose order is followed
  double lead_bytes_ = 0;
};

}  // namespace wf
