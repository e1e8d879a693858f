// Radix sort of lines by the onesweep method, from the least significant digit up. One kernel
// counts the digits of all passes, which gives where the keys of each digit start. Each pass then
// reads and writes the keys once, unless all of them have the same digit.
//
// In a pass, a block counts the digits of its tile and posts the counts. It sorts the tile by digit
// in shared memory. A thread for each digit then makes a decoupled look-back over the earlier
// tiles, to learn where that digit's keys go, and the block writes them there.
#pragma once

#include "wf/grid/tickets.cuh"
#include "wf/kernels/sort/sorting.cuh"
#include "wf/warp/scan.cuh"

namespace wf {

// Each block counts its keys' digits, scans the counts, and adds the result to `starts`, which the
// host has cleared. A sum of scans is the scan of the sums, so no kernel has to scan them
// afterwards.
template <class S, class P>
WF_INLINE void count_digits(const RadixLaunch& launch, State s) {
  using Key = typename S::Key;
  using Bits = typename S::Order::Bits;
  constexpr int kTile = P::kThreads * P::kItems, kPasses = S::Order::kBytes;
  __shared__ u32 counts[kPasses * kDigits];
  for (int i = threadIdx.x; i < kPasses * kDigits; i += P::kThreads) counts[i] = 0;
  __syncthreads();

  u32 line = blockIdx.x;
  const u32 block = take_digit(line, launch.line_blocks);
  const Key first_key = item_at<Key>(launch.data.keys.in, line * launch.length);
#pragma unroll 1
  for (i64 begin = i64{block} * kTile; begin < launch.length;
       begin += i64{launch.line_blocks.value} * kTile) {
    const int count = min(launch.length - begin, i64{kTile});
    const Key* const in =
        static_cast<const Key*>(launch.data.keys.in) + line * launch.length + begin;
    Key keys[P::kItems];
    for_rows<P>(count, [&](int j, int i) { keys[j] = item_at<Key>(in, i); });
    for_rows<P>(count, [&](int j, int) {
      const Bits bits = S::Order::bits(s, keys[j]) >> launch.begin_bit & Bits(launch.mask);
#pragma unroll
      for (int pass = 0; pass < kPasses; ++pass)
        atomicAdd(&counts[pass * kDigits + (bits >> pass * kDigitBits) % kDigits], 1);
    });
  }
  __syncthreads();

  const Bits first_bits = S::Order::bits(s, first_key) >> launch.begin_bit & Bits(launch.mask);
#pragma unroll 1
  for (u32 pass = threadIdx.x / 32; pass < launch.passes; pass += P::kThreads / 32) {
    u64* const starts = launch.starts + (u64{line} * launch.passes + pass) * kDigits;
    const u32 first_digit = (first_bits >> pass * kDigitBits) % kDigits;
    u32 before = 0;
#pragma unroll 1
    for (int digit = threadIdx.x % 32; digit < kDigits; digit += 32) {
      const u32 own = counts[pass * kDigits + digit], sum = before + warp_inclusive_sum(own);
      atomicAdd(starts + digit, u64{sum - own});
      before = broadcast(sum, 31);
    }
    if (threadIdx.x % 32 == 0 && counts[pass * kDigits + first_digit] != before)
      atomicOr(launch.needed_passes, 1U << pass);
  }
}

// Returns a bit for each lane of the warp that has the same digit, by one ballot for each bit of
// the digit. The match.any instruction would take longer the more the digits differ. This is
// assembly because NVVM makes twice as many instructions from C++.
WF_INLINE u32 match_digit(u32 digit) {
  const auto same_bit = [&](int bit) {
    u32 same;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=r"(same)
        : "r"(digit), "r"(1 << bit));
    return same;
  };
  u32 alike = kAllLanes;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; bit += 2) {
    const u32 low = same_bit(bit), high = same_bit(bit + 1);
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(alike) : "r"(low), "r"(high));  // a & b & c
  }
  return alike;
}

// The decoupled look-back of one digit, with a 32-bit status word for each tile. A tile first posts
// its own count, and later the inclusive prefix. A pass ends with a prefix in every word, so odd
// and even passes mark prefixes differently, and the words need no clearing between passes.
class DigitLookBack {
  static constexpr u32 kOwn = 1U << kDigitCountBits;
  // Looking back is bound by latency, so it reads several tiles at a time.
  static constexpr int kBatch = 8;

  volatile u32* word_;
  u32 total_state_;
  u32 tile_;

 public:
  WF_INLINE DigitLookBack(const RadixLaunch& launch, u32 step, u32 ticket, u32 tile)
      : word_(launch.digit_statuses + u64{ticket} * kDigits + threadIdx.x),
        total_state_(step % 2 == 0 ? 2 * kOwn : 0),
        tile_(tile) {}

