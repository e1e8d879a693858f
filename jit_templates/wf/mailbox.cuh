// Passes partial results between the blocks of one launch, through temp storage that nobody
// cleared.
//
// A box is 8 bytes of payload and the launch's 64-bit nonce, written and read as one 128-bit
// access, so no fence is needed and stale bytes never pass for mail. The reader wipes the nonce,
// because a replayed graph brings the same one again. Writers never wait, and readers are too
// few to fill the GPU, so a grid makes progress in whatever order its blocks start.
#pragma once

#include "wf/collectives.cuh"

namespace wf {

template <class T>
struct Mailbox {
  static constexpr int kBoxes = (sizeof(T) + kMailboxPayload - 1) / kMailboxPayload;

  static WF_INLINE void post(const Mail& mail, u64 slot, const T& value) {
    u64 words[kBoxes] = {};
    set_part(words, 0, value);
#pragma unroll(kUnroll <kBoxes>)
    for (int i = 0; i < kBoxes; ++i) write(address(mail, slot, i), words[i], mail.nonce);
  }

  // Reads a slot, and leaves it for others. Returns whether it has arrived.
  static WF_INLINE bool peek(const Mail& mail, u64 slot, T& value) {
    u64 words[kBoxes];
    const bool arrived = poll(mail, slot, words);
    value = part_at<T>(words, 0);
    return arrived;
  }

  // Waits for a slot without taking bandwidth from those who work on it.
  static WF_INLINE void await(const Mail& mail, u64 slot) {
    for (T value; !peek(mail, slot, value);) __nanosleep(200);
  }

  // Waits for the slots from `first` on, and calls `use` on each in turn. A poll is a round trip to
  // L2, so it takes up to `Boxes` at once, at four registers each.
  template <int Boxes = 1, class Use>
  static WF_INLINE void receive(const Mail& mail, u64 first, u32 count, Use use) {
    constexpr int kBatch = kBoxes < Boxes ? Boxes / kBoxes : 1;
#pragma unroll 1
    for (u32 done = 0; done < count; done += kBatch) {
      u64 words[kBatch][kBoxes];
      bool arrived;
      do {
        arrived = true;
#pragma unroll
        for (int b = 0; b < kBatch; ++b)
          arrived &= poll(mail, first + min(done + b, count - 1), words[b]);
        if (!arrived && Boxes > 1) __nanosleep(100);
      } while (!arrived);
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        if (done + b >= count) break;
#pragma unroll(kUnroll <kBoxes>)
        for (int i = 0; i < kBoxes; ++i) write(address(mail, first + done + b, i), 0, 0);
        use(part_at<T>(words[b], 0));
      }
    }
  }

 private:
  static WF_INLINE bool poll(const Mail& mail, u64 slot, u64* words) {
    bool arrived = true;
#pragma unroll(kUnroll <kBoxes>)
    for (int i = 0; i < kBoxes; ++i) {
      u64 nonce;
      asm volatile("{.reg .b128 box; ld.relaxed.gpu.global.b128 box, [%2]; mov.b128 {%0, %1}, box;}"
                   : "=l"(words[i]), "=l"(nonce)
                   : "l"(address(mail, slot, i)));
      arrived &= nonce == mail.nonce;
    }
    return arrived;
  }
  static WF_INLINE char* address(const Mail& mail, u64 slot, int box) {
    return static_cast<char*>(mail.boxes) + (slot * kBoxes + box) * kMailboxBytes;
  }
  static WF_INLINE void write(char* address, u64 payload, u64 nonce) {
    asm volatile("{.reg .b128 box; mov.b128 box, {%1, %2}; st.relaxed.gpu.global.b128 [%0], box;}"
                 :
                 : "l"(address), "l"(payload), "l"(nonce));
  }
};

// Folds this lane's share of the `count` partial results from slot `first` on.
template <class F, int Boxes, class Acc>
WF_INLINE void collect(State s, Maybe<Acc>& acc, const Mail& mail, u64 first, u32 count, u32 share,
                       u32 lane) {
  const u32 begin = min(lane * share, count);
  Mailbox<Acc>::template receive<Boxes>(
      mail, first + begin, min(share, count - begin),
      [&](const Acc& part) { join<F>(s, acc, Maybe<Acc>(part)); });
}

}  // namespace wf
