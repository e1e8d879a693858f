// Rolling reduce against a CPU reference.
#include <fmt/ranges.h>

#include "support/strided.h"
#include "support/values.h"

namespace client {
namespace {

class Rolling : public testing::TestWithParam<Reducer> {};
INSTANTIATE_TEST_SUITE_P(, Rolling,
                         testing::Values(reducer("sum_i8_into_i64"), reducer("max_f32"),
                                         reducer("affine"), reducer("matrices"),
                                         reducer("ordered_3_bytes"), reducer("ordered_384_bytes")),
                         testing::PrintToStringParamName());

Bytes rolled(const Reducer& r, const Bytes& line, int64_t before, int64_t after) {
  const auto length = static_cast<int64_t>(line.size() / r.in_size());
  Bytes folds;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t first = std::max<int64_t>(i - before, 0), end = std::min(i + after + 1, length);
    const Bytes fold =
        r.fold(std::span(line).subspan(first * r.in_size(), (end - first) * r.in_size()))
            .value_or(Bytes());
    folds.insert(folds.end(), fold.begin(), fold.end());
  }
  return folds;
}

TEST_P(Rolling, AgreesWithTheReferenceAlongAnAxis) {
  const Reducer& r = GetParam();
  const Iter from_view = view(r.in), to_view = view(r.out);
  const Op fold = r.op();
  // With chunks of two items, short lines have many levels.
  const wf_rolling_desc desc{0, from_view.get(), to_view.get(), fold.get()};
  const std::array plans{build_desc(desc),
                         build_desc(desc, R"({"rolling": {"items_per_thread": 2}})")};
  NEEDS_GPU();
  Random random(1);
  const size_t in_size = r.in_size(), out_size = r.out_size();
  for (int round = rounds(300); round > 0; --round) {
    const Shape shape = random_shape(random, in_size > 64 ? 400 : 5000);
    if (shape.empty()) continue;
    const auto axis = static_cast<int32_t>(
        round % 2 == 0 ? std::ranges::max_element(shape) - shape.begin() : random() % shape.size());
    const Strided from = round % 3 == 0 ? dense(shape) : random_strides(random, shape, true);
    const Strided to = round % 3 == 0 ? from : random_strides(random, shape, false);
    const int64_t before = any_magnitude(random, shape[axis] + 3) - 1;
    const int64_t after = any_magnitude(random, shape[axis] + 3) - 1;
    const Bytes items = r.draw(random, from.span);

    Bytes expected(to.span * out_size, Output::kPoison), line(shape[axis] * in_size);
    const auto from_lines = from.places(other_axes({axis}, shape.size()));
    const auto to_lines = to.places(other_axes({axis}, shape.size()));
    for (size_t l = 0; l < from_lines.size(); ++l) {
      for (int64_t i = 0; i < shape[axis]; ++i) {
        const int64_t place = from.origin + from_lines[l] + i * from.strides[axis];
        std::memcpy(&line[i * in_size], &items[place * in_size], in_size);
      }
      const Bytes folds = rolled(r, line, before, after);
      for (int64_t i = 0; i < shape[axis]; ++i) {
        const int64_t place = to.origin + to_lines[l] + i * to.strides[axis];
        std::memcpy(&expected[place * out_size], &folds[i * out_size], out_size);
      }
    }
    const Allocation data(items);
    const Output result(expected.size());
    const View in(data.data() + from.origin * in_size, shape, from.byte_strides(in_size));
    const View out(result.data() + to.origin * out_size, shape, to.byte_strides(out_size));
    run(plans[round / 2 % 2], wf_rolling_args{.in = Slots{in.get()},
                                              .out = Slots{out.get()},
                                              .before = static_cast<uint64_t>(before),
                                              .after = static_cast<uint64_t>(after),
                                              .axis = axis});
    ASSERT_EQ(first_difference(result.bytes(), expected, out_size), -1)
        << fmt::format("{} before and {} after on axis {} of {}, strides {} to {}", before, after,
                       axis, shape, from.strides, to.strides);
  }
}

TEST(RollingCases, SumsOfALongLineAreDifferencesOfItsRunningSum) {
  const Iter i64 = pointer(WF_I64);
  const Plan plan = build_desc(wf_rolling_desc{0, i64.get(), i64.get(), wf_op_builtin(WF_PLUS)});
  NEEDS_GPU();
  Random random(2);
  constexpr uint64_t kCount = 100'003;
  const std::vector<int64_t> items = random_items<int64_t>(random, kCount, -1000, 1000);
  std::vector<int64_t> running{0}, expected(kCount);
  for (const int64_t item : items) running.push_back(running.back() + item);
  const Allocation data(items);
  for (const uint64_t before : {0UL, 15UL, 16UL, 31UL, 32UL, 1000UL, 70'000UL, UINT64_MAX}) {
    const uint64_t after = before % 2 == 0 ? 0 : before;
    for (uint64_t i = 0; i < kCount; ++i) {
      expected[i] =
          running[i + 1 + std::min(after, kCount - 1 - i)] - running[i - std::min(before, i)];
    }
    const Output result(kCount * 8);
    run(plan, wf_rolling_args{.in = Slots{data.data()},
                              .out = Slots{result.data()},
                              .count = kCount,
                              .before = before,
                              .after = after});
    ASSERT_EQ(items_of<int64_t>(result.bytes()), expected) << before;
  }
}

TEST(RollingCases, BadArgumentsAreRefused) {
  const Iter i64 = pointer(WF_I64);
  EXPECT_REFUSED(build_desc(wf_rolling_desc{0, i64.get(), i64.get(), wf_op_builtin(WF_ARGMAX)}),
                 WF_ERROR_INVALID_ARGUMENT, "serves only a reduce");
  const Plan plan = build_desc(wf_rolling_desc{0, i64.get(), i64.get(), wf_op_builtin(WF_PLUS)});
  NEEDS_GPU();
  const Allocation data(160);
  const Slots first{data.data()}, second{data.data() + 80};
  EXPECT_REFUSED(run(plan, wf_rolling_args{.in = first, .out = first, .count = 10, .before = 1}),
                 WF_ERROR_INVALID_ARGUMENT, "overlaps");
  EXPECT_REFUSED(run(plan, wf_rolling_args{.in = first, .out = second, .count = 10, .axis = 1}),
                 WF_ERROR_INVALID_ARGUMENT, "args.axis");
}

}  // namespace
}  // namespace client
