// Whole-range reduce against a CPU reference.
#include <fmt/format.h>

#include <numeric>

#include "support/reducers.h"
#include "support/values.h"

namespace client {
namespace {

// Reduces `count` random items that start `offset` bytes into their allocation.
void expect_reference(const Reducer& r, const Plan& plan, Random& random, int64_t count,
                      size_t offset = 0) {
  Bytes items = r.draw(random, count);
  const std::optional<Bytes> expected = r.fold(items);
  items.insert(items.begin(), offset, 0);
  const Allocation data(items);
  const Output result(r.out_size());
  const Slots in{data.data() + offset};
  const Slots out{result.data()};
  const wf_reduce_args args{.in = in, .out = out, .count = static_cast<uint64_t>(count)};
  if (!expected) {
    EXPECT_REFUSED(run(plan, args), WF_ERROR_INVALID_ARGUMENT, "empty");
    return;
  }
  run(plan, args);
  ASSERT_EQ(result.bytes(), *expected) << count << " items at offset " << offset;
}

FOR_EVERY_REDUCER(Range);

TEST_P(Range, AgreesWithTheReferenceAtEverySize) {
  const Reducer& r = GetParam();
  const Plan plan = build({pointer(r.in), pointer(r.out), r.op()});
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plan, random, r.most_items(20'000'000))) {
    const size_t offset = r.in_size() * uniform(random, 0, 1) * uniform(random, 0, 15);
    ASSERT_NO_FATAL_FAILURE(expect_reference(r, plan, random, count, offset));
  }
}

TEST(RangeCases, BytesAtEveryOffset) {
  const Reducer& r = reducer("sum_i8_into_i64");
  const Plan plan = build({pointer(r.in), pointer(r.out), r.op()});
  NEEDS_GPU();
  for (size_t offset = 0; offset < 16; ++offset) {
    Random random(2);
    expect_reference(r, plan, random, 1000, offset);
  }
}

