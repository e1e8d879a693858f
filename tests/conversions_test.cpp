// Items, accumulators and outputs of different types.
#include <complex>

#include "support/harness.h"

namespace client::conversions {
namespace {

using testing::ElementsAre;

struct Wide {
  float value;
  int64_t index;
};
struct Narrow {
  float value;
  int32_t index;
  bool operator==(const Narrow&) const = default;
};

Type wide_type() { return structure({type(WF_F32), type(WF_I64)}); }
Type narrow_type() { return structure({type(WF_F32), type(WF_I32)}); }

Op least() {
  return source_op("least", R"(
      struct Pair { float value; int index; };
      extern "C" __device__ void least(const Pair* a, const Pair* b, Pair* out) {
        *out = b->value < a->value ? *b : *a;
      })");
}

TEST(Conversions, ItemsAndInitialValuesConvertToTheAccumulator) {
  const Iter wide = pointer(wide_type()), narrow = pointer(narrow_type());
  const Plan fold = build({wide, narrow, least(), constant(wide_type())});
  const Plan scan = build_desc(wf_scan_desc{0, wide.get(), narrow.get(), least().get()});
  NEEDS_GPU();
  const Allocation items(std::vector<Wide>{{3, 0}, {1, 1}, {2, 2}});
  for (const auto& [init, expected] : {std::pair{Wide{9, 7}, Narrow{1, 1}}, {{0, 7}, {0, 7}}})
    EXPECT_EQ(reduce_range<Narrow>(fold, {items.data()}, 3, {.init = Slots{&init}}), expected);
  const Output result(3 * sizeof(Narrow));
  run(scan, wf_scan_args{0, Slots{items.data()}, Slots{result.data()}, 3});
  EXPECT_THAT(result.items<Narrow>(), ElementsAre(Narrow{3, 0}, Narrow{1, 1}, Narrow{1, 1}));
}

TEST(Conversions, HalvesAccumulateInFloatsAndComeOutAsHalves) {
  const Op add = source_op("add", R"(
      extern "C" __device__ void add(const float* a, const float* b, float* out) {
        out[0] = a[0] + b[0];
        out[1] = a[1] + b[1];
      })");
  const Plan plan = build({.in = zip({constant(type(WF_BF16)), constant(type(WF_F16))}),
                           .out = zip({pointer(WF_BF16), pointer(WF_BF16)}),
                           .op = add,
                           .accumulator = structure({type(WF_F32), type(WF_F32)})});
  NEEDS_GPU();
  const uint16_t above_one = 0x3f81, one = 0x3c00;
  const Output sums(4);
  run(plan, {0, Slots{&above_one, &one}, Slots{sums.data(), sums.data() + 2}, 100'000});
  // 100864 and 99840, the nearest to 100781.25 and 100000.
  EXPECT_THAT(sums.items<uint16_t>(), ElementsAre(0x47c5, 0x47c3));
}

TEST(Conversions, ConvertWhereverItemsAreWritten) {
  // The two have one size, so a copy of the bytes would go unnoticed by all but the values.
  struct Swapped {
    int32_t value;
    float index;
    bool operator==(const Swapped&) const = default;
  };
  const Iter from = pointer(narrow_type()), to = pointer(structure({type(WF_I32), type(WF_F32)}));
  const Iter count = pointer(WF_I32), flags = counting(type(WF_I32));
  const Plan copy = build_desc(wf_transform_desc{0, from.get(), to.get()});
  const Plan select =
      build_desc(wf_select_desc{0, from.get(), to.get(), count.get(), nullptr, flags.get()});
  const Plan unique = build_desc(wf_unique_desc{0, from.get(), to.get(), count.get()});
  const Plan sort = build_desc(wf_sort_desc{0, from.get(), to.get()});
  const Plan merge = build_desc(wf_merge_desc{0, from.get(), from.get(), to.get()});
  NEEDS_GPU();
  const Allocation items(std::vector<Narrow>{{1, 5}, {2, 6}});
  const Slots in{items.data()};
  const Output found(4);
  const int first_flag = 1;
  const auto expect_converted = [&](const Plan& plan, auto make_args) {
    const Output result(2 * sizeof(Swapped));
    make_args(plan, Slots{result.data()});
    EXPECT_THAT(result.items<Swapped>(), ElementsAre(Swapped{1, 5}, Swapped{2, 6}))
        << describe(plan)["algorithm"];
  };
  expect_converted(copy, [&](const Plan& plan, const Slots& out) {
    run(plan, wf_transform_args{0, in, out, 2});
  });
  expect_converted(select, [&](const Plan& plan, const Slots& out) {
    run(plan, wf_select_args{.in = in,
                             .out = out,
                             .out_count = Slots{found.data()},
                             .count = 2,
                             .flags = Slots{&first_flag}});
  });
  expect_converted(unique, [&](const Plan& plan, const Slots& out) {
    run(plan, wf_unique_args{0, in, out, Slots{found.data()}, 2});
  });
  expect_converted(sort, [&](const Plan& plan, const Slots& out) {
    run(plan, wf_sort_args{.keys = in, .out_keys = out, .count = 2});
  });
  expect_converted(merge, [&](const Plan& plan, const Slots& out) {
    run(plan, wf_merge_args{0, Slots{items.data() + sizeof(Narrow)}, in, out, 1, 1});
  });
}

TEST(Conversions, NestedOnesConvertAndOpaqueMembersKeepTheirBytes) {
  const Type from = structure({type(WF_I8), wide_type(), opaque<Narrow>()});
  const Type to = structure({type(WF_F32), narrow_type(), narrow_type()});
  const Plan plan = build_desc(wf_transform_desc{0, constant(from).get(), pointer(to).get()});
  NEEDS_GPU();
  const struct {
    int8_t first = -3;
    Wide second{0.5, 9};
    Narrow third{2.5, 4};
  } item;
  const Output result(size_of(to));
  run(plan, wf_transform_args{0, Slots{&item}, Slots{result.data()}, 1});
  EXPECT_THAT(result.items<float>(), ElementsAre(-3, 0.5, testing::_, 2.5, testing::_));
  EXPECT_THAT(result.items<int>(), ElementsAre(testing::_, testing::_, 9, testing::_, 4));
}

TEST(Conversions, MinMaxTakesAnInitialValueOfOtherMembers) {
  const Plan plan =
      build({pointer(WF_I32), pointer(narrow_type()), op(WF_MINMAX), constant(wide_type())});
  NEEDS_GPU();
  const Wide init{-7, 2};
  EXPECT_EQ(
      reduce_range<Narrow>(plan, {Allocation(std::vector{3, 1}).data()}, 2, {.init = Slots{&init}}),
      (Narrow{-7, 3}));
}

TEST(Conversions, EveryMemberMustHaveOneToConvertTo) {
  for (const Type& from : {structure({type(WF_F32)}), structure({type(WF_COMPLEX64), type(WF_I32)}),
                           structure({narrow_type(), type(WF_I32)})}) {
    EXPECT_REFUSED(build({pointer(from), pointer(narrow_type()), least()}), WF_ERROR_TYPE_MISMATCH,
                   "does not convert to {f32, i32}");
  }
}

TEST(Conversions, WhatAnOperatorLeavesUnwrittenIsZero) {
  const Op spread = source_op("spread", R"(
      struct Pair { float value; long long index; };
      extern "C" __device__ void spread(const int* a, Pair* out) { out->index = *a; })");
  const Plan plan = build_desc(
      wf_transform_desc{0, counting(type(WF_I32)).get(), pointer(wide_type()).get(), spread.get()});
  NEEDS_GPU();
  const int first = 5;
  const Output result(2 * sizeof(Wide));
  run(plan, wf_transform_args{0, Slots{&first}, Slots{result.data()}, 2});
  EXPECT_THAT(result.items<int64_t>(), ElementsAre(0, 5, 0, 6));
}

TEST(WideHistogram, NanosecondTimestampsFindTheirBins) {
  const Iter longs = pointer(WF_I64);
  wf_histogram_desc desc{.in = longs.get(), .out = longs.get(), .flags = WF_HISTOGRAM_CLOSED};
  const Plan even = build_desc(desc);
  desc.edges = longs.get();
  desc.binning = WF_BINS_EDGES;
  const Plan given = build_desc(desc);
  NEEDS_GPU();
  // A double cannot tell any of these from its neighbour.
  for (const auto& [lower, width] :
       {std::pair{int64_t{0}, (int64_t{1} << 53) + 2}, {1'700'000'000'000'000'001, 6}}) {
    const int64_t middle = lower + width / 2, upper = lower + width;
    const Allocation samples(
        std::vector{lower - 1, lower, middle - 1, middle, upper - 1, upper, upper + 1});
    const Allocation edges(std::vector{lower, middle, upper});
    const Output counts(32);
    run(even, wf_histogram_args{.in = Slots{samples.data()},
                                .out = Slots{counts.data()},
                                .count = 7,
                                .bin_count = 2,
                                .lower = &lower,
                                .upper = &upper});
    run(given, wf_histogram_args{.in = Slots{samples.data()},
                                 .out = Slots{counts.data() + 16},
                                 .count = 7,
                                 .bin_count = 2,
                                 .edges = Slots{edges.data()}});
    EXPECT_THAT(counts.items<int64_t>(), ElementsAre(2, 3, 2, 3));
  }
}

template <class Sample, class Weight, class Total>
void expect_weighted_counts(wf_type_kind sample, wf_type_kind weight, wf_type_kind total,
                            uint64_t bins, Weight (*weight_of)(int)) {
  const Plan plan = build_desc(wf_histogram_desc{.in = pointer(sample).get(),
                                                 .out = pointer(total).get(),
                                                 .weights = pointer(weight).get(),
                                                 .binning = WF_BINS_INDEX});
  if (!has_gpu()) return;
  Random random(bins);
  const auto samples = random_items<Sample>(random, 9000, 0, static_cast<int64_t>(bins) - 1);
  std::vector<Weight> weights;
  std::vector<Total> expected(bins);
  for (const Sample bin : samples)
    expected[bin] += weights.emplace_back(weight_of(static_cast<int>(weights.size())));
  const Output result(bins * sizeof(Total));
  run(plan, wf_histogram_args{.in = Slots{Allocation(samples).data()},
                              .out = Slots{result.data()},
                              .count = samples.size(),
                              .bin_count = bins,
                              .weights = Slots{Allocation(weights).data()}});
  EXPECT_EQ(result.items<Total>(), expected) << bins << " bins";
}

TEST(WideHistogram, ComplexWeights) {
  using Complex = std::complex<float>;
  const auto weight =
      +[](int i) { return Complex(static_cast<float>(i % 3), static_cast<float>(i % 7) - 3); };
  // Counted by value, by bin in shared memory, and in global memory.
  expect_weighted_counts<uint8_t, Complex, Complex>(WF_U8, WF_COMPLEX64, WF_COMPLEX64, 200, weight);
  for (const uint64_t bins : {50, 4000})
    expect_weighted_counts<int, Complex, std::complex<double>>(WF_I32, WF_COMPLEX64, WF_COMPLEX128,
                                                               bins, weight);
  EXPECT_REFUSED(build_desc(wf_histogram_desc{0, pointer(WF_F32).get(), pointer(WF_F64).get(),
                                              pointer(WF_COMPLEX64).get()}),
                 WF_ERROR_TYPE_MISMATCH, "does not convert to f64");
  NEEDS_GPU();
}

TEST(WideHistogram, AnUnsignedSumStaysPositive) {
  const auto weight = +[](int i) { return uint64_t{i == 0} << 63; };
  expect_weighted_counts<int, uint64_t, double>(WF_I32, WF_U64, WF_F64, 2, weight);
  NEEDS_GPU();
}

}  // namespace
}  // namespace client::conversions