  WF_INLINE void post(u32 count) const { *word_ = count | (tile_ == 0 ? total_state_ : kOwn); }

  // Returns the count of the tiles before.
  WF_INLINE u32 exclusive_prefix(u32 count) const {
    u32 before = 0;
#pragma unroll 1
    for (u32 distance = 1; distance <= tile_;) {
      u32 words[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) words[k] = *(word_ - min(distance + k, tile_) * kDigits);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if ((words[k] & kOwn) == 0) {
          if ((words[k] & 2 * kOwn) != total_state_) break;
          before += words[k] % kOwn;
          *word_ = (before + count) | total_state_;
          return before;
        }
        before += words[k] - kOwn;
        ++distance;
      }
    }
    return 0;
  }
};

// On an H100, prefetching takes 4% off a sort of 10^7 keys, but adds as much to one of 2^28.
inline constexpr u32 kMostPrefetchedTiles = 4096;

// A bit for each pass that runs. One does in any case, since the keys must reach their buffer. So
// does one more, if the first would otherwise write to the buffer that it reads.
WF_INLINE u32 running_passes(const RadixLaunch& launch) {
  u32 passes = max(__ldg(launch.needed_passes), 1U);
  if (launch.starts_in_buffer && (launch.passes - __popc(passes)) % 2 != 0) passes |= passes + 1;
  return passes;
}

