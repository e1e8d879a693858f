// Passes partial results between the blocks of one launch, through temp storage that nobody has
// cleared. A block posts its result to a numbered slot, and other blocks poll that slot.
//
// A slot is one or more status words. Each has 8 bytes of the result and the launch's nonce, a
// 64-bit number that no other launch has. A word is written and read in one 128-bit access, so it
// needs no fence, and old bytes are never taken for a result.
//
// A replayed graph brings the same nonce again, so receive() wipes the words that it has read.
// Writers never wait, and the blocks that call receive() are too few to fill the GPU. So a grid
// makes progress in whatever order its blocks start.
#pragma once

#include "wf/core/folds.cuh"
#include "wf/grid/parameters.h"

namespace wf {

template <class T>
struct TileStatus {
  static constexpr int kWords = (sizeof(T) + kStatusPayloadBytes - 1) / kStatusPayloadBytes;

  static WF_INLINE void post(const TileStatusArray& statuses, u64 slot, const T& value) {
    u64 words[kWords] = {};
    set_part(words, 0, value);
#pragma unroll(kUnroll <kWords>)
    for (int i = 0; i < kWords; ++i) write(address(statuses, slot, i), words[i], statuses.nonce);
  }

  // Reads a slot, and leaves it for others. Returns whether it has arrived.
  static WF_INLINE bool peek(const TileStatusArray& statuses, u64 slot, T& value) {
    u64 words[kWords];
    const bool arrived = poll(statuses, slot, words);
    value = part_at<T>(words, 0);
    return arrived;
  }

  // Waits for a slot. It polls rarely, to leave the bandwidth to the blocks that are still working.
  static WF_INLINE void await(const TileStatusArray& statuses, u64 slot) {
    for (T value; !peek(statuses, slot, value);) __nanosleep(200);
  }

  // Waits for `count` slots from `first` on, wipes them, and calls `use` on each value in turn. A
  // poll is a round trip to L2, so it polls up to `MaxWords` words at once, at a cost of four
  // registers each.
  template <int MaxWords = 1, class Use>
  static WF_INLINE void receive(const TileStatusArray& statuses, u64 first, u32 count, Use use) {
    constexpr int kBatch = kWords < MaxWords ? MaxWords / kWords : 1;
#pragma unroll 1
    for (u32 done = 0; done < count; done += kBatch) {
      u64 words[kBatch][kWords];
      bool arrived;
      do {
        arrived = true;
#pragma unroll
        for (int b = 0; b < kBatch; ++b)
          arrived &= poll(statuses, first + min(done + b, count - 1), words[b]);
        if (!arrived && MaxWords > 1) __nanosleep(100);
      } while (!arrived);
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        if (done + b >= count) break;
#pragma unroll(kUnroll <kWords>)
        for (int i = 0; i < kWords; ++i) write(address(statuses, first + done + b, i), 0, 0);
        use(part_at<T>(words[b], 0));
      }
    }
  }

 private:
  static WF_INLINE bool poll(const TileStatusArray& statuses, u64 slot, u64* words) {
    bool arrived = true;
#pragma unroll(kUnroll <kWords>)
    for (int i = 0; i < kWords; ++i) {
      u64 nonce;
      asm volatile(
          "{.reg .b128 word; ld.relaxed.gpu.global.b128 word, [%2]; mov.b128 {%0, %1}, word;}"
          : "=l"(words[i]), "=l"(nonce)
          : "l"(address(statuses, slot, i)));
      arrived &= nonce == statuses.nonce;
    }
    return arrived;
  }
  static WF_INLINE char* address(const TileStatusArray& statuses, u64 slot, int word) {
    return static_cast<char*>(statuses.words) + (slot * kWords + word) * kStatusWordBytes;
  }
  static WF_INLINE void write(char* address, u64 payload, u64 nonce) {
    asm volatile(
        "{.reg .b128 word; mov.b128 word, {%1, %2}; st.relaxed.gpu.global.b128 [%0], word;}"
        :
        : "l"(address), "l"(payload), "l"(nonce));
  }
};

// Folds this lane's share of the `count` partial results from slot `first` on.
template <class F, int MaxWords, class Acc>
WF_INLINE void fold_statuses(State s, Maybe<Acc>& acc, const TileStatusArray& statuses, u64 first,
                             u32 count, u32 share, u32 lane) {
  const u32 begin = min(lane * share, count);
  TileStatus<Acc>::template receive<MaxWords>(
      statuses, first + begin, min(share, count - begin),
      [&](const Acc& part) { join<F>(s, acc, Maybe<Acc>(part)); });
}

}  // namespace wf
