// Passes partial results between the blocks of one launch, through temp storage that nobody
// cleared.
//
// A box is 8 bytes of payload and the launch's 64-bit nonce, written and read as one 128-bit
// access, so no fence is needed and stale bytes never pass for mail. The reader wipes the nonce,
// because a replayed graph brings the same one again. Readers are the last blocks of the grid and
// writers never wait, so a grid of any size makes progress.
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

  static WF_INLINE T receive(const Mail& mail, u64 slot) {
    u64 words[kBoxes];
    bool arrived;
    do {
      arrived = true;
#pragma unroll(kUnroll <kBoxes>)
      for (int i = 0; i < kBoxes; ++i) {
        u64 nonce;
        asm volatile(
            "{.reg .b128 box; ld.relaxed.gpu.global.b128 box, [%2]; mov.b128 {%0, %1}, box;}"
            : "=l"(words[i]), "=l"(nonce)
            : "l"(address(mail, slot, i)));
        arrived &= nonce == mail.nonce;
      }
    } while (!arrived);
#pragma unroll(kUnroll <kBoxes>)
    for (int i = 0; i < kBoxes; ++i) write(address(mail, slot, i), 0, 0);
    return part_at<T>(words, 0);
  }

 private:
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
template <class F, class Acc>
WF_INLINE void collect(State s, Maybe<Acc>& acc, const Mail& mail, u64 first, u32 count, u32 share,
                       u32 lane) {
#pragma unroll 1
  for (u32 i = lane * share; i < count && i < (lane + 1) * share; ++i) {
    join<F>(s, acc, Maybe<Acc>(Mailbox<Acc>::receive(mail, first + i)));
  }
}

}  // namespace wf
