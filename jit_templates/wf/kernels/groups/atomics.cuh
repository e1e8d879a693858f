// Reduces by labels with atomics, where the order cannot matter or the caller has waived it. Each
// group has a word in temp storage, which starts as 0, and a last launch turns the words into
// outputs.
//
// If the words fit in shared memory, each block works on a copy there. Otherwise each warp keeps
// its latest labels in a cache, and touches a word only when it evicts the label. So a frequent
// label costs few atomics.
#pragma once

#include "wf/kernels/groups/labels.cuh"

namespace wf {

// The words of a fold with the built-in Op. For each, 0 is neutral.
template <class Acc, class Op>
struct AtomicWords {
  static constexpr bool kAdds = kSame<Op, Plus>;
  static constexpr bool kInverts = kSame<Op, BitAnd> || kSame<Op, Extreme<false>>;
  static constexpr bool kExtreme = kSame<Op, Extreme<false>> || kSame<Op, Extreme<true>>;
  using Unsigned = typename Choice<sizeof(Acc) == 8, u64, u32>::Type;
  using Word = typename Choice<kAdds && kFloat<Acc>, Acc, Unsigned>::Type;
  static constexpr Unsigned kSign = Unsigned{1} << (8 * sizeof(Unsigned) - 1);
  // What makes a signed integer rise as an unsigned one.
  static constexpr Unsigned kShift =
      kExtreme && static_cast<Acc>(-1) < static_cast<Acc>(0) ? kSign : 0;

  // Of two zeros, the negative one counts as less. A NaN beats everything.
  static WF_INLINE Word encode(Acc acc) {
    if constexpr (kAdds) {
      return acc;
    } else if constexpr (kFloat<Acc>) {
      const auto bits = part_at<Unsigned>(acc, 0);
      const Unsigned rising = bits & kSign ? ~bits : bits | kSign;
      return acc != acc ? ~Unsigned{0} : kInverts ? ~rising : rising;
    } else {
      return (static_cast<Unsigned>(acc) ^ kShift) ^ (kInverts ? ~Unsigned{0} : 0);
    }
  }
  static WF_INLINE Acc decode(Word word) {
    if constexpr (kAdds) {
      return static_cast<Acc>(word);
    } else if constexpr (kFloat<Acc>) {
      const Unsigned rising = kInverts && word != ~Unsigned{0} ? ~word : word;
      return part_at<Acc>(rising & kSign ? rising ^ kSign : ~rising, 0);
    } else {
      return static_cast<Acc>(word ^ (kInverts ? ~Unsigned{0} : 0) ^ kShift);
    }
  }

  static WF_INLINE Word combine(State, Word a, Word b) {
    if constexpr (kAdds) {
      return a + b;
    } else {
      return kExtreme ? max(a, b) : kSame<Op, BitXor> ? a ^ b : a | b;
    }
  }
  static WF_INLINE void update(Word* place, Word word) {
    if constexpr (kAdds) {
      atomicAdd(place, word);
    } else if constexpr (kExtreme) {
      atomicMax(place, word);
    } else {
      kSame<Op, BitXor> ? atomicXor(place, word) : atomicOr(place, word);
    }
  }
};

template <class R, class Labels, class A, class P>
WF_INLINE void fold_atomically(const LabelsLaunch& launch, State s) {
  using Word = typename A::Word;
  Word* const words = static_cast<Word*>(launch.words) + launch.first_group;
  // The least of all values has the word 0, which would look like an empty group.
  const auto encode = [&](u32 group, typename R::Acc acc) {
    const Word word = A::encode(acc);
    if (A::kExtreme && word == 0 && group != kDropped) {
      u32* const bits = launch.present + (launch.first_group + group) / 32;
      const u32 bit = 1U << (launch.first_group + group) % 32;
      if ((*static_cast<volatile u32*>(bits) & bit) == 0) atomicOr(bits, bit);
    }
    return word;
  };

  if (kSame<Word, u32> && launch.in_shared) {
    Word* const own = reinterpret_cast<Word*>(dynamic_shared());
    for (u32 group = threadIdx.x; group < launch.groups; group += blockDim.x) own[group] = 0;
    __syncthreads();
    for_labelled_items<R, Labels, P>(launch, s, [&](u32 group, typename R::Acc acc) {
      if (group != kDropped) A::update(own + group, encode(group, acc));
    });
    __syncthreads();
    for (u32 group = threadIdx.x; group < launch.groups; group += blockDim.x) {
      if (own[group] != 0) A::update(words + group, own[group]);
    }
    return;
  }

  struct Cache {
    u32 slots[kLabelSlots], groups[kLabelSlots];
    Word words[kLabelSlots];
  };
  Cache& cache = reinterpret_cast<Cache*>(dynamic_shared())[threadIdx.x / 32];
  const auto evict = [&](u32 slot) {
    if (cache.groups[slot] != kDropped) A::update(words + cache.groups[slot], cache.words[slot]);
  };
  for (u32 slot = threadIdx.x % 32; slot < kLabelSlots; slot += 32) {
    cache.slots[slot] = 0;
    cache.groups[slot] = kDropped;
  }
  __syncwarp();
  for_labelled_items<R, Labels, P>(launch, s, [&](u32 group, typename R::Acc acc) {
    Word word = encode(group, acc);
    // The last lane in a slot decides which group has it. Any other goes straight to its word.
    const u32 rivals = lanes_in_slot(cache.slots, group), slot = group % kLabelSlots;
    const bool wins = broadcast(group, 31 - __clz(rivals | 1)) == group;
    const u32 winners = __ballot_sync(kAllLanes, wins);
    if (!wins && group != kDropped) A::update(words + group, word);
    if (fold_peers<A>(s, wins ? rivals & winners : 0, word)) {
      if (cache.groups[slot] == group) {
        word = A::combine(s, cache.words[slot], word);
      } else {
        evict(slot);
      }
      cache.groups[slot] = group;
      cache.words[slot] = word;
    }
    __syncwarp();
  });
#pragma unroll 1
  for (u32 slot = threadIdx.x % 32; slot < kLabelSlots; slot += 32) evict(slot);
}

template <class R, class A, class P>
WF_INLINE void write_groups(const LabelsLaunch& launch, State s) {
  const u32 group = blockIdx.x * P::kThreads + threadIdx.x;
  if (group >= launch.groups) return;
  const auto word = static_cast<const typename A::Word*>(launch.words)[group];
  const bool any = word != 0 || (A::kExtreme && launch.present[group / 32] >> group % 32 & 1);
  R::emit(s, group, {A::decode(word), any}, 0);
}

}  // namespace wf
