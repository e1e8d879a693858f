#include "support/reducers.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <complex>

#include "support/values.h"

namespace client {
namespace {

template <class T>
Bytes bytes_of(const T& value) {
  const auto* first = reinterpret_cast<const unsigned char*>(&value);
  return {first, first + sizeof value};
}

// Converts each item to Out, and joins them from the left.
template <class Out, class Join, class Lift>
struct LeftFold {
  Join join;
  Lift lift;

  template <class In, class Visit>
  Out walk(const std::vector<In>& items, Visit visit) const {
    Out total{};
    for (size_t i = 0; i < items.size(); ++i) {
      const auto item = static_cast<Out>(lift(items[i]));
      total = i == 0 ? item : static_cast<Out>(join(total, item));
      visit(i, total);
    }
    return total;
  }
  template <class In>
  Out operator()(const std::vector<In>& items) const {
    return walk(items, [](size_t, const Out&) {});
  }
  template <class In>
  Bytes scan(const std::vector<In>& items) const {
    Bytes bytes(items.size() * sizeof(Out));
    walk(items, [&](size_t i, const Out& total) {
      std::memcpy(&bytes[i * sizeof total], &total, sizeof total);
    });
    return bytes;
  }
};

template <class Out, class Join, class Lift = std::identity>
LeftFold<Out, Join, Lift> left_fold(Join join, Lift lift = {}) {
  return {join, lift};
}

// `draw(random, count)` gives one of `count` items. `fold` takes a vector that is not empty.
template <class Draw, class Fold>
Reducer make(const std::string& name, const Type& in, const Type& out, std::function<Op()> op,
             Draw draw, Fold fold, const std::optional<Bytes>& identity = {}) {
  using In = decltype(draw(std::declval<Random&>(), 0));
  Reducer made{name,
               in,
               out,
               std::move(op),
               [=](Random& random, size_t count) {
                 Bytes bytes(count * sizeof(In));
                 for (size_t i = 0; i < count; ++i) {
                   const In item = draw(random, count);
                   std::memcpy(&bytes[i * sizeof item], &item, sizeof item);
                 }
                 return bytes;
               },
               [=](std::span<const unsigned char> bytes) -> std::optional<Bytes> {
                 if (bytes.empty()) return identity;
                 return bytes_of(fold(items_of<In>({bytes.begin(), bytes.end()})));
               }};
  if constexpr (requires { fold.scan(std::vector<In>()); }) {
    made.scan = [=](std::span<const unsigned char> bytes) {
      return fold.scan(items_of<In>({bytes.begin(), bytes.end()}));
    };
  }
  return made;
}

template <class Out, class Draw, class Join, class Lift = std::identity>
Reducer builtin(const std::string& name, wf_type_kind in, wf_type_kind out, wf_op_kind kind,
                Draw draw, Join join, std::optional<Out> identity, Lift lift = {}) {
  return make(
      name, type(in), type(out), [=] { return op(kind); }, draw, left_fold<Out>(join, lift),
      identity ? std::optional(bytes_of(*identity)) : std::nullopt);
}

template <class T>
T any_bits(Random& random, size_t /*count*/) {
  return static_cast<T>(random());
}

template <class T>
T small(Random& random, size_t /*count*/) {
  return static_cast<T>(static_cast<int>(random() % 15) - 7);
}

bool rarely(Random& random, size_t count) { return random() % (2 * count) == 0; }

// Many ties, and now and then a NaN.
float with_nans(Random& random, size_t count) {
  return rarely(random, count) ? NAN : static_cast<float>(random() % (count / 4 + 2) + 1);
}

float maximum(float a, float b) { return std::isnan(a) || a >= b ? a : b; }

uint16_t small_half(Random& random, size_t /*count*/) {
  return static_cast<uint16_t>((random() & 0x8000) | (0x3c00 + 0x400 * (random() % 3)));
}
float from_small_half(uint16_t bits) {
  return std::ldexp((bits & 0x8000) != 0 ? -1.0F : 1.0F, (bits >> 10 & 31) - 15);
}

uint16_t small_bfloat(Random& random, size_t count) {
  return std::bit_cast<uint32_t>(small<float>(random, count)) >> 16;
}
float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

Matrix any_matrix(Random& random, size_t /*count*/) {
  const auto word = [&] { return static_cast<uint32_t>(random()); };
  return Matrix{word(), word(), word(), word()}.invertible();
}

// Each byte is a map x -> ax + b modulo 16, with a odd. They compose, and do not commute.
template <size_t Size>
Reducer byte_maps(size_t alignment) {
  using Maps = std::array<uint8_t, Size>;
  const std::string source = fmt::format(R"(
      extern "C" __device__ void compose(const unsigned char* f, const unsigned char* g,
                                         unsigned char* out) {{
        #pragma unroll {}
        for (int i = 0; i < {}; ++i) {{
          out[i] = (f[i] >> 4) * (g[i] >> 4) << 4 | (f[i] * (g[i] >> 4) + g[i]) & 15;
        }}
      }})",
                                         Size <= 32 ? Size : 1, Size);
  const auto draw = [](Random& random, size_t /*count*/) {
    Maps maps;
    for (uint8_t& map : maps) map = random() | 0x10;
    return maps;
  };
  const auto compose = [](Maps f, const Maps& g) {
    for (size_t i = 0; i < Size; ++i) {
      f[i] = (f[i] >> 4) * (g[i] >> 4) << 4 | ((f[i] * (g[i] >> 4) + g[i]) & 15);
    }
    return f;
  };
  return make(
      fmt::format("ordered_{}_bytes", Size), opaque(Size, alignment), opaque(Size, alignment),
      [=] { return source_op("compose", source); }, draw, left_fold<Maps>(compose));
}

void add_arithmetic(std::vector<Reducer>& all) {
  using Complex = std::complex<double>;
  const std::plus<> plus;
  const auto complex = [](Random& random, size_t count) {
    return Complex{small<double>(random, count), small<double>(random, count)};
  };
  const auto odd = [](Random& random, size_t /*count*/) -> uint64_t { return random() | 1; };
  all.insert(
      all.end(),
      {builtin<uint32_t>("sum_i32", WF_I32, WF_I32, WF_PLUS, any_bits<int32_t>, plus, 0),
       builtin<uint8_t>("sum_u8", WF_U8, WF_U8, WF_PLUS, any_bits<uint8_t>, plus, 0),
       builtin<int64_t>("sum_i8_into_i64", WF_I8, WF_I64, WF_PLUS, any_bits<int8_t>, plus, 0),
       builtin<float>("sum_f32", WF_F32, WF_F32, WF_PLUS, small<float>, plus, 0),
       builtin<float>("sum_f16", WF_F16, WF_F32, WF_PLUS, small_half, plus, 0, from_small_half),
       builtin<double>("sum_bf16", WF_BF16, WF_F64, WF_PLUS, small_bfloat, plus, 0, from_bfloat),
       builtin<Complex>("sum_complex128", WF_COMPLEX128, WF_COMPLEX128, WF_PLUS, complex, plus, 0),
       builtin<uint64_t>("product_u64", WF_U64, WF_U64, WF_TIMES, odd, std::multiplies<>(), 1),
       builtin<uint16_t>("xor_u16", WF_U16, WF_U16, WF_BIT_XOR, any_bits<uint16_t>,
                         std::bit_xor<>(), 0)});
}

void add_tests_for_zero(std::vector<Reducer>& all) {
  const auto truth = [](auto item) { return item != 0; };
  const auto mostly_false = [](Random& random, size_t count) -> uint8_t {
    return rarely(random, count) ? 2 : 0;
  };
  const auto mostly_true = [](Random& random, size_t count) {
    return rarely(random, count) ? -0.0 : 0.25;
  };
  all.insert(all.end(), {builtin<bool>("any_bool", WF_BOOL, WF_BOOL, WF_ANY, mostly_false,
                                       std::logical_or<>(), false, truth),
                         builtin<bool>("all_f64", WF_F64, WF_BOOL, WF_ALL, mostly_true,
                                       std::logical_and<>(), true, truth),
                         builtin<int64_t>("count_f32", WF_F32, WF_I64, WF_COUNT, small<float>,
                                          std::plus<>(), 0, truth)});
}

void add_extremes(std::vector<Reducer>& all) {
  using Pair = std::array<int32_t, 2>;
  const auto minimum = [](int16_t a, int16_t b) { return std::min(a, b); };
  const auto argmax = [](const std::vector<float>& items) -> int64_t {
    const auto nan = std::ranges::find_if(items, [](float x) { return std::isnan(x); });
    return (nan != items.end() ? nan : std::ranges::max_element(items)) - items.begin();
  };
  const auto argmin = [](const std::vector<int8_t>& items) {
    const auto least = std::ranges::min_element(items);
    return Pair{*least, static_cast<int32_t>(least - items.begin())};
  };
  const auto minmax = [](const std::vector<int32_t>& items) {
    return Pair{std::ranges::min(items), std::ranges::max(items)};
  };
  const Type pair = structure({type(WF_I32), type(WF_I32)});
  all.insert(
      all.end(),
      {builtin<int16_t>("min_i16", WF_I16, WF_I16, WF_MIN, any_bits<int16_t>, minimum, {}),
       builtin<float>("max_f32", WF_F32, WF_F32, WF_MAX, with_nans, maximum, {}),
       make(
           "argmax_f32", type(WF_F32), type(WF_I64), [] { return op(WF_ARGMAX); }, with_nans,
           argmax),
       make(
           "argmin_i8", type(WF_I8), pair, [] { return op(WF_ARGMIN); }, any_bits<int8_t>, argmin),
       make(
           "minmax_i32", type(WF_I32), pair, [] { return op(WF_MINMAX); }, any_bits<int32_t>,
           minmax)});
}

void add_custom(std::vector<Reducer>& all) {
  const auto affine = [](Random& random, size_t /*count*/) {
    return Affine{static_cast<uint32_t>(random()), static_cast<uint32_t>(random())}.invertible();
  };
  all.insert(all.end(), {make(
                             "commutative_u32", type(WF_U32), type(WF_U32),
                             [] { return lto_op("add_u32", WF_OP_COMMUTATIVE); },
                             any_bits<uint32_t>, left_fold<uint32_t>(std::plus<>())),
                         make(
                             "matrices", opaque<Matrix>(), opaque<Matrix>(),
                             [] { return lto_op("multiply_matrices"); }, any_matrix,
                             left_fold<Matrix>(std::multiplies<>())),
                         make(
                             "affine", opaque<Affine>(), opaque<Affine>(),
                             [] { return lto_op("compose_affine"); }, affine,
                             left_fold<Affine>(std::multiplies<>())),
                         byte_maps<1>(1), byte_maps<3>(1), byte_maps<4>(4), byte_maps<12>(4),
                         byte_maps<384>(64), byte_maps<WF_MAX_ITEM_SIZE>(8)});
}

}  // namespace

int64_t Reducer::most_items(int64_t usual) const {
  return std::min(usual, usual * 8 / static_cast<int64_t>(in_size()));
}

const std::vector<Reducer>& reducers() {
  static const std::vector<Reducer> all = [] {
    std::vector<Reducer> made;
    add_arithmetic(made);
    add_tests_for_zero(made);
    add_extremes(made);
    add_custom(made);
    return made;
  }();
  return all;
}

const Reducer& reducer(std::string_view name) {
  return reducers().at(std::ranges::find(reducers(), name, &Reducer::name) - reducers().begin());
}

Op trapping_sum() {
  return source_op("add", R"(
      extern "C" __device__ void add(const int* a, const int* b, int* out) {
        if (*a <= 0 || *b <= 0) __trap();
        *out = *a + *b;
      })");
}

Iter scaled_output() {
  const Type f64 = type(WF_F64);
  const std::string source = R"(
      extern "C" __device__ void scale(const double* factor, const double* x, double* out) {
        *out = *factor * *x;
      })";
  return transform_output(pointer(f64), source_op("scale", source, 0, f64), f64);
}

void PrintTo(const Reducer& reducer, std::ostream* stream) { *stream << reducer.name; }

}  // namespace client
