// Float arithmetic. An approximate instruction gives the correctly rounded result, which lies
// within its stated error.
#include "instructions/floats.h"

namespace sim {
namespace {

// A double that rounds to any narrower type as a * b + c would: the product of two such values is
// exact, and an inexact sum is made odd, so that it never looks like a tie.
double narrow_fma(double a, double b, double c) {
  const double product = a * b, sum = product + c;
  const double part = sum - product, error = (product - (sum - part)) + (c - part);
  if (error == 0 || !std::isfinite(sum) || to_bits(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error * INFINITY);
}

template <size_t, class T>
using Each = T;

// `compute` takes its operands as floats or as doubles.
template <size_t Operands, class Compute>
Handler arithmetic(Statement& statement, Compute compute) {
  Opcode& opcode = statement.opcode;
  const Type type = opcode.take_type();
  const int mode = take_rounding(opcode);
  const Finish finish(opcode);
  opcode.take_any({"approx", "full"});
  return rounded(
      mode, [&]<size_t... I>(std::index_sequence<I...>) {
        if (type.bits == 64 && !finish.any())
          return lanewise<Each<I, double>...>(statement, compute);
        if (type.bits == 32 && !finish.any()) {
          return lanewise<Each<I, float>...>(statement, [compute](Each<I, float>... sources) {
            const float value = compute(sources...);
            return std::isnan(value) ? 0x7fff'ffff : std::bit_cast<uint32_t>(value);
          });
        }
        return lanewise<Each<I, uint64_t>...>(statement, [=](Each<I, uint64_t>... sources) {
          uint64_t bits = 0;
          for (uint32_t at = 0; at < type.bits * type.count; at += type.bits) {
            const auto source = [&](uint64_t word) {
              return finish.flush(type, decode_float(type, word >> at));
            };
            double value = 0;
            if (type.bits == 32) {
              value = compute(static_cast<float>(source(sources))...);
            } else if constexpr (Operands == 3) {
              value = narrow_fma(source(sources)...);
            } else {
              value = compute(source(sources)...);
            }
            bits |= finish.result(type, value) << at;
          }
          return bits;
        });
      }(std::make_index_sequence<Operands>()));
}

template <size_t Operands, auto Compute>
Handler operation(Statement& statement) {
  return arithmetic<Operands>(statement, Compute);
}

template <double (*Function)(double)>
Handler elementary(Statement& statement) {
  // One instance of the templates serves all, since these are slow anyway.
  return arithmetic<1>(statement, Function);
}

// A NaN gives way to a number, unless `.NaN` is given, and -0 is less than +0.
Handler extreme(Statement& statement) {
  const bool largest = statement.opcode.family() == "max";
  return arithmetic<2>(statement,
                       [largest, spreads = statement.opcode.take("NaN")](auto a, auto b) {
                         if (std::isnan(a) || std::isnan(b))
                           return std::isnan(a) == spreads ? a : b;
                         return (a == b ? std::signbit(a) : a < b) != largest ? a : b;
                       });
}

Handler copy_sign(Statement& statement) {
  const uint64_t sign = uint64_t{1} << (statement.opcode.take_type().bits - 1);
  return lanewise<uint64_t, uint64_t>(
      statement, [sign](uint64_t from, uint64_t to) { return (from & sign) | (to & ~sign); });
}

double reciprocal_root(double a) { return 1 / std::sqrt(a); }

constexpr auto kFma = [](auto a, auto b, auto c) { return std::fma(a, b, c); };
constexpr auto kAbs = [](auto a) { return std::abs(a); };
constexpr auto kReciprocal = [](auto a) { return 1 / a; };

}  // namespace

std::span<const Family> float_families() {
  static constexpr Family kTable[] = {{"add", operation<2, std::plus{}>},
                                      {"sub", operation<2, std::minus{}>},
                                      {"mul", operation<2, std::multiplies{}>},
                                      {"div", operation<2, std::divides{}>},
                                      {"neg", operation<1, std::negate{}>},
                                      {"fma", operation<3, kFma>},
                                      {"mad", operation<3, kFma>},
                                      {"abs", operation<1, kAbs>},
                                      {"rcp", operation<1, kReciprocal>},
                                      {"min", extreme},
                                      {"max", extreme},
                                      {"copysign", copy_sign},
                                      {"sqrt", elementary<::sqrt>},
                                      {"rsqrt", elementary<reciprocal_root>},
                                      {"ex2", elementary<::exp2>},
                                      {"lg2", elementary<::log2>},
                                      {"sin", elementary<::sin>},
                                      {"cos", elementary<::cos>},
                                      {"tanh", elementary<::tanh>}};
  return kTable;
}

}  // namespace sim
