// Reduce-then-map: particular operators and iterators, the ways to run it, and what it refuses.
#include <cmath>
#include <numeric>

#include "support/harness.h"
#include "support/softmax.h"

namespace client {
namespace {

// A matrix whose lines run along `axis`.
struct Matrix {
  std::array<int64_t, 2> shape;
  int32_t axis;

  int64_t items() const { return shape[0] * shape[1]; }
  wf_reduce_map_args args(const Slots& in, const Slots& out) const {
    return {.struct_size = sizeof(wf_reduce_map_args),
            .in = in,
            .out = out,
            .shape = shape.data(),
            .axes = &axis,
            .rank = 2,
            .axis_count = 1};
  }
};

// For a warp, a block, a cluster and passes; and columns on the chip and off it.
constexpr std::array<Matrix, 6> kEveryWay{{{{500, 33}, 1},
                                           {{3, 5001}, 1},
                                           {{2, 30'001}, 1},
                                           {{1, 500'000}, 1},
                                           {{60, 70}, 0},
                                           {{9000, 9}, 0}}};

std::vector<float> logits(const Matrix& matrix, int seed) {
  Random random(seed);
  return random_items<float>(random, matrix.items(), -20, 20);
}

void expect_softmax(const Matrix& matrix, const std::vector<float>& items,
                    const std::vector<float>& found) {
  const auto line = [&](int64_t i) {
    return matrix.axis == 1 ? i / matrix.shape[1] : i % matrix.shape[1];
  };
  std::vector<double> totals(matrix.shape[1 - matrix.axis]);
  for (int64_t i = 0; i < matrix.items(); ++i) totals[line(i)] += std::exp(double{items[i]});
  for (int64_t i = 0; i < matrix.items(); ++i)
    ASSERT_NEAR(found[i] * totals[line(i)] / std::exp(double{items[i]}), 1, 2e-6) << i;
}

TEST(ReduceMapCases, InPlaceGivesTheSameBits) {
  const Plan plan = build_desc(Softmax(WF_DOMAIN_AXES).desc());
  NEEDS_GPU();
  for (const Matrix& matrix : kEveryWay) {
    const std::vector<float> items = logits(matrix, 1);
    const Allocation data(items);
    const Output apart(4 * items.size());
    run(plan, matrix.args({data.data()}, {apart.data()}));
    expect_softmax(matrix, items, apart.items<float>());
    run(plan, matrix.args({data.data()}, {data.data()}));
    EXPECT_EQ(first_difference(download(data.data(), 4 * items.size()), apart.bytes(), 4), -1);
  }
}

TEST(ReduceMapCases, AGraphReplaysIt) {
  const Plan plan = build_desc(Softmax(WF_DOMAIN_AXES).desc());
  NEEDS_GPU();
  for (const Matrix& matrix : kEveryWay) {
    const Allocation data(logits(matrix, 1));
    const Output result(4 * matrix.items());
    run_twice_as_graph(plan, matrix.args({data.data()}, {result.data()}), data, logits(matrix, 2));
    expect_softmax(matrix, logits(matrix, 2), result.items<float>());
  }
}

TEST(ReduceMapCases, AClusterAndPassesGiveTheSameBits) {
  const Softmax softmax(WF_DOMAIN_AXES);
  const Plan usual = build_desc(softmax.desc());
  const Plan passes =
      build_desc(softmax.desc(), R"({"long_lines": {"most_cluster": 1, "most_slice_kib": 32}})");
  const Matrix matrix{{2, 70'001}, 1};
  const auto reads = [&](const Plan& plan) {
    const Slots slots{fake_address()};
    const wf_reduce_map_args args = matrix.args(slots, slots);
    const char* text = nullptr;
    check(wf_reduce_map_explain(plan.get(), &args, &text));
    return nlohmann::json::parse(text)["reads"];
  };
  EXPECT_EQ(reads(usual), default_arch() >= 90 ? 1 : 3);
  EXPECT_EQ(reads(passes), 3);
  NEEDS_GPU();
  const Allocation data(logits(matrix, 1));
  const Output first(4 * matrix.items()), second(4 * matrix.items());
  run(usual, matrix.args({data.data()}, {first.data()}));
  run(passes, matrix.args({data.data()}, {second.data()}));
  EXPECT_EQ(first_difference(first.bytes(), second.bytes(), 4), -1);
}

TEST(ReduceMapCases, WrongOffsetsWriteNothingOutOfBounds) {
  const Plan plan = build_desc(Softmax(WF_DOMAIN_SEGMENTS).desc());
  NEEDS_GPU();
  constexpr int64_t kItems = 40'000;
  Random random(1);
  const Allocation data(std::vector<float>(kItems, 1));
  for (const int segments : {1, 7, 40}) {
    const Allocation offsets(random_items<int64_t>(random, segments + 1, -kItems, 2 * kItems));
    const Output result(4 * kItems);
    run(plan, wf_reduce_map_args{.in = Slots{data.data()},
                                 .out = Slots{result.data()},
                                 .count = kItems,
                                 .offsets = Slots{offsets.data()},
                                 .segment_count = static_cast<uint64_t>(segments)});
    EXPECT_NO_THROW(result.bytes());
  }
}

TEST(ReduceMapCases, EveryOperatorHasItsOwnState) {
  const char* const source = R"(extern "C" {
      void scale(const int* k, const int* x, int* out) { *out = *x * *k; }
      void modulo(const int* m, const int* a, const int* b, int* out) { *out = (*a + *b) % *m; }
      void shift(const int* k, const int* x, const int* first, int* out) { *out = *x + *first + *k; }
      void size(const int* k, const long long* length, const int (*r)[2], int* out) { *out = *length * *k + (*r)[1]; }
      })";
  const Type word = type(WF_I32);
  const auto stateful = [&](const char* name) { return source_op(name, source, 0, word); };
  const Op scale = stateful("scale"), modulo = stateful("modulo"), shift = stateful("shift"),
           size = stateful("size");
  const wf_stage first{sizeof first, modulo.get(), scale.get()},
      second{sizeof second, wf_op_builtin(WF_MAX), shift.get()};
  const std::array stages{&first, &second};
  const Iter numbers = counting(word), words = pointer(word);
  const Plan plan = build_desc(wf_reduce_map_desc{.in = numbers.get(),
                                                  .stages = stages.data(),
                                                  .stage_count = 2,
                                                  .out = words.get(),
                                                  .map = shift.get(),
                                                  .line_out = words.get(),
                                                  .line_map = size.get()});
  NEEDS_GPU();
  const int one = 1, modulus = 7, factor = 3, offset = 100, last = 1000, weight = 10'000;
  const Output items(4 * sizeof(int)), line(sizeof(int));
  run(plan, wf_reduce_map_args{.in = Slots{&one},
                               .out = Slots{items.data()},
                               .line_out = Slots{line.data()},
                               .count = 4,
                               .stages = Slots{&modulus, &factor, &offset},
                               .map_state = &last,
                               .line_map_state = &weight});
  // The first result is (3 + 6 + 9 + 12) % 7.
  EXPECT_THAT(items.items<int>(), testing::ElementsAre(1003, 1004, 1005, 1006));
  EXPECT_EQ(line.item<int>(), 40'106);
}

TEST(ReduceMapCases, LargeItems) {
  using Large = std::array<uint32_t, 75>;
  const char* const source = R"(struct Large { unsigned words[75]; }; extern "C" {
      void add(const Large* a, const Large* b, Large* out) { for (int i = 0; i < 75; ++i) out->words[i] = a->words[i] + b->words[i]; }
      })";
  const Op add = source_op("add", source);
  const wf_stage sum{sizeof sum, add.get()};
  const wf_stage* const stages = &sum;
  const Iter larges = pointer(opaque<Large>());
  const Plan plan = build_desc(wf_reduce_map_desc{.in = larges.get(),
                                                  .stages = &stages,
                                                  .stage_count = 1,
                                                  .domain = WF_DOMAIN_AXES,
                                                  .out = larges.get(),
                                                  .map = add.get()});
  NEEDS_GPU();
  Random random(1);
  for (const Matrix& matrix : {Matrix{{300, 5}, 1}, {{2, 400}, 1}, {{1, 6000}, 1}, {{500, 3}, 0}}) {
    const auto words = random_items<uint32_t>(random, matrix.items() * 75, 0, 999);
    const auto place = [&](size_t i) {
      return (matrix.axis == 1 ? i / 75 / matrix.shape[1] : i / 75 % matrix.shape[1]) * 75 + i % 75;
    };
    std::vector<uint32_t> sums(words.size()), wanted = words;
    for (size_t i = 0; i < words.size(); ++i) sums[place(i)] += words[i];
    for (size_t i = 0; i < words.size(); ++i) wanted[i] += sums[place(i)];
    const Output result(4 * words.size());
    run(plan, matrix.args({Allocation(words).data()}, {result.data()}));
    EXPECT_EQ(first_difference(result.bytes(), padded(wanted, wanted.size()), sizeof(Large)), -1);
  }
}

TEST(ReduceMapCases, FourBillionItems) {
  const Op differs = source_op("differs", R"(struct Item { unsigned char x; long long position; };
      extern "C" void differs(const Item* a, const unsigned long long* sum, unsigned char* out) { *out = *sum - a->position; })");
  const Type wide = type(WF_U64);
  const wf_stage sum{sizeof sum, wf_op_builtin(WF_PLUS), nullptr, wide.get()};
  const wf_stage* const stages = &sum;
  const Iter bytes = pointer(WF_U8), total = pointer(wide);
  const Plan plan = build_desc(wf_reduce_map_desc{.in = bytes.get(),
                                                  .stages = &stages,
                                                  .stage_count = 1,
                                                  .out = bytes.get(),
                                                  .map = differs.get(),
                                                  .line_out = total.get()});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  const Output result(8);
  run(plan, wf_reduce_map_args{.in = Slots{data.data()},
                               .out = Slots{data.data()},
                               .line_out = Slots{result.data()},
                               .count = kHugeCount});
  EXPECT_EQ(result.item<uint64_t>(), kHugeCount);
  EXPECT_EQ(download(data.data() + kHugeCount - 3, 3), (Bytes{3, 2, 1}));
}

TEST(ReduceMapCases, BadDescsAreRefused) {
  const Softmax softmax(WF_DOMAIN_AXES);
  const auto changed = [&](const auto& change) {
    wf_reduce_map_desc desc = softmax.desc();
    change(desc);
    build_desc(desc);
  };
  const wf_stage* const top = softmax.desc().stages[0];
  const std::array five{top, top, top, top, top};
  EXPECT_REFUSED(changed([&](auto& desc) { desc.stages = five.data(), desc.stage_count = 5; }),
                 WF_ERROR_LIMIT_EXCEEDED, "5 stages, but there must be 1 to 4");
  EXPECT_REFUSED(changed([](auto& desc) { desc.stage_count = 0; }), WF_ERROR_INVALID_ARGUMENT,
                 "0 stages");
  EXPECT_REFUSED(changed([](auto& desc) { desc.stages = nullptr; }), WF_ERROR_INVALID_ARGUMENT,
                 "desc.stages");
  EXPECT_REFUSED(changed([](auto& desc) { desc.map = nullptr; }), WF_ERROR_INVALID_ARGUMENT,
                 "desc.out is set, but desc.map is null");
  EXPECT_REFUSED(changed([](auto& desc) { desc.out = nullptr; }), WF_ERROR_INVALID_ARGUMENT,
                 "both null");
  EXPECT_REFUSED(changed([](auto& desc) { desc.map = wf_op_builtin(WF_PLUS); }),
                 WF_ERROR_INVALID_ARGUMENT, "not a device function");
  // The map reads two results, and so does the second stage that takes it.
  EXPECT_REFUSED(changed([](auto& desc) { desc.stage_count = 1; }), WF_ERROR_COMPILE,
                 "the result of a later stage");
  const wf_stage early{sizeof early, top->op, softmax.desc().map};
  const std::array stages{top, &early};
  EXPECT_REFUSED(changed([&](auto& desc) { desc.stages = stages.data(); }), WF_ERROR_COMPILE,
                 "the result of a later stage");
}

TEST(ReduceMapCases, SideInputsOfTheWrongShapeAreRefused) {
  const Iter views = view(type(WF_F32));
  const Softmax softmax(WF_DOMAIN_AXES);
  wf_reduce_map_desc desc = softmax.desc();
  desc.per_position = desc.per_line = views.get();
  const Plan plan = build_desc(desc);
  const auto with = [&](const std::vector<int64_t>& by_position,
                        const std::vector<int64_t>& by_line) {
    const View first(fake_address(1 << 20), by_position), second(fake_address(2 << 20), by_line);
    const Slots slots{fake_address()}, positions{first.get()}, lines{second.get()};
    wf_reduce_map_args args = kEveryWay[0].args(slots, slots);
    args.per_position = positions;
    args.per_line = lines;
    compute(plan, args);
  };
  EXPECT_REFUSED(with({500}, {500}), WF_ERROR_INVALID_ARGUMENT, "args.per_position");
  EXPECT_REFUSED(with({1, 33}, {33}), WF_ERROR_INVALID_ARGUMENT, "args.per_line");
}

TEST(Float8, ConvertsToTheNearestAndSortsByValue) {
  struct Format {
    wf_type_kind kind;
    Bytes codes, sorted;
  };
  const std::vector<float> values{1, -448, 0.001953125F, 1.0625F, 1.1875F, 1e9F, -0.0F};
  for (const Format& format : {Format{WF_F8E4M3,
                                      {0x38, 0xfe, 0x01, 0x38, 0x3a, 0x7f, 0x80},
                                      {0xfe, 0x80, 0x01, 0x38, 0x38, 0x3a, 0x7f}},
                               Format{WF_F8E5M2,
                                      {0x3c, 0xdf, 0x18, 0x3c, 0x3d, 0x7c, 0x80},
                                      {0xdf, 0x80, 0x18, 0x3c, 0x3c, 0x3d, 0x7c}}}) {
    const Iter floats = pointer(WF_F32), narrow = pointer(format.kind);
    const Plan convert = build_desc(wf_transform_desc{0, floats.get(), narrow.get()});
    const Plan sort = build_desc(wf_sort_desc{0, narrow.get(), narrow.get()});
    NEEDS_GPU();
    const Output codes(values.size()), sorted(values.size());
    run(convert,
        wf_transform_args{0, Slots{Allocation(values).data()}, Slots{codes.data()}, values.size()});
    EXPECT_EQ(codes.bytes(), format.codes);
    run(sort,
        wf_sort_args{
            .keys = Slots{codes.data()}, .out_keys = Slots{sorted.data()}, .count = values.size()});
    EXPECT_EQ(sorted.bytes(), format.sorted);
  }
}

}  // namespace
}  // namespace client
