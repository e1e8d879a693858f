// Radix select within a team, one bit at a time. Each thread has 32 numbers, and
// transposes them into bit planes: word b then holds bit b of all 32. So one AND and one population
// count give a thread's share of a histogram, with no atomics, and the time hardly depends on the
// data.
#pragma once

#include "wf/block/team.cuh"
#include "wf/core/orders.cuh"

namespace wf {

// The place of a mask's set bit number `n`, counted from 0 and from the lowest.
WF_INLINE int nth_set_bit(u32 mask, u32 n) {
  int place = 0;
#pragma unroll
  for (int width = 16; width > 0; width /= 2) {
    const u32 below = __popc(mask >> place & ((1U << width) - 1));
    if (n >= below) {
      n -= below;
      place += width;
    }
  }
  return place;
}

// The bits of `a` where the mask is set, and of `b` elsewhere. From C++, NVVM makes two
// instructions.
WF_INLINE u32 blend(u32 a, u32 b, u32 mask) {
  asm("lop3.b32 %0, %0, %1, %2, 0xe4;" : "+r"(a) : "r"(b), "r"(mask));
  return a;
}

template <int Bits>
using Planes = Opaque<4 * Bits, 16>;

// Of 32 numbers of so many bits, in shared memory.
template <int Bits>
WF_INLINE Planes<Bits> planes_of(const void* numbers) {
  const Planes<Bits> packed = *static_cast<const Planes<Bits>*>(numbers);
  Planes<Bits> planes;

  // Word i gets the numbers i, i + Bits and so on. Each square of Bits x Bits then turns by itself.
#pragma unroll
  for (int i = 0; i < Bits; ++i) {
    const u32* const from = packed.words + i * Bits / 32;
    if constexpr (Bits == 32) {
      planes.words[i] = from[0];
    } else if constexpr (Bits == 16) {
      planes.words[i] = __byte_perm(from[0], from[8], i % 2 == 0 ? 0x5410 : 0x7632);
    } else {
      const u32 pair = 0x40 + i % 4 * 0x11;
      planes.words[i] = __byte_perm(__byte_perm(from[0], from[2], pair),
                                    __byte_perm(from[4], from[6], pair), 0x5410);
    }
  }
#pragma unroll
  for (int half = Bits / 2; half > 0; half /= 2) {
    const u32 low = 0xffffffffU / ((1U << half) + 1);
#pragma unroll
    for (int pair = 0; pair < Bits / 2; ++pair) {
      const int i = pair / half * 2 * half + pair % half;
      const u32 a = planes.words[i], b = planes.words[i + half];
      planes.words[i] =
          half >= 8 ? __byte_perm(a, b, half == 16 ? 0x5410 : 0x6240) : blend(a, b << half, low);
      planes.words[i + half] =
          half >= 8 ? __byte_perm(a, b, half == 16 ? 0x7632 : 0x7351) : blend(a >> half, b, low);
    }
  }
  return planes;
}

// Turns the planes of 32 values of type T into those of unsigned numbers in the same order. It
// takes two instructions for each bit, where radix_bits takes seven for each value. Returns the
// mask of the NaNs.
template <class T, bool Descending, int Bits>
WF_INLINE u32 order_planes(Planes<Bits>& planes) {
  u32& sign = planes.words[Bits - 1];
  u32 nans = 0, negative = 0;
  if constexpr (kGreatestBits<T> != 0) {
    u32 nonzero = 0;
#pragma unroll
    for (int bit = 0; bit < Bits - 1; ++bit) {
      nonzero |= planes.words[bit];
      nans = kGreatestBits<T> >> bit & 1 ? nans & planes.words[bit] : nans | planes.words[bit];
    }
    negative = sign & nonzero & ~nans;
    sign = ~negative;
  } else if (static_cast<T>(-1) < static_cast<T>(0)) {
    sign = ~sign;
  }
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) {
    const u32 rising = bit + 1 < Bits ? (planes.words[bit] ^ negative) | nans : sign;
    planes.words[bit] = Descending ? ~rising : rising;
  }
  return nans;
}

// A search for the item of one rank. The masks have a bit for each of this thread's items.
struct RankSearch {
  u32 active;      // the items among which it lies
  u32 size;        // how many those are in the whole team
  u32 rank;        // among them
  u32 before = 0;  // the items that are known to come before it
  int bits = 64;   // the active items agree in all but so many low bits
};

// Narrows the search until its items are equal, or only one is left. With `Prefix` the caller wants
// only the set of the items up to the rank, so it also ends when all that are left belong to that.
//
// `later` becomes the last state that also holds the item `gap` ranks further on. A search for that
// one can start from there.
template <int Bits, bool Prefix, Team::Span S>
WF_INLINE void radix_select(const void* planes, Team& team, RankSearch& search, u32 gap,
                            RankSearch& later) {
#pragma unroll 1
  for (int top = Bits; top > 0; top -= 4) {
    const bool goes_on = search.size > (Prefix ? search.rank + 1 : 1) && top <= search.bits;
    // A block of one team needs no vote.
    if (!(S != Team::kWarps         ? __any_sync(kAllLanes, goes_on)
          : team.size == blockDim.x ? goes_on
                                    : __syncthreads_or(goes_on))) {
      if (Prefix) break;
      continue;
    }
    Planes<4> four{};
    if (search.active != 0) four = static_cast<const Planes<4>*>(planes)[top / 4 - 1];
#pragma unroll
    for (int bit = 3; bit >= 0; --bit) {
      const u32 zeros = search.active & ~four.words[bit], count = team.sum<S>(__popc(zeros));
      if (search.rank < count) {
        search.active = zeros;
        search.size = count;
      } else {
        search.before |= zeros;
        search.active ^= zeros;
        search.size -= count;
        search.rank -= count;
      }
    }
    if (search.rank + gap < search.size)
      later = {search.active, search.size, search.rank, search.before, min(top - 4, search.bits)};
  }
}

// Ends a search among equal items, which rank by their places. One item of the team stays active.
WF_INLINE void break_ties(Team& team, RankSearch& search) {
  if (!team.any(search.size > 1)) return;
  const int own = search.rank - team.exclusive_sum(__popc(search.active));
  const u32 found =
      own >= 0 && own < __popc(search.active) ? 1U << nth_set_bit(search.active, own) : 0;
  if (own >= 0) search.before |= search.active & (found - 1);
  search.active = found;
}

}  // namespace wf
