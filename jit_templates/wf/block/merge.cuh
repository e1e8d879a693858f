// Merges two sorted runs in shared memory, by merge path. Each thread finds by binary search where
// its part of the output starts in both runs, and merges that part serially.
//
// Ties go to the first run, so the merge is stable. Whatever the comparison answers, every index
// stays within the runs, and every loop ends.
#pragma once

#include "wf/core/types.cuh"

namespace wf {

// keys[first, middle) and keys[middle, end) lie in shared memory. Returns where the first run goes
// on once their merge has reached `place`.
template <class Order, class Key>
WF_INLINE int merge_path_search(State s, const Key* keys, int first, int middle, int end,
                                int place) {
  // If the first run goes on at a, the second does at `sum - a`.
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

// Calls take(j, key, source) for the places `place + j` of that merge that lie in [first, end), of
// which there is one at least. `a` is the split at the first. With `Whole`, none lies before
// `first`, and those from `end` on are taken too, with any source.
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
