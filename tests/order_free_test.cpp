// The order-free sum. Its reference is exact, so that any GPU and the simulator must give the same
// bits.
#include <cmath>
#include <numeric>

#include "support/strided.h"

namespace client {
namespace {

// Items of many magnitudes, and their sum rounded once.
template <class T>
struct Terms {
  Terms(Random& random, int64_t count, int exponent, int spread) {
    __extension__ __int128 sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t digits = uniform(random, -(1 << 23), 1 << 23) << uniform(random, 0, spread);
      items.push_back(std::ldexp(static_cast<T>(digits), exponent));
      sum += digits;
    }
    exact = std::ldexp(static_cast<T>(sum), exponent);
  }

  std::vector<T> items;
  T exact;
};

template <class T>
class EveryDomain {
 public:
  // The sums of all the items, by each plan.
  std::vector<T> sums(const std::vector<T>& items) const {
    const uint64_t count = items.size();
    const Allocation data(items), offsets(std::vector<int64_t>{0, 0, std::ssize(items)}),
        ones(std::vector<int64_t>(count, 1));
    const Output result(sizeof(T) * std::max<uint64_t>(count, 100'000));
    const Slots in{data.data()}, out{result.data()}, labels{ones.data()};
    std::vector<T> all;
    const auto add = [&](const Plan& plan, auto args, size_t place) {
      args.in = in;
      args.out = out;
      run(plan, args);
      all.push_back(result.items<T>()[place]);
    };
    add(range_, wf_reduce_args{.count = count}, 0);
    add(segments_,
        wf_reduce_args{.count = count, .offsets = Slots{offsets.data()}, .segment_count = 2}, 1);
    for (const uint64_t groups : {2, 100, 100'000})
      add(labels_, wf_reduce_args{.count = count, .labels = labels, .group_count = groups}, 1);
    add(scan_, wf_scan_args{.count = count}, count - 1);
    return all;
  }

 private:
  const Iter floats_ = pointer(sizeof(T) == 4 ? WF_F32 : WF_F64), longs_ = pointer(WF_I64);
  const wf_iter* const items_ = floats_.get();
  const wf_op* const sum_ = wf_op_builtin(WF_ORDER_FREE_PLUS);
  const Plan range_ = build_desc(wf_reduce_desc{0, items_, items_, sum_});
  const Plan segments_ = build_desc(wf_reduce_desc{.in = items_,
                                                   .out = items_,
                                                   .op = sum_,
                                                   .domain = WF_DOMAIN_SEGMENTS,
                                                   .offsets = longs_.get()});
  const Plan labels_ = build_desc(wf_reduce_desc{
      .in = items_, .out = items_, .op = sum_, .domain = WF_DOMAIN_LABELS, .labels = longs_.get()});
  const Plan scan_ = build_desc(wf_scan_desc{0, items_, items_, sum_});
};

TEST(OrderFreeSum, IsRoundedOnceInEveryDomainAndAtEveryMagnitude) {
  const EveryDomain<float> domains;
  NEEDS_GPU();
  Random random(1);
  for (int round = std::max(rounds(30), 3); round > 0; --round) {
    const auto exponent = static_cast<int>(round == 1 ? -149 : uniform(random, -149, 70));
    const Terms<float> terms(random, any_magnitude(random, 20'000), exponent, 20);
    ASSERT_THAT(domains.sums(terms.items), testing::Each(terms.exact)) << exponent;
  }
}

// Neighbouring segments have other magnitudes, so that one which took a neighbour's highest bin
// would lose its digits.
template <class T>
void expect_exact_segments(bool gaps) {
  const Iter floats = pointer(sizeof(T) == 4 ? WF_F32 : WF_F64), longs = pointer(WF_I64);
  const Plan plan = build_desc(wf_reduce_desc{.in = floats.get(),
                                              .out = floats.get(),
                                              .op = wf_op_builtin(WF_ORDER_FREE_PLUS),
                                              .domain = WF_DOMAIN_SEGMENTS,
                                              .offsets = longs.get(),
                                              .ends = gaps ? longs.get() : nullptr});
  NEEDS_GPU();
  Random random(3);
  for (int round = std::max(rounds(40), 6); round > 0; --round) {
    const Offsets offsets = random_offsets(random, any_magnitude(random, 1 << 17));
    std::vector<T> items(offsets[0], NAN), expected;
    Offsets ends;
    for (size_t i = 0; i + 1 < offsets.size(); ++i) {
      ends.push_back(gaps ? uniform(random, offsets[i], offsets[i + 1]) : offsets[i + 1]);
      const Terms<T> terms(random, ends[i] - offsets[i],
                           static_cast<int>(uniform(random, -149, 60)), 20);
      items.insert(items.end(), terms.items.begin(), terms.items.end());
      items.resize(offsets[i + 1], NAN);
      expected.push_back(terms.exact);
    }
    const Allocation data(items), device_offsets(offsets), device_ends(ends);
    const Slots end_slots{device_ends.data()};
    const Output result(sizeof(T) * expected.size());
    run(plan, wf_reduce_args{.in = Slots{data.data()},
                             .out = Slots{result.data()},
                             .count = items.size(),
                             .offsets = Slots{device_offsets.data()},
                             .ends = gaps ? static_cast<void* const*>(end_slots) : nullptr,
                             .segment_count = expected.size()});
    ASSERT_EQ(result.items<T>(), expected) << round;
  }
}

TEST(OrderFreeSum, IsRoundedOnceInEachRaggedSegment) {
  expect_exact_segments<float>(false);
  expect_exact_segments<double>(false);
}

TEST(OrderFreeSum, IsRoundedOnceInSegmentsWithGaps) { expect_exact_segments<float>(true); }

// Here low digits are lost, and must be the same ones in any order.
TEST(OrderFreeSum, DoesNotDependOnTheOrderWhereItIsNotExact) {
  const EveryDomain<double> domains;
  NEEDS_GPU();
  Random random(2);
  for (int round = std::max(rounds(15), 2); round > 0; --round) {
    const auto exponent = static_cast<int>(round == 1 ? -1074 : uniform(random, -1074, 800));
    Terms<double> terms(random, 3000, exponent, 38);
    ASSERT_THAT(domains.sums(terms.items), testing::Each(testing::DoubleEq(terms.exact)))
        << exponent;
    for (int i = 0; i < 4; ++i)
      terms.items.push_back(std::ldexp(i % 2 == 0 ? 1.0 : -1.0, exponent + 100 + i / 2 * 25));
    const double first = domains.sums(terms.items)[0];
    std::ranges::shuffle(terms.items, random);
    EXPECT_THAT(domains.sums(terms.items), testing::Each(first)) << exponent;
  }
}

TEST(OrderFreeSum, InfinitiesNansAndTheLargestItems) {
  const Iter floats = pointer(WF_F32);
  const Plan plan =
      build_desc(wf_reduce_desc{0, floats.get(), floats.get(), wf_op_builtin(WF_ORDER_FREE_PLUS)});
  NEEDS_GPU();
  const auto sum = [&](const std::vector<float>& items) {
    return reduce_range<float>(plan, Slots{Allocation(items).data()}, items.size());
  };
  constexpr float kMost = std::numeric_limits<float>::max();
  EXPECT_EQ(sum({kMost, kMost, -kMost}), kMost);
  EXPECT_EQ(sum({kMost, kMost}), INFINITY);
  EXPECT_EQ(sum({1, -INFINITY, kMost}), -INFINITY);
  EXPECT_TRUE(std::isnan(sum({INFINITY, 1, -INFINITY})));
  EXPECT_TRUE(std::isnan(sum({1, NAN})));
  EXPECT_EQ(sum({1e8F, 1, -1e8F}), 1);
  EXPECT_EQ(sum({}), 0);
}

}  // namespace
}  // namespace client
