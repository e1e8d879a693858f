// The value types of device code, and conversion between them.
#pragma once

#include "wf/core/float8.cuh"
#include "wf/core/parameters.h"

#define WF_INLINE __device__ __forceinline__

// Declares a kernel. The generated source that uses it must first define StateBytes.
#define WF_KERNEL(name, threads, Launch)                \
  extern "C" __global__ void __launch_bounds__(threads) \
      name(const __grid_constant__ Launch launch, const __grid_constant__ StateBytes state)

namespace wf {

// Points to the kernel parameter that holds the state of all iterators and operators, such as their
// addresses. The host picks the offset of each, and passes it as a template argument.
using State = const char*;

template <class T, int Offset>
WF_INLINE const T& field(State state) {
  return *reinterpret_cast<const T*>(state + Offset);
}

// How a kernel divides its work. A block's tile is Threads * Items items.
template <int Threads, int Items, int Vector, int DynamicBytes = 0>
struct Policy {
  static constexpr int kThreads = Threads;
  static constexpr int kItems = Items;    // for each thread
  static constexpr int kVector = Vector;  // items in a pack, the unit of loading
  static constexpr int kPacks = Items / Vector;
  static constexpr int kDynamicBytes = DynamicBytes;  // of shared memory, for a large tile
};

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

// Type is A if the condition holds, else B, as with std::conditional.
template <bool Condition, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};

// The type that moves so many bytes in one access.
template <int Bytes>
struct Word;
template <>
struct Word<1> {
  using Type = u8;
};
template <>
struct Word<2> {
  using Type = u16;
};
template <>
struct Word<4> {
  using Type = u32;
};
template <>
struct Word<8> {
  using Type = uint2;
};
template <>
struct Word<16> {
  using Type = uint4;
};

// A value of which only the size and alignment are known.
template <int Size, int Alignment>
struct alignas(Alignment) Opaque {
  static constexpr int kWord = Alignment < 4 ? Alignment : 4;
  typename Word<kWord>::Type words[Size / kWord];
};

// The size of the widest access, up to 16 bytes, that divides `Bytes`.
template <int Bytes>
inline constexpr int kWidest = Bytes % 16 == 0 ? 16 : Bytes & -Bytes;

// Loops over the words of a large item stay loops: unrolled, they take seconds to compile.
template <int Trips>
inline constexpr int kUnroll = Trips <= 32 ? Trips : 1;

struct Half {
  u16 bits;
};
struct BFloat16 {
  u16 bits;
};
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  using Part = T;
  T real, imag;
};

template <class T>
inline constexpr bool kComplex = false;
template <class T>
inline constexpr bool kComplex<Complex<T>> = true;

// Reads the T that starts `offset` bytes into `whole`. set_part writes it.
template <class T, class Whole>
WF_INLINE T part_at(const Whole& whole, int offset) {
  if constexpr (kSame<T, bool>) {
    return part_at<u8>(whole, offset) != 0;
  } else {
    T part;
    memcpy(&part, reinterpret_cast<const char*>(&whole) + offset, sizeof(T));
    return part;
  }
}

template <class T, class Whole>
WF_INLINE void set_part(Whole& whole, int offset, const T& part) {
  memcpy(reinterpret_cast<char*>(&whole) + offset, &part, sizeof(T));
}

// A member of a Struct.
template <class T, int Offset>
struct Member {
  using Type = T;
  static constexpr int kOffset = Offset;
};

// A struct or a zip's item. It is held as words, as an Opaque is, and only its type knows its
// members.
template <int Size, int Alignment, class... Members>
struct alignas(Alignment) Struct {
  decltype(Opaque<Size, Alignment>::words) words;
};

template <class T>
inline constexpr bool kStruct = false;
template <int Size, int Alignment, class... Members>
inline constexpr bool kStruct<Struct<Size, Alignment, Members...>> = true;

