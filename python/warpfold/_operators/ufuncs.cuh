// What NumPy's ufuncs need beyond an expression. ufuncs.py puts this text before its functions.
// It reads no header, since parsing one would take longer than the rest of the compile.
namespace ufuncs {
namespace {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

struct Half {
  u16 bits;
};
struct BFloat16 {
  u16 bits;
};
template <class T>
struct Complex {
  using Part = T;
  T re, im;
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kComplex = kSame<T, Complex<float>> || kSame<T, Complex<double>>;
template <class T>
constexpr bool kFloat = kSame<T, float> || kSame<T, double>;
template <class T>
constexpr bool kFloat8 = requires {
  T::kBias;
};
template <class T>
constexpr bool kSigned = T(-1) < T(0);

constexpr double kPi = 3.141592653589793;
constexpr double kLn2 = 0.6931471805599453;
constexpr double kLn10 = 2.302585092994046;

template <class To, class From>
To convert(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, Half>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return convert<To>(wide);
  } else if constexpr (kSame<From, BFloat16>) {
    return convert<To>(__uint_as_float(u32{x.bits} << 16));
  } else if constexpr (kFloat8<From>) {
    return convert<To>(x.value());
  } else if constexpr (kFloat8<To>) {
    return To::of(static_cast<float>(x));
  } else if constexpr (kComplex<From> && kComplex<To>) {
    return {static_cast<To::Part>(x.re), static_cast<To::Part>(x.im)};
  } else if constexpr (kComplex<From>) {
    return x.re != 0 || x.im != 0;
  } else if constexpr (kComplex<To>) {
    return {static_cast<To::Part>(x), 0};
  } else if constexpr (kSame<To, Half>) {
    Half half;
    if constexpr (kSame<From, double>) {
      asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x));
    } else {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(static_cast<float>(x)));
    }
    return half;
  } else if constexpr (kSame<To, BFloat16>) {
    // To the nearest even, by hand: the instruction needs sm_80.
    const u32 bits = __float_as_uint(static_cast<float>(x));
    return {static_cast<u16>(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else {
    return static_cast<To>(x);
  }
}

template <class T>
T load(const void* item, int offset) {
  const char* const place = static_cast<const char*>(item) + offset;
  if constexpr (kSame<T, bool>) return *place != 0;
  return *reinterpret_cast<const T*>(place);
}

template <class T, class From>
void store(void* item, int offset, From value) {
  *reinterpret_cast<T*>(static_cast<char*>(item) + offset) = convert<T>(value);
}

// Integers. Arithmetic goes through u64, where overflow wraps.

template <class T>
bool negative(T x) {
  return kSigned<T> && static_cast<i64>(x) < 0;
}

template <class T>
u64 magnitude(T x) {
  return negative(x) ? 0 - static_cast<u64>(x) : static_cast<u64>(x);
}

template <class T>
T truncated_quotient(T a, T b) {
  return b == 0 ? 0 : negative(b) && b == T(-1) ? T(0 - u64(a)) : T(a / b);
}

template <class T>
T truncated_remainder(T a, T b) {
  return b == 0 || (negative(b) && b == T(-1)) ? 0 : T(a % b);
}

template <class T>
u64 common_divisor(T a, T b) {
  u64 x = magnitude(a), y = magnitude(b);
  while (y != 0) {
    const u64 rest = x % y;
    x = y;
    y = rest;
  }
  return x;
}

// NumPy refuses a negative exponent. Here the power is then rounded toward zero.
template <class T>
T integer_power(T a, T b) {
  if (negative(b) && magnitude(a) != 1) return 0;
  u64 power = 1;
  for (u64 factor = a, rest = magnitude(b); rest != 0; rest >>= 1, factor *= factor) {
    if (rest & 1) power *= factor;
  }
  return T(power);
}

// Integers and floats.

// The remainder has the sign of the divisor.
template <class T>
T floored_remainder(T a, T b) {
  T rest;
  if constexpr (kFloat<T>) {
    rest = fmod(a, b);
    if (rest == 0) return copysign(T(0), b);
  } else {
    rest = truncated_remainder(a, b);
  }
  return rest != 0 && (rest < T(0)) != (b < T(0)) ? T(rest + b) : rest;
}

template <class T>
T floored_quotient(T a, T b) {
  if constexpr (kFloat<T>) {
    if (b == 0) return a / b;
    const T rest = fmod(a, b);
    const T nearly = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0));
    if (nearly == 0) return copysign(T(0), a / b);
    return floor(nearly) + T(nearly - floor(nearly) > T(0.5));
  } else {
    const bool inexact = truncated_remainder(a, b) != 0;
    return truncated_quotient(a, b) - (inexact && negative(a) != negative(b));
  }
}

