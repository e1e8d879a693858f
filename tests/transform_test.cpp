// Transform and for-each against a CPU reference.
#include <fmt/ranges.h>

#include "support/strided.h"

namespace client {
namespace {

using testing::Each;
using testing::ElementsAre;

Plan transform_plan(const Iter& in, const Iter& out, const Op& map, const Iter& second = {}) {
  return build_desc(wf_transform_desc{0, in.get(), out.get(), map.get(), second.get()});
}

TEST(Transform, AgreesWithTheReferenceAtEverySizeAndAlignment) {
  const Plan plan = transform_plan(pointer(WF_U32), pointer(WF_U32), lto_op("triple_plus_one"));
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plan, random, 4'000'000)) {
    const int64_t skew = uniform(random, 0, 3) * uniform(random, 0, 1);
    auto items = random_items<uint32_t>(random, count + skew, 0, UINT32_MAX);
    const Allocation data(items);
    items.erase(items.begin(), items.begin() + skew);
    for (uint32_t& item : items) item = 3 * item + 1;
    const size_t gap = uniform(random, 0, 1) * uniform(random, 1, 40);
    const Output result(4 * (gap + count));
    run(plan, wf_transform_args{0, Slots{data.data() + 4 * skew}, Slots{result.data() + 4 * gap},
                                items.size()});
    items.insert(items.begin(), gap, 0x01010101U * Output::kPoison);
    ASSERT_EQ(result.items<uint32_t>(), items);
  }
}

TEST(Transform, TwoInputsOfRandomStridesAndTypes) {
  const Plan plan =
      transform_plan(view(type(WF_I8)), view(type(WF_F64)), op(WF_TIMES), view(type(WF_I32)));
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(200); round > 0; --round) {
    const Shape shape = random_shape(random, 1 << 17);
    const Strided a = random_strides(random, shape, round % 3 != 0);
    const Strided b = round % 3 == 0 ? a : random_strides(random, shape, true);
    const Strided to = round % 3 == 0 ? a : random_strides(random, shape, false);
    const auto firsts = random_items<int8_t>(random, a.span, -128, 127);
    const auto seconds = random_items<int32_t>(random, b.span, -1000, 1000);
    const auto all = other_axes({}, shape.size());
    const std::array places{a.places(all), b.places(all), to.places(all)};
    auto expected = items_of<double>(Bytes(8 * to.span, Output::kPoison));
    for (size_t i = 0; i < places[0].size(); ++i) {
      expected[to.origin + places[2][i]] =
          firsts[a.origin + places[0][i]] * seconds[b.origin + places[1][i]];
    }
    const Allocation first_data(firsts);
    const Allocation second_data(seconds);
    const Output result(8 * to.span);
    run(plan,
        wf_transform_args{
            .in = Slots{View(first_data.data() + a.origin, shape, a.strides).get()},
            .out = Slots{View(result.data() + 8 * to.origin, shape, to.byte_strides(8)).get()},
            .second =
                Slots{View(second_data.data() + 4 * b.origin, shape, b.byte_strides(4)).get()}});
    ASSERT_TRUE(result.items<double>() == expected)
        << fmt::format("{}: {} and {} to {}", shape, a.strides, b.strides, to.strides);
  }
}

