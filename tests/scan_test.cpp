// Scan in every domain against a CPU reference.
#include <fmt/ranges.h>

#include <numeric>

#include "support/strided.h"
#include "support/values.h"

namespace client {
namespace {

using testing::ElementsAre;

Plan scan_plan(const Iter& in, const Iter& out, const Op& fold, wf_scan_desc desc = {},
               const std::string& policy = "") {
  desc.in = in.get();
  desc.out = out.get();
  desc.op = fold.get();
  return build_desc(desc, policy);
}

std::vector<Reducer> scanners() {
  std::vector<Reducer> all = reducers();
  std::erase_if(all, [](const Reducer& r) { return !r.scan; });
  return all;
}

// Beside those of a range, the kernels of the other domains hold little that depends on the
// operator.
std::vector<Reducer> some_scanners() {
  return {reducer("sum_u8"),          reducer("sum_i8_into_i64"),  reducer("sum_f32"),
          reducer("max_f32"),         reducer("affine"),           reducer("matrices"),
          reducer("ordered_3_bytes"), reducer("ordered_384_bytes")};
}

class RangeScan : public testing::TestWithParam<Reducer> {};
class ShapedScan : public testing::TestWithParam<Reducer> {};
INSTANTIATE_TEST_SUITE_P(, RangeScan, testing::ValuesIn(scanners()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, ShapedScan, testing::ValuesIn(some_scanners()),
                         testing::PrintToStringParamName());

TEST_P(RangeScan, AgreesWithTheReferenceAtEverySize) {
  const Reducer& r = GetParam();
  const Plan plan = scan_plan(pointer(r.in), pointer(r.out), r.op());
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plan, random, r.most_items(8'000'000))) {
    const int64_t in_skew = uniform(random, 0, 2) / 2 * uniform(random, 1, 15);
    const int64_t out_skew = uniform(random, 0, 2) / 2 * r.out_size();
    const Bytes items = r.draw(random, count + in_skew);
    Bytes expected = r.scan(std::span(items).subspan(in_skew * r.in_size()));
    expected.insert(expected.begin(), out_skew, Output::kPoison);
    const Output result(expected.size());
    run(plan, wf_scan_args{0, Slots{Allocation(items).data() + in_skew * r.in_size()},
                           Slots{result.data() + out_skew}, static_cast<uint64_t>(count)});
    ASSERT_EQ(first_difference(result.bytes(), expected, r.out_size()), -1) << count << " items";
  }
}

void expect_scan_along(const Reducer& r, const Plan& plan, Random& random, const Strided& from,
                       const Strided& to, int32_t axis) {
  const Shape& shape = from.shape;
  const size_t in_size = r.in_size();
  const size_t out_size = r.out_size();
  const Bytes items = r.draw(random, from.span);

  Bytes expected(to.span * out_size, Output::kPoison);
  const auto from_lines = from.places(other_axes({axis}, shape.size()));
  const auto to_lines = to.places(other_axes({axis}, shape.size()));
  Bytes line(shape[axis] * in_size);
  for (size_t l = 0; l < from_lines.size(); ++l) {
    for (int64_t i = 0; i < shape[axis]; ++i) {
      std::memcpy(&line[i * in_size],
                  &items[(from.origin + from_lines[l] + i * from.strides[axis]) * in_size],
                  in_size);
    }
    const Bytes scanned = r.scan(line);
    for (int64_t i = 0; i < shape[axis]; ++i) {
      std::memcpy(&expected[(to.origin + to_lines[l] + i * to.strides[axis]) * out_size],
                  &scanned[i * out_size], out_size);
    }
  }
  const Allocation data(items);
  const Output result(expected.size());
  const View in(data.data() + from.origin * in_size, shape, from.byte_strides(in_size));
  const View out(result.data() + to.origin * out_size, shape, to.byte_strides(out_size));
  run(plan, wf_scan_args{.in = Slots{in.get()}, .out = Slots{out.get()}, .axis = axis});
  ASSERT_EQ(first_difference(result.bytes(), expected, out_size), -1)
      << fmt::format("axis {} of {}, strides {} to {}", axis, shape, from.strides, to.strides);
}

// Narrow items wait in a tile as they are, if their accumulator is wider.
TEST(Scan, ColumnsOfNarrowItemsAndBetweenLayouts) {
  NEEDS_GPU();
  Random random(3);
  for (const char* name : {"sum_u8", "xor_u16", "sum_f32"}) {
    const Reducer& r = reducer(name);
    const Type wide = r.in_size() < 4 ? type(WF_U32) : r.in;
    const Plan plan = scan_plan(view(r.in), view(r.out), r.op(),
                                {.accumulator = wide.get(), .domain = WF_DOMAIN_AXES});
    for (const Shape& shape : {Shape{3001, 1, 51}, {37, 11, 45}, {19, 3, 2501}, {130, 2, 131}}) {
      const Strided rows = dense(shape);
      Strided columns = rows;
      columns.strides = {1, shape[0], shape[0] * shape[1]};
      for (int32_t axis = 0; axis < 3; ++axis) {
        SCOPED_TRACE(name);
        ASSERT_NO_FATAL_FAILURE(expect_scan_along(r, plan, random, rows, rows, axis));
        ASSERT_NO_FATAL_FAILURE(expect_scan_along(r, plan, random, columns, rows, axis));
        ASSERT_NO_FATAL_FAILURE(expect_scan_along(r, plan, random, rows, columns, axis));
      }
    }
  }
}

TEST(Scan, ThreadsWalkDownLongColumnsOfOddRows) {
  NEEDS_GPU();
  Random random(4);
  for (const char* name : {"xor_u16", "sum_f32"}) {
    const Reducer& r = reducer(name);
    const Plan plan = scan_plan(view(r.in), view(r.out), r.op(), {.domain = WF_DOMAIN_AXES},
                                R"({"scan_columns": {"short_column": 100}})");
    for (int64_t rows = 1; rows < 54; ++rows) {
      const Strided layout = dense({2, rows, 77});
      ASSERT_NO_FATAL_FAILURE(expect_scan_along(r, plan, random, layout, layout, 1));
    }
  }
}

TEST_P(ShapedScan, AgreesWithTheReferenceAlongAnAxis) {
  const Reducer& r = GetParam();
  const Plan plan = scan_plan(view(r.in), view(r.out), r.op(), {.domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(200); round > 0; --round) {
    const Shape shape = random_shape(random, r.most_items(round % 40 == 0 ? 1 << 21 : 1 << 17));
    if (shape.empty()) continue;
    const auto axis = static_cast<int32_t>(uniform(random, 0, std::ssize(shape) - 1));
    const Strided from = round % 2 == 0 ? dense(shape) : random_strides(random, shape, true);
    const Strided to = round % 2 == 0 ? from : random_strides(random, shape, false);
    ASSERT_NO_FATAL_FAILURE(expect_scan_along(r, plan, random, from, to, axis));
  }
}

TEST_P(ShapedScan, AgreesWithTheReferenceWithinSegments) {
  const Reducer& r = GetParam();
  const Iter bounds = pointer(WF_I64);
  const std::array plans{
      scan_plan(pointer(r.in), pointer(r.out), r.op(),
                {.domain = WF_DOMAIN_SEGMENTS, .offsets = bounds.get()}),
      scan_plan(pointer(r.in), pointer(r.out), r.op(),
                {.domain = WF_DOMAIN_SEGMENTS, .offsets = bounds.get(), .ends = bounds.get()})};
  NEEDS_GPU();
  Random random(3);
  for (int round = rounds(80) + 1; round > 0; --round) {
    const bool gaps = round % 2 == 1;
    const int64_t count =
        round % 20 < 2 ? r.most_items(1 << 20) : any_magnitude(random, r.most_items(1 << 18)) - 1;
    const Bytes items = r.draw(random, count);
    Offsets begins = random_offsets(random, count);
    Offsets ends(begins.begin() + 1, begins.end());
    Bytes expected(count * r.out_size(), Output::kPoison);
    for (size_t i = 0; i < ends.size(); ++i) {
      if (gaps) ends[i] = uniform(random, begins[i], ends[i]);
      std::ranges::copy(r.scan(std::span(items).subspan(begins[i] * r.in_size(),
                                                        (ends[i] - begins[i]) * r.in_size())),
                        expected.begin() + begins[i] * r.out_size());
    }
    for (size_t i = 0; gaps && round % 4 == 1 && i < ends.size(); ++i) {
      const size_t other = random() % (i + 1);
      std::swap(begins[i], begins[other]);
      std::swap(ends[i], ends[other]);
    }
    const Output result(expected.size());
    run(plans[round % 2], wf_scan_args{.in = Slots{Allocation(items).data()},
                                       .out = Slots{result.data()},
                                       .count = static_cast<uint64_t>(count),
                                       .offsets = Slots{Allocation(begins).data()},
                                       .ends = gaps ? Slots{Allocation(ends).data()} : Slots(),
                                       .segment_count = ends.size()});
    ASSERT_EQ(first_difference(result.bytes(), expected, r.out_size()), -1)
        << ends.size() << " segments in " << count << " items, round " << round;
  }
}

// A scan of `rows` lines of `columns` items each, or of their transpose, in one of the domains.
struct Lines {
  wf_domain domain;
  int64_t rows, columns;
  bool transposed = false;

  Plan plan(const Type& item, const Op& fold, const Iter& init, uint32_t flags) const {
    return scan_plan(pointer(item), pointer(item), fold,
                     {.init = init.get(),
                      .domain = domain,
                      .flags = flags,
                      .offsets = domain == WF_DOMAIN_SEGMENTS ? pointer(WF_I64).get() : nullptr});
  }
  int64_t place(int64_t row, int64_t column) const {
    return transposed ? column * rows + row : row * columns + column;
  }

  template <class Run>
  void with_args(const void* in, void* out, const void* init, Run use) const {
    Offsets offsets(rows + 1);
    for (int64_t row = 0; row <= rows; ++row) offsets[row] = row * columns;
    const Allocation bounds(offsets);
    const Shape shape = transposed ? Shape{columns, rows} : Shape{rows, columns};
    const bool axes = domain == WF_DOMAIN_AXES;
    const bool segments = domain == WF_DOMAIN_SEGMENTS;
    use(wf_scan_args{.in = Slots{in},
                     .out = Slots{out},
                     .count = static_cast<uint64_t>(rows * columns),
                     .init = init != nullptr ? Slots{init} : Slots(),
                     .offsets = segments ? Slots{bounds.data()} : Slots(),
                     .segment_count = static_cast<uint64_t>(segments ? rows : 0),
                     .shape = axes ? shape.data() : nullptr,
                     .rank = axes ? 2U : 0U,
                     .axis = axes && !transposed ? -1 : 0});
  }
};

class ScanCases : public testing::TestWithParam<Lines> {};
INSTANTIATE_TEST_SUITE_P(
    , ScanCases,
    testing::Values(Lines{WF_DOMAIN_RANGE, 1, 513}, Lines{WF_DOMAIN_RANGE, 1, 400'001},
                    Lines{WF_DOMAIN_AXES, 301, 1000}, Lines{WF_DOMAIN_AXES, 30'001, 3},
                    Lines{WF_DOMAIN_AXES, 3, 100'001, true}, Lines{WF_DOMAIN_AXES, 1001, 13, true},
                    Lines{WF_DOMAIN_SEGMENTS, 7, 50'001}));

TEST_P(ScanCases, TheInitialValueStartsEveryLineInPlace) {
  const Lines& lines = GetParam();
  const Type t = opaque<Affine>();
  const std::array plans{lines.plan(t, lto_op("compose_affine"), constant(t), 0),
                         lines.plan(t, lto_op("compose_affine"), constant(t), WF_SCAN_EXCLUSIVE)};
  NEEDS_GPU();
  Random random(4);
  const Affine initial{5, 11};
  const auto items = items_of<Affine>(reducer("affine").draw(random, lines.rows * lines.columns));
  for (const bool exclusive : {false, true}) {
    std::vector<Affine> expected = items;
    for (int64_t row = 0; row < lines.rows; ++row) {
      Affine total = initial;
      for (int64_t column = 0; column < lines.columns; ++column) {
        Affine& item = expected[lines.place(row, column)];
        const Affine before = std::exchange(total, total * item);
        item = exclusive ? before : total;
      }
    }
    const Allocation data(items);
    lines.with_args(data.data(), data.data(), &initial,
                    [&](const wf_scan_args& args) { run(plans[exclusive], args); });
    EXPECT_EQ(first_difference(download(data.data(), items.size() * 8),
                               padded(expected, items.size()), 8),
              -1)
        << exclusive;
  }
}

TEST_P(ScanCases, EachLineStartsFromItsOwnValueInEitherDirection) {
  const Lines& lines = GetParam();
  const Type t = opaque<Affine>();
  Random random(6);
  for (const uint32_t flags : {0, +WF_SCAN_REVERSE, WF_SCAN_REVERSE | WF_SCAN_EXCLUSIVE}) {
    const Plan plan = lines.plan(t, lto_op("compose_affine"), pointer(t), flags);
    NEEDS_GPU();
    const auto initials = items_of<Affine>(reducer("affine").draw(random, lines.rows));
    auto items = items_of<Affine>(reducer("affine").draw(random, lines.rows * lines.columns));
    const Allocation data(items);
    for (int64_t row = 0; row < lines.rows; ++row) {
      Affine total = initials[row];
      for (int64_t i = 0; i < lines.columns; ++i) {
        Affine& item = items[lines.place(row, flags != 0 ? lines.columns - 1 - i : i)];
        const Affine before = std::exchange(total, total * item);
        item = (flags & WF_SCAN_EXCLUSIVE) != 0 ? before : total;
      }
    }
    lines.with_args(data.data(), data.data(), Allocation(initials).data(),
                    [&](const wf_scan_args& args) { run(plan, args); });
    EXPECT_EQ(
        first_difference(download(data.data(), items.size() * 8), padded(items, items.size()), 8),
        -1)
        << flags;
  }
}

TEST(Scan, SegmentsWithGapsInReverse) {
  const Iter ints = pointer(WF_I32), bounds = pointer(WF_I64);
  const auto plan_for = [&](const Iter& ends) {
    return scan_plan(ints, ints, trapping_sum(),
                     {.init = ints.get(),
                      .domain = WF_DOMAIN_SEGMENTS,
                      .flags = WF_SCAN_REVERSE,
                      .offsets = bounds.get(),
                      .ends = ends.get()});
  };
  const std::array plans{plan_for(nullptr), plan_for(bounds)};
  NEEDS_GPU();
  Random random(7);
  for (int round = rounds(80) + 1; round > 0; --round) {
    const bool gaps = round % 2 == 1;
    const int64_t count = any_magnitude(random, 1 << 16) * (round % 4 < 2 ? 4 : 1);
    const Offsets begins = random_offsets(random, count);
    Offsets ends(begins.begin() + 1, begins.end());
    const auto initials = random_items<int>(random, ends.size(), 1, 1000);
    std::vector<int> items(count, -1), expected = items;
    for (size_t i = 0; i < ends.size(); ++i) {
      if (gaps) ends[i] = uniform(random, begins[i], ends[i]);
      int total = initials[i];
      for (int64_t j = ends[i]; j-- > begins[i];) {
        items[j] = uniform(random, 1, 9);
        expected[j] = total += items[j];
      }
    }
    const Allocation data(items);
    run(plans[round % 2], wf_scan_args{.in = Slots{data.data()},
                                       .out = Slots{data.data()},
                                       .count = items.size(),
                                       .init = Slots{Allocation(initials).data()},
                                       .offsets = Slots{Allocation(begins).data()},
                                       .ends = gaps ? Slots{Allocation(ends).data()} : Slots(),
                                       .segment_count = ends.size()});
    ASSERT_TRUE(items_of<int>(download(data.data(), 4 * count)) == expected) << round;
  }
}

TEST_P(ScanCases, OnesCountUpInAGraphWithNoPadding) {
  const Lines& lines = GetParam();
  const std::array<std::pair<Plan, int>, 3> plans{
      {{lines.plan(type(WF_I32), op(WF_PLUS), nullptr, WF_SCAN_EXCLUSIVE), 0},
       {lines.plan(type(WF_I32), trapping_sum(), nullptr, 0), 1},
       {lines.plan(type(WF_I32), op(WF_PLUS), constant(type(WF_I32)), 0), 2}}};
  NEEDS_GPU();
  const int one = 1;
  const size_t count = lines.rows * lines.columns;
  for (const auto& plan : plans) {
    std::vector<int> expected(count);
    for (size_t i = 0; i < count; ++i)
      expected[lines.place(i / lines.columns, i % lines.columns)] = i % lines.columns + plan.second;
    const Allocation data(std::vector(count, 3));
    const Output result(4 * count);
    lines.with_args(data.data(), result.data(), plan.second == 2 ? &one : nullptr,
                    [&](const wf_scan_args& args) {
                      run_twice_as_graph(plan.first, args, data, std::vector(count, 1));
                    });
    EXPECT_EQ(first_difference(result.bytes(), padded(expected, count), 4), -1) << plan.second;
  }
}

TEST(Scan, FloatsRepeatBitForBit) {
  const Plan plan = scan_plan(pointer(WF_F32), pointer(WF_F32), op(WF_PLUS));
  NEEDS_GPU();
  Random random(5);
  std::vector<float> items(rounds(100) * 200'000UL);
  for (float& item : items) item = static_cast<float>(static_cast<int32_t>(random())) / 1e9F;
  const uint64_t count = items.size();
  Bytes first;
  for (size_t skew = 0; skew < 4; ++skew, items.insert(items.begin(), 0)) {
    const Output result(4 * count);
    run(plan,
        wf_scan_args{0, Slots{Allocation(items).data() + 4 * skew}, Slots{result.data()}, count});
    if (skew == 0) first = result.bytes();
    EXPECT_EQ(first_difference(result.bytes(), first, 4), -1);
  }
}

TEST(Scan, ItemsInGapsDoNotReachTheOperator) {
  const Iter ints = pointer(WF_I32);
  const Plan plan = scan_plan(ints, ints, trapping_sum(),
                              {.init = constant(type(WF_I32)).get(),
                               .domain = WF_DOMAIN_SEGMENTS,
                               .offsets = ints.get(),
                               .ends = ints.get()});
  NEEDS_GPU();
  const int initial = 10;
  const Allocation data(std::vector{-1, 1, 2, -1, -1, 3, -1});
  run(plan, wf_scan_args{.in = Slots{data.data()},
                         .out = Slots{data.data()},
                         .count = 7,
                         .init = Slots{&initial},
                         .offsets = Slots{Allocation(std::vector{5, 1}).data()},
                         .ends = Slots{Allocation(std::vector{6, 3}).data()},
                         .segment_count = 2});
  EXPECT_THAT(items_of<int>(download(data.data(), 28)), ElementsAre(-1, 11, 13, -1, -1, 13, -1));
}

TEST(Scan, MoreThanFourBillionItems) {
  const std::array all{Lines{WF_DOMAIN_RANGE, 1, kHugeCount + 1},
                       Lines{WF_DOMAIN_AXES, 2, kHugeCount / 2 + 1},
                       Lines{WF_DOMAIN_AXES, 2, kHugeCount / 2 + 1, true},
                       Lines{WF_DOMAIN_SEGMENTS, 2, kHugeCount / 2 + 1}};
  NEEDS_REAL_GPU();
  for (const Lines& lines : all) {
    const Plan plan = lines.plan(type(WF_U8), op(WF_PLUS), nullptr, 0);
    const Allocation data = filled(kHugeCount + 1, 1);
    lines.with_args(data.data(), data.data(), nullptr,
                    [&](const wf_scan_args& args) { run(plan, args); });
    EXPECT_EQ(download(data.data() + kHugeCount, 1)[0], lines.columns % 256);
  }
}

TEST(Scan, BadInputIsRefused) {
  const Iter ints = pointer(WF_I32);
  EXPECT_REFUSED(scan_plan(ints, ints, op(WF_MAX), {.flags = WF_SCAN_EXCLUSIVE}),
                 WF_ERROR_INVALID_ARGUMENT, "no identity");
  EXPECT_REFUSED(scan_plan(ints, ints, op(WF_ARGMAX)), WF_ERROR_INVALID_ARGUMENT, "only a reduce");
  const Plan plan = scan_plan(ints, ints, op(WF_PLUS));
  EXPECT_REFUSED(compute(plan, wf_scan_args{0, Slots{fake_address()}, Slots{fake_address(4)}, 2}),
                 WF_ERROR_INVALID_ARGUMENT, "args.out[0] overlaps args.in[0]");
  EXPECT_REFUSED(compute(plan, wf_reduce_args{}), WF_ERROR_INVALID_ARGUMENT,
                 "the plan is for scan");
  const Shape shape{2, 3};
  EXPECT_REFUSED(compute(scan_plan(ints, ints, op(WF_PLUS), {.domain = WF_DOMAIN_AXES}),
                         wf_scan_args{.shape = shape.data(), .rank = 2, .axis = 2}),
                 WF_ERROR_INVALID_ARGUMENT, "out of range");
}

}  // namespace
}  // namespace client
