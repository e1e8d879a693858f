// Which kernel and tiling a shape takes. None of it needs a GPU.
#include <fmt/ranges.h>

#include "support/strided.h"

namespace client {
namespace {

using nlohmann::json;
using Axes = std::vector<int32_t>;

Reduce over_axes(const Reducer& r = reducer("sum_f32")) {
  return {
      .in = view(r.in), .out = pointer(r.out), .op = r.op(), .domain = WF_DOMAIN_AXES, .arch = 90};
}

json choice(const Plan& plan, const Shape& shape, const Axes& axes, const Shape& strides = {}) {
  const View in(nullptr, shape, strides);
  const Slots slots{in.get()};
  wf_reduce_args args{sizeof args, slots};
  set_axes(args, axes);
  json chosen = explain(plan, args);
  chosen["temp_size"] = temp_size(plan, args);
  return chosen;
}

TEST(KernelChoice, AllAxesOfADenseViewAreARange) {
  const Plan plan = build(over_axes());
  EXPECT_EQ(choice(plan, {10, 20, 30}, {0, 1, 2})["kernel"], "wf_reduce_range");
  EXPECT_EQ(choice(plan, {10, 20}, {0, 1}, {-4, 40})["kernel"], "wf_reduce_range");
  EXPECT_EQ(choice(plan, {10, 20}, {0, 1}, {100, 4})["kernel"], "wf_reduce_long_boxes");
}

TEST(KernelChoice, OrderForbidsMergingATranspose) {
  const Plan plan = build(over_axes(reducer("affine")));
  EXPECT_EQ(choice(plan, {10, 20}, {0, 1})["kernel"], "wf_reduce_range");
  EXPECT_EQ(choice(plan, {10, 20}, {0, 1}, {8, 80})["kernel"], "wf_reduce_long_boxes");
}

TEST(KernelChoice, NeighboursMergeAndUnitAxesGo) {
  const json axes = choice(build(over_axes()), {256, 1, 224, 224, 3}, {0, 2, 3})["axes"];
  ASSERT_EQ(axes.size(), 2);
  EXPECT_EQ(axes[0]["extent"], 3);
  EXPECT_EQ(axes[1]["extent"], 256 * 224 * 224);
}

TEST(KernelChoice, ShortRowsTakeAThreadEachAndNoTempStorage) {
  const json chosen = choice(build(over_axes()), {1 << 25, 3}, {1});
  EXPECT_EQ(chosen["kernel"], "wf_reduce_short_boxes");
  EXPECT_GE(chosen["contiguous_items"], 2048);
  EXPECT_EQ(chosen["may_split"], false);
}

TEST(KernelChoice, SmallInputsAreReadDirectlyUnlessOrderIsKept) {
  for (const int32_t axis : {0, 1}) {
    EXPECT_EQ(choice(build(over_axes()), {1000, 1000}, {axis})["kernel"], "wf_reduce_direct");
    EXPECT_EQ(choice(build(over_axes(reducer("affine"))), {1000, 1000}, {axis})["kernel"],
              "wf_reduce_long_boxes");
  }
}

TEST(KernelChoice, ALargerInputIsReadDirectlyIfItFillsTheBatches) {
  const Plan plan = build(over_axes());
  EXPECT_EQ(choice(plan, {2000, 2000}, {0})["kernel"], "wf_reduce_direct");
  EXPECT_NE(choice(plan, {2, 2'000'000}, {0})["kernel"], "wf_reduce_direct");
}

TEST(KernelChoice, FewLongReductionsAreSplitOverBlocks) {
  const Plan plan = build(over_axes());
  for (const json& chosen : {choice(plan, {3, 1 << 25}, {1}), choice(plan, {1 << 25, 3}, {0})}) {
    EXPECT_EQ(chosen["may_split"], true);
    EXPECT_GE(chosen["threads_per_output"], 32);
    EXPECT_LT(chosen["temp_size"], 1 << 20);
  }
}

TEST(KernelChoice, AFixedShapeThatIsReadDirectlyCompilesNoKernelOfItsOwn) {
  Reduce fixed = over_axes();
  fixed.shape = {64, 100};
  fixed.axes = {1};
  const Plan plan = build(fixed);
  EXPECT_EQ(choice(plan, {64, 100}, {1})["kernel"], "wf_reduce_direct");
  EXPECT_EQ(describe(plan)["kernels"].size(), describe(build(over_axes()))["kernels"].size());
}

TEST(KernelChoice, AFixedShapeHasItsOwnKernelAndTakesNoOtherShape) {
  Reduce fixed = over_axes();
  fixed.shape = {900'000, 7};
  fixed.axes = {1};
  const Plan plan = build(fixed);
  EXPECT_EQ(choice(plan, {900'000, 7}, {1})["kernel"], "wf_reduce_fixed_boxes");
  EXPECT_EQ(choice(plan, {900'000, 7}, {1}, {4, 3'600'000})["kernel"], "wf_reduce_short_boxes");
  EXPECT_REFUSED(choice(plan, {900'000, 8}, {1}), WF_ERROR_INVALID_ARGUMENT, "shape");
  EXPECT_REFUSED(choice(plan, {900'000, 7}, {0}), WF_ERROR_INVALID_ARGUMENT, "built for");
}

TEST(KernelChoice, EveryLargeDenseShapeIsReadInLongRuns) {
  const Plan plan = build(over_axes());
  Random random(1);
  for (int round = 0; round < 20'000; ++round) {
    const Shape shape = random_shape(random, int64_t{1} << 30);
    const Axes axes = random_axes(random, shape.size());
    if (dense(shape).span < 1 << 24 || std::ranges::count(shape, 0) > 0) continue;
    const json chosen = choice(plan, shape, axes);
    if (chosen["kernel"] == "wf_reduce_range") continue;
    SCOPED_TRACE(fmt::format("{} over {}: {}", shape, axes, chosen.dump()));
    int64_t items = 1;
    for (const json& axis : chosen["axes"]) items *= axis["box"].get<int64_t>();
    ASSERT_GE(items, 1024);
    ASSERT_LE(chosen["shared_bytes"], 48 << 10);
    ASSERT_LE(chosen["temp_size"], 16 << 20);
  }
}

}  // namespace
}  // namespace client
