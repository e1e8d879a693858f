// Histogram against exact references.
#include <cmath>
#include <limits>

#include "support/harness.h"

namespace client {
namespace {

using testing::ElementsAre;
using Counts = std::vector<int64_t>;
__extension__ using Wide = __int128;

Plan histogram_plan(wf_type_kind sample, wf_histogram_desc desc = {}, wf_type_kind total = WF_I64) {
  const Iter in = pointer(sample);
  const Iter out = pointer(total);
  desc.in = in.get();
  desc.out = out.get();
  return build_desc(desc);
}

template <class Total = int64_t, class T>
std::vector<Total> histogram(const Plan& plan, const std::vector<T>& samples, uint64_t bins,
                             wf_histogram_args args = {}) {
  const Allocation data(std::vector<T>(samples.size()));
  const Output result(bins * sizeof(Total));
  const Slots in{data.data()};
  const Slots out{result.data()};
  args.in = in;
  args.out = out;
  args.count = samples.size();
  args.bin_count = bins;
  run_twice_as_graph(plan, args, data, samples);
  return result.items<Total>();
}

template <class T, class Bound>
Counts even(const Plan& plan, const std::vector<T>& samples, uint64_t bins, Bound lower,
            Bound upper) {
  return histogram(plan, samples, bins, {.lower = &lower, .upper = &upper});
}

template <class T, class Edge>
Counts count_between(const std::vector<T>& samples, const std::vector<Edge>& edges, bool closed) {
  Counts counts(edges.size() - 1);
  for (const long double sample : samples) {
    if (!(sample >= edges.front()) || sample > edges.back() || (sample == edges.back() && !closed))
      continue;
    ++counts[std::upper_bound(edges.begin(), edges.end() - 1, sample) - edges.begin() - 1];
  }
  return counts;
}

std::vector<double> linspace(double lower, double upper, int64_t bins) {
  std::vector<double> edges(bins + 1, upper);
  for (int64_t i = 0; i < bins; ++i)
    edges[i] = static_cast<double>(i) * ((upper - lower) / static_cast<double>(bins)) + lower;
  return edges;
}

template <class T, class Bound>
void expect_exact_fractions(const Plan& plan, bool closed) {
  Random random(sizeof(T));
  for (const int64_t count : sizes_for(plan, random, 1'000'000)) {
    Bound lower = static_cast<T>(random());
    Bound upper = uniform(random, 0, 1) == 0
                      ? static_cast<T>(random())
                      : static_cast<T>(lower + any_magnitude(random, 1 << 30));
    if (count % 5 == 0 || lower == upper) {
      lower = std::numeric_limits<T>::min();
      upper = std::numeric_limits<T>::max();
    }
    if (lower > upper) std::swap(lower, upper);
    const int64_t bins = any_magnitude(random, 100'000);
    const Wide width = Wide{upper} - lower;
    std::vector<T> samples(count);
    Counts expected(bins);
    for (T& sample : samples) {
      // On an edge, or just beside it.
      sample =
          static_cast<T>(lower + width * uniform(random, 0, bins) / bins + uniform(random, -1, 1));
      const Wide distance = Wide{sample} - lower;
      if (distance >= 0 && distance < width + closed)
        ++expected[std::min<int64_t>(distance * bins / width, bins - 1)];
    }
    ASSERT_TRUE(even(plan, samples, bins, lower, upper) == expected)
        << count << " samples, " << bins << " bins from " << lower << " to " << upper;
  }
}

TEST(Histogram, IntegerBinsAreExactOverTheWholeRange) {
  const wf_histogram_desc closed{.flags = WF_HISTOGRAM_CLOSED};
  const std::array plans{histogram_plan(WF_I8), histogram_plan(WF_U16, closed),
                         histogram_plan(WF_U32), histogram_plan(WF_I64, closed),
                         histogram_plan(WF_U64)};
  NEEDS_GPU();
  EXPECT_THAT(even(plans[0], std::vector<int8_t>{-60, -1, 10, 63}, 4, int64_t{-60}, int64_t{64}),
              ElementsAre(1, 1, 1, 1));
  expect_exact_fractions<int8_t, int64_t>(plans[0], false);
  expect_exact_fractions<uint16_t, int64_t>(plans[1], true);
  expect_exact_fractions<uint32_t, int64_t>(plans[2], false);
  expect_exact_fractions<int64_t, int64_t>(plans[3], true);
  expect_exact_fractions<uint64_t, uint64_t>(plans[4], false);
}

TEST(Histogram, FloatBinsHaveTheEdgesOfLinspace) {
  const Plan floats = histogram_plan(WF_F32, {.flags = WF_HISTOGRAM_CLOSED});
  const Plan doubles = histogram_plan(WF_F64);
  const Plan longs = histogram_plan(WF_I64, {.bounds = wf_type_builtin(WF_F64)});
  NEEDS_GPU();
  Random random(1);
  for (const int64_t bins : {1, 7, 128, 2048, 50'001}) {
    const std::vector<double> edges = linspace(-0.3, 1.75, bins);
    std::vector<double> samples{NAN, INFINITY, -INFINITY};
    for (const double edge : edges)
      samples.insert(samples.end(), {std::nextafter(edge, -9), edge, std::nextafter(edge, 9)});
    const std::vector<float> narrow(samples.begin(), samples.end());
    EXPECT_TRUE(even(doubles, samples, bins, -0.3, 1.75) == count_between(samples, edges, false))
        << bins;
    EXPECT_TRUE(even(floats, narrow, bins, -0.3, 1.75) == count_between(narrow, edges, true))
        << bins;
  }
  constexpr double kMax = std::numeric_limits<double>::max();
  EXPECT_THAT(even(doubles, std::vector{-kMax, -1.0, 0.0, kMax * 0.75, kMax}, 4, -kMax, kMax),
              ElementsAre(1, 1, 1, 1));
  constexpr int64_t kLarge = int64_t{1} << 60;
  EXPECT_THAT(even(longs, std::vector{kLarge - 1, kLarge, 2 * kLarge - 1}, 2, 0.0, 0x1p61),
              ElementsAre(1, 2));
}

TEST(Histogram, HalvesInMoreBinsThanTheyCanCount) {
  const Plan halves = histogram_plan(WF_F16);
  const Plan bfloats = histogram_plan(WF_BF16);
  NEEDS_GPU();
  // 1 and 4096, in bins of width 1.
  Counts expected(70'000);
  expected[1] = expected[4096] = 1;
  EXPECT_TRUE(even(halves, std::vector<uint16_t>{0x3c00, 0x6c00}, 70'000, 0.0, 70'000.0) ==
              expected);
  EXPECT_TRUE(even(bfloats, std::vector<uint16_t>{0x3f80, 0x4580}, 70'000, 0.0, 70'000.0) ==
              expected);
}

TEST(Histogram, GivenEdges) {
  const Plan plan = histogram_plan(
      WF_I32,
      {.edges = pointer(WF_F32).get(), .binning = WF_BINS_EDGES, .flags = WF_HISTOGRAM_CLOSED});
  NEEDS_GPU();
  Random random(2);
  for (const int64_t count : sizes_for(plan, random, 1'000'000)) {
    auto edges = random_items<float>(random, any_magnitude(random, 20'000) + 1, -3000, 3000);
    std::ranges::sort(edges);
    const auto samples = random_items<int>(random, count, -3100, 3100);
    ASSERT_TRUE(
        histogram(plan, samples, edges.size() - 1, {.edges = Slots{Allocation(edges).data()}}) ==
        count_between(samples, edges, true))
        << count;
  }
}

TEST(Histogram, BincountWithWeights) {
  const Plan reals =
      histogram_plan(WF_I16, {.weights = pointer(WF_F32).get(), .binning = WF_BINS_INDEX}, WF_F64);
  const Plan wholes =
      histogram_plan(WF_I8, {.weights = pointer(WF_I32).get(), .binning = WF_BINS_INDEX}, WF_F64);
  NEEDS_GPU();
  Random random(3);
  for (const int64_t bins : {100, 20'000}) {
    const auto samples = random_items<int16_t>(random, 100'003, -5, bins + 5);
    const auto weights = random_items<int>(random, 100'003, -9, 9);
    std::vector<double> expected(bins);
    for (size_t i = 0; i < samples.size(); ++i) {
      if (samples[i] >= 0 && samples[i] < bins) expected[samples[i]] += weights[i];
    }
    const Allocation as_floats(std::vector<float>(weights.begin(), weights.end()));
    EXPECT_TRUE(histogram<double>(reals, samples, bins, {.weights = Slots{as_floats.data()}}) ==
                expected);
    if (bins > 100) continue;
    EXPECT_EQ(histogram<double>(wholes, std::vector<int8_t>(samples.begin(), samples.end()), bins,
                                {.weights = Slots{Allocation(weights).data()}}),
              expected);
  }
}

TEST(Histogram, MoreThanFourBillionSamplesInOneBin) {
  const Plan plan = histogram_plan(WF_U8, {.binning = WF_BINS_INDEX});
  NEEDS_REAL_GPU();
  const Output result(16);
  run(plan, wf_histogram_args{0, Slots{filled(kHugeCount, 1).data()}, Slots{result.data()},
                              kHugeCount, 2});
  EXPECT_THAT(result.items<uint64_t>(), ElementsAre(0, kHugeCount));
}

TEST(Histogram, BadInputIsRefused) {
  const Plan plan = histogram_plan(WF_F32, {}, WF_U8);
  const auto with = [&](uint64_t count, uint64_t bins, double lower, double upper) {
    compute(plan,
            wf_histogram_args{.count = count, .bin_count = bins, .lower = &lower, .upper = &upper});
  };
  EXPECT_REFUSED(with(1, 0, 0, 1), WF_ERROR_INVALID_ARGUMENT, "no bins");
  EXPECT_REFUSED(with(1, uint64_t{1} << 31, 0, 1), WF_ERROR_LIMIT_EXCEEDED, "bin_count");
  EXPECT_REFUSED(with(1, 4, 1, 1), WF_ERROR_INVALID_ARGUMENT, "empty");
  EXPECT_REFUSED(with(1, 4, 0, NAN), WF_ERROR_INVALID_ARGUMENT, "not finite");
  EXPECT_REFUSED(with(1, 4, 0, INFINITY), WF_ERROR_INVALID_ARGUMENT, "not finite");
  EXPECT_REFUSED(with(256, 4, 0, 1), WF_ERROR_TYPE_MISMATCH, "too narrow");
  EXPECT_REFUSED(histogram_plan(WF_F32, {.binning = WF_BINS_INDEX}), WF_ERROR_TYPE_MISMATCH,
                 "integer samples");
  EXPECT_REFUSED(histogram_plan(WF_COMPLEX64), WF_ERROR_TYPE_MISMATCH, "real");
  EXPECT_REFUSED(histogram_plan(WF_I32, {.binning = WF_BINS_EDGES}), WF_ERROR_INVALID_ARGUMENT,
                 "desc.edges");
}

}  // namespace
}  // namespace client
