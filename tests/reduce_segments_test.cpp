// Reduce over segments against a CPU reference.
#include <numeric>

#include "support/strided.h"

namespace client {
namespace {

using testing::ElementsAre;

Plan segments_plan(const Reducer& r, bool with_ends, wf_type_kind offset = WF_I64) {
  return build({.in = pointer(r.in),
                .out = pointer(r.out),
                .op = r.op(),
                .domain = WF_DOMAIN_SEGMENTS,
                .offsets = pointer(offset),
                .ends = with_ends ? pointer(offset) : nullptr});
}

// `device_begins` and `device_ends` hold `begins` and `ends` in the form that the plan takes.
void expect_reference(const Reducer& r, const Plan& plan, const Bytes& items, size_t skew,
                      std::span<const int64_t> begins, std::span<const int64_t> ends,
                      const void* device_begins, const void* device_ends) {
  const size_t size = r.out_size();
  Bytes expected(ends.size() * size, Output::kPoison);
  for (size_t i = 0; i < ends.size(); ++i) {
    const std::span segment(items.data() + skew + begins[i] * r.in_size(),
                            (ends[i] - begins[i]) * r.in_size());
    if (const auto fold = r.fold(segment)) std::memcpy(&expected[i * size], fold->data(), size);
  }
  const Allocation data(items);
  const Output result(expected.size());
  const Slots end_slots{device_ends};
  const uint64_t count = (items.size() - skew) / r.in_size();
  run(plan, {.in = Slots{data.data() + skew},
             .out = Slots{result.data()},
             .count = count,
             .offsets = Slots{device_begins},
             .ends = device_ends != nullptr ? static_cast<void* const*>(end_slots) : nullptr,
             .segment_count = ends.size()});
  const int64_t wrong = first_difference(result.bytes(), expected, size);
  ASSERT_EQ(wrong, -1) << "[" << begins[wrong] << ", " << ends[wrong] << ") of " << ends.size()
                       << " segments in " << count << " items";
}

void expect_adjacent(const Reducer& r, const Plan& plan, const Bytes& items, size_t skew,
                     const Offsets& offsets) {
  expect_reference(r, plan, items, skew, offsets, std::span(offsets).subspan(1),
                   Allocation(offsets).data(), nullptr);
}

FOR_EVERY_REDUCER(OverSegments);

TEST_P(OverSegments, AgreesWithTheReferenceOnOneArrayOfOffsets) {
  const Reducer& r = GetParam();
  const Plan plan = segments_plan(r, false);
  NEEDS_GPU();
  Random random(std::accumulate(r.name.begin(), r.name.end(), 0));
  for (int round = rounds(60); round > 0; --round) {
    const int64_t count =
        round % 20 == 0 ? r.most_items(1 << 22) : any_magnitude(random, r.most_items(1 << 18)) - 1;
    const int64_t skew = uniform(random, 0, 1) * uniform(random, 0, 15);
    ASSERT_NO_FATAL_FAILURE(expect_adjacent(r, plan, r.draw(random, count + skew),
                                            skew * r.in_size(), random_offsets(random, count)));
  }
}

TEST_P(OverSegments, AgreesWithTheReferenceOnGapsInAnyOrder) {
  const Reducer& r = GetParam();
  const Plan plan = segments_plan(r, true);
  NEEDS_GPU();
  Random random(std::accumulate(r.name.begin(), r.name.end(), 1));
  for (int round = rounds(40); round > 0; --round) {
    const int64_t count =
        round % 20 == 0 ? r.most_items(1 << 21) : any_magnitude(random, r.most_items(1 << 18)) - 1;
    const Offsets offsets = random_offsets(random, count);
    std::vector<size_t> order(offsets.size() - 1);
    std::iota(order.begin(), order.end(), 0);
    if (round % 2 == 0) std::shuffle(order.begin(), order.end(), random);
    Offsets begins;
    Offsets ends;
    for (const size_t i : order) {
      begins.push_back(offsets[i]);
      ends.push_back(round % 3 == 0 ? offsets[i + 1] : uniform(random, offsets[i], offsets[i + 1]));
    }
    ASSERT_NO_FATAL_FAILURE(expect_reference(r, plan, r.draw(random, count), 0, begins, ends,
                                             Allocation(begins).data(),
                                             Allocation(ends.empty() ? offsets : ends).data()));
  }
}

TEST(SegmentCases, OffsetsOfEveryIntegerType) {
  const Reducer& r = reducer("sum_i32");
  const Offsets offsets{3, 3, 10, 100, 127};
  std::vector<std::pair<Plan, size_t>> plans;
  for (wf_type_kind kind = WF_I8; kind <= WF_U64; ++kind) {
    plans.emplace_back(segments_plan(r, false, kind), size_of(type(kind)));
  }
  NEEDS_GPU();
  Random random(1);
  for (const auto& [plan, size] : plans) {
    Bytes narrow(offsets.size() * size);
    for (size_t i = 0; i < offsets.size(); ++i) narrow[i * size] = offsets[i];
    expect_reference(r, plan, r.draw(random, 130), 0, offsets, std::span(offsets).subspan(1),
                     Allocation(narrow).data(), nullptr);
  }
}

TEST(SegmentCases, EndsThatAreTheBeginsMovedOnByOne) {
  const Reducer& r = reducer("affine");
  const Plan plan = segments_plan(r, true);
  NEEDS_GPU();
  Random random(2);
  const Offsets offsets = random_offsets(random, 100'000);
  const Allocation device(offsets);
  expect_reference(r, plan, r.draw(random, 100'000), 0, offsets, std::span(offsets).subspan(1),
                   device.data(), device.data() + sizeof(int64_t));
}

TEST(SegmentCases, OneGapAmongSeparateEndsIsNoticed) {
  const Reducer& r = reducer("affine");
  const Plan plan = build({.in = pointer(r.in),
                           .out = pointer(r.out),
                           .op = r.op(),
                           .domain = WF_DOMAIN_SEGMENTS,
                           .offsets = pointer(WF_I64),
                           .ends = pointer(WF_I64),
                           .policy = R"({"reduce_segments": {"items_to_seek_gaps": 1}})"});
  NEEDS_GPU();
  Random random(5);
  for (const int64_t segments : {1, 2, 300, 20'000}) {
    Offsets begins(segments), whole(segments);
    for (int64_t i = 0; i < segments; ++i) whole[i] = (begins[i] = 5 + 3 * i) + 3;
    const Bytes items = r.draw(random, 3 * segments + 9);
    for (const int64_t change : {0, -1, 1, -3}) {
      Offsets ends = whole;
      ends[uniform(random, 0, segments - 1)] += change;
      expect_reference(r, plan, items, 0, begins, ends, Allocation(begins).data(),
                       Allocation(ends).data());
    }
  }
}

TEST(SegmentCases, MatricesKeepTheirOrderOverManyTiles) {
  const Reducer& r = reducer("matrices");
  const Plan plan = segments_plan(r, false);
  NEEDS_GPU();
  Random random(3);
  expect_adjacent(r, plan, r.draw(random, 500'000), 0, {0, 1, 300'000, 300'000, 499'999});
}

TEST(SegmentCases, BytesAtEveryOffset) {
  const Reducer& r = reducer("sum_i8_into_i64");
  const Plan plan = segments_plan(r, false);
  NEEDS_GPU();
  Random random(4);
  for (size_t skew = 1; skew < 16; ++skew) {
    expect_adjacent(r, plan, r.draw(random, 1000 + skew), skew, {0, 1, 333, 1000});
  }
}

TEST(SegmentCases, AnInitialValueAndAStatefulOutput) {
  const Type f64 = type(WF_F64);
  const Plan plan = build({.in = pointer(f64),
                           .out = scaled_output(),
                           .op = op(WF_PLUS),
                           .init = constant(f64),
                           .domain = WF_DOMAIN_SEGMENTS,
                           .offsets = pointer(WF_I32)});
  NEEDS_GPU();
  const double factor = 0.1;
  const double initial = 20;
  const Output result(3 * sizeof(double));
  run(plan, {.in = Slots{Allocation(std::vector(20'010, 4.0)).data()},
             .out = Slots{&factor, result.data()},
             .count = 20'010,
             .init = Slots{&initial},
             .offsets = Slots{Allocation(std::vector{0, 10, 10, 20'010}).data()},
             .segment_count = 3});
  EXPECT_THAT(result.items<double>(), ElementsAre(6.0, 2.0, 8002.0));
}

TEST(SegmentCases, TheOperatorSeesNoPadding) {
  const Plan plan = build({.in = pointer(WF_I32),
                           .out = pointer(WF_I32),
                           .op = trapping_sum(),
                           .domain = WF_DOMAIN_SEGMENTS,
                           .offsets = pointer(WF_I32)});
  NEEDS_GPU();
  const Output result(3 * sizeof(int));
  run(plan, {.in = Slots{Allocation(std::vector(50'000, 1)).data()},
             .out = Slots{result.data()},
             .count = 50'000,
             .offsets = Slots{Allocation(std::vector{5, 1005, 1006, 50'000}).data()},
             .segment_count = 3});
  EXPECT_THAT(result.items<int>(), ElementsAre(1000, 1, 48'994));
}

TEST(SegmentCases, FloatSumsRepeatWhereverTheItemsLie) {
  const Plan plan = segments_plan(reducer("sum_f32"), false);
  NEEDS_GPU();
  Random random(5);
  std::vector<float> items(1 << 20);
  for (float& item : items) item = std::normal_distribution<float>()(random);
  const Allocation offsets(Offsets{0, 7, 1000, 700'001, 1 << 20});
  const auto sums = [&](size_t skew) {
    const Output result(4 * sizeof(float));
    items.insert(items.begin(), skew, 0);
    run(plan, {.in = Slots{Allocation(items).data() + 4 * skew},
               .out = Slots{result.data()},
               .count = 1 << 20,
               .offsets = Slots{offsets.data()},
               .segment_count = 4});
    return result.bytes();
  };
  const Bytes aligned = sums(0);
  EXPECT_EQ(sums(1), aligned);
}

TEST(SegmentCases, MoreThanFourBillionItems) {
  const Plan plan = build({.in = counting(type(WF_I64)),
                           .out = pointer(WF_I64),
                           .op = op(WF_ARGMAX),
                           .domain = WF_DOMAIN_SEGMENTS,
                           .offsets = pointer(WF_I64)});
  NEEDS_REAL_GPU();
  constexpr int64_t kLong = (int64_t{1} << 32) + 77;
  const int64_t first = 0;
  const Output result(2 * sizeof(int64_t));
  run(plan, {.in = Slots{&first},
             .out = Slots{result.data()},
             .count = kLong + 10,
             .offsets = Slots{Allocation(Offsets{1, kLong, kLong + 10}).data()},
             .segment_count = 2});
  EXPECT_THAT(result.items<int64_t>(), ElementsAre(kLong - 2, 9));
}

TEST(SegmentCases, WrongOffsetsStayWithinTheBuffers) {
  const Reducer& r = reducer("sum_i32");
  const std::array plans{segments_plan(r, false), segments_plan(r, true)};
  NEEDS_GPU();
  Random random(6);
  for (int round = rounds(40); round > 0; --round) {
    const int64_t count = any_magnitude(random, 100'000);
    Offsets offsets(any_magnitude(random, 5000) + 1);
    for (int64_t& offset : offsets) offset = uniform(random, -count / 8, count + count / 8);
    if (round % 4 < 2) std::sort(offsets.begin() + std::ssize(offsets) / 2, offsets.end());
    const Allocation begins(offsets);
    std::shuffle(offsets.begin(), offsets.end(), random);
    const Allocation ends(offsets);
    const Slots end_slots{ends.data()};
    const Output result((offsets.size() - 1) * r.out_size());
    try {
      run(plans[round % 2],
          {.in = Slots{Allocation(r.draw(random, count)).data()},
           .out = Slots{result.data()},
           .count = static_cast<uint64_t>(count),
           .offsets = Slots{begins.data()},
           .ends = round % 2 == 1 ? static_cast<void* const*>(end_slots) : nullptr,
           .segment_count = offsets.size() - 1});
    } catch (const Failure& failure) {
      // The results of such offsets are unspecified, and the simulator may say so.
      EXPECT_THAT(failure.what(), testing::HasSubstr("a write to global memory depends on uninit"));
    }
    ASSERT_NO_THROW(result.bytes());
  }
}

}  // namespace
}  // namespace client
