// Segmented reduce of 2^26 four-byte items, against the floor and beside CUB.
#include <fmt/format.h>

#include <numeric>
#include <random>

#include "harness.h"

namespace bench {
namespace {

constexpr int kSegmented = 1 << 26;

// From 1 to 2 x 10^7, with a density that falls as length^-1.5.
int64_t power_law(std::mt19937_64& random) {
  const double u = std::uniform_real_distribution<double>(1 / std::sqrt(2e7), 1)(random);
  return static_cast<int64_t>(1 / (u * u));
}

// With gaps, each segment leaves out its last item.
enum class Ends { kNone, kSeparate, kGaps };

void segments_row(Row& row, const std::vector<int>& offsets, const Op& sum, Ends kind) {
  const bool separate_ends = kind != Ends::kNone;
  const size_t segments = offsets.size() - 1;
  const char* data = random_data(Fill::kBits);
  const Allocation device_offsets(offsets);
  const Output ours(4 * segments);
  const Output theirs(4 * segments);
  const Slots in{data};
  const Slots out{ours.data()};
  const Slots bounds{device_offsets.data()};
  std::vector<int> stops(offsets.begin() + 1, offsets.end());
  for (size_t i = 0; kind == Ends::kGaps && i < segments; ++i)
    stops[i] = std::max(offsets[i], stops[i] - 1);
  const Allocation copy(stops);
  const Slots ends{copy.data()};
  const int zero = 0;
  const Slots initial{&zero};
  row.add_ours({.in = pointer(WF_I32),
                .out = pointer(WF_I32),
                .op = sum,
                .init = constant(type(WF_I32)),
                .domain = WF_DOMAIN_SEGMENTS,
                .offsets = pointer(WF_I32),
                .ends = separate_ends ? pointer(WF_I32) : nullptr},
               {.in = in,
                .out = out,
                .count = kSegmented,
                .init = initial,
                .offsets = bounds,
                .ends = separate_ends ? static_cast<void* const*>(ends) : nullptr,
                .segment_count = segments});
  row.add_cub("segmented_sum", {.in = data,
                                .out = theirs.data(),
                                .count = kSegmented,
                                .second = device_offsets.data(),
                                .segments = static_cast<int64_t>(segments)});
  row.finish(
      Clock::kDevice, 4.0 * static_cast<double>(kSegmented + (separate_ends ? 3 : 2) * segments),
      {share_of_floor(separate_ends ? 0.65 : 0.8)}, [&] {
        std::vector<uint32_t> expected = theirs.items<uint32_t>();
        if (kind == Ends::kGaps) {
          const std::vector<uint32_t> items = items_of<uint32_t>(download(data, 4 * kSegmented));
          for (size_t i = 0; i < segments; ++i)
            expected[i] -= stops[i] < offsets[i + 1] ? items[stops[i]] : 0;
        }
        return ours.items<uint32_t>() == expected;
      });
}

void order_free_row(Row& row, const std::vector<int>& offsets) {
  const size_t segments = offsets.size() - 1;
  const char* data = random_data(Fill::kF32);
  const Allocation device_offsets(offsets);
  const Output ours(4 * segments);
  const Slots in{data};
  const Slots out{ours.data()};
  const Slots bounds{device_offsets.data()};
  row.add_ours(
      {.in = pointer(WF_F32),
       .out = pointer(WF_F32),
       .op = op(WF_ORDER_FREE_PLUS),
       .domain = WF_DOMAIN_SEGMENTS,
       .offsets = pointer(WF_I32)},
      {.in = in, .out = out, .count = kSegmented, .offsets = bounds, .segment_count = segments});
  const std::vector<float> items = items_of<float>(download(data, 4 * kSegmented));
  std::vector<float> expected(segments);
  for (size_t i = 0; i < segments; ++i) {
    expected[i] = static_cast<float>(
        std::accumulate(items.begin() + offsets[i], items.begin() + offsets[i + 1], 0.0));
  }
  row.finish(Clock::kDevice, 4.0 * static_cast<double>(kSegmented + 2 * segments),
             {share_of_floor(0.7)}, [&] {
               return std::ranges::equal(ours.items<float>(), expected, [](float a, float b) {
                 return std::abs(a - b) <= 1e-6 * (std::abs(b) + 1);
               });
             });
}

}  // namespace

std::vector<int> SegmentLaw::offsets() const {
  std::mt19937_64 random(1);
  std::vector<int> bounds{0};
  while (bounds.back() < kSegmented)
    bounds.push_back(
        static_cast<int>(std::min<int64_t>(kSegmented, bounds.back() + length(random))));
  return bounds;
}

const std::vector<SegmentLaw>& segment_laws() {
  static const std::vector<SegmentLaw> laws{
      {"0-to-8", [](std::mt19937_64& random) { return static_cast<int64_t>(random() % 9); }},
      {"0-to-64", [](std::mt19937_64& random) { return static_cast<int64_t>(random() % 65); }},
      {"1000", [](std::mt19937_64& /*random*/) { return int64_t{1000}; }},
      {"2^24", [](std::mt19937_64& /*random*/) { return int64_t{1} << 24; }},
      {"power-law", power_law}};
  return laws;
}

void add_segment_benchmarks(Benchmarks& all) {
  for (const SegmentLaw& law : segment_laws()) {
    for (const Spelling& spelling : spellings()) {
      all.emplace_back(fmt::format("segments/{}/{}", law.name, spelling.name), [=](Row& row) {
        segments_row(row, law.offsets(), spelling.sum("add_u32"), Ends::kNone);
      });
    }
    all.emplace_back(fmt::format("segments/{}/separate-ends", law.name), [=](Row& row) {
      segments_row(row, law.offsets(), op(WF_PLUS), Ends::kSeparate);
    });
    all.emplace_back(fmt::format("segments/{}/gaps", law.name),
                     [=](Row& row) { segments_row(row, law.offsets(), op(WF_PLUS), Ends::kGaps); });
    all.emplace_back(fmt::format("segments/{}/order-free", law.name),
                     [=](Row& row) { order_free_row(row, law.offsets()); });
  }
}

}  // namespace bench
