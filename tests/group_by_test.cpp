// Group by keys, against a stable sort of them.
#include <numeric>

#include "support/reducers.h"
#include "support/sorters.h"

namespace client {
namespace {

class GroupByKeys : public testing::TestWithParam<Sorter> {};
INSTANTIATE_TEST_SUITE_P(, GroupByKeys,
                         testing::Values(sorter("f32_indexed"), sorter("struct_by_members")),
                         testing::PrintToStringParamName());

TEST_P(GroupByKeys, AgreesWithAStableSort) {
  const Sorter& order = GetParam();
  const Reducer& fold = reducer("affine");
  const Iter keys = pointer(order.key), ints = pointer(WF_I32), values = pointer(fold.in);
  const Plan plan = build_desc(wf_group_by_desc{0, keys.get(), ints.get(), keys.get(), ints.get(),
                                                values.get(), fold.op().get(), values.get()});
  NEEDS_GPU();
  Random random(1);
  const size_t size = order.key_size();
  for (int round = rounds(60); round > 0 && !HasFailure(); --round) {
    const int64_t count = any_magnitude(random, simulated() ? 30'000 : 500'000) - 1,
                  kinds = any_magnitude(random, count + 1);
    // The last law has both zeros, and NaNs of both signs.
    const Bytes pool = order.draw(random, kinds, round % 3 == 0 ? Sorter::kLaws - 1 : 0);
    const Bytes given = gathered(pool, random_items<int64_t>(random, count, 0, kinds - 1), size),
                items = fold.draw(random, count);
    const auto less = [&](int64_t a, int64_t b) {
      return order.less(&given[a * size], &given[b * size]);
    };
    std::vector<int64_t> places(count), firsts;
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, less);
    std::vector<int32_t> labels(count);
    Bytes folds;
    for (auto begin = places.begin(); begin != places.end();) {
      const auto end = std::upper_bound(begin, places.end(), *begin, less);
      const Bytes total = fold.fold(gathered(items, {begin, end}, 8)).value_or(Bytes());
      folds.insert(folds.end(), total.begin(), total.end());
      firsts.push_back(*begin);
      for (; begin != end; ++begin) labels[*begin] = static_cast<int32_t>(firsts.size() - 1);
    }

    const auto found = std::ssize(firsts);
    const uint64_t capacity = std::array{found, found, count, uniform(random, 0, found)}[round % 4];
    SCOPED_TRACE(testing::Message()
                 << found << " of " << count << " keys, with room for " << capacity);
    const Allocation data(random_bytes(random, given.size())), held(items);
    const Output out_count(4), out_keys(capacity * size), out_labels(4 * count),
        out_values(8 * capacity);
    const Slots slots[] = {Slots{data.data()},     Slots{out_count.data()},
                           Slots{out_keys.data()}, Slots{out_labels.data()},
                           Slots{held.data()},     Slots{out_values.data()}};
    run_twice_as_graph(plan,
                       wf_group_by_args{.keys = slots[0],
                                        .out_count = slots[1],
                                        .out_keys = slots[2],
                                        .count = static_cast<uint64_t>(count),
                                        .capacity = &capacity,
                                        .out_labels = slots[3],
                                        .values = slots[4],
                                        .out_values = slots[5]},
                       data, given);
    Bytes distinct = out_keys.bytes(), totals = out_values.bytes();
    ASSERT_EQ(out_count.item<int32_t>(), std::min<int64_t>(found, capacity + 1));
    if (firsts.size() > capacity) continue;
    distinct.resize(found * size);
    totals.resize(found * 8);
    EXPECT_EQ(out_labels.items<int32_t>(), labels);
    EXPECT_EQ(first_difference(totals, folds, 8), -1);
    // A struct's padding is any of its group's.
    if (order.name != "struct_by_members") {
      EXPECT_EQ(first_difference(distinct, gathered(given, firsts, size), size), -1);
    }
    for (int64_t i = 0; i < found; ++i) {
      const unsigned char *ours = &distinct[i * size], *first = &given[firsts[i] * size];
      ASSERT_FALSE(order.less(ours, first) || order.less(first, ours)) << i;
    }
  }
}

TEST(GroupByCases, BadInputIsRefused) {
  const Iter held = pointer(WF_I8);
  const wf_iter* const bytes = held.get();
  EXPECT_REFUSED(build_desc(wf_group_by_desc{0, pointer(opaque(4, 4)).get(), bytes}),
                 WF_ERROR_TYPE_MISMATCH, "desc.keys");
  EXPECT_REFUSED(build_desc(wf_group_by_desc{.keys = bytes, .out_count = bytes, .values = bytes}),
                 WF_ERROR_INVALID_ARGUMENT, "must all be set");
  const Plan plan = build_desc(wf_group_by_desc{0, bytes, bytes});
  EXPECT_REFUSED(compute(plan, wf_group_by_args{.count = 1000}), WF_ERROR_TYPE_MISMATCH,
                 "desc.out_count is too narrow");
  EXPECT_REFUSED(compute(plan, wf_group_by_args{.count = 1 << 30}), WF_ERROR_LIMIT_EXCEEDED,
                 "args.capacity");
}

}  // namespace
}  // namespace client
