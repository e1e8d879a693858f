// Reduces by labels and within segments of rows, and the scans of rows and of runs, against a plain
// fold.
#include <numeric>

#include "support/sorters.h"
#include "support/strided.h"

namespace client {
namespace {

using Members = std::vector<std::vector<int64_t>>;

// Uniform, skewed, sorted or all the same, and now and then outside the groups.
std::vector<int64_t> draw_labels(Random& random, int64_t count, int64_t groups) {
  const int64_t law = uniform(random, 0, 4), hot = uniform(random, 0, groups),
                strays = uniform(random, 0, 1);
  std::vector<int64_t> labels =
      random_items<int64_t>(random, count, 0, std::max<int64_t>(groups - 1, 0));
  for (int64_t& label : labels) {
    if (law == 1 && random() % 2 == 0) label = hot;
    if (law == 2) label = label % 3 * 512 % std::max<int64_t>(groups, 1);  // they share a slot
    if (law == 3) label = hot;
    if (strays == 1 && random() % 16 == 0)
      label = std::array<int64_t, 3>{-1, groups, INT32_MIN}[random() % 3];
  }
  if (law == 4) std::ranges::sort(labels);
  return labels;
}

Members members_of(const std::vector<int64_t>& labels, int64_t groups) {
  Members members(groups);
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && labels[i] < groups) members[labels[i]].push_back(static_cast<int64_t>(i));
  }
  return members;
}

// Writes the fold of the items at `places`, if there is one. An index becomes its entry of
// `positions`.
void put_fold(const Reducer& reducer, const Bytes& buffer, const std::vector<int64_t>& places,
              const std::vector<int64_t>* positions, unsigned char* out) {
  std::optional<Bytes> fold = reducer.fold(gathered(buffer, places, reducer.in_size()));
  if (!fold) return;
  if (positions != nullptr && reducer.name == "argmax_f32")
    std::memcpy(fold->data(), &(*positions)[items_of<int64_t>(*fold)[0]], sizeof(int64_t));
  std::ranges::copy(*fold, out);
}

// An atomic maximum does not keep a NaN's payload.
Bytes with_one_nan(const Reducer& reducer, Bytes bytes) {
  if (reducer.name != "max_f32") return bytes;
  std::vector<float> items = items_of<float>(bytes);
  std::ranges::replace_if(
      items, [](float x) { return std::isnan(x); }, NAN);
  return padded(items, items.size());
}

struct Labelled {
  const char* reducer;
  wf_type_kind labels;
  uint32_t flags = 0;
};
std::ostream& operator<<(std::ostream& stream, const Labelled& kind) {
  return stream << kind.reducer << (kind.flags != 0 ? "_in_any_order" : "");
}

class ByLabels : public testing::TestWithParam<Labelled> {};
INSTANTIATE_TEST_SUITE_P(
    , ByLabels,
    testing::Values(Labelled{"sum_f32", WF_I32},
                    Labelled{"sum_f16", WF_I64, WF_REDUCE_NONDETERMINISTIC},
                    Labelled{"sum_i8_into_i64", WF_I32}, Labelled{"sum_u8", WF_I64},
                    Labelled{"xor_u16", WF_I32}, Labelled{"all_f64", WF_I32},
                    Labelled{"min_i16", WF_I32}, Labelled{"max_f32", WF_I64},
                    Labelled{"argmax_f32", WF_I64}, Labelled{"commutative_u32", WF_I32},
                    Labelled{"matrices", WF_I64}, Labelled{"ordered_3_bytes", WF_I32},
                    Labelled{"ordered_384_bytes", WF_I32}),
    testing::PrintToStringParamName());

