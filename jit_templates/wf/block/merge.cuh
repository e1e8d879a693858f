// Merges two sorted runs in shared memory, by merge path. Each thread finds by binary search where
// its part of the output starts in both runs, and merges that part serially.
//
// Ties go to the first run, so the merge is stable. Whatever the comparison answers, every index
// stays within the runs, and every loop ends.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// The two runs are keys[first, middle) and keys[middle, end). Returns the index of the first run's
// next key, once their merge has filled the output from `first` up to `place`.
template <class Order, class Key>
WF_INLINE int merge_path_search(State s, const Key* keys, int first, int middle, int end,
                                int place) {
  // If the first run's next key is at a, the second run's is at `sum - a`.
  const int sum = place + middle;
  int a = max(first, sum - end), high = min(middle, place);
#pragma unroll 1
  while (a < high) {
    const int probe = (a + high) >> 1;
    if (Order::precedes(s, keys[sum - probe - 1], keys[probe])) {
      high = probe;
    } else {
      a = probe + 1;
    }
  }
  return a;
}

// Merges up to `Items` keys from output place `place` on, and calls take(j, key, source) for each
// place + j that lies in [first, end). There must be at least one. `a` is what merge_path_search
// gave for the first of them.
//
// `Whole` saves those tests. It needs place >= first, and calls take() past `end` too, with any
// source.
template <class Order, int Items, bool Whole, class Key, class Take>
WF_INLINE void serial_merge(State s, const Key* keys, int first, int middle, int end, int place,
                            int a, Take take) {
  const int from = max(place, first);
  Key a_key = keys[min(a, end - 1)], b_key = keys[min(from + middle - a, end - 1)];
  const u32 wanted = ((1U << min(end - place, Items)) - 1) >> (from - place) << (from - place);
#pragma unroll
  for (int j = 0; j < Items; ++j) {
    const bool wants = Whole || (wanted >> j & 1) != 0;
    const int b = middle + place + j - a;
    const bool second = b < end && (a >= middle || Order::precedes(s, b_key, a_key));
    const int source = second ? b : a;
    if (wants) take(j, second ? b_key : a_key, source);
    const Key next = keys[wants ? min(source + 1, end - 1) : first];
    a_key = wants && !second ? next : a_key;
    b_key = wants && second ? next : b_key;
    a += wants && !second;
  }
}

}  // namespace wf