// Of two operands of three dimensions, the second is broadcast or transposed, and either is sliced.
template <class T>
void check_packs(wf_type_kind kind, const std::string& policy) {
  const Iter items = view(type(kind));
  const Plan plan = build_desc(
      wf_transform_desc{0, items.get(), items.get(), op(WF_PLUS).get(), items.get()}, policy);
  NEEDS_GPU();
  Random random(7);
  for (int round = rounds(100); round > 0; --round) {
    const int64_t multiple = round % 2 == 0 ? 16 : 1;
    const Shape shape{
        round % 5 == 1 ? any_magnitude(random, 70) : uniform(random, 1, 3),
        any_magnitude(random, 150),
        round % 5 == 1 ? uniform(random, 2, 9) : multiple * any_magnitude(random, 1200 / multiple)};
    const auto laid_out = [&](const std::array<int, 3>& from_innermost, bool may_broadcast) {
      Strided made{shape, Shape(3), uniform(random, 0, 3) / 3};
      for (const int d : from_innermost) {
        if (may_broadcast && uniform(random, 0, 3) == 0) continue;
        made.strides[d] = made.span;
        made.span *= shape[d] + uniform(random, 0, 7) / 7;
      }
      made.span += made.origin;
      return made;
    };
    std::array order{2, 1, 0};
    const Strided to = laid_out(order, false), a = laid_out(order, false);
    if (round % 4 < 2) std::ranges::shuffle(order, random);
    const Strided b = laid_out(order, true);

    const auto firsts = random_items<T>(random, a.span, 0, 60);
    const auto seconds = random_items<T>(random, b.span, 0, 60);
    const std::array places{a.places({0, 1, 2}), b.places({0, 1, 2}), to.places({0, 1, 2})};
    auto expected = items_of<T>(Bytes(sizeof(T) * to.span, Output::kPoison));
    for (size_t i = 0; i < places[0].size(); ++i) {
      expected[to.origin + places[2][i]] =
          firsts[a.origin + places[0][i]] + seconds[b.origin + places[1][i]];
    }
    const Allocation first_data(firsts), second_data(seconds);
    const Output result(sizeof(T) * to.span);
    const auto viewed = [&](const auto* data, const Strided& layout) {
      return View(data + layout.origin * sizeof(T), shape, layout.byte_strides(sizeof(T)));
    };
    run(plan, wf_transform_args{.in = Slots{viewed(first_data.data(), a).get()},
                                .out = Slots{viewed(result.data(), to).get()},
                                .second = Slots{viewed(second_data.data(), b).get()}});
    ASSERT_TRUE(result.items<T>() == expected)
        << fmt::format("{}: {} and {} to {}", shape, a.strides, b.strides, to.strides);
  }
}

TEST(Transform, BroadcastAndTransposedOperandsMoveInPacks) {
  check_packs<uint8_t>(WF_U8, "");
  check_packs<int16_t>(WF_I16, R"({"transform_packs": {"row_packs": 1}})");
  check_packs<float>(WF_F32, "");
  check_packs<int64_t>(WF_I64,
                       R"({"transform_packs": {"threads_per_block": 32, "items_per_thread": 2}})");
}

TEST(Transform, TwoOutputsSwapInPlace) {
  const Iter pair = zip({pointer(WF_I32), pointer(WF_I32)});
  const Plan plan = transform_plan(pair, pair, nullptr);
  NEEDS_GPU();
  constexpr size_t kCount = 100'003;
  const Allocation a(std::vector(kCount, 1));
  const Allocation b(std::vector(kCount, 2));
  run(plan, wf_transform_args{0, Slots{a.data(), b.data()}, Slots{b.data(), a.data()}, kCount});
  EXPECT_THAT(items_of<int>(download(a.data(), 4 * kCount)), Each(2));
  EXPECT_THAT(items_of<int>(download(b.data(), 4 * kCount)), Each(1));
}

TEST(Transform, MoreViewsThanAreWalked) {
  const Plan plan =
      transform_plan(zip(std::vector(10, view(type(WF_I32)))), view(type(WF_I32)), op(WF_PLUS));
  NEEDS_GPU();
  const Allocation data(std::vector{1, 2, 3, 4});
  const Output result(16);
  const View transposed(data.data(), {2, 2}, {4, 8});
  const std::vector<const void*> slots(10, transposed.get());
  run(plan, wf_transform_args{0, const_cast<void* const*>(slots.data()),
                              Slots{View(result.data(), {2, 2}).get()}});
  EXPECT_THAT(result.items<int>(), ElementsAre(10, 30, 20, 40));
}