TEST_P(ByLabels, AgreesWithAFoldOfEachGroup) {
  const Reducer& fold = reducer(GetParam().reducer);
  const Plan plan = build_desc(wf_reduce_desc{.in = pointer(fold.in).get(),
                                              .out = pointer(fold.out).get(),
                                              .op = fold.op().get(),
                                              .domain = WF_DOMAIN_LABELS,
                                              .labels = pointer(GetParam().labels).get(),
                                              .flags = GetParam().flags});
  NEEDS_GPU();
  Random random(1);
  std::set<std::string> methods;
  const int all_rounds = std::max(rounds(60), 8);
  for (int round = 0; round < all_rounds && !HasFailure(); ++round) {
    // Each method has its range of groups.
    const int64_t groups =
        uniform(random, 1, 2) * std::array{1, 6, 400, 70'000}[round % 4] - (round == 4 ? 1 : 0);
    const int64_t most = fold.most_items(simulated() ? 30'000 : 600'000);
    const int64_t count =
        round % 3 == 2 ? any_magnitude(random, most) - 1 : uniform(random, 0, most);
    SCOPED_TRACE(testing::Message() << count << " items in " << groups << " groups");
    const Bytes items = fold.draw(random, count);
    const std::vector<int64_t> labels = draw_labels(random, count, groups);
    Bytes expected(groups * fold.out_size(), Output::kPoison);
    const Members members = members_of(labels, groups);
    for (int64_t group = 0; group < groups; ++group)
      put_fold(fold, items, members[group], &members[group], &expected[group * fold.out_size()]);

    const Allocation data(items),
        given = GetParam().labels == WF_I64
                    ? Allocation(labels)
                    : Allocation(std::vector<int32_t>(labels.begin(), labels.end()));
    const Output result(expected.size());
    const Slots in{data.data()}, out{result.data()}, by{given.data()};
    const wf_reduce_args args{.struct_size = sizeof args,
                              .in = in,
                              .out = out,
                              .count = static_cast<uint64_t>(count),
                              .labels = by,
                              .group_count = static_cast<uint64_t>(groups)};
    methods.insert(explain(plan, args)["kernel"].dump());
    run_twice_as_graph(plan, args, data, items);
    EXPECT_EQ(first_difference(with_one_nan(fold, result.bytes()), with_one_nan(fold, expected),
                               fold.out_size()),
              -1);
  }
  EXPECT_GE(methods.size(), 2);
}

// With `shape`, the rows lie along the middle of three axes.
struct RowCase {
  RowCase(const Reducer& fold, Random& random) {
    const int64_t most = fold.most_items(simulated() ? 30'000 : 400'000);
    shape = {
        any_magnitude(random, 5), 0,
        uniform(random, 0, 1) == 0 ? 4 * any_magnitude(random, 10) : any_magnitude(random, 70)};
    shape[1] = std::max<int64_t>(uniform(random, 0, most) / shape[0] / shape[2], 1);
    layout = uniform(random, 0, 1) == 0 ? dense(shape) : random_strides(random, shape, false);
    buffer = fold.draw(random, layout.span);
  }

  // Of a feature's items in the buffer.
  std::vector<int64_t> places(int64_t outer, int64_t inner, std::vector<int64_t> rows) const {
    for (int64_t& row : rows)
      row = layout.origin + outer * layout.strides[0] + row * layout.strides[1] +
            inner * layout.strides[2];
    return rows;
  }

  Shape shape;
  Strided layout;
  Bytes buffer;
};

Members segments_of(const Offsets& offsets) {
  Members members(offsets.size() - 1);
  for (size_t i = 0; i < members.size(); ++i) {
    members[i].resize(offsets[i + 1] - offsets[i]);
    std::iota(members[i].begin(), members[i].end(), offsets[i]);
  }
  return members;
}

struct RowGroups {
  const char* reducer;
  wf_domain domain;
  bool gathers;
};
std::ostream& operator<<(std::ostream& stream, const RowGroups& kind) {
  return stream << kind.reducer
                << (kind.domain == WF_DOMAIN_LABELS ? "_by_labels" : "_in_segments");
}

class OfRows : public testing::TestWithParam<RowGroups> {};
INSTANTIATE_TEST_SUITE_P(, OfRows,
                         testing::Values(RowGroups{"sum_f32", WF_DOMAIN_SEGMENTS, false},
                                         RowGroups{"sum_f16", WF_DOMAIN_LABELS, true},
                                         RowGroups{"argmax_f32", WF_DOMAIN_SEGMENTS, true},
                                         RowGroups{"argmax_f32", WF_DOMAIN_LABELS, false},
                                         RowGroups{"affine", WF_DOMAIN_SEGMENTS, true},
                                         RowGroups{"ordered_12_bytes", WF_DOMAIN_LABELS, false}),
                         testing::PrintToStringParamName());

TEST_P(OfRows, AgreesWithAFoldOfEachFeature) {
  const Reducer& fold = reducer(GetParam().reducer);
  const bool labelled = GetParam().domain == WF_DOMAIN_LABELS, gathers = GetParam().gathers;
  const Iter longs = pointer(WF_I64);
  const Plan plan = build_desc(wf_reduce_desc{.in = view(fold.in).get(),
                                              .out = pointer(fold.out).get(),
                                              .op = fold.op().get(),
                                              .domain = GetParam().domain,
                                              .offsets = labelled ? nullptr : longs.get(),
                                              .labels = labelled ? longs.get() : nullptr,
                                              .gather = gathers ? longs.get() : nullptr,
                                              .flags = WF_REDUCE_ALONG_AXIS});
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(60); round > 0 && !HasFailure(); --round) {
    const RowCase input(fold, random);
    const Shape& shape = input.shape;
    const int64_t count = gathers ? uniform(random, 0, 2 * shape[1]) : shape[1],
                  most = any_magnitude(random, 300);
    std::vector<int64_t> picks = random_items<int64_t>(random, count, 0, shape[1] - 1);
    if (!gathers) std::iota(picks.begin(), picks.end(), 0);
    const std::vector<int64_t> given = labelled         ? draw_labels(random, count, most)
                                       : round % 4 == 0 ? Offsets{0, count}
                                                        : random_offsets(random, count);
    const Members members = labelled ? members_of(given, most) : segments_of(given);
    SCOPED_TRACE(testing::Message()
                 << members.size() << " groups in " << testing::PrintToString(shape) << ", strides "
                 << testing::PrintToString(input.layout.strides));

    Bytes expected(shape[0] * members.size() * shape[2] * fold.out_size(), Output::kPoison);
    for (size_t output = 0; output < expected.size() / fold.out_size(); ++output) {
      const auto& positions = members[output / shape[2] % members.size()];
      std::vector<int64_t> rows = positions;
      for (int64_t& row : rows) row = picks[row];
      put_fold(fold, input.buffer,
               input.places(output / shape[2] / members.size(), output % shape[2], rows),
               labelled ? &positions : nullptr, &expected[output * fold.out_size()]);
    }

    const Allocation data(input.buffer), bounds(given), picked(picks);
    const View items(data.data() + input.layout.origin * fold.in_size(), shape,
                     input.layout.byte_strides(fold.in_size()));
    const Output result(expected.size());
    const Slots in{items.get()}, out{result.data()}, groups{bounds.data()},
        gather = gathers ? Slots{picked.data()} : Slots();
    const int32_t axis = -2;
    wf_reduce_args args{.in = in,
                        .out = out,
                        .count = static_cast<uint64_t>(count),
                        .axes = &axis,
                        .axis_count = 1,
                        .gather = gather};
    (labelled ? args.labels : args.offsets) = groups;
    (labelled ? args.group_count : args.segment_count) = members.size();
    run_twice_as_graph(plan, args, data, input.buffer);
    EXPECT_EQ(first_difference(result.bytes(), expected, fold.out_size()), -1);
  }
}

