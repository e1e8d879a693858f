// Each kind of iterator, seen through a reduce.
#include <numeric>

#include "support/reducers.h"
#include "support/values.h"

namespace client {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

// A reduce over no axes copies its input to its output, item by item.
Plan copier(const Iter& in, const Iter& out) {
  return build({.in = in, .out = out, .op = op(WF_PLUS), .domain = WF_DOMAIN_AXES});
}

void copy(const Plan& plan, const Slots& in, const Slots& out, int64_t count) {
  wf_reduce_args args{.in = in, .out = out, .shape = &count, .rank = 1};
  set_axes(args, {});
  run(plan, args);
}

template <class T = int>
std::vector<T> read(const Plan& plan, const Slots& in, int64_t count) {
  const Output result(count * sizeof(T));
  copy(plan, in, {result.data()}, count);
  return result.items<T>();
}

TEST(Iterators, Counting) {
  const Plan integers = copier(counting(type(WF_I32)), pointer(WF_I32));
  const Plan reals = copier(counting(type(WF_F64)), pointer(WF_F64));
  NEEDS_GPU();
  const int first = -1;
  const double half = 0.5;
  EXPECT_THAT(read(integers, {&first}, 3), ElementsAre(-1, 0, 1));
  EXPECT_THAT(read<double>(reals, {&half}, 2), ElementsAre(0.5, 1.5));
}

TEST(Iterators, ReverseInAndOut) {
  const Iter reversed = make_iter(wf_iter_reverse_create, pointer(WF_I32).get());
  const Plan reads = copier(reversed, pointer(WF_I32));
  const Plan writes = copier(pointer(WF_I32), reversed);
  NEEDS_GPU();
  const int64_t count = 3;
  const Allocation data(std::vector{1, 2, 3});
  EXPECT_THAT(read(reads, {&count, data.data()}, 3), ElementsAre(3, 2, 1));
  const Output result(12);
  copy(writes, {data.data()}, {&count, result.data()}, 3);
  EXPECT_THAT(result.items<int>(), ElementsAre(3, 2, 1));
}

TEST(Iterators, PermutationGathersAndScatters) {
  const Iter permuted =
      make_iter(wf_iter_permutation_create, pointer(WF_I32).get(), pointer(WF_U8).get());
  const Plan gathers = copier(permuted, pointer(WF_I32));
  const Plan scatters = copier(pointer(WF_I32), permuted);
  NEEDS_GPU();
  const Allocation data(std::vector{10, 20, 30});
  const Allocation indices(Bytes{2, 0, 1});
  EXPECT_THAT(read(gathers, {data.data(), indices.data()}, 3), ElementsAre(30, 10, 20));
  const Output result(12);
  copy(scatters, {data.data()}, {result.data(), indices.data()}, 3);
  EXPECT_THAT(result.items<int>(), ElementsAre(20, 30, 10));
}

TEST(Iterators, ShuffleIsAPermutationThatFollowsItsSeed) {
  const Plan plan = copier(make_iter(wf_iter_shuffle_create, type(WF_I32).get()), pointer(WF_I32));
  NEEDS_GPU();
  const auto shuffled = [&](int64_t count, uint64_t seed) {
    const std::array<uint64_t, 2> state{static_cast<uint64_t>(count), seed};
    return read(plan, {state.data()}, count);
  };
  for (const int count : {1, 2, 256, 257, 70'001}) {
    std::vector<int> items = shuffled(count, 1);
    std::vector<int> sorted(count);
    std::iota(sorted.begin(), sorted.end(), 0);
    std::ranges::sort(items);
    EXPECT_EQ(items, sorted);
  }
  EXPECT_EQ(shuffled(1000, 1), shuffled(1000, 1));
  EXPECT_NE(shuffled(1000, 1), shuffled(1000, 2));
}

TEST(Iterators, EveryCacheModifier) {
  std::vector<Plan> plans;
  for (wf_cache_modifier modifier = WF_LOAD_READ_ONLY; modifier <= WF_LOAD_VOLATILE; ++modifier) {
    plans.push_back(build({make_iter(wf_iter_cache_modified_create, type(WF_I32).get(), modifier),
                           pointer(WF_I32), op(WF_PLUS)}));
  }
  NEEDS_GPU();
  const Allocation data(std::vector(50'001, 3));
  for (const Plan& plan : plans) EXPECT_EQ(reduce_range<int>(plan, {data.data()}, 50'001), 150'003);
}

TEST(Iterators, AZipOutputCanDiscardAMember) {
  const Iter dropped = make_iter(wf_iter_discard_create, type(WF_I32).get());
  const Plan plan = build({pointer(WF_I32), zip({dropped, pointer(WF_I16)}), op(WF_MINMAX)});
  NEEDS_GPU();
  EXPECT_EQ(reduce_range<int16_t>(plan, {Allocation(std::vector{4, 9, -2}).data()}, 3), 9);
}

TEST(Iterators, ADotProductOfMixedTypesAndAlignments) {
  const Iter products =
      transform(zip({pointer(WF_I8), pointer(WF_F32)}), op(WF_TIMES), type(WF_F64));
  const Plan plan = build({products, pointer(WF_F64), op(WF_PLUS)});
  NEEDS_GPU();
  Random random(1);
  const auto a = items_of<int8_t>(reducer("sum_i8_into_i64").draw(random, 100'003));
  const auto b = items_of<float>(reducer("sum_f32").draw(random, 100'003));
  for (const int skew : {0, 1}) {
    EXPECT_EQ(
        reduce_range<double>(plan, {Allocation(a).data() + skew, Allocation(b).data()}, 100'002),
        std::inner_product(b.begin(), b.end() - 1, a.begin() + skew, 0.0));
  }
}

TEST(Iterators, FourMomentsInOnePass) {
  const Plan plan = build({transform(pointer(WF_F32), lto_op("moments_of"), opaque<Moments>()),
                           pointer(opaque<Moments>()), lto_op("add_moments", WF_OP_COMMUTATIVE)});
  NEEDS_GPU();
  Random random(2);
  const auto items = items_of<float>(reducer("sum_f32").draw(random, 200'001));
  const auto found = reduce_range<Moments>(plan, {Allocation(items).data()}, items.size());
  EXPECT_EQ(found.low, -7);
  EXPECT_EQ(found.high, 7);
  EXPECT_EQ(found.sum, std::accumulate(items.begin(), items.end(), 0.0));
  EXPECT_EQ(found.squares, std::inner_product(items.begin(), items.end(), items.begin(), 0.0));
}

TEST(Iterators, AViewIsReadInRowMajorOrder) {
  const Type t = opaque<Affine>();
  const Plan plan = build({view(t), pointer(t), lto_op("compose_affine")});
  NEEDS_GPU();
  Random random(3);
  const auto items = items_of<Affine>(reducer("affine").draw(random, 101 * 203UL));
  const Allocation data(items);
  Affine by_columns{1, 0};
  for (size_t i = 0; i < items.size(); ++i)
    by_columns = by_columns * items[i % 101 * 203 + i / 101];
  EXPECT_EQ(reduce_range<Affine>(plan, {View(data.data(), {203, 101}, {8, 8 * 203L}).get()},
                                 items.size()),
            by_columns);
  EXPECT_EQ(reduce_range<Affine>(plan, {View(data.data(), {101, 203}).get()}, items.size()),
            std::accumulate(items.begin(), items.end(), Affine{1, 0}, std::multiplies<>()));
}

TEST(Iterators, CustomInAndOut) {
  struct Stepper {
    char* at;
    int64_t step;
  };
  const std::string source = R"(
      struct Stepper { int* at; long long step; };
      extern "C" __device__ void advance(Stepper* s, const long long* n) { s->at += s->step * *n; }
      extern "C" __device__ void get(const Stepper* s, int* item) { *item = *s->at; }
      extern "C" __device__ void put(Stepper* s, const int* item) { *s->at = *item; })";
  const Type state = opaque<Stepper>();
  const std::array ops{source_op("advance", source), source_op("get", source),
                       source_op("put", source)};
  const wf_custom_iter_desc desc{
      sizeof desc, wf_type_builtin(WF_I32), state.get(), ops[0].get(), ops[1].get(), ops[2].get()};
  const Iter stepping = make_iter(wf_iter_custom_create, &desc);
  const Plan plan = copier(stepping, stepping);
  NEEDS_GPU();
  const Allocation data(std::vector{1, 2, 3, 4, 5});
  const Output result(12);
  const Stepper from{data.data(), 2};
  const Stepper to{result.data() + 8, -1};
  copy(plan, {&from}, {&to}, 3);
  EXPECT_THAT(result.items<int>(), ElementsAre(5, 3, 1));
}

TEST(Iterators, SlotsGoDepthFirst) {
  const Type i32 = type(WF_I32);
  const Op shift = source_op("shift", R"(
      extern "C" __device__ void shift(const int* by, const int* x, int* out) { *out = *x << *by; })",
                             0, i32);
  const Iter nested = transform(zip({transform(counting(i32), shift, i32), constant(i32),
                                     transform(pointer(i32), shift, i32)}),
                                op(WF_PLUS), i32);
  uint32_t slots = 0;
  check(wf_iter_query(nested.get(), nullptr, &slots));
  EXPECT_EQ(slots, 5);
  const Plan plan = copier(nested, pointer(i32));
  NEEDS_GPU();
  const std::array values{1, 10, 1000, 4};
  const Allocation data(std::vector{1, 2});
  EXPECT_THAT(read(plan, {values.data(), &values[1], &values[2], &values[3], data.data()}, 2),
              ElementsAreArray({1036, 1054}));
}

}  // namespace
}  // namespace client
