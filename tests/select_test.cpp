// Select, partition and find-all against a CPU reference.
#include <fmt/ranges.h>

#include <numeric>

#include "support/strided.h"

namespace client {
namespace {

using testing::ElementsAre;

TEST(Select, ByPredicateAtEverySizeAndCapacity) {
  const Iter words = pointer(WF_U32);
  const Plan plan = build_desc(wf_select_desc{0, words.get(), words.get(), pointer(WF_I32).get(),
                                              lto_op("is_below", 0, type(WF_U32)).get()});
  NEEDS_GPU();
  Random random(1);
  for (const uint64_t count : sizes_for(plan, random, 10'000'000)) {
    const int64_t skew = uniform(random, 0, 1);
    const auto items = random_items<uint32_t>(random, count + skew, 0, 99);
    const auto limit = static_cast<uint32_t>(uniform(random, 0, 4) * 25);
    std::vector<uint32_t> expected(items.begin() + skew, items.end());
    std::erase_if(expected, [&](uint32_t item) { return item >= limit; });
    const uint64_t capacity =
        uniform(random, 0, 1) == 0 ? count : uniform(random, 0, std::ssize(expected));
    const Output result(4 * capacity);
    const Output found(4);
    run(plan, wf_select_args{.in = Slots{Allocation(items).data() + 4 * skew},
                             .out = Slots{result.data()},
                             .out_count = Slots{found.data()},
                             .count = count,
                             .capacity = &capacity,
                             .predicate_state = &limit});
    ASSERT_EQ(found.item<int>(), expected.size()) << count;
    ASSERT_EQ(first_difference(result.bytes(), padded(expected, capacity), 4), -1) << count;
  }
}

TEST(Select, PartitionByFlagsOfItemsOfAnySize) {
  const std::array<size_t, 4> sizes{1, 3, 16, 384};
  std::vector<Plan> plans;
  for (const size_t size : sizes) {
    const Iter items = pointer(opaque(size, std::gcd<size_t>(size, 16)));
    plans.push_back(build_desc(wf_select_desc{.in = items.get(),
                                              .out = items.get(),
                                              .out_count = pointer(WF_I64).get(),
                                              .flags = pointer(WF_BOOL).get(),
                                              .rest = items.get()}));
  }
  NEEDS_GPU();
  Random random(2);
  for (size_t i = 0; i < sizes.size(); ++i) {
    for (const uint64_t count : sizes_for(plans[i], random, 4'000'000 / sizes[i])) {
      const Bytes items = random_items<uint8_t>(random, count * sizes[i], 0, 255);
      const Bytes flags = random_items<uint8_t>(random, count, 0, 2);
      std::array<Bytes, 2> parts;
      for (size_t at = 0; at < items.size(); ++at)
        parts[flags[at / sizes[i]] == 0 ? 1 : 0].push_back(items[at]);
      const Output passed(items.size());
      const Output rest(items.size());
      const Output found(8);
      run(plans[i], wf_select_args{.in = Slots{Allocation(items).data()},
                                   .out = Slots{passed.data()},
                                   .out_count = Slots{found.data()},
                                   .count = count,
                                   .flags = Slots{Allocation(flags).data()},
                                   .rest = Slots{rest.data()}});
      ASSERT_EQ(found.item<int64_t>(), parts[0].size() / sizes[i]);
      ASSERT_EQ(first_difference(passed.bytes(), padded(parts[0], items.size()), sizes[i]), -1)
          << count;
      ASSERT_EQ(first_difference(rest.bytes(), padded(parts[1], items.size()), sizes[i]), -1)
          << count;
    }
  }
}

TEST(Select, ThreeWaysWithOnePredicateInBothRolesInAGraph) {
  const Iter words = pointer(WF_U32);
  const Op below = lto_op("is_below", 0, type(WF_U32));
  const Plan plan = build_desc(wf_select_desc{.in = words.get(),
                                              .out = words.get(),
                                              .out_count = words.get(),
                                              .predicate = below.get(),
                                              .rest = words.get(),
                                              .second_predicate = below.get(),
                                              .second_out = words.get()});
  NEEDS_GPU();
  const auto partition = [&](const std::vector<uint32_t>& items, uint32_t low, uint32_t high) {
    const size_t count = items.size();
    std::array<std::vector<uint32_t>, 3> parts;
    for (const uint32_t item : items) parts[item < low ? 0 : item < high ? 1 : 2].push_back(item);
    const Allocation data(std::vector(count, 0));
    const std::array outputs{Output(4 * count), Output(4 * count), Output(4 * count)};
    const Output found(8);
    run_twice_as_graph(plan,
                       wf_select_args{.in = Slots{data.data()},
                                      .out = Slots{outputs[0].data()},
                                      .out_count = Slots{found.data()},
                                      .count = count,
                                      .predicate_state = &low,
                                      .rest = Slots{outputs[2].data()},
                                      .second_out = Slots{outputs[1].data()},
                                      .second_predicate_state = &high},
                       data, items);
    for (size_t way = 0; way < 3; ++way) {
      EXPECT_TRUE(items_of<uint32_t>(download(outputs[way].data(), 4 * parts[way].size())) ==
                  parts[way])
          << count << ", " << way;
    }
    EXPECT_THAT(found.items<uint32_t>(), ElementsAre(parts[0].size(), parts[1].size()));
    return found.items<uint32_t>();
  };
  EXPECT_THAT(partition({1, 2, 3}, UINT32_MAX, UINT32_MAX), ElementsAre(3, 0));
  Random random(3);
  for (const int64_t count : sizes_for(plan, random, 1'000'000))
    partition(random_items<uint32_t>(random, count, 0, 99), 20, 70);
}

TEST(Select, MoreThanFourBillionItems) {
  const Iter bytes = pointer(WF_U8);
  const Iter longs = pointer(WF_I64);
  const Plan select = build_desc(wf_select_desc{0, bytes.get(), bytes.get(), longs.get()});
  const Plan find = build_desc(wf_find_all_desc{0, bytes.get(), longs.get(), longs.get()});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  const Allocation kept = filled(kHugeCount, 0);
  check_cuda(cudaMemset(data.data() + 5, 0, 1));
  check_cuda(cudaMemset(data.data() + kHugeCount - 1, 9, 1));
  const Output found(8);
  run(select,
      wf_select_args{0, Slots{data.data()}, Slots{kept.data()}, Slots{found.data()}, kHugeCount});
  EXPECT_EQ(found.item<uint64_t>(), kHugeCount - 1);
  EXPECT_THAT(download(kept.data() + kHugeCount - 3, 3), ElementsAre(1, 9, 0));

  check_cuda(cudaMemset(data.data(), 0, kHugeCount - 1));
  const uint64_t capacity = 1;
  const Output index(8);
  run(find, wf_find_all_args{.in = Slots{data.data()},
                             .out = Slots{index.data()},
                             .out_count = Slots{found.data()},
                             .count = kHugeCount,
                             .capacity = &capacity});
  EXPECT_EQ(found.item<uint64_t>(), 1);
  EXPECT_EQ(index.item<uint64_t>(), kHugeCount - 1);
}

TEST(Select, BadInputIsRefused) {
  const Iter ints = pointer(WF_I32);
  const Iter blobs = pointer(opaque(8, 8));
  EXPECT_REFUSED(build_desc(wf_select_desc{0, blobs.get(), blobs.get(), ints.get()}),
                 WF_ERROR_TYPE_MISMATCH, "tested for zero");
  EXPECT_REFUSED(build_desc(wf_select_desc{0, ints.get(), ints.get(), blobs.get()}),
                 WF_ERROR_TYPE_MISMATCH, "desc.out_count");
  EXPECT_REFUSED(
      build_desc(wf_select_desc{0, ints.get(), ints.get(), ints.get(), wf_op_builtin(WF_PLUS)}),
      WF_ERROR_INVALID_ARGUMENT, "not a device function");
  const Plan plan = build_desc(wf_select_desc{0, ints.get(), ints.get(), pointer(WF_U8).get()});
  const Slots items{fake_address()};
  const Slots far{fake_address(1 << 20)};
  EXPECT_REFUSED(compute(plan, wf_select_args{0, items, items, far, 10}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps");
  EXPECT_REFUSED(compute(plan, wf_select_args{0, items, far, far, 256}), WF_ERROR_TYPE_MISMATCH,
                 "desc.out_count is too narrow");
}

Plan find_plan(wf_index_layout layout, uint32_t flags, wf_type_kind index = WF_I32) {
  return build_desc(wf_find_all_desc{.in = view(type(WF_U8)).get(),
                                     .out = pointer(index).get(),
                                     .out_count = pointer(WF_I64).get(),
                                     .layout = layout,
                                     .index_flags = flags});
}

TEST(FindAll, EveryLayoutAgreesWithTheReferenceOnRandomViews) {
  const std::array plans{find_plan(WF_INDICES_FLAT, 0), find_plan(WF_INDICES_BY_ITEM, 0),
                         find_plan(WF_INDICES_BY_AXIS, WF_INDEX_BASE_1),
                         find_plan(WF_INDICES_FLAT, WF_INDEX_BASE_1 | WF_INDEX_COLUMN_MAJOR)};
  NEEDS_GPU();
  Random random(4);
  for (int round = rounds(160) + 3; round >= 0; --round) {
    const int kind = round % 4;
    const Shape shape = random_shape(random, 1 << 18);
    const Strided input = random_strides(random, shape, true);
    Bytes items = random_items<uint8_t>(random, input.span, 0, any_magnitude(random, 255));
    for (uint8_t& item : items) item = item == 0 ? 7 : 0;
    const std::vector<int64_t> places = input.places(other_axes({}, shape.size()));
    const auto finds = std::ranges::count_if(
        places, [&](int64_t place) { return items[input.origin + place] != 0; });
    const uint64_t capacity = uniform(random, finds / 2, finds + 3);

    const size_t rank = shape.size();
    auto expected =
        items_of<int>(Bytes(4 * capacity * (kind == 1 || kind == 2 ? rank : 1), Output::kPoison));
    for (size_t i = 0, k = 0; i < places.size() && k < capacity; ++i) {
      if (items[input.origin + places[i]] == 0) continue;
      int64_t column_major = 0;
      for (size_t axis = rank, rest = i; axis-- > 0; rest /= shape[axis]) {
        if (kind == 1) expected[k * rank + axis] = rest % shape[axis];
        if (kind == 2) expected[axis * capacity + k] = rest % shape[axis] + 1;
        column_major = column_major * shape[axis] + rest % shape[axis];
      }
      if (kind == 0 || kind == 3) expected[k] = kind == 0 ? i : column_major + 1;
      ++k;
    }
    const Allocation data(items);
    const Output result(4 * expected.size());
    const Output found(8);
    run(plans[kind],
        wf_find_all_args{.in = Slots{View(data.data() + input.origin, shape, input.strides).get()},
                         .out = Slots{result.data()},
                         .out_count = Slots{found.data()},
                         .capacity = &capacity});
    ASSERT_EQ(found.item<int64_t>(), finds);
    ASSERT_TRUE(result.items<int>() == expected)
        << fmt::format("{} with strides {}, plan {}", shape, input.strides, kind);
  }
}

TEST(FindAll, ManyNarrowItemsOfAnyDensity) {
  const Plan plan = build_desc(
      wf_find_all_desc{0, pointer(WF_U8).get(), pointer(WF_I32).get(), pointer(WF_I32).get()},
      R"({"find_many": {"many_items": 1}})");
  NEEDS_GPU();
  Random random(5);
  for (int round = rounds(60); round > 0; --round) {
    const int64_t rarity = any_magnitude(random, 255);
    Bytes items = random_items<uint8_t>(random, any_magnitude(random, 1 << 19), 0, rarity);
    std::vector<int> expected;
    for (size_t i = 0; i < items.size(); ++i) {
      items[i] = items[i] == 0 ? 1 << i % 8 : 0;
      if (items[i] != 0) expected.push_back(i);
    }
    const Output result(4 * items.size());
    const Output found(4);
    run(plan, wf_find_all_args{0, Slots{Allocation(items).data()}, Slots{result.data()},
                               Slots{found.data()}, items.size()});
    ASSERT_EQ(found.item<int>(), expected.size());
    ASSERT_EQ(first_difference(result.bytes(), padded(expected, items.size()), 4), -1);
  }
}

TEST(FindAll, APredicateInAGraph) {
  const Iter words = pointer(WF_U32);
  const Plan plan = build_desc(
      wf_find_all_desc{0, words.get(), words.get(), words.get(), lto_op("is_odd").get()});
  NEEDS_GPU();
  std::vector items(500'000, 2);
  items[7] = items[499'999] = 1;
  const Allocation data(std::vector(items.size(), 1));
  const uint64_t capacity = 2;
  const Output result(8);
  const Output found(4);
  run_twice_as_graph(plan,
                     wf_find_all_args{.in = Slots{data.data()},
                                      .out = Slots{result.data()},
                                      .out_count = Slots{found.data()},
                                      .count = items.size(),
                                      .capacity = &capacity},
                     data, items);
  EXPECT_EQ(found.item<int>(), 2);
  EXPECT_THAT(result.items<int>(), ElementsAre(7, 499'999));
}

TEST(FindAll, IndicesThatAreTooNarrowAreRefused) {
  const auto find = [](const Plan& plan, const Shape& shape) {
    temp_size(plan,
              wf_find_all_args{sizeof(wf_find_all_args), Slots{View(fake_address(), shape).get()}});
  };
  EXPECT_REFUSED(find(find_plan(WF_INDICES_FLAT, 0, WF_U8), {256, 256}), WF_ERROR_TYPE_MISMATCH,
                 "desc.out is too narrow");
  EXPECT_NO_THROW(find(find_plan(WF_INDICES_BY_ITEM, 0, WF_U8), {256, 256}));
  EXPECT_REFUSED(find(find_plan(WF_INDICES_BY_ITEM, 0, WF_U8), {2, 257}), WF_ERROR_TYPE_MISMATCH,
                 "too narrow");
}

// A tile that shrank to fit would leave each thread too few loads in flight.
TEST(FindAll, AThreadTakesSixtyFourBoolsOnEveryArchitecture) {
  const Iter bools = pointer(WF_BOOL), longs = pointer(WF_I64);
  for (const uint32_t arch : {75, 80, 90}) {
    const wf_find_all_desc desc{.in = bools.get(), .out = longs.get(), .out_count = longs.get()};
    const nlohmann::json policy = describe(build_desc(desc, "", arch))["kernels"][1]["policy"];
    EXPECT_EQ(policy["name"], "find_many");
    EXPECT_EQ(policy["items_per_thread"], 64) << arch;
  }
}

}  // namespace
}  // namespace client
