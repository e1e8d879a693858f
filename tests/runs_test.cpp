// Unique, run-length encode and reduce-by-key against a CPU reference.
#include <cmath>

#include "support/strided.h"

namespace client {
namespace {

using testing::ElementsAre;

// Keys whose runs have lengths of every kind, and where each run begins, then the count.
template <class Key>
std::pair<std::vector<Key>, Offsets> random_runs(Random& random, int64_t count) {
  Offsets bounds = random_offsets(random, count);
  bounds.insert(bounds.begin(), 0);
  bounds.push_back(count);
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  std::vector<Key> keys(count);
  Key key = 0;
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    std::fill(keys.begin() + bounds[i], keys.begin() + bounds[i + 1], key += 1 + random() % 100);
  }
  return {keys, bounds};
}

template <class T>
std::vector<T> at_heads(const std::vector<T>& items, const Offsets& bounds) {
  std::vector<T> heads(bounds.size() - 1);
  for (size_t i = 0; i < heads.size(); ++i) heads[i] = items[bounds[i]];
  return heads;
}

TEST(Runs, UniqueByKeyAtEverySizeInAGraph) {
  const Iter keys = pointer(WF_U16);
  const Iter longs = pointer(WF_I64);
  const Plan plan = build_desc(wf_unique_desc{.keys = keys.get(),
                                              .out_keys = keys.get(),
                                              .out_count = longs.get(),
                                              .values = counting(type(WF_I64)).get(),
                                              .out_values = longs.get()});
  NEEDS_GPU();
  Random random(1);
  const int64_t first = 0;
  for (const uint64_t count : sizes_for(plan, random, 3'000'000)) {
    auto [items, bounds] = random_runs<uint16_t>(random, count);
    const uint64_t runs = bounds.size() - 1;
    const Allocation data(std::vector<uint16_t>(count, 0));
    const Output out_keys(2 * runs);
    const Output out_values(8 * runs);
    const Output found(8);
    run_twice_as_graph(plan,
                       wf_unique_args{.keys = Slots{data.data()},
                                      .out_keys = Slots{out_keys.data()},
                                      .out_count = Slots{found.data()},
                                      .count = count,
                                      .capacity = &runs,
                                      .values = Slots{&first},
                                      .out_values = Slots{out_values.data()}},
                       data, items);
    ASSERT_EQ(found.item<uint64_t>(), runs);
    ASSERT_TRUE(out_keys.items<uint16_t>() == at_heads(items, bounds)) << count;
    bounds.pop_back();
    ASSERT_TRUE(out_values.items<int64_t>() == bounds) << count;
  }
}

TEST(Runs, RunLengthEncodeAtEverySizeAndCapacity) {
  const Iter bytes = pointer(WF_U8);
  const Iter ints = pointer(WF_I32);
  const Plan plan =
      build_desc(wf_reduce_by_key_desc{0, bytes.get(), bytes.get(), ints.get(), ints.get()});
  NEEDS_GPU();
  Random random(2);
  for (const uint64_t count : sizes_for(plan, random, 8'000'000)) {
    const auto [items, bounds] = random_runs<uint8_t>(random, count);
    std::vector<int> lengths(bounds.size() - 1);
    for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = bounds[i + 1] - bounds[i];
    const uint64_t capacity = uniform(random, std::ssize(lengths) / 2, std::ssize(lengths) * 2);
    const Output out_keys(capacity);
    const Output out_lengths(4 * capacity);
    const Output found(4);
    run(plan, wf_reduce_by_key_args{.keys = Slots{Allocation(items).data()},
                                    .out_keys = Slots{out_keys.data()},
                                    .out_values = Slots{out_lengths.data()},
                                    .out_count = Slots{found.data()},
                                    .count = count,
                                    .capacity = &capacity});
    ASSERT_EQ(found.item<int>(), lengths.size());
    ASSERT_EQ(first_difference(out_keys.bytes(), padded(at_heads(items, bounds), capacity), 1), -1)
        << count;
    ASSERT_EQ(first_difference(out_lengths.bytes(), padded(lengths, capacity), 4), -1) << count;
  }
}

class RunsOfValues : public testing::TestWithParam<Reducer> {};
INSTANTIATE_TEST_SUITE_P(, RunsOfValues,
                         testing::Values(reducer("sum_f32"), reducer("sum_i8_into_i64"),
                                         reducer("minmax_i32"), reducer("matrices"),
                                         reducer("ordered_3_bytes"), reducer("ordered_384_bytes")),
                         testing::PrintToStringParamName());

TEST_P(RunsOfValues, ReduceByKeyAtEverySizeInAGraph) {
  const Reducer& r = GetParam();
  const Iter ints = pointer(WF_I32);
  const Plan plan =
      build_desc(wf_reduce_by_key_desc{0, ints.get(), ints.get(), pointer(r.out).get(), ints.get(),
                                       pointer(r.in).get(), r.op().get()});
  NEEDS_GPU();
  Random random(3);
  for (const uint64_t count : sizes_for(plan, random, r.most_items(2'000'000))) {
    const auto [keys, bounds] = random_runs<int>(random, count);
    const Bytes values = r.draw(random, count);
    Bytes expected;
    const uint64_t runs = bounds.size() - 1;
    for (size_t i = 0; i < runs; ++i) {
      const Bytes fold =
          r.fold(std::span(values).subspan(bounds[i] * r.in_size(),
                                           (bounds[i + 1] - bounds[i]) * r.in_size()))
              .value();
      expected.insert(expected.end(), fold.begin(), fold.end());
    }
    const Allocation data(std::vector(count, 0));
    const Output out_keys(4 * runs);
    const Output out_values(expected.size());
    const Output found(4);
    run_twice_as_graph(plan,
                       wf_reduce_by_key_args{.keys = Slots{data.data()},
                                             .out_keys = Slots{out_keys.data()},
                                             .out_values = Slots{out_values.data()},
                                             .out_count = Slots{found.data()},
                                             .count = count,
                                             .capacity = &runs,
                                             .values = Slots{Allocation(values).data()}},
                       data, keys);
    ASSERT_EQ(found.item<int>(), runs);
    ASSERT_TRUE(out_keys.items<int>() == at_heads(keys, bounds)) << count;
    ASSERT_EQ(first_difference(out_values.bytes(), expected, r.out_size()), -1) << count;
  }
}

TEST(Runs, BuiltInAndCustomEquality) {
  const Iter ints = pointer(WF_I32);
  const auto plan_for = [&](const Iter& keys, const Op& equal) {
    const wf_type* key = nullptr;
    check(wf_iter_query(keys.get(), &key, nullptr));
    return build_desc(wf_unique_desc{.keys = keys.get(),
                                     .out_keys = make_iter(wf_iter_discard_create, key).get(),
                                     .out_count = ints.get(),
                                     .equal = equal.get(),
                                     .values = counting(type(WF_I32)).get(),
                                     .out_values = ints.get()});
  };
  const Plan pairs = plan_for(zip({pointer(WF_F32), ints}), nullptr);
  const Plan steps = plan_for(ints, source_op("follows", R"(
      extern "C" __device__ void follows(const int* a, const int* b, bool* out) { *out = *a + 1 == *b; })"));
  NEEDS_GPU();
  const auto heads = [](const Plan& plan, const Slots& keys) {
    const int first = 0;
    const Output indices(24);
    const Output found(4);
    run(plan, wf_unique_args{.keys = keys,
                             .out_count = Slots{found.data()},
                             .count = 6,
                             .values = Slots{&first},
                             .out_values = Slots{indices.data()}});
    return items_of<int>(download(indices.data(), 4 * found.item<uint32_t>()));
  };
  const Allocation floats(std::vector{0.0F, -0.0F, NAN, -NAN, 1.0F, 1.0F});
  EXPECT_THAT(heads(pairs, {floats.data(), Allocation(std::vector{1, 1, 1, 1, 1, 2}).data()}),
              ElementsAre(0, 2, 4, 5));
  EXPECT_THAT(heads(steps, {Allocation(std::vector{1, 2, 3, 2, 3, 3}).data()}),
              ElementsAre(0, 3, 5));
}

TEST(Runs, MoreThanFourBillionItems) {
  const Iter bytes = pointer(WF_U8);
  const Iter longs = pointer(WF_I64);
  const Plan encode =
      build_desc(wf_reduce_by_key_desc{0, bytes.get(), bytes.get(), longs.get(), longs.get()});
  const Plan unique = build_desc(wf_unique_desc{0, bytes.get(), bytes.get(), longs.get()});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  check_cuda(cudaMemset(data.data() + kHugeCount - 3, 2, 3));
  const uint64_t capacity = 2;
  const Output keys(2);
  const Output lengths(16);
  const Output found(8);
  run(unique, wf_unique_args{.keys = Slots{data.data()},
                             .out_keys = Slots{keys.data()},
                             .out_count = Slots{found.data()},
                             .count = kHugeCount,
                             .capacity = &capacity});
  EXPECT_THAT(keys.bytes(), ElementsAre(1, 2));
  run(encode, wf_reduce_by_key_args{.keys = Slots{data.data()},
                                    .out_keys = Slots{keys.data()},
                                    .out_values = Slots{lengths.data()},
                                    .out_count = Slots{found.data()},
                                    .count = kHugeCount,
                                    .capacity = &capacity});
  EXPECT_THAT(lengths.items<uint64_t>(), ElementsAre(kHugeCount - 3, 3));
  EXPECT_EQ(found.item<int64_t>(), 2);
}

TEST(Runs, BadInputIsRefused) {
  const Iter ints = pointer(WF_I32);
  const Iter blobs = pointer(opaque(8, 8));
  EXPECT_REFUSED(build_desc(wf_unique_desc{0, blobs.get(), blobs.get(), ints.get()}),
                 WF_ERROR_TYPE_MISMATCH, "no built-in equality");
  EXPECT_REFUSED(build_desc(wf_reduce_by_key_desc{0, ints.get(), ints.get(), ints.get(), ints.get(),
                                                  ints.get()}),
                 WF_ERROR_INVALID_ARGUMENT, "desc.op");
  const Plan plan = build_desc(
      wf_reduce_by_key_desc{0, ints.get(), ints.get(), pointer(WF_I8).get(), ints.get()});
  EXPECT_REFUSED(compute(plan, wf_reduce_by_key_args{.count = 128}), WF_ERROR_TYPE_MISMATCH,
                 "desc.out_values is too narrow");
}

}  // namespace
}  // namespace client
