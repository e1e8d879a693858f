#include "algorithms/reduce/tile_shape.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "algorithms/reduce/direct.h"
#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {
namespace {

constexpr int64_t kTableEntries = 4096;

// The shared memory for the tiles that a block has placed ahead.
uint32_t ahead_bytes(uint32_t operands) { return 2 * kTilesAhead * placed_tile_size(operands); }

// The items that fit beside those, the table of positions and the partial results of the warps.
int64_t stage_items(const TiledKernel& kernel, uint32_t operands) {
  const int64_t warp_results =
      (kernel.policy.threads / 32 + 1) * int64_t{kernel.accumulator_size + kMaxAlignment};
  const int64_t room =
      kernel.policy.shared_limit - 2 * kTableEntries - ahead_bytes(operands) - warp_results;
  // The table holds byte offsets in 16 bits.
  return std::min<int64_t>(room, 1 << 16) / kernel.item_size;
}

constexpr int64_t kLineBytes = 128;

class TileShapeChooser {
 public:
  TileShapeChooser(const Layout& layout, const TiledKernel& kernel)
      : layout_(layout),
        dims_(layout.dims()),
        policy_(kernel.policy),
        item_size_(kernel.item_size),
        may_skew_(kernel.may_skew),
        room_(stage_items(kernel, layout.operands)) {
    for (size_t d = 0; d < dims_.size(); ++d) {
      if (dims_[d].reduced) continue;
      if (output_inner_ == kNone || dims_[d].output_stride < dims_[output_inner_].output_stride) {
        output_inner_ = d;
      }
    }
  }

  uint32_t choose(WidestTileShape& shape) {
    fit();
    skewed_ = may_skew_ && layout_.positions > 0 && !dims_.empty() && stride(0) > 0 &&
              2 * stride(0) <= policy_.vector && !has_aligned_packs();
    if (skewed_) fit();
    return fill(shape);
  }

 private:
  using Extents = std::array<int64_t, kMaxMergedRank>;
  static constexpr size_t kNone = kMaxMergedRank;

  void fit() {
    // Runs are rounded up to whole packs and padded, so a tile can turn out too large.
    const int64_t packs = policy_.tile() / policy_.vector;
    for (int64_t budget = policy_.tile();;) {
      extents_ = best_extents(budget);
      arrange();
      skewed_ ? place_skewed() : place();
      if (packs_ <= packs && slots_ <= room_) return;
      budget = std::max<int64_t>(1, std::min({budget - 1 - budget / 16, budget * packs / packs_,
                                              budget * room_ / slots_}));
    }
  }

  // In items, for an input that may be skewed. It is the last operand.
  int64_t stride(size_t d) const {
    return dims_[d].strides[layout_.operands - 1] / layout_.dense_step(layout_.operands - 1);
  }

  // If the input starts at a pack. One tile in many, which is shifted back, may have none.
  bool has_aligned_packs() const {
    const int64_t vector = policy_.vector;
    if (stride(0) != 1 || run_ % vector != 0) return false;
    for (size_t d = 0; d < dims_.size(); ++d) {
      const bool seldom = dims_[d].extent >= 16 * extents_[d];
      if (d >= run_dims_ ? stride(d) % vector != 0
                         : !seldom && (dims_[d].extent - extents_[d]) * stride(d) % vector != 0)
        return false;
    }
    return true;
  }

  // The extent, up to `most`, that cuts a dimension evenly: in whole cache lines, sectors or
  // packs, if that makes the tiles overlap little.
  int64_t cut(int64_t extent, int64_t most, int64_t inner_items) const {
    if (extent <= most) return extent;
    for (const int64_t bytes : {kLineBytes, kSectorBytes, int64_t{1}}) {
      const int64_t whole = std::lcm(bytes / std::gcd<int64_t>(bytes, item_size_), policy_.vector);
      const int64_t unit = whole / std::gcd(whole, inner_items);
      if (most < 2 * unit) continue;
      const int64_t tiles = ceil_div(extent, most / unit * unit);
      const int64_t rounded = round_up(ceil_div(extent, tiles), unit);
      if (rounded * tiles <= extent + extent / 12) return rounded;
    }
    return ceil_div(extent, ceil_div(extent, most));
  }