TEST(RangeCases, OverriddenPoliciesGiveTheSameResult) {
  const Reducer& r = reducer("affine");
  std::vector<Plan> plans;
  for (const auto [threads, items, vector, waves] :
       {std::array{32, 1, 1, 1}, {96, 6, 2, 3}, {1024, 4, 4, 64}}) {
    plans.push_back(build({.in = pointer(r.in),
                           .out = pointer(r.out),
                           .op = r.op(),
                           .policy = fmt::format(R"({{"reduce": {{"threads_per_block": {},
                               "items_per_thread": {}, "vec_size": {}, "waves": {}}}}})",
                                                 threads, items, vector, waves)}));
  }
  NEEDS_GPU();
  Random random(3);
  for (const Plan& plan : plans) {
    for (const int64_t count : {1, 1000, 300'001}) expect_reference(r, plan, random, count);
  }
}

TEST(RangeCases, MoreThanFourBillionItems) {
  const Plan sum = build({pointer(WF_U8), pointer(WF_U64), op(WF_PLUS)});
  const Plan argmax = build({pointer(WF_U8), pointer(WF_I64), op(WF_ARGMAX)});
  const Plan ordered = build({counting(type(WF_U64)), pointer(WF_U64), lto_op("add_u64")});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  check_cuda(cudaMemset(data.data() + kHugeCount - 100, 7, 1));
  EXPECT_EQ(reduce_range<uint64_t>(sum, {data.data()}, kHugeCount), kHugeCount + 6);
  EXPECT_EQ(reduce_range<uint64_t>(argmax, {data.data()}, kHugeCount), kHugeCount - 100);
  const uint64_t first = 0;
  EXPECT_EQ(reduce_range<uint64_t>(ordered, {&first}, kHugeCount),
            (kHugeCount - 1) / 2 * kHugeCount);
}

TEST(RangeCases, IntegersSumIntoAFloat) {
  const Plan plan = build({pointer(WF_I32), pointer(WF_F32), op(WF_PLUS)});
  NEEDS_GPU();
  EXPECT_EQ(reduce_range<float>(plan, {Allocation(std::vector{1, 2, 3}).data()}, 3), 6.0F);
}

TEST(RangeCases, TheAccumulatorIsIndependentOfTheOutput) {
  const Plan plan = build({.in = pointer(WF_F32),
                           .out = pointer(WF_F32),
                           .op = op(WF_PLUS),
                           .accumulator = type(WF_F64)});
  NEEDS_GPU();
  const Allocation data(std::vector{1e10F, 1.0F, -1e10F});
  EXPECT_EQ(reduce_range<float>(plan, {data.data()}, 3), 1.0F);
}

TEST(RangeCases, HalvesAccumulateInFloat) {
  const Plan half = build({constant(type(WF_F16)), pointer(WF_F16), op(WF_PLUS)});
  const Plan bfloat = build({constant(type(WF_BF16)), pointer(WF_BF16), op(WF_PLUS)});
  NEEDS_GPU();
  const uint16_t half_one = 0x3c00;
  const uint16_t bfloat_one = 0x3f80;
  EXPECT_EQ(reduce_range<uint16_t>(half, {&half_one}, 10'000), 0x70e2);
  EXPECT_EQ(reduce_range<uint16_t>(bfloat, {&bfloat_one}, 10'000), 0x461c);
}

TEST(RangeCases, StructItemsFoldIntoAnotherStruct) {
  struct Best {
    float value;
    int32_t index;
  };
  const std::string source = R"(
      struct Item { float value; long long index; };
      struct Best { float value; int index; };
      extern "C" __device__ void narrow(const Item* a, Best* out) { *out = {a->value, int(a->index)}; }
      extern "C" __device__ void least(const Best* a, const Best* b, Best* out) {
        *out = b->value < a->value ? *b : *a;
      })";
  const Iter items = zip({pointer(WF_F32), counting(type(WF_I64))});
  const Plan plan = build({transform(items, source_op("narrow", source), opaque<Best>()),
                           pointer(opaque<Best>()), source_op("least", source)});
  NEEDS_GPU();
  const int64_t first = 0;
  const auto best =
      reduce_range<Best>(plan, {Allocation(std::vector{3.F, 1.F, 2.F}).data(), &first}, 3);
  EXPECT_EQ(best.value, 1.0F);
  EXPECT_EQ(best.index, 1);
}

TEST(RangeCases, TheInitialValueComesFirstAndOnce) {
  const Type t = opaque<Affine>();
  const Plan host = build({pointer(t), pointer(t), lto_op("compose_affine"), constant(t)});
  const Plan device = build({pointer(t), pointer(t), lto_op("compose_affine"),
                             make_iter(wf_iter_device_constant_create, t.get())});
  NEEDS_GPU();
  const Affine initial{5, 11};
  const Allocation on_device(std::vector{initial});
  Random random(4);
  for (const size_t count : {0, 1, 513, 200'000}) {
    const auto items = items_of<Affine>(reducer("affine").draw(random, count));
    const Affine expected =
        std::accumulate(items.begin(), items.end(), initial, std::multiplies<>());
    const Allocation data(items);
    EXPECT_EQ(reduce_range<Affine>(host, {data.data()}, count, {.init = Slots{&initial}}),
              expected);
    EXPECT_EQ(reduce_range<Affine>(device, {data.data()}, count, {.init = Slots{on_device.data()}}),
              expected);
  }
}

TEST(RangeCases, FloatSumsRepeatWhereverTheItemsLie) {
  const Plan plan = build({pointer(WF_F32), pointer(WF_F32), op(WF_PLUS)});
  NEEDS_GPU();
  Random random(5);
  std::vector<float> items(3'000'001);
  for (float& item : items) item = std::normal_distribution<float>()(random);
  const uint64_t count = items.size();
  const auto first = reduce_range<uint32_t>(plan, {Allocation(items).data()}, count);
  for (size_t offset = 1; offset < 4; ++offset) {
    items.insert(items.begin(), 0);
    EXPECT_EQ(reduce_range<uint32_t>(plan, {Allocation(items).data() + 4 * offset}, count), first);
  }
}

TEST(RangeCases, TheOutputGoesThroughAStatefulTransform) {
  const Plan plan = build({pointer(WF_F64), scaled_output(), op(WF_PLUS)});
  NEEDS_GPU();
  const double factor = 0.1;
  EXPECT_EQ(reduce_range<double>(plan, {Allocation(std::vector(10, 4.0)).data()}, 10, {}, &factor),
            4.0);
}

TEST(RangeCases, TheOperatorSeesNoPadding) {
  const Plan plan = build({pointer(WF_I32), pointer(WF_I32), trapping_sum()});
  NEEDS_GPU();
  const Allocation ones(std::vector(100'001, 1));
  for (const int count : {1, 1000, 100'001})
    EXPECT_EQ(reduce_range<int>(plan, {ones.data()}, count), count);
}

TEST(RangeCases, IndicesCanStartAtOne) {
  const Plan plan = build({.in = pointer(WF_I32),
                           .out = pointer(WF_I32),
                           .op = op(WF_ARGMIN),
                           .index_flags = WF_INDEX_BASE_1});
  NEEDS_GPU();
  EXPECT_EQ(reduce_range<int32_t>(plan, {Allocation(std::vector{3, 1, 2, 1}).data()}, 4), 2);
}

}  // namespace
}  // namespace client
