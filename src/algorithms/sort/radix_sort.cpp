#include "algorithms/sort/radix_sort.h"

#include "algorithms/shared/checks.h"
#include "algorithms/shared/tile_status.h"
#include "driver/temp_storage.h"
#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {

void RadixSortKernels::compose(const Type& key, const std::optional<Type>& tag, uint32_t key_bits,
                               PlanBuilder& builder, const char* sorting) {
  bits = key_bits;
  const uint32_t item_size = std::max(key.size, tag ? tag->size : 0);
  PolicyQuery query = sort_query("radix_sort", key, tag, [&](const Policy& policy) {
    // A counter for each warp and digit, and a shift for each digit.
    return SharedUse{policy.tile() * item_size,
                     kDigits * (policy.threads / 32 * 4 + 8) + 2 * kMaxAlignment};
  });
  query.least_threads = kDigits;
  builder.kernel(pass, "wf_radix_pass", builder.chooser.choose(query), "RadixLaunch", "radix_pass",
                 sorting);
  builder.kernel(count, "wf_count_digits",
                 builder.chooser.choose(itemwise_query("count_digits", "radix_histogram", key)),
                 "RadixLaunch", "count_digits", sorting);
}

RadixSort::RadixSort(const RadixSortKernels& kernels, const Lines& lines, BitRange bits)
    : kernels_(kernels),
      lines_(lines.count()),
      line_tiles_(tiles_of(lines.length, kernels.pass->policy())),
      portion_tiles_(((1U << kDigitCountBits) - 1) / kernels.pass->policy().tile()),
      portions_(ceil_div(line_tiles_, portion_tiles_)) {
  const uint32_t end = bits.end != 0 ? bits.end : kernels.bits;
  if (bits.begin >= end || end > kernels.bits) {
    invalid("the bit range [{}, {}) is empty, or outside the key's {} bits", bits.begin, end,
            kernels.bits);
  }
  checked_tiles(lines.count() * line_tiles_);
  launch_.length = lines.length;
  launch_.passes = ceil_div(end - bits.begin, kDigitBits);
  launch_.begin_bit = bits.begin;
  launch_.mask = ~u64{0} >> (64 - (end - bits.begin));
}

SegmentMarks RadixSort::launch(const StreamContext& context, const SortData& data, char* temp,
                               State& state) {
  auto* const starts = reinterpret_cast<u64*>(temp);
  auto* const digit_statuses = reinterpret_cast<u32*>(starts + portions_ * portion_starts());
  // One for the passes that are needed, and one for the tickets of each launch.
  auto* counter = reinterpret_cast<u64*>(digit_statuses + lines_ * line_tiles_ * kDigits);
  const auto for_each_line = [&](const PlanKernel& kernel, int64_t blocks) {
    launch_.line_blocks = divisor(blocks);
    kernel.launch(context, lines_ * blocks, launch_, state);
  };
  clear(context, temp, temp_bytes());
  launch_.data = data;
  launch_.starts = starts;
  launch_.needed_passes = reinterpret_cast<u32*>(counter++);
  const auto holds_input = [](const DoubleBuffer& items) {
    return items.in != nullptr && (items.in == items.buffers[0] || items.in == items.buffers[1]);
  };
  launch_.starts_in_buffer = holds_input(data.keys) || holds_input(data.tags);
  // A block counts in 32 bits, so it gets no more than a portion.
  const PlanKernel& count = *kernels_.count;
  const int64_t most = std::max<int64_t>(count.full_grid(context.device()) / lines_, portions_);
  for_each_line(count, std::min<int64_t>(ceil_div(launch_.length, count.policy().tile()), most));

  for (launch_.pass = 0; launch_.pass < launch_.passes; ++launch_.pass) {
    for (uint32_t portion = 0; portion < portions_; ++portion) {
      const uint32_t skipped = portion * portion_tiles_;
      launch_.portion_begin = int64_t{skipped} * kernels_.pass->policy().tile();
      launch_.digit_statuses = digit_statuses + lines_ * skipped * kDigits;
      launch_.starts = starts + portion * portion_starts();
      launch_.next_starts = portion + 1 < portions_ ? launch_.starts + portion_starts() : nullptr;
      const uint32_t tiles = std::min(portion_tiles_, line_tiles_ - skipped);
      // A line of one tile waits for nothing.
      launch_.tickets = tickets_for(context, tiles > 1 ? lines_ * tiles : 1, counter++, 0);
      for_each_line(*kernels_.pass, tiles);
    }
  }
  return {static_cast<i64>(lines_) * launch_.length};
}

}  // namespace wf