  // Builds a tile of at most `budget` items and `kept_budget` outputs, from the innermost dimension
  // out. Of the kept dimensions that it spans, all but the last are whole, and likewise of the
  // reduced ones. `reserved` is the extent set aside for the output's innermost dimension, or 1.
  Extents take(int64_t budget, int64_t kept_budget, int64_t reserved = 1,
               int64_t most_positions = INT64_MAX) const {
    Extents extents{};
    int64_t items = reserved;
    int64_t outputs = reserved;
    int64_t inner_items = 1;
    bool kept_open = true;
    bool reduced_open = true;
    for (size_t d = 0; d < dims_.size(); ++d) {
      const Dimension& dim = dims_[d];
      if (d == output_inner_ && reserved > 1) {
        inner_items *= extents[d] = reserved;
        continue;
      }
      const int64_t positions = items / outputs;
      int64_t most = budget / items;
      if (!dim.reduced) {
        most = std::min(most, kept_budget / outputs);
      } else {
        most = std::min(most, (positions > 1 ? kTableEntries : most_positions) / positions);
      }
      bool& open = dim.reduced ? reduced_open : kept_open;
      extents[d] = open ? cut(dim.extent, std::max<int64_t>(most, 1), inner_items) : 1;
      open = open && extents[d] == dim.extent;
      items *= extents[d];
      inner_items *= extents[d];
      if (!dim.reduced) outputs *= extents[d];
    }
    return extents;
  }

  int64_t contiguous_bytes(const Extents& extents) const {
    int64_t bytes = item_size_;
    for (size_t d = 0; d < dims_.size(); ++d) {
      bytes *= extents[d];
      if (extents[d] < dims_[d].extent) break;
    }
    return bytes;
  }

  bool one_step(const Extents& extents) const {
    for (size_t d = 0; d < dims_.size(); ++d) {
      if (dims_[d].reduced && extents[d] < dims_[d].extent) return false;
    }
    return true;
  }

  int64_t items_of(const Extents& extents) const {
    return std::reduce(extents.begin(), extents.begin() + dims_.size(), int64_t{1},
                       std::multiplies());
  }

  Extents best_extents(int64_t budget) {
    reserved_ = false;
    const int64_t positions = std::max<int64_t>(layout_.positions, 1);
    const bool small = layout_.outputs * positions <= policy_.small_input_kib * 1024 / item_size_;
    int64_t row = policy_.output_row_bytes / item_size_;
    if (small)
      row = std::min(row, std::max(ceil_div(layout_.outputs, int64_t{policy_.small_tiles}),
                                   kSectorBytes / item_size_));
    const Extents stepped = take(budget, std::clamp<int64_t>(row, 1, policy_.threads));
    if (layout_.positions == 0) return stepped;

    // A tile with all the items of its outputs needs no partial results.
    Extents best = stepped;
    const int64_t wanted = std::min<int64_t>(policy_.run_bytes, contiguous_bytes(stepped));
    if (positions <= budget) {
      const Extents whole = take(budget, budget / positions);
      if (one_step(whole) && contiguous_bytes(whole) >= wanted) best = whole;
    }

    if (output_inner_ == kNone) return best;
    // A few long rows may fill a tile badly. Parts of them then give each warp a row of its own.
    if (!small && dims_[0].reduced && items_of(best) * 100 < budget * policy_.full_percent) {
      const Extents parts = take(budget, policy_.threads, 1, budget * 32 / policy_.threads);
      if (items_of(parts) * 8 > items_of(best) * 9 && contiguous_bytes(parts) >= wanted)
        return parts;
    }
    if (positions > policy_.write_bound_items) return best;
    const std::optional<Extents> both = reach_both_ways(budget, best[output_inner_], wanted);
    reserved_ = both.has_value();
    return both.value_or(best);
  }

  // For an input and an output that are contiguous along different dimensions. It looks for a tile
  // that spans more than `reached` along the output's, and still reads whole cache lines. The fewer
  // items an output has, the more its write costs, so the wider the tile should be.
  std::optional<Extents> reach_both_ways(int64_t budget, int64_t reached, int64_t run_bytes) const {
    const int64_t positions = layout_.positions;
    const int64_t extent = dims_[output_inner_].extent;
    for (int64_t reach = positions <= 4 ? 32 : positions <= 8 ? 16 : 8; reach >= 8; reach /= 2) {
      const int64_t reserved =
          extent <= 2 * reach ? ceil_div(extent, ceil_div(extent, reach * 3 / 2)) : reach;
      if (reached >= reserved) break;
      for (const int64_t outputs : {budget / positions, int64_t{policy_.threads}}) {
        if (reserved > std::min(outputs, budget)) continue;
        // A little less reach is better than a second step, which would leave the tile half empty.
        const int64_t most = outputs * item_size_ / kLineBytes;
        const Extents both =
            take(budget, outputs, most * 4 >= reserved * 3 ? std::min(reserved, most) : reserved);
        if ((outputs <= policy_.threads || one_step(both)) &&
            contiguous_bytes(both) >= std::min(run_bytes, kLineBytes)) {
          return both;
        }
      }
    }
    return std::nullopt;
  }