TEST(GroupedScan, OfRowsInSegments) {
  for (const char* name : {"sum_i32", "affine"}) {
    const Reducer& fold = reducer(name);
    const Iter longs = pointer(WF_I64);
    const Plan plan = build_desc(wf_scan_desc{.in = view(fold.in).get(),
                                              .out = pointer(fold.out).get(),
                                              .op = fold.op().get(),
                                              .domain = WF_DOMAIN_SEGMENTS,
                                              .flags = WF_SCAN_ALONG_AXIS,
                                              .offsets = longs.get(),
                                              .ends = longs.get()});
    NEEDS_GPU();
    Random random(3);
    for (int round = rounds(50); round > 0 && !HasFailure(); --round) {
      const RowCase input(fold, random);
      const Shape& shape = input.shape;
      const Offsets offsets =
          round % 4 == 0 ? Offsets{0, shape[1]} : random_offsets(random, shape[1]);
      Bytes expected(shape[0] * shape[1] * shape[2] * fold.out_size(), Output::kPoison);
      for (const std::vector<int64_t>& rows : segments_of(offsets)) {
        for (int64_t feature = 0; feature < shape[0] * shape[2]; ++feature) {
          const int64_t outer = feature / shape[2], inner = feature % shape[2];
          std::vector<int64_t> places = rows;
          for (int64_t& place : places) place = (outer * shape[1] + place) * shape[2] + inner;
          scatter(
              fold.scan(gathered(input.buffer, input.places(outer, inner, rows), fold.in_size())),
              places, fold.out_size(), expected);
        }
      }
      const Allocation data(input.buffer), bounds(offsets);
      const View items(data.data() + input.layout.origin * fold.in_size(), shape,
                       input.layout.byte_strides(fold.in_size()));
      const Output result(expected.size());
      run(plan, wf_scan_args{.in = Slots{items.get()},
                             .out = Slots{result.data()},
                             .offsets = Slots{bounds.data()},
                             .ends = Slots{bounds.data() + 8},
                             .segment_count = offsets.size() - 1,
                             .axis = 1});
      EXPECT_EQ(first_difference(result.bytes(), expected, fold.out_size()), -1)
          << name << testing::PrintToString(shape);
    }
  }
}

