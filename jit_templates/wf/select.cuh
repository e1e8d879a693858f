// The rules (compact.cuh) of select, partition and find-all.
#pragma once

#include "wf/compact.cuh"

namespace wf {

// What a plan does not have is void.
template <class In, class Flags, class Test, class SecondTest, class Out, class SecondOut,
          class Rest, class P>
class Selection {
  State s_;
  Rows<In, P> items_;
  Rows<Flags, P> flags_;

  template <class Which>
  WF_INLINE bool passes(int k, int j) const {
    if constexpr (kSame<Which, void>) {
      return false;
    } else if constexpr (kSame<Flags, void>) {
      return Which::test(s_, items_.item(k, j));
    } else {
      return Which::test(s_, flags_.item(k, j));
    }
  }

 public:
  using Payload = typename In::Value;
  static constexpr int kWays = kSame<SecondOut, void> ? 1 : 2;
  static constexpr bool kRest = !kSame<Rest, void>;

  WF_INLINE Selection(const CompactLaunch&, State s, const Stretch<P>& stretch)
      : s_(s), items_(s, stretch), flags_(s, stretch) {
    items_.unpack(s, stretch);
    flags_.unpack(s, stretch);
  }

  WF_INLINE u32 marks(int k) const {
    u32 bits = 0;
#pragma unroll
    for (int j = 0; j < P::kVector; ++j)
      bits |= (passes<Test>(k, j) ? 1 : passes<SecondTest>(k, j) ? 0x10000 : 0) << j;
    return bits;
  }
  WF_INLINE Payload payload(int k, int j) const { return items_.item(k, j); }

  template <int Way>
  WF_INLINE void put(i64 index, const Payload& item) const {
    using Other = typename Choice<Way == kWays, Rest, SecondOut>::Type;
    put_converted<typename Choice<Way == 0, Out, Other>::Type>(s_, index, item);
  }
};

// It gathers places within the stretch, and makes indices of them as it writes.
template <class In, class Test, class Out, bool Flat, class P>
class Finds {
  const FindLaunch& launch_;
  State s_;
  i64 first_;
  Rows<In, P> items_;

 public:
  using Payload = u16;
  static constexpr int kWays = 1;
  static constexpr bool kRest = false;

  WF_INLINE Finds(const FindLaunch& launch, State s, const Stretch<P>& stretch)
      : launch_(launch), s_(s), first_(stretch.first), items_(s, stretch) {
    items_.unpack(s, stretch);
  }

  WF_INLINE u32 marks(int k) const {
    u32 bits = 0;
#pragma unroll
    for (int j = 0; j < P::kVector; ++j) bits |= u32{Test::test(s_, items_.item(k, j))} << j;
    return bits;
  }
  WF_INLINE Payload payload(int k, int j) const { return Stretch<P>::place(k) + j; }

  template <int>
  WF_INLINE void put(i64 find, Payload place) const {
    u64 rest = first_ + place;
    i64 flat = 0;
#pragma unroll 1
    for (int axis = launch_.rank - 1; axis >= 0; --axis) {
      const u64 digit = axis > 0 ? take_digit(rest, launch_.extents[axis]) : rest;
      if constexpr (Flat) {
        flat = flat * launch_.extents[axis].value + digit;
      } else {
        put_converted<Out>(s_, find * launch_.find_stride + axis * launch_.axis_stride,
                           digit + launch_.index_base);
      }
    }
    if constexpr (Flat) put_converted<Out>(s_, find, flat + launch_.index_base);
  }
};

}  // namespace wf