TEST(Transform, AStatefulFunctionOfTwoOperandsInAGraph) {
  const Iter words = pointer(WF_U32);
  const Plan plan =
      transform_plan(words, words, lto_op("add_modulo", 0, type(WF_U32)), constant(type(WF_U32)));
  NEEDS_GPU();
  const uint32_t modulus = 7;
  const uint32_t five = 5;
  const Allocation data(std::vector(50'000, 0));
  const Output result(200'000);
  run_twice_as_graph(plan,
                     wf_transform_args{.in = Slots{data.data()},
                                       .out = Slots{result.data()},
                                       .count = 50'000,
                                       .second = Slots{&five},
                                       .op_state = &modulus},
                     data, std::vector(50'000, 4));
  EXPECT_THAT(result.items<int>(), Each(2));
}

TEST(Transform, MoreThanFourBillionBytesAndItems) {
  const Plan words =
      transform_plan(counting(type(WF_U32)), pointer(WF_U32), lto_op("triple_plus_one"));
  const Plan bytes = transform_plan(counting(type(WF_I64)), pointer(WF_U8), nullptr);
  NEEDS_REAL_GPU();
  constexpr uint32_t kWords = (1 << 30) + 123'456;
  const Allocation data = filled(4 * uint64_t{kWords}, 0);
  const int64_t first = 0;
  run(words, wf_transform_args{0, Slots{&first}, Slots{data.data()}, kWords});
  EXPECT_THAT(items_of<uint32_t>(download(data.data() + 4 * uint64_t{kWords - 1}, 4)),
              ElementsAre(3 * (kWords - 1) + 1));
  run(bytes, wf_transform_args{0, Slots{&first}, Slots{data.data()}, kHugeCount});
  EXPECT_EQ(download(data.data() + kHugeCount - 1, 1)[0], (kHugeCount - 1) % 256);
}

TEST(Transform, ForEachVisitsEveryItemOnce) {
  const Op visit = source_op("visit", R"(
      extern "C" __device__ void visit(int* const* counts, const int* i) { atomicAdd(*counts + *i, 1); })",
                             0, opaque<void*>());
  const Plan plan = build_desc(wf_for_each_desc{0, counting(type(WF_I32)).get(), visit.get()});
  NEEDS_GPU();
  Random random(3);
  const int first = 0;
  for (const uint64_t count : sizes_for(plan, random, 300'000)) {
    const Allocation counts(std::vector(count + 1, 0));
    const void* const state = counts.data();
    const Slots in{&first};
    const wf_for_each_args args{.in = in, .count = count, .op_state = &state};
    run_twice_as_graph(plan, args, counts, std::vector(count, 10));
    std::vector expected(count, 11);
    expected.push_back(0);
    ASSERT_EQ(items_of<int>(download(counts.data(), 4 * count + 4)), expected);
  }
}

TEST(Transform, OverlapIsRefusedUnlessItIsExactOrOnlyInterleaved) {
  const Plan plan = transform_plan(view(type(WF_I32)), view(type(WF_I32)), nullptr);
  const auto copy = [&](const View& from, const View& to) {
    compute(plan, wf_transform_args{0, Slots{from.get()}, Slots{to.get()}});
  };
  const char* const at = fake_address();
  EXPECT_REFUSED(copy({at, {4, 4}}, {at, {4, 4}, {4, 16}}), WF_ERROR_INVALID_ARGUMENT,
                 "not the very same items");
  EXPECT_REFUSED(copy({at, {4}}, {at + 12, {4}, {-4}}), WF_ERROR_INVALID_ARGUMENT, "overlaps");
  EXPECT_REFUSED(copy({at + 4, {3, 4}, {0, 4}}, {at, {3, 4}}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps");
  EXPECT_REFUSED(copy({at, {4}}, {at + 64, {5}}), WF_ERROR_INVALID_ARGUMENT, "wrong shape");
  NEEDS_GPU();
  const Allocation data(std::vector{1, 2, 3, 4});
  copy({data.data(), {2}, {8}}, {data.data() + 4, {2}, {8}});
  EXPECT_THAT(items_of<int>(download(data.data(), 16)), ElementsAre(1, 1, 3, 3));
}

}  // namespace
}  // namespace client
