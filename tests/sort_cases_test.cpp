// Sorts with known answers, with the caller's own choices, and with bad input.
#include <cmath>
#include <numeric>

#include "support/sorters.h"

namespace client {
namespace {

using testing::ElementsAre;

TEST(Sort, NansComeLastAndZerosKeepTheirOrderAndBits) {
  const Sorter& floats = sorter("f32_indexed");
  const std::array plans{floats.plan(), floats.plan({.method = WF_SORT_RADIX})};
  NEEDS_GPU();
  for (const Plan& plan : plans) {
    const Output keys(24), indices(48);
    run(plan,
        wf_sort_args{0, Slots{Allocation(std::vector{1.F, -NAN, 0.F, NAN, -0.F, -INFINITY}).data()},
                     Slots{keys.data()}, nullptr, Slots{indices.data()}, 6});
    EXPECT_EQ(keys.bytes(), padded(std::vector{-INFINITY, 0.F, -0.F, 1.F, -NAN, NAN}, 6));
    EXPECT_THAT(indices.items<int64_t>(), ElementsAre(6, 3, 5, 1, 2, 4));
  }
}

// Whichever passes are left, the keys and their values must end in the outputs.
TEST(Sort, RadixPassesAreSkippedWhereAllKeysShareADigit) {
  Sorter pairs = sorter("u32");
  pairs.value = type(WF_U32);
  const Plan plan = pairs.plan({.method = WF_SORT_RADIX});
  NEEDS_GPU();
  Random random(1);
  constexpr int64_t kCount = 20'000;
  for (uint32_t varying = 0; varying < 16; ++varying) {
    Bytes keys = random_bytes(random, 4 * kCount);
    const Bytes values = random_bytes(random, 4 * kCount);
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = varying >> i % 4 & 1 ? keys[i] : 7;
    // In half of the rounds, only the last key has another top digit.
    if (varying >= 8) {
      for (size_t i = 3; i + 1 < keys.size(); i += 4) keys[i] = 7;
    }
    const Sorted sorted = pairs.sort(keys, values, {{0, kCount}});
    for (const int in_place : {0, 1, 2}) {
      const Allocation in(keys), in_values(values), out(keys.size()), out_values(keys.size());
      char* const to = in_place == 1 ? in.data() : out.data();
      char* const values_to = in_place == 2 ? in_values.data() : out_values.data();
      run(plan, wf_sort_args{0, Slots{in.data()}, Slots{to}, Slots{in_values.data()},
                             Slots{values_to}, kCount});
      EXPECT_EQ(first_difference(download(to, keys.size()), sorted.keys, 4), -1) << varying;
      EXPECT_EQ(first_difference(download(values_to, keys.size()), sorted.values, 4), -1)
          << varying;
    }
  }
}

TEST(Sort, EightKeysWithLargeValues) {
  const Plan plan = sorter("f32_with_384_bytes").plan();
  NEEDS_GPU();
  Random random(1);
  const Bytes values = random_bytes(random, 8 * 384);
  const Allocation data(std::vector<float>{7, 1, 6, 2, 5, 3, 4, 0});
  const Output result(values.size());
  run(plan, wf_sort_args{0, Slots{data.data()}, Slots{data.data()},
                         Slots{Allocation(values).data()}, Slots{result.data()}, 8});
  EXPECT_EQ(result.bytes(), gathered(values, {7, 1, 3, 5, 6, 4, 2, 0}, 384));
}

TEST(Sort, IteratorsAreReadAndWrittenOnlyAsSegmentsSay) {
  const Type ints = type(WF_I32);
  const Plan plan =
      build_desc(wf_sort_desc{.keys = transform(pointer(WF_I8), op(WF_IDENTITY), ints).get(),
                              .out_keys = pointer(WF_F32).get(),
                              .values = counting(ints).get(),
                              .out_values = pointer(ints).get(),
                              .domain = WF_DOMAIN_SEGMENTS,
                              .offsets = pointer(ints).get()});
  NEEDS_GPU();
  const int first = 10;
  const Allocation keys(std::vector(6, -1.F)), values(std::vector(6, -1));
  run(plan, wf_sort_args{.keys = Slots{Allocation(std::vector<int8_t>{9, 8, 3, 1, 2, 0}).data()},
                         .out_keys = Slots{keys.data()},
                         .values = Slots{&first},
                         .out_values = Slots{values.data()},
                         .count = 6,
                         .offsets = Slots{Allocation(std::vector{2, 5}).data()},
                         .segment_count = 1});
  EXPECT_THAT(items_of<float>(download(keys.data(), 24)), ElementsAre(-1, -1, 1, 2, 3, -1));
  EXPECT_THAT(items_of<int>(download(values.data(), 24)), ElementsAre(-1, -1, 13, 14, 12, -1));
}

TEST(Sort, ABitRangeWithTheInputLent) {
  const Plan plan = sorter("u32").plan();
  NEEDS_GPU();
  Random random(2);
  for (const auto& range : {std::pair{4U, 7U}, {3U, 19U}, {9U, 0U}, {0U, 32U}}) {
    const uint32_t begin = range.first, width = (range.second == 0 ? 32 : range.second) - begin;
    auto keys = items_of<uint32_t>(random_bytes(random, 80'000));
    const Allocation data(keys);
    const Output result(4 * keys.size());
    run(plan, wf_sort_args{.keys = Slots{data.data()},
                           .out_keys = Slots{result.data()},
                           .count = keys.size(),
                           .spare_keys = data.data(),
                           .begin_bit = begin,
                           .end_bit = range.second});
    std::ranges::stable_sort(keys, {}, [&](uint32_t key) { return key >> begin << (32 - width); });
    EXPECT_TRUE(result.items<uint32_t>() == keys) << begin;
  }
}

TEST(Sort, TempStorageIsOneCopyOfTheKeysUnlessOneIsLent) {
  const Iter longs = pointer(WF_I64);
  const Plan plan = build_desc(wf_sort_desc{0, longs.get(), longs.get()});
  wf_sort_args args{.struct_size = sizeof args, .count = 1 << 28};
  const uint64_t alone = temp_size(plan, args);
  args.spare_keys = const_cast<char*>(fake_address());
  EXPECT_EQ(alone - temp_size(plan, args), uint64_t{8} << 28);
  EXPECT_LT(temp_size(plan, args), uint64_t{1} << 28);
}

TEST(Sort, ABadComparatorOrBadOffsetsStayInBounds) {
  const Op erratic = source_op("erratic", R"(
      extern "C" __device__ void erratic(const unsigned* seed, const unsigned* a, const unsigned* b, bool* out) {
        *out = *seed == 0 || (*a * *seed + *b) >> 31; })",
                               0, type(WF_U32));
  const Iter words = pointer(WF_U32);
  const Plan plan = build_desc(wf_sort_desc{.keys = words.get(),
                                            .out_keys = words.get(),
                                            .out_values = words.get(),
                                            .less = erratic.get(),
                                            .domain = WF_DOMAIN_SEGMENTS,
                                            .offsets = pointer(WF_I32).get()});
  NEEDS_GPU();
  constexpr int kCount = 100'003;
  Random random(3);
  for (const uint32_t seed : {0U, 0x9e3779b9U}) {
    for (const auto& offsets : {std::vector{0, 7, 3000, kCount},
                                random_items<int>(random, 50, -kCount / 8, kCount + 100)}) {
      const Output keys(4 * kCount), indices(4 * kCount);
      run(plan, wf_sort_args{.keys = Slots{Allocation(random_bytes(random, 4 * kCount)).data()},
                             .out_keys = Slots{keys.data()},
                             .out_values = Slots{indices.data()},
                             .count = kCount,
                             .less_state = &seed,
                             .offsets = Slots{Allocation(offsets).data()},
                             .segment_count = offsets.size() - 1});
      EXPECT_NO_THROW(keys.bytes());
      EXPECT_NO_THROW(indices.bytes());
    }
  }
}

// Key i is -i modulo 2^16, and its value is i / 2^16, which says where it came from.
TEST(Sort, MoreThanFourBillionPairs) {
  const Type shorts = type(WF_U16);
  const auto of_index = [&](const std::string& name, const std::string& expression) {
    return transform(
        counting(type(WF_U64)),
        source_op(name, "extern \"C\" __device__ void " + name +
                            "(const unsigned long long* i, unsigned short* out) { *out = " +
                            expression + "; }"),
        shorts);
  };
  std::vector<Plan> plans;
  for (const wf_sort_method method : {WF_SORT_RADIX, WF_SORT_MERGE}) {
    plans.push_back(build_desc(wf_sort_desc{.keys = of_index("key", "-*i").get(),
                                            .out_keys = pointer(shorts).get(),
                                            .values = of_index("value", "*i >> 16").get(),
                                            .out_values = pointer(shorts).get(),
                                            .method = method}));
  }
  NEEDS_REAL_GPU();
  const uint64_t zero = 0;
  const Allocation keys(2 * kHugeCount), values(2 * kHugeCount);
  for (const Plan& plan : plans) {
    for (const uint64_t count : {uint64_t{UINT32_MAX}, kHugeCount}) {
      compute(plan, wf_sort_args{0, Slots{&zero}, Slots{keys.data()}, Slots{&zero},
                                 Slots{values.data()}, count});
      uint64_t place = 0;
      for (uint32_t key = 0; key < 1 << 16; ++key) {
        const uint64_t copies = (count - static_cast<uint16_t>(-key) + 0xffff) >> 16;
        if (key % 4369 == 0) {
          std::vector<uint16_t> origins(copies);
          std::iota(origins.begin(), origins.end(), 0);
          ASSERT_TRUE(items_of<uint16_t>(download(keys.data() + 2 * place, 2 * copies)) ==
                      std::vector<uint16_t>(copies, key));
          ASSERT_TRUE(items_of<uint16_t>(download(values.data() + 2 * place, 2 * copies)) ==
                      origins);
        }
        place += copies;
      }
    }
  }
}

TEST(Sort, BadDescsAreRefused) {
  const Iter held = pointer(WF_U32), blobs = pointer(opaque(8, 4));
  const wf_iter* const words = held.get();
  const auto make = [](const wf_sort_desc& desc) { build_desc(desc); };
  EXPECT_REFUSED(make({0, words}), WF_ERROR_INVALID_ARGUMENT, "both null");
  EXPECT_REFUSED(make({0, words, words, words}), WF_ERROR_INVALID_ARGUMENT,
                 "desc.out_values is null");
  EXPECT_REFUSED(make({0, words, words, nullptr, blobs.get()}), WF_ERROR_TYPE_MISMATCH, "integer");
  EXPECT_REFUSED(make({0, blobs.get(), blobs.get()}), WF_ERROR_TYPE_MISMATCH, "no built-in order");
  EXPECT_REFUSED(make({.keys = words, .out_keys = words, .extract = lto_op("y_of").get()}),
                 WF_ERROR_INVALID_ARGUMENT, "desc.extracted");
  EXPECT_REFUSED(sorter("compared_200_bytes").plan({.method = WF_SORT_RADIX}),
                 WF_ERROR_INVALID_ARGUMENT, "no desc.less");
  EXPECT_REFUSED(sorter("u32").plan({.domain = WF_DOMAIN_AXES, .method = WF_SORT_RADIX}),
                 WF_ERROR_INVALID_ARGUMENT, "whole range");
  EXPECT_REFUSED(sorter("u32").plan({.method = 3}), WF_ERROR_UNSUPPORTED, "desc.method");
}

TEST(Sort, BadArgumentsAreRefused) {
  const Plan plan = sorter("u32").plan(), pairs = sorter("compared_3_bytes_down").plan();
  const Slots in{fake_address()}, far{fake_address(1 << 20)}, farther{fake_address(2 << 20)};
  const auto sort = [](const Plan& of, const wf_sort_args& args) { compute(of, args); };
  EXPECT_REFUSED(sort(plan, {0, in, Slots{fake_address(4)}, nullptr, nullptr, 2}),
                 WF_ERROR_INVALID_ARGUMENT, "args.out_keys[0] overlaps args.keys[0]");
  EXPECT_REFUSED(sort(plan, {.keys = in,
                             .out_keys = in,
                             .count = 2,
                             .spare_keys = const_cast<char*>(fake_address())}),
                 WF_ERROR_INVALID_ARGUMENT, "args.spare_keys");
  EXPECT_REFUSED(sort(pairs, {0, in, far, farther, in, 2}), WF_ERROR_INVALID_ARGUMENT,
                 "args.out_values[0] overlaps args.keys[0]");
  EXPECT_REFUSED(sort(plan, {.end_bit = 33}), WF_ERROR_INVALID_ARGUMENT, "outside the key");
  EXPECT_REFUSED(sort(plan, {.begin_bit = 32}), WF_ERROR_INVALID_ARGUMENT, "is empty");
  EXPECT_REFUSED(sort(pairs, {.end_bit = 8}), WF_ERROR_INVALID_ARGUMENT, "no radix sort");
  EXPECT_REFUSED(sort(sorter("f16_down_argsort").plan(), {.count = uint64_t{1} << 31}),
                 WF_ERROR_TYPE_MISMATCH, "too narrow");
  EXPECT_REFUSED(sort(sorter("f32_with_384_bytes").plan(), {.count = kHugeCount}),
                 WF_ERROR_LIMIT_EXCEEDED, "2^32");
}

}  // namespace
}  // namespace client
