// Binary search against std::lower_bound and std::upper_bound.
#include <cmath>

#include "support/harness.h"

namespace client {
namespace {

using testing::ElementsAre;

Plan search_plan(const Iter& sorted, const Iter& needles, const Op& less, uint32_t flags,
                 uint32_t index_flags = 0) {
  return build_desc(wf_search_desc{0, sorted.get(), needles.get(), pointer(WF_I64).get(),
                                   less.get(), nullptr, flags, index_flags});
}

template <class Needle>
std::vector<int64_t> search(const Plan& plan, const void* sorted, uint64_t count,
                            const std::vector<Needle>& needles) {
  const Allocation data(std::vector<Needle>(needles.size()));
  const Output result(8 * needles.size());
  run_twice_as_graph(plan,
                     wf_search_args{0, Slots{sorted}, Slots{data.data()}, Slots{result.data()},
                                    count, needles.size()},
                     data, needles);
  return result.items<int64_t>();
}

TEST(Search, BothBoundsAtEverySize) {
  const Iter ints = pointer(WF_I32);
  const std::array plans{search_plan(ints, ints, nullptr, 0),
                         search_plan(ints, ints, nullptr, WF_SEARCH_UPPER_BOUND)};
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plans[0], random, 1'000'000)) {
    const int64_t most = any_magnitude(random, 4 * count + 1);
    auto sorted = random_items<int>(random, count, 0, most);
    std::ranges::sort(sorted);
    const auto needles =
        random_items<int>(random, any_magnitude(random, 100'000) - 1, -1, most + 1);
    for (const bool upper : {false, true}) {
      std::vector<int64_t> expected(needles.size());
      for (size_t i = 0; i < needles.size(); ++i) {
        expected[i] = (upper ? std::ranges::upper_bound(sorted, needles[i])
                             : std::ranges::lower_bound(sorted, needles[i])) -
                      sorted.begin();
      }
      ASSERT_TRUE(search(plans[upper], Allocation(sorted).data(), count, needles) == expected)
          << count << " items";
    }
  }
}

TEST(Search, ThroughAnIndexAndWithinLines) {
  const Iter ints = pointer(WF_I32);
  const auto plan_for = [&](uint32_t flags) {
    return build_desc(
        wf_search_desc{0, ints.get(), ints.get(), ints.get(), nullptr, nullptr, flags},
        R"({"search": {"index_kib": 1}})");
  };
  const std::array plans{plan_for(0), plan_for(WF_SEARCH_UPPER_BOUND)};
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(200); round > 0; --round) {
    const bool upper = round % 2 == 0;
    const uint64_t lines = round % 4 < 2 ? 1 : any_magnitude(random, 50);
    const uint64_t count = any_magnitude(random, 50'000 / lines) - 1 + (lines == 1 ? 500 : 0);
    const uint64_t each = any_magnitude(random, 3000 / lines) - 1 + (lines == 1 ? 200 : 0);
    const int64_t most = any_magnitude(random, 4 * count + 1);
    auto sorted = random_items<int>(random, lines * count, 0, most);
    const auto needles = random_items<int>(random, lines * each, -1, most + 1);
    std::vector<int> expected;
    for (size_t line = 0; line < lines; ++line) {
      const std::span items = std::span(sorted).subspan(line * count, count);
      std::ranges::sort(items);
      for (const int needle : std::span(needles).subspan(line * each, each))
        expected.push_back(std::ranges::lower_bound(items, needle + (upper ? 1 : 0)) -
                           items.begin());
    }
    const Output result(4 * needles.size());
    run(plans[upper], wf_search_args{.sorted = Slots{Allocation(sorted).data()},
                                     .needles = Slots{Allocation(needles).data()},
                                     .out = Slots{result.data()},
                                     .count = count,
                                     .needle_count = each,
                                     .line_count = lines});
    ASSERT_TRUE(result.items<int>() == expected) << lines << " lines of " << count;
  }
  EXPECT_REFUSED(compute(plans[0], wf_search_args{.count = 1UL << 40, .line_count = 1UL << 40}),
                 WF_ERROR_LIMIT_EXCEEDED, "all the lines");
}

TEST(Search, NansComeLastAndZerosAreEqual) {
  const Iter floats = pointer(WF_F32);
  const Plan lower = search_plan(floats, floats, nullptr, 0);
  const Plan upper = search_plan(floats, floats, nullptr, WF_SEARCH_UPPER_BOUND, WF_INDEX_BASE_1);
  NEEDS_GPU();
  const Allocation sorted(std::vector{0.0F, -0.0F, 1.0F, -NAN, NAN});
  const std::vector needles{-0.0F, INFINITY, NAN};
  EXPECT_THAT(search(lower, sorted.data(), 5, needles), ElementsAre(0, 3, 3));
  EXPECT_THAT(search(upper, sorted.data(), 5, needles), ElementsAre(3, 4, 6));
}

TEST(Search, AComparatorOfTwoTypes) {
  const Plan plan = search_plan(pointer(WF_F64), pointer(WF_I8), source_op("above", R"(
      extern "C" __device__ void above(const double* item, const signed char* needle, bool* out) { *out = *item > *needle; })"),
                                0);
  NEEDS_GPU();
  EXPECT_THAT(
      search(plan, Allocation(std::vector{9.5, 4.0, 0.5}).data(), 3, std::vector<int8_t>{10, 4, 0}),
      ElementsAre(0, 1, 3));
}

TEST(Search, MoreThanFourBillionItems) {
  const Plan plan = search_plan(counting(type(WF_I64)), pointer(WF_I64), nullptr, 0);
  NEEDS_REAL_GPU();
  const int64_t first = 10;
  EXPECT_THAT(search(plan, &first, kHugeCount, std::vector<int64_t>{0, kHugeCount, INT64_MAX}),
              ElementsAre(0, kHugeCount - 10, kHugeCount));
}

TEST(Search, BadInputIsRefused) {
  const Iter ints = pointer(WF_I32);
  EXPECT_REFUSED(search_plan(ints, pointer(WF_F32), nullptr, 0), WF_ERROR_TYPE_MISMATCH,
                 "one built-in type");
  const Plan plan = build_desc(wf_search_desc{0, ints.get(), ints.get(), ints.get()});
  const Slots items{fake_address()};
  const Slots far{fake_address(1 << 20)};
  EXPECT_REFUSED(compute(plan, wf_search_args{0, items, far, items, 10, 10}),
                 WF_ERROR_INVALID_ARGUMENT, "overlaps args.sorted[0]");
  EXPECT_REFUSED(compute(plan, wf_search_args{0, items, far, far, uint64_t{1} << 31, 10}),
                 WF_ERROR_TYPE_MISMATCH, "too narrow");
}

}  // namespace
}  // namespace client