TEST(GroupedScan, WithinRunsOfEqualKeys) {
  const Reducer& fold = reducer("affine");
  const Plan plan = build_desc(wf_scan_desc{.in = pointer(fold.in).get(),
                                            .out = pointer(fold.out).get(),
                                            .op = fold.op().get(),
                                            .keys = pointer(WF_I16).get()});
  NEEDS_GPU();
  Random random(4);
  for (const int64_t count : sizes_for(plan, random, 500'000)) {
    const Bytes items = fold.draw(random, count);
    const int64_t longest = any_magnitude(random, count + 1);
    std::vector<int16_t> keys;
    Bytes expected;
    for (int16_t key = 0; std::ssize(keys) < count; key = key == 0 ? 1 : 0) {
      const size_t begin = keys.size();
      keys.resize(std::min<int64_t>(begin + uniform(random, 1, longest), count), key);
      const Bytes part = fold.scan(std::span(items).subspan(8 * begin, 8 * (keys.size() - begin)));
      expected.insert(expected.end(), part.begin(), part.end());
    }
    const Output result(expected.size());
    run(plan, wf_scan_args{.in = Slots{Allocation(items).data()},
                           .out = Slots{result.data()},
                           .count = static_cast<uint64_t>(count),
                           .keys = Slots{Allocation(keys).data()}});
    ASSERT_EQ(first_difference(result.bytes(), expected, 8), -1) << count;
  }
}

// Every method applies the initial value once, and knows a group of only the least value from an
// empty one.
TEST(GroupCases, AccumulatesIntoAnArrayAndKeepsTheLeastValue) {
  const Iter ints = pointer(WF_I32), floats = pointer(WF_F32);
  const Plan sum = build_desc(wf_reduce_desc{.in = floats.get(),
                                             .out = floats.get(),
                                             .op = wf_op_builtin(WF_PLUS),
                                             .init = floats.get(),
                                             .domain = WF_DOMAIN_LABELS,
                                             .labels = ints.get()});
  const Plan most = build_desc(wf_reduce_desc{.in = ints.get(),
                                              .out = ints.get(),
                                              .op = wf_op_builtin(WF_MAX),
                                              .domain = WF_DOMAIN_LABELS,
                                              .labels = ints.get()});
  NEEDS_GPU();
  std::vector<int32_t> labels(2000, 2);
  labels[7] = 0;
  const Allocation given(labels), ones(std::vector(2000, 1.F)), least(std::vector(2000, INT32_MIN));
  for (const uint64_t groups : {3, 1000, 100'000}) {
    const Allocation totals(std::vector(groups, 5.F)), maxima(std::vector(groups, 9));
    const Slots into{totals.data()}, by{given.data()};
    run(sum, wf_reduce_args{.in = Slots{ones.data()},
                            .out = into,
                            .count = 2000,
                            .init = into,
                            .labels = by,
                            .group_count = groups});
    run(most, wf_reduce_args{.in = Slots{least.data()},
                             .out = Slots{maxima.data()},
                             .count = 2000,
                             .labels = by,
                             .group_count = groups});
    EXPECT_THAT(items_of<float>(download(totals.data(), 12)), testing::ElementsAre(6, 5, 2004))
        << groups;
    EXPECT_THAT(items_of<int>(download(maxima.data(), 12)),
                testing::ElementsAre(INT32_MIN, 9, INT32_MIN))
        << groups;
  }
}

TEST(GroupCases, BadInputIsRefused) {
  constexpr wf_status kInvalid = WF_ERROR_INVALID_ARGUMENT;
  const Iter held = pointer(WF_I32);
  const wf_iter* const ints = held.get();
  const wf_op* const plus = wf_op_builtin(WF_PLUS);
  const auto labelled = [&](const Iter& labels, uint32_t flags = 0) {
    return build_desc(wf_reduce_desc{.in = ints,
                                     .out = ints,
                                     .op = plus,
                                     .domain = WF_DOMAIN_LABELS,
                                     .labels = labels.get(),
                                     .flags = flags});
  };
  EXPECT_REFUSED(labelled(nullptr), kInvalid, "desc.labels");
  EXPECT_REFUSED(labelled(pointer(WF_F32)), WF_ERROR_TYPE_MISMATCH, "desc.labels");
  EXPECT_REFUSED(build_desc(wf_reduce_desc{.in = ints, .out = ints, .op = plus, .labels = ints}),
                 kInvalid, "WF_DOMAIN_LABELS");
  EXPECT_REFUSED(build_desc(wf_reduce_desc{.in = ints, .out = ints, .op = plus, .gather = ints}),
                 kInvalid, "desc.gather");
  EXPECT_REFUSED(build_desc(wf_reduce_desc{
                     .in = ints, .out = ints, .op = plus, .flags = WF_REDUCE_ALONG_AXIS}),
                 kInvalid, "only for segments or labels");
  EXPECT_REFUSED(
      build_desc(wf_scan_desc{.in = ints, .out = ints, .op = plus, .flags = WF_SCAN_ALONG_AXIS}),
      kInvalid, "only for segments");
  EXPECT_REFUSED(build_desc(wf_scan_desc{
                     .in = ints, .out = ints, .op = plus, .domain = WF_DOMAIN_AXES, .keys = ints}),
                 kInvalid, "desc.keys");

  const Slots in{fake_address()}, out{fake_address(1 << 20)};
  const View five(fake_address(1 << 21), {5});
  const Plan plan = labelled(view(type(WF_I32)));
  EXPECT_REFUSED(
      compute(plan,
              {.in = in, .out = out, .count = 4, .labels = Slots{five.get()}, .group_count = 2}),
      kInvalid, "args.labels[0] has the wrong shape");
  EXPECT_REFUSED(
      compute(plan,
              {.in = in, .out = in, .count = 5, .labels = Slots{five.get()}, .group_count = 2}),
      kInvalid, "overlaps");
  EXPECT_REFUSED(compute(plan, {.group_count = uint64_t{1} << 31}), WF_ERROR_LIMIT_EXCEEDED,
                 "args.group_count");
  const Shape shape{3, 4};
  EXPECT_REFUSED(compute(labelled(held, WF_REDUCE_ALONG_AXIS), {.shape = shape.data(), .rank = 2}),
                 kInvalid, "the one axis");
}

}  // namespace
}  // namespace client