template <class T>
inline constexpr bool kOpaque = false;
template <int Size, int Alignment>
inline constexpr bool kOpaque<Opaque<Size, Alignment>> = true;

template <class To, class From>
WF_INLINE To convert(const From& from);

template <int ToSize, int ToAlignment, class... To, int FromSize, int FromAlignment, class... From>
WF_INLINE void convert_members(Struct<ToSize, ToAlignment, To...>& to,
                               const Struct<FromSize, FromAlignment, From...>& from) {
  (set_part(to, To::kOffset,
            convert<typename To::Type>(part_at<typename From::Type>(from, From::kOffset))),
   ...);
}

// Built-in types convert by value, and structs member by member. An opaque value keeps its bytes.
template <class To, class From>
WF_INLINE To convert(const From& from) {
  if constexpr (kSame<To, From>) {
    return from;
  } else if constexpr (kOpaque<To> || kOpaque<From>) {
    return part_at<To>(from, 0);
  } else if constexpr (kStruct<To>) {
    To to{};
    convert_members(to, from);
    return to;
  } else if constexpr (kSame<From, Half>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(from.bits));
    return convert<To>(wide);
  } else if constexpr (kSame<From, BFloat16>) {
    return convert<To>(__uint_as_float(u32{from.bits} << 16));
  } else if constexpr (kFloat8<From>) {
    return convert<To>(from.value());
  } else if constexpr (kComplex<From> && kComplex<To>) {
    return {convert<typename To::Part>(from.real), convert<typename To::Part>(from.imag)};
  } else if constexpr (kComplex<From>) {
    static_assert(kSame<To, bool>);
    return from.real != 0 || from.imag != 0;
  } else if constexpr (kComplex<To>) {
    return {convert<typename To::Part>(from), 0};
  } else if constexpr (kSame<To, Half>) {
    Half half;
    if constexpr (kSame<From, double>) {
      asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(from));
    } else {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(static_cast<float>(from)));
    }
    return half;
  } else if constexpr (kSame<To, BFloat16>) {
    const float wide = static_cast<float>(from);
#if __CUDA_ARCH__ >= 800
    BFloat16 half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(wide));
    return half;
#else
    // Round to nearest even by hand, since sm_75 has no instruction for it.
    const u32 bits = __float_as_uint(wide);
    return {static_cast<u16>(wide != wide ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
  } else if constexpr (kFloat8<To>) {
    return To::of(static_cast<float>(from));
  } else {
    return static_cast<To>(from);
  }
}

// An optional value. With it, no kernel needs an identity element to stand in for a missing item.
// It is copied member by member, because NVVM keeps a struct in local memory if its padding is
// copied.
template <class T>
struct Maybe {
  T value;
  int valid;

  WF_INLINE Maybe() : valid(false) {}
  WF_INLINE Maybe(const T& held, bool present = true) : value(held), valid(present) {}
  WF_INLINE Maybe(const Maybe& other) : value(other.value), valid(other.valid) {}
  WF_INLINE void operator=(const Maybe& other) {
    value = other.value;
    valid = other.valid;
  }
};

WF_INLINE u32 quotient(u32 n, const Divisor& d) {
  return (__umulhi(n, d.multiplier) + n) >> d.shift;
}

// Returns n % d, and leaves n / d in n.
WF_INLINE u32 take_digit(u32& n, const Divisor& d) {
  const u32 rest = quotient(n, d);
  const u32 digit = n - rest * d.value;
  n = rest;
  return digit;
}

WF_INLINE u64 take_digit(u64& n, const WideDivisor& d) {
  const u64 rest = (__umul64hi(n, d.multiplier) + n) >> d.shift;
  const u64 digit = n - rest * d.value;
  n = rest;
  return digit;
}

// Takes the maximum first on purpose. In the other order, the ptxas of CUDA 13.0 fuses max(min(x,
// n), 0) == n into one sm_90 instruction whose predicate is wrong.
template <class T>
WF_INLINE T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

}  // namespace wf