template <class S, class P>
WF_INLINE void radix_pass(const RadixLaunch& launch, State s) {
  using Key = typename S::Key;
  using Tag = typename S::Tag;
  constexpr int kItems = P::kItems, kTile = P::kThreads * kItems, kWarps = P::kThreads / 32;
  auto& tile = *shared_tile<P, TileItems<S, kTile>>();
  __shared__ u32 counters[kWarps][kDigits];
  __shared__ i64 shifts[kDigits];  // from a place in the tile to one in the output
  __shared__ u32 warp_sums[kDigits / 32];
  __shared__ u32 padding_end, shared_shift;

  const SortData& data = launch.data;
  const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
  const u32 running = running_passes(launch);
  if ((running >> launch.pass & 1) == 0) return;
  const u32 left = __popc(running >> launch.pass) - 1, step = __popc(running) - 1 - left;
  const auto source = [&](const DoubleBuffer& from) {
    return step == 0 ? from.in : from.buffers[(left + 1) % 2];
  };
  // While it waits for its ticket, a block prefetches the tile of its index, which some block that
  // started at about the same time will draw.
  if (launch.tickets.counter != nullptr && gridDim.x <= kMostPrefetchedTiles) {
    constexpr int kLine = 128 / sizeof(Key);
    u32 near_line = blockIdx.x;
    const i64 first = launch.portion_begin + i64{take_digit(near_line, launch.line_blocks)} * kTile;
    const Key* const in =
        static_cast<const Key*>(source(data.keys)) + near_line * launch.length + first;
    const int near_count = min(launch.length - first, i64{kTile});
#pragma unroll 1
    for (int i = thread * kLine; i < near_count; i += P::kThreads * kLine) prefetch_line(in + i);
  }
  const u32 ticket = take_tile(launch.tickets);
  u32 line = ticket;
  const u32 tile_index = take_digit(line, launch.line_blocks);
  const i64 begin = launch.portion_begin + i64{tile_index} * kTile, base = line * launch.length;
  const int count = min(launch.length - begin, i64{kTile}), own = warp * 32 * kItems + lane;
  u32 shift = launch.begin_bit + launch.pass * kDigitBits;
  const u32 mask = (launch.mask >> launch.pass * kDigitBits) % kDigits;
  const auto digit_of = [&](const Key& key) -> u32 {
    return static_cast<u32>(S::Order::bits(s, key) >> shift) & mask;
  };
  // A short tile is padded with copies of its last item, which rank right after that.
  const auto load_own = [&]<class T>(T* items, const DoubleBuffer& from) {
    const T* const in = static_cast<const T*>(source(from)) + base + begin;
    if (count == kTile) {
#pragma unroll
      for (int j = 0; j < kItems; ++j) items[j] = item_at<T>(in + own, 32 * j);
    } else {
#pragma unroll
      for (int j = 0; j < kItems; ++j) items[j] = item_at<T>(in, min(own + 32 * j, count - 1));
    }
  };

  // Count each warp's digits, so that later tiles have the counts before the slow part starts.
  Key keys[kItems];
  load_own(keys, data.keys);
  // Prefetch the tags into L2. There are no registers to load them into yet.
  const bool makes_tags = step == 0 && S::makes_tags(data);
  if (S::kTagged && !makes_tags) {
    constexpr int kLine = 128 / sizeof(Tag);
    const Tag* const in = static_cast<const Tag*>(source(data.tags)) + base + begin;
#pragma unroll 1
    for (int i = thread * kLine; i < count; i += P::kThreads * kLine) prefetch_line(in + i);
  }
#pragma unroll
  for (int digit = 0; digit < kDigits; digit += 32) counters[warp][digit + lane] = 0;
  __syncwarp();
#pragma unroll
  for (int j = 0; j < kItems; ++j) atomicAdd(&counters[warp][digit_of(keys[j])], 1);
  __syncthreads();

  // One thread for each digit turns the counts into places in the sorted tile.
  const DigitLookBack look_back(launch, step, ticket, tile_index);
  u32 total = 0, start = 0;
  if (thread < kDigits) {
#pragma unroll
    for (int w = 0; w < kWarps; ++w) total += counters[w][thread];
    look_back.post(total);
    start = warp_inclusive_sum(total);
    if (lane == 31) warp_sums[warp] = start;
    if (thread == 0) shared_shift = shift;
    start -= total;
  }
  __syncthreads();
  if (thread < kDigits) {
#pragma unroll
    for (int w = 0; w < kDigits / 32 - 1; ++w) start += w < warp ? warp_sums[w] : 0;
    u32 place = start;
#pragma unroll
    for (int w = 0; w < kWarps; ++w) {
      const u32 counted = counters[w][thread];
      counters[w][thread] = place;
      place += counted;
    }
  }
  __syncthreads();

  // Rank the keys, 32 at a time and in order. The shift is read back from shared memory so that the
  // compiler computes each digit again. It would otherwise keep two registers for each key from the
  // count until now.
  shift = shared_shift;
  u32 ranks[(kItems + 1) / 2] = {};  // two in a register
#pragma unroll
  for (int j = 0; j < kItems; ++j) {
    const u32 digit = digit_of(keys[j]), alike = match_digit(digit);
    const u32 rank = counters[warp][digit] + __popc(alike & ~(kAllLanes << lane));
    __syncwarp();
    if ((alike & ~1U << lane) == 0) counters[warp][digit] = rank + 1;
    __syncwarp();
    tile.keys[rank] = keys[j];
    ranks[j / 2] = j % 2 == 0 ? rank : __byte_perm(ranks[j / 2], rank, 0x5410);
    if (j == kItems - 1 && thread == P::kThreads - 1) padding_end = rank;
  }

  Tag tags[kItems];
  if constexpr (S::kTagged) {
    if (makes_tags) {
      const i64 first = begin + own + (data.absolute ? base : data.index_base);
#pragma unroll
      for (int j = 0; j < kItems; ++j) tags[j] = S::tag_of(first + 32 * j);
    } else {
      load_own(tags, data.tags);
    }
  }
  if (thread < kDigits) {
    const u64 at = (u64{line} * launch.passes + launch.pass) * kDigits + thread;
    u64 first = launch.starts[at];
    first += look_back.exclusive_prefix(total);
    shifts[thread] = base + first - start;
    if (launch.next_starts != nullptr && tile_index + 1 == launch.line_blocks.value)
      launch.next_starts[at] = first + total;
  }
  __syncthreads();

  // Neighbouring threads write neighbouring items.
  const auto for_places = [&](auto visit) {
    if (count == kTile) return for_rows<P>(kTile, visit);
    for_rows<P>(kTile, [&](int j, int i) {
      if (padding_end - i >= static_cast<u32>(kTile - count)) visit(j, i);
    });
  };
  Key* const out = static_cast<Key*>(data.keys.buffers[left % 2]);
  const bool keeps_keys = !S::kTagged || left > 0 || data.keeps_keys;
  u32 digits[(kItems + 3) / 4] = {};
  for_places([&](int j, int i) {
    const Key key = tile.keys[i];
    const u32 digit = digit_of(key);
    digits[j / 4] |= digit << j % 4 * kDigitBits;
    if (keeps_keys) (out + i)[shifts[digit]] = key;
  });
  if constexpr (S::kTagged) {
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kItems; ++j) tile.tags[ranks[j / 2] >> j % 2 * 16 & 0xffff] = tags[j];
    __syncthreads();
    Tag* const tags_out = S::tag_target(data, left);
    for_places([&](int j, int i) {
      (tags_out + i)[shifts[(digits[j / 4] >> j % 4 * kDigitBits) % kDigits]] = tile.tags[i];
    });
  }
}

}  // namespace wf