  // Decides how threads share the tile, and so along which dimensions those of a warp lie.
  void arrange() {
    int64_t outputs = 1;
    int64_t positions = 1;
    for (size_t d = 0; d < dims_.size(); ++d)
      (dims_[d].reduced ? positions : outputs) *= extents_[d];
    // Where lanes are joined only once, at the end of many steps, more of them cost nothing.
    const bool joins_once = !one_step(extents_) && layout_.ordering != Ordering::kKept;
    lanes_ = std::bit_floor<uint32_t>(
        std::max<int64_t>(1, std::min<int64_t>(policy_.threads / outputs,
                                               positions / (joins_once ? 1 : policy_.lane_items))));

    walked_ = {};
    for (const bool reduced : {false, true}) {
      const int64_t threads = reduced ? std::min(lanes_, 32U) : 32 / lanes_;
      int64_t covered = 1;
      for (const size_t d : order_axes(reduced)) {
        walked_[d] = covered < threads;
        covered *= extents_[d];
      }
    }
  }

  // Lays the tile out in shared memory. If a warp's threads lie along a dimension whose pitch is an
  // even number of packs, that pitch is padded by one pack, to avoid bank conflicts.
  void place() {
    const int64_t slots = policy_.tile() * 3 / 2;
    const int64_t vector = policy_.vector;
    int64_t rest = 1;
    for (size_t d = 0; d < dims_.size(); ++d) rest *= extents_[d];
    const int64_t items = rest;
    slots_ = run_ = 1;
    run_dims_ = 0;
    for (size_t d = 0; d < dims_.size(); ++d) {
      const bool pad =
          walked_[d] && slots_ % (2 * vector) == 0 && (slots_ + vector) * rest <= slots;
      if (d == 0 || (run_dims_ == d && !pad && extents_[d - 1] == dims_[d - 1].extent &&
                     layout_.contiguous(dims_[d - 1], dims_[d]))) {
        ++run_dims_;
        run_ *= extents_[d];
      } else if (extents_[d] > 1) {
        slots_ = round_up(slots_, vector);
        if (walked_[d] && slots_ % (2 * vector) == 0 && (slots_ + vector) * rest <= slots)
          slots_ += vector;
      }
      pitches_[d] = slots_;
      slots_ *= extents_[d];
      rest /= extents_[d];
    }
    slots_ = round_up(slots_, vector);
    packs_ = items / run_ * ceil_div(run_, vector);
  }

  // Each pitch leaves the same remainder by a pack as its stride does, and no two runs share a
  // pack.
  void place_skewed() {
    const int64_t vector = policy_.vector;
    int64_t runs = 1;
    slots_ = run_ = 1;
    run_dims_ = 0;
    for (size_t d = 0; d < dims_.size(); ++d) {
      const auto conflicts = [&](int64_t pitch) {
        return walked_[d] && pitch >= 2 * vector && pitch % (2 * vector) == 0;
      };
      const int64_t given = extents_[d] > 1 ? stride(d) : 0;
      if (run_dims_ == d && given >= 0 && given < run_ + vector && !conflicts(given)) {
        ++run_dims_;
        pitches_[d] = given;
        run_ += (extents_[d] - 1) * given;
      } else {
        const int64_t least = slots_ + vector - 1;
        pitches_[d] = least + ((given - least) & (vector - 1));
        if (conflicts(pitches_[d])) pitches_[d] += vector;
        runs *= extents_[d];
      }
      slots_ += (extents_[d] - 1) * pitches_[d];
    }
    slots_ = round_up(slots_ + vector - 1, vector);
    packs_ = runs * ceil_div(run_ + vector - 1, vector);
  }

  void fill_skew(WidestTileShape& shape) const {
    shape.skewed = 1;
    shape.run_packs = divisor(ceil_div(run_ + policy_.vector - 1, policy_.vector));
    shape.inputs[layout_.operands - 1].operand.step = layout_.dense_step(layout_.operands - 1);
    shape.end = item_size_;
    for (size_t d = 0; d < dims_.size(); ++d)
      (stride(d) < 0 ? shape.lowest : shape.end) += (dims_[d].extent - 1) * stride(d) * item_size_;
  }

  // The kernel counts outputs and positions along its axes in this order. The one that is cut comes
  // last among those inside the tile, so that what a shifted tile repeats is a prefix.
  std::span<const size_t> order_axes(bool reduced) {
    auto& order = orders_[reduced ? 1 : 0];
    size_t count = 0;
    for (size_t d = 0; d < dims_.size(); ++d) {
      if (dims_[d].reduced == reduced) order[count++] = d;
    }
    const auto key = [&](size_t d) {
      // Indices must rise along a lane's positions. Items that repeat do an index no harm.
      if (reduced && layout_.ordering == Ordering::kIndexed) {
        return std::pair(extents_[d] == 1, dims_[d].weight);
      }
      // Neighbouring threads write neighbouring outputs.
      const bool leads = d == output_inner_ && (reserved_ || extents_[d] == dims_[d].extent);
      return std::pair(extents_[d] == 1, leads ? -1 : static_cast<int64_t>(d));
    };
    std::sort(order.begin(), order.begin() + count,
              [&](size_t a, size_t b) { return key(a) < key(b); });
    return {order.data(), count};
  }

