// Outputs that share memory with other arguments: refused, or right.
#include <numeric>

#include "support/strided.h"

namespace client::overlap {
namespace {

using testing::ElementsAre;
using Ints = std::vector<int>;

Iter reversed(const Iter& base) { return make_iter(wf_iter_reverse_create, base.get()); }
Iter device_constant() { return make_iter(wf_iter_device_constant_create, type(WF_I32).get()); }
Ints ints_of(const Allocation& data, size_t count) {
  return items_of<int>(download(data.data(), 4 * count));
}

// Whether the call was refused for an overlap. Any other failure is thrown.
template <class Args>
bool is_refused(const Plan& plan, const Args& args) {
  try {
    run(plan, args);
    return false;
  } catch (const Failure& failure) {
    if (std::string_view(failure.what()).find(" overlaps args.") == std::string::npos) throw;
    EXPECT_EQ(failure.status, WF_ERROR_INVALID_ARGUMENT);
    return true;
  }
}

std::vector<int64_t> all_places(const Strided& layout) {
  return layout.places(other_axes({}, layout.shape.size()));
}

// Two random views of one buffer, with items of 2 and of 4 bytes. A scan of the whole range touches
// only their first items, and a transform all.
TEST(Overlap, IsFoundExactly) {
  const Iter shorts = view(type(WF_U16)), words = view(type(WF_U32));
  const Plan copy = build_desc(wf_transform_desc{0, shorts.get(), words.get()});
  const Plan scan = build_desc(wf_scan_desc{0, shorts.get(), words.get(), op(WF_PLUS).get()});
  NEEDS_GPU();
  Random random(1);
  int refusals = 0, interleavings = 0;
  for (int round = 0; round < 600 + rounds(2000); ++round) {
    const bool scans = round % 4 == 0;
    const Shape shape = random_shape(random, 60);
    const Strided in = random_strides(random, shape, true),
                  out = random_strides(random, shape, false);
    const std::vector<int64_t> from = all_places(in), to = all_places(out);
    const int64_t count = scans ? uniform(random, 0, std::ssize(to)) : std::ssize(to);
    // In units of 2 bytes.
    const int64_t in_start = in.origin + uniform(random, 0, out.span);
    const int64_t out_start = 2 * (out.origin + uniform(random, 0, in.span / 4));
    const auto before = random_items<uint16_t>(random, 2 * (in.span + out.span), 0, 999);
    const Allocation data(before);

    bool shares = false, shares_across_items = false;
    std::vector<uint16_t> expected = before;
    uint16_t sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t written = out_start + 2 * to[i];
      sum = (scans ? sum : 0) + before[in_start + from[i]];
      expected[written] = sum;
      expected[written + 1] = 0;
      for (int64_t j = 0; j < count; ++j) {
        const bool meets = (in_start + from[j]) / 2 == written / 2;
        shares |= meets;
        shares_across_items |= meets && i != j;
      }
    }

    const View in_view(data.data() + 2 * in_start, shape, in.byte_strides(2));
    const View out_view(data.data() + 2 * out_start, shape, out.byte_strides(4));
    const Slots in_slots{in_view.get()}, out_slots{out_view.get()};
    const bool refused =
        scans ? is_refused(scan, wf_scan_args{0, in_slots, out_slots, static_cast<uint64_t>(count)})
              : is_refused(copy, wf_transform_args{0, in_slots, out_slots});
    ASSERT_TRUE(refused ? shares : !shares_across_items) << "round " << round;
    ASSERT_EQ(items_of<uint16_t>(download(data.data(), 2 * before.size())),
              refused ? before : expected)
        << "round " << round;
    refusals += refused;
    interleavings += !refused && count > 1 && in_start > out_start + 2 * std::ranges::min(to) &&
                     in_start < out_start + 2 * std::ranges::max(to);
  }
  EXPECT_GT(refusals, 50);
  EXPECT_GT(interleavings, 20);
}

// No memory lies behind these addresses, so a call that passes the check must not be launched. Temp
// storage that overlaps the last argument stops it, since arguments are checked in order.
TEST(Overlap, LargeSlicesAreToldApartAndHardStridesEndSoon) {
  const Iter bytes = view(type(WF_U8));
  const Plan plan = build_desc(wf_select_desc{0, bytes.get(), bytes.get(), pointer(WF_I64).get()});
  const auto expect = [&](const View& in, const View& out, uint64_t count, uint64_t room,
                          const char* message) {
    char* const far = const_cast<char*>(fake_address(size_t{1} << 46));
    EXPECT_REFUSED(compute(plan, wf_select_args{0, Slots{in.get()}, Slots{out.get()}, Slots{far},
                                                count, nullptr, far, uint64_t{1} << 40, &room}),
                   WF_ERROR_INVALID_ARGUMENT, message);
  };
  const char* const at = fake_address();
  constexpr int64_t kRows = 10'000'000, kRow = 1000, kCount = kRows * 250;
  // x[::2, :500:2] and x[::3, 500::2]; x[::2, ::4] and x[::3, 1::2]; x[::2, ::4] and x[::3, 2::2].
  expect({at, {kRows, 250}, {2 * kRow, 2}}, {at + 500, {kRows, 250}, {3 * kRow, 2}}, kCount, kCount,
         "args.temp overlaps");
  expect({at, {kRows, 250}, {2 * kRow, 4}}, {at + 1, {kRows, 500}, {3 * kRow, 2}}, kCount, kCount,
         "args.temp overlaps");
  expect({at, {kRows, 250}, {2 * kRow, 4}}, {at + 2, {kRows, 499}, {3 * kRow, 2}}, kCount, kCount,
         "args.out[0] overlaps args.in[0]");

  // Whether sixteen random strides lead to one byte is a subset sum.
  Random random(2);
  const Shape strides = random_items<int64_t>(random, 16, int64_t{1} << 39, int64_t{1} << 40);
  const int64_t middle = std::accumulate(strides.begin(), strides.end(), int64_t{0}) * 3 / 2;
  expect({at, Shape(16, 4), strides}, {at + middle, {1}}, uint64_t{1} << 32, 1,
         "too irregular to tell");
}

TEST(Overlap, EveryArgumentOfAFoldIsChecked) {
  const Iter ints = pointer(WF_I32);
  const Slots a{fake_address()}, inside{fake_address(8)}, b{fake_address(4096)},
      c{fake_address(8192)}, d{fake_address(12288)};
  const auto refuses = [](const Plan& plan, const auto& args, const std::string& other) {
    EXPECT_REFUSED(compute(plan, args), WF_ERROR_INVALID_ARGUMENT,
                   "args.out[0] overlaps args." + other);
  };
  Reduce reduce{ints, ints, op(WF_PLUS), ints, {}, WF_DOMAIN_AXES};
  const std::array<int64_t, 2> shape{4, 4};
  const int32_t axis = 1;
  refuses(build(reduce),
          wf_reduce_args{.in = a,
                         .out = Slots{fake_address(48)},
                         .init = b,
                         .shape = shape.data(),
                         .axes = &axis,
                         .rank = 2,
                         .axis_count = 1},
          "in");

  reduce.domain = WF_DOMAIN_SEGMENTS;
  reduce.offsets = reduce.ends = ints;
  const Plan segmented = build(reduce);
  for (const auto& [field, name] : {std::pair{&wf_reduce_args::in, "in"},
                                    {&wf_reduce_args::init, "init"},
                                    {&wf_reduce_args::offsets, "offsets"},
                                    {&wf_reduce_args::ends, "ends"}}) {
    wf_reduce_args args{
        .in = b, .out = a, .count = 9, .init = c, .offsets = d, .ends = d, .segment_count = 4};
    args.*field = inside;
    refuses(segmented, args, name);
  }

  const Plan scan = build_desc(wf_scan_desc{.in = ints.get(),
                                            .out = ints.get(),
                                            .op = op(WF_PLUS).get(),
                                            .init = device_constant().get(),
                                            .domain = WF_DOMAIN_SEGMENTS,
                                            .offsets = ints.get()});
  refuses(
      scan,
      wf_scan_args{.in = b, .out = a, .count = 9, .init = inside, .offsets = c, .segment_count = 2},
      "init");
  refuses(
      scan,
      wf_scan_args{.in = b, .out = a, .count = 9, .init = c, .offsets = inside, .segment_count = 2},
      "offsets");
}

TEST(Overlap, IsSeenThroughOtherIterators) {
  const Iter ints = pointer(WF_I32);
  const Iter gathered = make_iter(wf_iter_permutation_create, ints.get(), ints.get());
  const Plan plan = build_desc(wf_transform_desc{
      0, zip({reversed(ints), device_constant(), gathered}).get(), ints.get(), op(WF_PLUS).get()});
  const int64_t n = 100;
  const char *at = fake_address(), *far = fake_address(4096);
  const auto add = [&](const Slots& in) {
    compute(plan, wf_transform_args{0, in, Slots{at + 4 * 85}, 10});
  };
  EXPECT_REFUSED(add({&n, at, far, far, far}), WF_ERROR_INVALID_ARGUMENT, "overlaps args.in[1]");
  EXPECT_REFUSED(add({&n, far, at + 4 * 94, far, far}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps args.in[2]");
  EXPECT_REFUSED(add({&n, far, far, far, at + 4 * 76}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps args.in[4]");
  NEEDS_GPU();
  // The reverse reads only the last two of four, and the indices are replaced one by one.
  const Allocation data(Ints{1, 0, 30, 40});
  const int64_t four = 4;
  char* const rest = data.data() + 8;
  run(plan, wf_transform_args{0, Slots{&four, data.data(), rest, rest, data.data()},
                              Slots{data.data()}, 2});
  EXPECT_THAT(ints_of(data, 4), ElementsAre(40 + 30 + 40, 30 + 30 + 30, 30, 40));
}

TEST(Overlap, AHistogramMayWriteOverItsInputsButTempStorageMayNot) {
  const Iter ints = pointer(WF_I32);
  const Plan plan = build_desc(wf_histogram_desc{.in = ints.get(),
                                                 .out = ints.get(),
                                                 .weights = ints.get(),
                                                 .edges = ints.get(),
                                                 .binning = WF_BINS_EDGES});
  const Slots far{fake_address(4096)}, near{fake_address(64)};
  for (const auto& [field, name] : {std::pair{&wf_histogram_args::in, "in"},
                                    {&wf_histogram_args::out, "out"},
                                    {&wf_histogram_args::weights, "weights"},
                                    {&wf_histogram_args::edges, "edges"}}) {
    wf_histogram_args args{.in = far,
                           .out = far,
                           .count = 9,
                           .bin_count = 2,
                           .temp = const_cast<char*>(fake_address(1)),
                           .temp_size = 999,
                           .edges = far,
                           .weights = far};
    args.*field = near;
    EXPECT_REFUSED(compute(plan, args), WF_ERROR_INVALID_ARGUMENT,
                   std::string("args.temp overlaps args.") + name);
  }
  NEEDS_GPU();
  const Allocation data(Ints{1, 3, 9, 2, 5});
  const Slots all{data.data()};
  run(plan, wf_histogram_args{
                .in = all, .out = all, .count = 5, .bin_count = 2, .edges = all, .weights = all});
  EXPECT_THAT(ints_of(data, 2), ElementsAre(1 + 2, 3 + 5));
}

std::string source_of(const Plan& plan) { return describe(plan)["source"]; }

TEST(InPlace, AFoldReadsWhatItMayOverwriteWithPlainLoads) {
  const Iter ints = pointer(WF_I32);
  const Plan total = build({ints, ints, op(WF_PLUS), device_constant()});
  const Plan rows = build({ints, ints, op(WF_PLUS), ints, {}, WF_DOMAIN_AXES});
  const Plan scan = build_desc(
      wf_scan_desc{0, ints.get(), ints.get(), op(WF_PLUS).get(), device_constant().get()});
  for (const Plan& plan : {total, rows, scan})
    EXPECT_THAT(source_of(plan), testing::ContainsRegex("using Init = [^;]*Cache::kPlain"));
  for (const Plan& plan : {total, scan})
    EXPECT_THAT(source_of(plan),
                testing::ContainsRegex("using In = [^;]*Cache::k(Plain|WrittenLast)"));
  NEEDS_GPU();
  constexpr int kCount = 50'000;
  const Allocation ones(Ints(kCount, 1)), sums(Ints{10, 20});
  const Slots items{ones.data()};
  const std::array<int64_t, 2> shape{2, kCount / 2};
  const int32_t axis = 1;
  run(rows, {.in = items,
             .out = Slots{sums.data()},
             .init = Slots{sums.data()},
             .shape = shape.data(),
             .axes = &axis,
             .rank = 2,
             .axis_count = 1});
  EXPECT_THAT(ints_of(sums, 2), ElementsAre(10 + kCount / 2, 20 + kCount / 2));

  // The last item gets the total, and is then the carry of a scan in place.
  const Slots last{ones.data() + 4 * (kCount - 1)};
  run(total, {.in = items, .out = last, .count = kCount, .init = last});
  run(scan, wf_scan_args{.in = items, .out = items, .count = kCount, .init = last});
  Ints expected(kCount);
  std::iota(expected.begin(), expected.end(), kCount + 2);
  expected.back() += kCount;
  EXPECT_EQ(ints_of(ones, kCount), expected);
  EXPECT_TRUE(
      is_refused(scan, wf_scan_args{.in = items, .out = items, .count = kCount, .init = items}));
}

TEST(InPlace, AFieldMayFillItsOwnStruct) {
  const Plan plan =
      build_desc(wf_transform_desc{0, view(type(WF_I32)).get(), pointer(WF_I64).get()});
  NEEDS_GPU();
  const Allocation data(Ints{1, 2, 3, 4, 5, 6});
  const View field(data.data() + 4, {2}, {8}), next_field(data.data() + 12, {2}, {8});
  EXPECT_TRUE(is_refused(plan, wf_transform_args{0, Slots{next_field.get()}, Slots{data.data()}}));
  run(plan, wf_transform_args{0, Slots{field.get()}, Slots{data.data()}});
  EXPECT_THAT(ints_of(data, 6), ElementsAre(2, 0, 4, 0, 5, 6));
}

TEST(InPlace, APartitionFillsOneBufferFromBothEndsAndASortReversesItsKeys) {
  const Iter ints = pointer(WF_I32), backward = reversed(ints);
  const Plan partition = build_desc(wf_select_desc{.in = ints.get(),
                                                   .out = ints.get(),
                                                   .out_count = ints.get(),
                                                   .predicate = lto_op("is_odd").get(),
                                                   .rest = backward.get()});
  const Plan sort = build_desc(
      wf_sort_desc{.keys = ints.get(), .out_keys = backward.get(), .method = WF_SORT_MERGE});
  NEEDS_GPU();
  const Allocation items(Ints{1, 2, 3, 4, 5}), both(20), found(4);
  const auto split = [&](int64_t n) {
    return is_refused(partition, wf_select_args{.in = Slots{items.data()},
                                                .out = Slots{both.data()},
                                                .out_count = Slots{found.data()},
                                                .count = 5,
                                                .rest = Slots{&n, both.data()}});
  };
  EXPECT_TRUE(split(4));
  EXPECT_FALSE(split(5));
  EXPECT_THAT(ints_of(both, 5), ElementsAre(1, 3, 5, 4, 2));
  const int64_t five = 5;
  run(sort,
      wf_sort_args{.keys = Slots{both.data()}, .out_keys = Slots{&five, both.data()}, .count = 5});
  EXPECT_THAT(ints_of(both, 5), ElementsAre(5, 4, 3, 2, 1));
}

}  // namespace
}  // namespace client::overlap
