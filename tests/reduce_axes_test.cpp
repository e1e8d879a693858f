// Reduce over axes against a CPU reference.
#include <fmt/ranges.h>

#include <numeric>

#include "support/strided.h"
#include "support/values.h"

namespace client {
namespace {

using testing::Each;
using testing::ElementsAre;
using Axes = std::vector<int32_t>;

Plan axes_plan(const Reducer& r) {
  return build({.in = view(r.in), .out = view(r.out), .op = r.op(), .domain = WF_DOMAIN_AXES});
}

// The output is a view with random strides, and the bytes between its items must stay.
void expect_reference(const Reducer& r, const Plan& plan, Random& random, const Strided& input,
                      const Axes& axes) {
  const Bytes buffer = r.draw(random, input.span);
  const bool keeps_axes = uniform(random, 0, 1) == 0;
  Shape out_shape;
  for (size_t d = 0; d < input.shape.size(); ++d) {
    const bool reduced = std::ranges::count(axes, d) > 0;
    if (!reduced || keeps_axes) out_shape.push_back(reduced ? 1 : input.shape[d]);
  }
  const Strided output = random_strides(random, out_shape, false);
  const size_t size = r.out_size();

  const Allocation data(buffer);
  const Output result(output.span * size);
  const View in_view(data.data() + input.origin * r.in_size(), input.shape,
                     input.byte_strides(r.in_size()));
  const View out_view(result.data() + output.origin * size, out_shape, output.byte_strides(size));
  const Slots in{in_view.get()};
  const Slots out{out_view.get()};
  wf_reduce_args args{sizeof args, in, out};
  set_axes(args, axes);

  const std::optional<Bytes> outputs = reduce_axes_on_host(r, buffer, input, axes);
  if (!outputs) {
    EXPECT_REFUSED(run(plan, args), WF_ERROR_INVALID_ARGUMENT, "empty");
    return;
  }
  Bytes expected(output.span * size, Output::kPoison);
  size_t at = 0;
  for (const int64_t place : output.places(other_axes({}, out_shape.size()))) {
    std::memcpy(&expected[(output.origin + place) * size], &(*outputs)[size * at++], size);
  }
  SCOPED_TRACE(fmt::format("shape {}, strides {}, axes {}, output strides {}: {}", input.shape,
                           input.strides, axes, output.strides, explain(plan, args).dump()));
  ASSERT_NO_THROW(run(plan, args));
  ASSERT_EQ(first_difference(result.bytes(), expected, size), -1);
}

FOR_EVERY_REDUCER(OverAxes);

TEST_P(OverAxes, AgreesWithTheReferenceOnRandomViews) {
  const Reducer& r = GetParam();
  const Plan plan = axes_plan(r);
  NEEDS_GPU();
  Random random(std::accumulate(r.name.begin(), r.name.end(), 0));
  for (int round = rounds(200); round > 0; --round) {
    const Shape shape = random_shape(random, r.most_items(round % 50 == 0 ? 1 << 22 : 1 << 17));
    const Strided input = random_strides(random, shape, true);
    ASSERT_NO_FATAL_FAILURE(
        expect_reference(r, plan, random, input, random_axes(random, shape.size())));
  }
}

TEST(AxesCases, MatricesKeepTheirOrderOverManyTiles) {
  const Reducer& r = reducer("matrices");
  const Plan plan = axes_plan(r);
  NEEDS_GPU();
  Random random(1);
  expect_reference(r, plan, random, dense({3, 200'001}), {1});
  expect_reference(r, plan, random, dense({200'001, 3}), {0});
  expect_reference(r, plan, random, dense({301, 5, 203}), {0, 2});
}

// Few random views are this large, and a commutative fold reads smaller ones directly.
TEST(AxesCases, LargeInputsGoThroughSharedMemory) {
  NEEDS_GPU();
  Random random(2);
  for (const char* name : {"sum_i32", "argmax_f32"}) {
    const Reducer& r = reducer(name);
    const Plan plan = axes_plan(r);
    for (const auto& [shape, axes] : {std::pair{Shape{36'001, 60}, Axes{0}},
                                      {{36'001, 60}, {1}},
                                      {{3, 700'001}, {1}},
                                      {{130, 129, 131}, {0, 2}},
                                      {{5, 3, 140'003}, {1}}}) {
      ASSERT_NO_FATAL_FAILURE(
          expect_reference(r, plan, random, random_strides(random, shape, false), axes));
    }
  }
}

// The input fills its allocation, so the simulator sees any load beyond its ends.
TEST(AxesCases, NarrowItemsInSkewedTiles) {
  NEEDS_GPU();
  Random random(5);
  for (const char* name : {"sum_f16", "argmin_i8"}) {
    const Reducer& r = reducer(name);
    const Plan plan = build_desc(
        wf_reduce_desc{.in = view(r.in).get(),
                       .out = view(r.out).get(),
                       .op = r.op().get(),
                       .domain = WF_DOMAIN_AXES},
        R"({"reduce_direct": {"direct_input_kib": 1}, "reduce_axes": {"small_input_kib": 1}})");
    for (int round = rounds(300); round > 0; --round) {
      const Shape shape = random_shape(random, 1 << 17);
      const Strided input = round % 2 == 0 ? dense(shape) : random_strides(random, shape, true);
      ASSERT_NO_FATAL_FAILURE(
          expect_reference(r, plan, random, input, random_axes(random, shape.size())));
    }
    const Shape odd{301, 257};
    const View in(fake_address(), odd, dense(odd).byte_strides(r.in_size()));
    const View out(fake_address(1 << 20), Shape{301}, Shape{static_cast<int64_t>(r.out_size())});
    const Slots in_slots{in.get()}, out_slots{out.get()};
    const Axes rows{1};
    wf_reduce_args args{sizeof args, in_slots, out_slots};
    set_axes(args, rows);
    EXPECT_EQ(explain(plan, args)["skewed"], true);
  }
}

TEST(AxesCases, BytesAtEveryOffset) {
  const Reducer& r = reducer("sum_i8_into_i64");
  const Plan plan = axes_plan(r);
  NEEDS_GPU();
  Random random(2);
  for (int64_t offset = 1; offset < 16; ++offset) {
    Strided input = dense({10, 100});
    input.origin = offset;
    input.span += offset;
    for (const int32_t axis : {0, 1}) expect_reference(r, plan, random, input, {axis});
  }
}

TEST(AxesCases, SixteenDimensionsThatDoNotMerge) {
  const Reducer& r = reducer("affine");
  const Plan plan = axes_plan(r);
  NEEDS_GPU();
  Random random(3);
  expect_reference(r, plan, random, dense(Shape(16, 2)), {0, 2, 4, 6, 8, 10, 12, 14});
}

TEST(AxesCases, AShapeFixedAtBuildTakesAnyStrides) {
  const std::vector<std::tuple<const char*, Shape, Axes>> cases{
      {"sum_f32", {5000, 3, 4, 2}, {1, 3}},
      {"argmax_f32", {70'001, 3}, {0}},
      {"affine", {9, 33, 50}, {0, 2}}};
  std::vector<Plan> plans;
  for (const auto& [name, shape, axes] : cases) {
    const Reducer& r = reducer(name);
    plans.push_back(build({.in = view(r.in),
                           .out = view(r.out),
                           .op = r.op(),
                           .domain = WF_DOMAIN_AXES,
                           .shape = shape,
                           .axes = axes}));
  }
  NEEDS_GPU();
  Random random(4);
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [name, shape, axes] = cases[i];
    for (int round = 0; round < 6; ++round) {
      const Strided input = round < 3 ? dense(shape) : random_strides(random, shape, true);
      expect_reference(reducer(name), plans[i], random, input, axes);
    }
  }
}

// The dense outputs of a plan whose output is a pointer, after `out_state` if it has one.
template <class T>
std::vector<T> reduce_axes(const Plan& plan, const Slots& in, const Shape& shape, const Axes& axes,
                           const void* out_state = nullptr) {
  const Output result(dense(shape).places(other_axes(axes, shape.size())).size() * sizeof(T));
  const Slots out = out_state != nullptr ? Slots{out_state, result.data()} : Slots{result.data()};
  wf_reduce_args args{
      .in = in, .out = out, .shape = shape.data(), .rank = static_cast<uint32_t>(shape.size())};
  set_axes(args, axes);
  run(plan, args);
  return result.items<T>();
}

TEST(AxesCases, ARowWiseDotProductOfThreeLayouts) {
  const Type f32 = type(WF_F32);
  const Iter products = transform(zip({view(f32), view(f32), pointer(f32)}), op(WF_TIMES), f32);
  const Plan plan =
      build({.in = products, .out = pointer(f32), .op = op(WF_PLUS), .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  Random random(5);
  for (const auto [rows, columns] : {std::array<int64_t, 2>{1000, 3}, {37, 1028}, {2, 30'001}}) {
    const auto items = items_of<float>(reducer("sum_f32").draw(random, rows * columns));
    std::vector<float> expected(rows);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        expected[i] += items[j * rows + i] * items[j] * items[i * columns + j];
      }
    }
    const Allocation data(items);
    const View transposed(data.data(), {rows, columns}, {4, 4 * rows});
    const View broadcast(data.data(), {rows, columns}, {0, 4});
    EXPECT_EQ(reduce_axes<float>(plan, {transposed.get(), broadcast.get(), data.data()},
                                 {rows, columns}, {1}),
              expected);
  }
}

TEST(AxesCases, TheOutputGoesThroughAStatefulTransform) {
  const Plan plan = build(
      {.in = pointer(WF_F64), .out = scaled_output(), .op = op(WF_PLUS), .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  const double factor = 0.1;
  const Allocation data(std::vector(30, 4.0));
  EXPECT_THAT(reduce_axes<double>(plan, {data.data()}, {10, 3}, {0}, &factor),
              ElementsAre(4.0, 4.0, 4.0));
}

TEST(AxesCases, EachOutputCanBeItsOwnInitialValue) {
  const Plan plan = build({.in = pointer(WF_I32),
                           .out = pointer(WF_I32),
                           .op = op(WF_PLUS),
                           .init = pointer(WF_I32),
                           .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  for (const int rows : {0, 2, 100'000}) {
    const Allocation data(std::vector(3 * static_cast<size_t>(rows), 1));
    const Allocation totals(std::vector{10, 20, 30});
    const Slots in{data.data()};
    const Slots out{totals.data()};
    const Shape shape{rows, 3};
    const int32_t axis = -2;
    run(plan, {.in = in,
               .out = out,
               .init = out,
               .shape = shape.data(),
               .axes = &axis,
               .rank = 2,
               .axis_count = 1});
    EXPECT_THAT(items_of<int>(download(totals.data(), 12)),
                ElementsAre(10 + rows, 20 + rows, 30 + rows));
  }
}

TEST(AxesCases, IndicesForJulia) {
  const Plan plan = build({.in = pointer(WF_I32),
                           .out = pointer(WF_I64),
                           .op = op(WF_ARGMAX),
                           .domain = WF_DOMAIN_AXES,
                           .index_flags = WF_INDEX_BASE_1 | WF_INDEX_COLUMN_MAJOR});
  NEEDS_GPU();
  // Of the two nines in the first matrix, (1, 0) comes first by columns.
  const Allocation data(std::vector{0, 9, 0, 9, 0, 0, 1, 2, 7, 3, 4, 5});
  EXPECT_THAT(reduce_axes<int64_t>(plan, {data.data()}, {2, 2, 3}, {1, 2}), ElementsAre(2, 5));
}

TEST(AxesCases, FloatSumsRepeatWhereverTheItemsLie) {
  const Plan plan = build(
      {.in = pointer(WF_F32), .out = pointer(WF_F32), .op = op(WF_PLUS), .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  Random random(6);
  std::vector<float> items(1 << 20);
  for (float& item : items) item = std::normal_distribution<float>()(random);
  const Allocation aligned(items);
  items.insert(items.begin(), 0);
  const Allocation shifted(items);
  for (const Shape& shape : {Shape{1024, 1024}, {4, 1 << 18}, {1 << 18, 4}}) {
    for (const int32_t axis : {0, 1}) {
      EXPECT_EQ(reduce_axes<uint32_t>(plan, {aligned.data()}, shape, {axis}),
                reduce_axes<uint32_t>(plan, {shifted.data() + 4}, shape, {axis}));
    }
  }
}

TEST(AxesCases, MoreThanFourBillionItems) {
  const Plan plan = build({.in = pointer(WF_U8),
                           .out = pointer(WF_I64),
                           .op = op(WF_ARGMAX),
                           .domain = WF_DOMAIN_AXES});
  NEEDS_REAL_GPU();
  constexpr int64_t kLong = (int64_t{1} << 32) + 1001;
  const Allocation data(2 * kLong);
  check_cuda(cudaMemset(data.data(), 1, 2 * kLong));
  check_cuda(cudaMemset(data.data() + 2 * kLong - 10, 2, 1));
  EXPECT_THAT(reduce_axes<int64_t>(plan, {data.data()}, {2, kLong}, {1}),
              ElementsAre(0, kLong - 10));
  EXPECT_THAT(reduce_axes<int64_t>(plan, {data.data()}, {kLong, 2}, {0}),
              ElementsAre(kLong - 5, 0));
}

TEST(AxesCases, TheOperatorSeesNoPadding) {
  const Plan plan = build({.in = pointer(WF_I32),
                           .out = pointer(WF_I32),
                           .op = trapping_sum(),
                           .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  const Allocation ones(std::vector(1000 * 37, 1));
  EXPECT_THAT(reduce_axes<int>(plan, {ones.data()}, {37, 1000}, {1}), Each(1000));
  EXPECT_THAT(reduce_axes<int>(plan, {ones.data()}, {1000, 37}, {0}), Each(1000));
}

}  // namespace
}  // namespace client