  // Appends the axes of one kind. Returns how many tiles they make.
  int64_t fill_axes(bool reduced, WidestTileShape& shape, u32& inside, u32& items) {
    const std::span order = order_axes(reduced);
    const size_t count = order.size();
    int64_t tiles = 1;
    inside = items = 1;
    if (count == 0) shape.axes[shape.rank++] = {0, 0, divisor(1), divisor(1), 0, 0};
    for (size_t i = 0; i < count; ++i) {
      const size_t d = order[i];
      const Dimension& dim = dims_[d];
      const int64_t along = ceil_div(dim.extent, extents_[d]);
      u32 slab = items;
      if (!reduced && i == 0 && reserved_) slab = kInnerSlab;
      if (reduced && layout_.ordering == Ordering::kIndexed) slab = 0;
      if (d < run_dims_) shape.run_axes |= 1U << shape.rank;
      for (uint32_t s = 0; s < layout_.operands; ++s)
        shape.inputs[s].strides[shape.rank] = dim.strides[s];
      shape.axes[shape.rank++] = {dim.extent - extents_[d],
                                  dim.weight,
                                  divisor(extents_[d]),
                                  divisor(along),
                                  static_cast<u32>(pitches_[d] * item_size_),
                                  slab};
      if (extents_[d] > 1) inside = static_cast<u32>(i + 1);
      items *= static_cast<u32>(extents_[d]);
      tiles *= along;
    }
    return tiles;
  }

  static void list_positions(WidestTileShape& shape) {
    u32 listed = 1;
    for (const TileAxis& axis : std::span(shape.axes).subspan(shape.kept, shape.reduced_inside)) {
      for (u32 r = listed; r < listed * axis.extent.value; ++r) {
        shape.few_positions[r] = shape.few_positions[r - listed] + axis.pitch;
      }
      listed *= axis.extent.value;
    }
  }

  uint32_t fill(WidestTileShape& shape) {
    std::memset(&shape, 0, tile_shape_size(layout_.operands));
    shape.output_origin = layout_.output_origin;
    for (uint32_t s = 0; s < layout_.operands; ++s) {
      shape.inputs[s].operand = {layout_.origins[s], dims_.empty() ? 0 : dims_[0].strides[s]};
    }
    shape.kept_tiles = divisor(fill_axes(false, shape, shape.kept_inside, shape.outputs));
    shape.kept = shape.rank;
    shape.steps = checked_tiles(fill_axes(true, shape, shape.reduced_inside, shape.positions));
    checked_tiles(int64_t{shape.steps} * shape.kept_tiles.value);
    shape.run = static_cast<u32>(run_);
    shape.run_packs = divisor(ceil_div(run_, policy_.vector));
    shape.packs = static_cast<u32>(packs_);
    if (skewed_) fill_skew(shape);
    if (layout_.positions == 0) shape.packs = shape.positions = 0;
    shape.lanes_log2 = std::countr_zero(lanes_);

    shape.tiles = static_cast<u32>(round_up(slots_ * item_size_, 16));
    const u32 bytes = shape.tiles + ahead_bytes(layout_.operands);
    if (is_short(shape, policy_)) {
      list_positions(shape);
    } else if (shape.reduced_inside > 1) {
      shape.table = bytes;
      return bytes + shape.positions * sizeof(u16);
    }
    return bytes;
  }

  const Layout& layout_;
  std::span<const Dimension> dims_;
  const Policy& policy_;
  uint32_t item_size_;
  bool may_skew_;
  int64_t room_;  // in shared memory, in items
  size_t output_inner_ = kNone;

  Extents extents_{};
  bool reserved_ = false;
  bool skewed_ = false;
  std::array<std::array<size_t, kMaxMergedRank>, 2> orders_{};
  uint32_t lanes_ = 1;
  std::array<bool, kMaxMergedRank> walked_{};
  Extents pitches_{};
  size_t run_dims_ = 0;
  int64_t run_ = 1;
  int64_t packs_ = 0;
  int64_t slots_ = 0;
};

}  // namespace

bool tile_shape_fits(const TiledKernel& kernel, uint32_t operands) {
  return kernel.policy.items <= kMaxFewPositions &&
         kernel.policy.tile() <= stage_items(kernel, operands);
}

uint32_t choose_tile_shape(const Layout& layout, const TiledKernel& kernel,
                           WidestTileShape& shape) {
  return TileShapeChooser(layout, kernel).choose(shape);
}

}  // namespace wf
