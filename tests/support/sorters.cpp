#include "support/sorters.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "support/values.h"

namespace client {
namespace {

using Key = const unsigned char*;

template <class T, size_t Offset = 0>
T part_of(Key key) {
  T part;
  std::memcpy(&part, key + Offset, sizeof part);
  return part;
}

bool nans_last(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

template <class T, size_t Offset = 0>
bool rises(Key a, Key b) {
  const T x = part_of<T, Offset>(a), y = part_of<T, Offset>(b);
  return std::is_integral_v<T> ? x < y : nans_last(x, y);
}

double half_value(Key key) {
  const int bits = part_of<uint16_t>(key), exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? HUGE_VAL : NAN)
                      : exponent == 0 ? fraction
                                      : std::ldexp(1024 + fraction, exponent - 1);
  return bits >> 15 != 0 ? -size : size;
}

// By the byte at `offset` alone, so that stability shows.
Op byte_less(int offset) {
  return source_op("byte_less", fmt::format(R"(
      extern "C" __device__ void byte_less(const unsigned char* a, const unsigned char* b, bool* out) {{ *out = a[{0}] < b[{0}]; }})",
                                            offset));
}

// The places of a line's items, in their sorted order.
std::vector<int64_t> sorted_places(const Sorter& sorter, const Bytes& keys, const Line& line) {
  std::vector<int64_t> places(line.length);
  for (int64_t i = 0; i < line.length; ++i) places[i] = line.first + i * line.stride;
  const size_t size = sorter.key_size();
  std::stable_sort(places.begin(), places.end(), [&](int64_t a, int64_t b) {
    if (sorter.flags == WF_SORT_DESCENDING) std::swap(a, b);
    return sorter.less(&keys[a * size], &keys[b * size]);
  });
  return places;
}

}  // namespace

Bytes random_bytes(Random& random, size_t count) {
  std::vector<uint64_t> words(count / 8 + 1);
  std::ranges::generate(words, std::ref(random));
  const auto* bytes = reinterpret_cast<Key>(words.data());
  return {bytes, bytes + count};
}

Bytes gathered(const Bytes& buffer, const std::vector<int64_t>& places, size_t size) {
  Bytes items(places.size() * size);
  for (size_t i = 0; i < places.size(); ++i)
    std::copy_n(buffer.data() + places[i] * size, size, items.data() + i * size);
  return items;
}

void scatter(const Bytes& items, const std::vector<int64_t>& places, size_t size, Bytes& buffer) {
  for (size_t i = 0; i < places.size(); ++i)
    std::copy_n(items.data() + i * size, size, buffer.data() + places[i] * size);
}

Plan Sorter::plan(wf_sort_desc desc, Iter (*make)(const Type&), const std::string& policy) const {
  const Iter keys = make(key), values = value ? make(value) : nullptr;
  desc.keys = keys.get();
  desc.out_keys = keeps_keys ? keys.get() : nullptr;
  desc.values = has_values() ? values.get() : nullptr;
  desc.out_values = values.get();
  desc.less = device_less.get();
  desc.extract = extract.get();
  desc.extracted = extracted.get();
  desc.flags = flags;
  desc.index_flags = WF_INDEX_BASE_1;
  return build_desc(desc, policy);
}

Bytes Sorter::draw(Random& random, int64_t count, int64_t law) const {
  const size_t size = key_size();
  Bytes keys = random_bytes(random, (count + 6) * size);
  std::vector<int64_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  if (law == 1 || law == 2) places = sorted_places(*this, keys, {0, count});
  if (law == 2) std::ranges::reverse(places);
  if (law >= 3) {
    // As floats: both zeros, and NaNs of both signs.
    std::fill_n(keys.begin(), 2 * size, 0);
    std::fill_n(keys.begin() + 2 * size, 2 * size, 0xff);
    keys[2 * size - 1] = 0x80;
    keys[4 * size - 1] = 0x7f;
    for (int64_t& place : places) place = law == 3 ? 5 : random() % 6;
  }
  return gathered(keys, places, size);
}

Sorted Sorter::sort(const Bytes& keys, const Bytes& values, const std::vector<Line>& lines) const {
  const size_t size = key_size(), tag = value_size();
  Sorted sorted{Bytes(keys.size(), Output::kPoison),
                Bytes(keys.size() / size * tag, Output::kPoison)};
  for (const Line& line : lines) {
    int64_t to = line.first;
    for (const int64_t from : sorted_places(*this, keys, line)) {
      const int64_t index = (from - line.first) / line.stride + 1;
      if (keeps_keys) std::copy_n(&keys[from * size], size, &sorted.keys[to * size]);
      std::copy_n(indexes ? reinterpret_cast<Key>(&index) : values.data() + from * tag, tag,
                  sorted.values.data() + to * tag);
      to += line.stride;
    }
  }
  return sorted;
}

std::ostream& operator<<(std::ostream& stream, const Sorter& sorter) {
  return stream << sorter.name;
}

const std::vector<Sorter>& sorters() {
  constexpr uint32_t kDown = WF_SORT_DESCENDING;
  static const std::vector<Sorter> all{
      {"u32", type(WF_U32), rises<uint32_t>},
      {"i64_down_with_u16", type(WF_I64), rises<int64_t>, kDown, type(WF_U16)},
      {"i8_with_16_bytes", type(WF_I8), rises<int8_t>, 0, opaque(16, 16)},
      {"f32_indexed", type(WF_F32), rises<float>, 0, type(WF_I64), true},
      {"f16_down_argsort", type(WF_F16),
       [](Key a, Key b) { return nans_last(half_value(a), half_value(b)); }, kDown, type(WF_I32),
       true, false},
      {"f32_with_384_bytes", type(WF_F32), rises<float>, 0, opaque(384, 8)},
      {"struct_by_members", structure({type(WF_U8), type(WF_I16)}),
       [](Key a, Key b) { return a[0] != b[0] ? a[0] < b[0] : rises<int16_t, 2>(a, b); }},
      {.name = "points_by_extracted_f64",
       .key = opaque<Point>(),
       .less = rises<double, 8>,
       .extract = lto_op("y_of"),
       .extracted = type(WF_F64)},
      {"compared_3_bytes_down", opaque(3, 1), rises<uint8_t, 1>, kDown, type(WF_U32), false, true,
       byte_less(1)},
      {.name = "compared_200_bytes",
       .key = opaque(200, 8),
       .less = rises<uint8_t, 199>,
       .device_less = byte_less(199)}};
  return all;
}

const Sorter& sorter(const std::string& name) {
  const auto found = std::ranges::find(sorters(), name, &Sorter::name);
  if (found == sorters().end()) throw std::invalid_argument("no sorter " + name);
  return *found;
}

}  // namespace client
