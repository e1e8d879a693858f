// Every binary built-in on every pair of types, against NumPy's rules.
#include <bit>
#include <cmath>
#include <complex>

#include "support/harness.h"

namespace client::builtin_pairs {
namespace {

// It holds any value of any type exactly.
using Real = long double;
using Number = std::complex<Real>;
using Kind = wf_type_kind;
static_assert(std::numeric_limits<Real>::digits >= 64);

bool is_signed(Kind kind) { return kind >= WF_I8 && kind <= WF_I64; }
bool is_whole(Kind kind) { return kind <= WF_U64; }
bool is_complex(Kind kind) { return kind >= WF_COMPLEX64; }
int bytes_of(Kind kind) { return static_cast<int>(size_of(type(kind))); }
Kind part_of(Kind kind) { return is_complex(kind) ? kind - WF_COMPLEX64 + WF_F32 : kind; }

// numpy.promote_types, with bf16 as ml_dtypes has it.
Kind promoted(Kind a, Kind b) {
  if (a > b) std::swap(a, b);
  if (a == WF_BOOL || a == b) return b;
  if (is_whole(b)) {
    if (is_signed(a) == is_signed(b)) return b;
    return b == WF_U64 ? WF_F64 : std::max(a, b - WF_U8 + WF_I16);
  }
  // A float needs twice the bytes of an integer.
  const int needed = is_whole(a) ? 2 * bytes_of(a) : std::max(bytes_of(part_of(a)), 4);
  if (needed <= bytes_of(part_of(b))) return b;
  if (is_complex(b)) return WF_COMPLEX128;
  return needed == 4 ? WF_F32 : WF_F64;
}

uint64_t bits_of(Real whole) {
  return whole < 0 ? static_cast<int64_t>(whole) : static_cast<uint64_t>(whole);
}

Real wrapped(uint64_t bits, Kind kind) {
  const int unused = 64 - 8 * bytes_of(kind);
  if (kind == WF_BOOL) return bits != 0 ? 1 : 0;
  if (is_signed(kind)) return static_cast<int64_t>(bits << unused) >> unused;
  return bits << unused >> unused;
}

Real rounded(Real x, Kind kind) {
  if (kind == WF_F64) return static_cast<double>(x);
  if (kind == WF_F32 || x == 0 || !std::isfinite(x)) return static_cast<float>(x);
  const int unit = kind == WF_F16 ? std::max(std::ilogb(x), -14) - 10 : std::ilogb(x) - 7;
  const Real near = std::ldexp(std::nearbyint(std::ldexp(x, -unit)), unit);
  return kind == WF_F16 && std::abs(near) > 65504 ? near * INFINITY : near;
}

// No operand is narrowed from a float to an integer.
Number cast(Number x, Kind kind) {
  if (kind == WF_BOOL) return x != Number() ? 1 : 0;
  if (is_whole(kind)) return wrapped(bits_of(x.real()), kind);
  return {rounded(x.real(), part_of(kind)),
          is_complex(kind) ? rounded(x.imag(), part_of(kind)) : 0};
}

Number decoded(const unsigned char* item, Kind kind) {
  if (is_complex(kind)) {
    return {decoded(item, part_of(kind)).real(),
            decoded(item + bytes_of(kind) / 2, part_of(kind)).real()};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, item, bytes_of(kind));
  if (is_whole(kind)) return kind == WF_BOOL ? bits : wrapped(bits, kind);
  if (kind == WF_F64) return std::bit_cast<double>(bits);
  if (kind != WF_F16) return std::bit_cast<float>(uint32_t(kind == WF_BF16 ? bits << 16 : bits));
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const Real size =
      exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                     : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

constexpr int kSamples = 8;

template <class T>
Bytes as_bytes(const std::vector<T>& items) {
  return padded(items, items.size());
}

// The edges of each type, and integers that a float cannot hold.
Bytes samples_of(Kind kind) {
  if (is_whole(kind)) {
    const uint64_t top = uint64_t{1} << (8 * bytes_of(kind) - 1);
    Bytes items;
    for (const uint64_t bits :
         {0UL, 1UL, 3UL, ~0UL, top, top - 1, (1UL << 24) + 1, (1UL << 53) + 5})
      std::copy_n(as_bytes<uint64_t>({bits}).begin(), bytes_of(kind), std::back_inserter(items));
    return items;
  }
  // 0, 1, -1.5, the next after 1, a large one, a small one, infinity and NaN.
  if (kind == WF_F16)
    return as_bytes<uint16_t>({0, 0x3c00, 0xbe00, 0x3c01, 0x7bff, 1, 0x7c00, 0x7e00});
  if (kind == WF_BF16)
    return as_bytes<uint16_t>({0, 0x3f80, 0xbfc0, 0x3f81, 0x5f00, 0x3000, 0x7f80, 0x7fc0});
  if (kind == WF_F32)
    return as_bytes<float>({0, 1, -1.5, 1 + 0x1p-23, 0x1p63, 0x1p-40, INFINITY, NAN});
  if (kind == WF_F64)
    return as_bytes<double>({0, 1, -1.5, 1 + 0x1p-52, 0x1p63, 0x1p-40, INFINITY, NAN});
  // Their products are exact, so it does not matter whether they are fused.
  const std::vector<float> parts{0, 0, 1, 0, 0, 1, 1, -2, 1, 2, -1.5, 4, 3, NAN, NAN, 0};
  return kind == WF_COMPLEX64 ? as_bytes(parts) : as_bytes<double>({parts.begin(), parts.end()});
}

bool has_nan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

struct Case {
  wf_op_kind op;
  Kind first, second, result;

  Number expected(Number a, Number b) const {
    a = cast(a, result);
    b = cast(b, result);
    if (op == WF_MIN || op == WF_MAX) {
      if (has_nan(a) || has_nan(b)) return has_nan(a) ? a : b;
      return (std::pair(a.real(), a.imag()) < std::pair(b.real(), b.imag())) == (op == WF_MIN) ? a
                                                                                               : b;
    }
    if (is_whole(result)) return wrapped(of_bits(bits_of(a.real()), bits_of(b.real())), result);
    if (op == WF_PLUS) return cast({sum(a.real(), b.real()), sum(a.imag(), b.imag())}, result);
    if (!is_complex(result)) return cast(product(a.real(), b.real()), result);
    return cast({product(a.real(), b.real()) - product(a.imag(), b.imag()),
                 product(a.real(), b.imag()) + product(a.imag(), b.real())},
                result);
  }

 private:
  // A long double would round these twice.
  Real sum(double a, double b) const { return a + b; }
  Real product(double a, double b) const { return a * b; }

  uint64_t of_bits(uint64_t a, uint64_t b) const {
    if (op == WF_PLUS || op == WF_TIMES) return op == WF_PLUS ? a + b : a * b;
    if (op == WF_LOGICAL_AND || op == WF_BIT_AND) return a & b;
    return op == WF_LOGICAL_OR || op == WF_BIT_OR ? a | b : a ^ b;
  }
};

// Those for which NumPy has a loop.
std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (Kind first = WF_BOOL; first <= WF_COMPLEX128; ++first) {
    for (Kind second = WF_BOOL; second <= WF_COMPLEX128; ++second) {
      for (wf_op_kind op = WF_PLUS; op <= WF_BIT_XOR; ++op) {
        const bool logical = op >= WF_LOGICAL_AND && op <= WF_LOGICAL_XOR;
        const Kind result = logical ? WF_BOOL : promoted(first, second);
        if (op < WF_BIT_AND || is_whole(result)) cases.push_back({op, first, second, result});
      }
    }
  }
  return cases;
}

// One kernel has them all, as the parts of a zip. Every sample of the one type meets every sample
// of the other.
void check_cases(std::span<const Case> cases) {
  constexpr int kCount = kSamples * kSamples;
  std::vector<Iter> maps, outputs;
  for (const Case& each : cases) {
    maps.push_back(transform(zip({pointer(each.first), pointer(each.second)}), op(each.op),
                             type(each.result)));
    outputs.push_back(pointer(each.result));
  }
  const Plan plan = build_desc(wf_transform_desc{0, zip(maps).get(), zip(outputs).get()},
                               R"({"transform": {"items_per_thread": 1}})");
  if (!has_gpu()) return;

  std::vector<Allocation> inputs;
  std::vector<Output> results;
  std::vector<void*> in, out;
  for (const Case& each : cases) {
    for (const bool second : {false, true}) {
      const Kind kind = second ? each.second : each.first;
      const Bytes samples = samples_of(kind);
      Bytes items;
      for (int i = 0; i < kCount; ++i) {
        const int at = (second ? i % kSamples : i / kSamples) * bytes_of(kind);
        std::copy_n(samples.begin() + at, bytes_of(kind), std::back_inserter(items));
      }
      in.push_back(inputs.emplace_back(items).data());
    }
    out.push_back(results.emplace_back(kCount * bytes_of(each.result)).data());
  }
  run(plan, wf_transform_args{0, in.data(), out.data(), kCount});

  const auto same = [](Real a, Real b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (size_t c = 0; c < cases.size(); ++c) {
    const Case& each = cases[c];
    const Bytes firsts = samples_of(each.first), seconds = samples_of(each.second);
    const Bytes found = results[c].bytes();
    for (int i = 0; i < kCount; ++i) {
      const auto operand = [](const Bytes& samples, int index, Kind kind) {
        const Number value = decoded(&samples[index * bytes_of(kind)], kind);
        return kind == WF_BOOL ? cast(value, kind) : value;
      };
      const Number a = operand(firsts, i / kSamples, each.first);
      const Number b = operand(seconds, i % kSamples, each.second);
      const Number actual = decoded(&found[i * bytes_of(each.result)], each.result);
      const Number expected = each.expected(a, b);
      ASSERT_TRUE(same(actual.real(), expected.real()) && same(actual.imag(), expected.imag()))
          << "operator " << each.op << " of " << a << ", of kind " << each.first << ", and " << b
          << ", of kind " << each.second << ", gave " << actual << ", not " << expected;
    }
  }
}

// The whole table takes minutes to compile, so it is dealt to tests that can run side by side.
constexpr size_t kShares = 6;
class BuiltinPairs : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(, BuiltinPairs, testing::Range<size_t>(0, kShares));

TEST_P(BuiltinPairs, GiveNumPysValues) {
  // With four iterators each, so many fill a tree.
  constexpr size_t kBatch = 60;
  std::vector<Case> cases = all_cases();
  ASSERT_EQ(cases.size(), 7 * 15 * 15 + 3 * (9 * 9 - 2 * 4));
  Random random(1);
  std::shuffle(cases.begin(), cases.end(), random);
  cases.resize(
      std::clamp<size_t>(rounds(static_cast<int>(cases.size())), kShares * kBatch, cases.size()));
  for (size_t first = GetParam() * kBatch; first < cases.size(); first += kShares * kBatch)
    check_cases(std::span(cases).subspan(first, std::min(kBatch, cases.size() - first)));
  NEEDS_GPU();
}

}  // namespace
}  // namespace client::builtin_pairs