// Floats.

// NumPy's way: scale, round to even, and scale back.
template <class T>
T round_to(T a, i64 digits) {
  double power = 1;
  for (u64 n = min(magnitude(digits), u64{400}); n > 0; --n) power *= 10;
  const T scale = T(power);
  return digits < 0 ? rint(a / scale) * scale : rint(a * scale) / scale;
}

// The neighbour of a narrow float in the direction of `toward`.
template <class Stored>
float next_narrow(float a, float toward) {
  using Bits = decltype(Stored::bits);
  if (a != a || toward != toward) return a + toward;
  if (a == toward) return kSame<Stored, Half> ? a : toward;
  const Bits bits = convert<Stored>(a).bits;
  if (a == 0) return copysign(convert<float>(Stored{1}), toward);
  return convert<float>(Stored{Bits((a < toward) == (a > 0) ? bits + 1 : bits - 1)});
}

template <class Stored, class T>
T next_after(T a, T toward) {
  if constexpr (kSame<Stored, T>) {
    return nextafter(a, toward);
  } else {
    return next_narrow<Stored>(a, toward);
  }
}

// NumPy steps away from zero, but for float16 always upward.
template <class Stored, class T>
T spacing(T a) {
  if (isinf(a)) return a - a;
  const T infinity = __uint_as_float(0x7f800000);
  const bool down =
      kSame<Stored, BFloat16> || kFloat8<Stored> ? signbit(a) : a < 0 && !kSame<Stored, Half>;
  return next_after<Stored>(a, down ? -infinity : infinity) - a;
}

// Complex numbers.

template <class T>
bool is_nan(T x) {
  if constexpr (kComplex<T>) {
    return x.re != x.re || x.im != x.im;
  } else {
    return x != x;
  }
}

template <class T>
bool operator==(Complex<T> a, Complex<T> b) {
  return a.re == b.re && a.im == b.im;
}

// By real part and then by imaginary part. A NaN in any part is unordered.
template <class T>
bool operator<(Complex<T> a, Complex<T> b) {
  return !is_nan(a) && !is_nan(b) && (a.re < b.re || (a.re == b.re && a.im < b.im));
}

template <class T>
bool operator<=(Complex<T> a, Complex<T> b) {
  return a < b || a == b;
}

template <class T>
Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which squares neither part of the divisor.
template <class T>
Complex<T> operator/(Complex<T> a, Complex<T> b) {
  if (b.re == 0 && b.im == 0) return {a.re / T(0), a.im / T(0)};
  if (fabs(b.re) >= fabs(b.im)) {
    const T ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
    return {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
  }
  const T ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
  return {(a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale};
}

template <class T>
Complex<T> direction(Complex<T> a) {
  const T length = hypot(a.re, a.im);
  if (length == 0) return {0, 0};
  if (!isinf(length) || (isinf(a.re) && isinf(a.im))) return {a.re / length, a.im / length};
  return isinf(a.re) ? Complex<T>{copysign(T(1), a.re), 0} : Complex<T>{0, copysign(T(1), a.im)};
}

template <class T>
Complex<T> complex_log(Complex<T> a) {
  return {log(hypot(a.re, a.im)), atan2(a.im, a.re)};
}

template <class T>
Complex<T> complex_exp(Complex<T> a) {
  const T length = exp(a.re);
  if (a.im == 0) return {length, a.im};
  if (isinf(a.re) && !isfinite(a.im)) return {length, length == 0 ? 0 : a.im - a.im};
  return {length * cos(a.im), length * sin(a.im)};
}

// Small whole exponents are multiplied out, as in NumPy, so that those powers are exact.
template <class T>
Complex<T> complex_power(Complex<T> a, Complex<T> b) {
  const Complex<T> zero{0, 0}, one{1, 0};
  if (b == zero) return one;
  if (a == zero) return b.re > 0 ? zero : zero / zero;
  if (b.im != 0 || b.re != rint(b.re) || fabs(b.re) >= 100) return complex_exp(b * complex_log(a));
  if (b.re >= 1 && b.re <= 3) return b.re == 1 ? a : b.re == 2 ? a * a : a * (a * a);
  Complex<T> power = one;
  for (int rest = fabs(b.re); rest != 0; rest >>= 1, a = a * a) {
    if (rest & 1) power = power * a;
  }
  return b.re < 0 ? one / power : power;
}

}  // namespace
}  // namespace ufuncs
