// Merge against std::stable_sort of the two ranges, one after the other.
#include "support/sorters.h"

namespace client {
namespace {

class Merge : public testing::TestWithParam<Sorter> {};
INSTANTIATE_TEST_SUITE_P(, Merge,
                         testing::Values(sorter("u32"), sorter("i64_down_with_u16"),
                                         sorter("compared_3_bytes_down"),
                                         sorter("points_by_extracted_f64")),
                         testing::PrintToStringParamName());

TEST_P(Merge, AgreesWithStableSortAtEverySize) {
  const Sorter& sorter = GetParam();
  const Iter keys = pointer(sorter.key), values = sorter.value ? pointer(sorter.value) : nullptr;
  const Plan plan =
      build_desc(wf_merge_desc{0, keys.get(), keys.get(), keys.get(), values.get(), values.get(),
                               values.get(), sorter.device_less.get(), sorter.extract.get(),
                               sorter.extracted.get(), nullptr, sorter.flags});
  NEEDS_GPU();
  Random random(1);
  const size_t key_size = sorter.key_size(), value_size = sorter.value_size();
  for (const int64_t count : sizes_for(plan, random, 2'000'000)) {
    const int64_t law = uniform(random, 0, Sorter::kLaws - 1);
    const int64_t first =
        std::clamp(uniform(random, -count / 8, count + count / 8), int64_t{0}, count);
    const Sorted in =
        sorter.sort(sorter.draw(random, count, law), random_bytes(random, count * value_size),
                    {{0, first}, {first, count - first}});
    const Allocation in_keys(Bytes(in.keys.size())), in_values(in.values);
    const Output out_keys(in.keys.size()), out_values(in.values.size());
    const auto slot = [&](const char* data) { return values ? Slots{data} : Slots(); };
    run_twice_as_graph(plan,
                       wf_merge_args{.first_keys = Slots{in_keys.data()},
                                     .second_keys = Slots{in_keys.data() + first * key_size},
                                     .out_keys = Slots{out_keys.data()},
                                     .first_count = static_cast<uint64_t>(first),
                                     .second_count = static_cast<uint64_t>(count - first),
                                     .first_values = slot(in_values.data()),
                                     .second_values = slot(in_values.data() + first * value_size),
                                     .out_values = slot(out_values.data())},
                       in_keys, in.keys);
    const Sorted expected = sorter.sort(in.keys, in.values, {{0, count}});
    ASSERT_EQ(first_difference(out_keys.bytes(), expected.keys, key_size), -1)
        << first << " of " << count;
    ASSERT_EQ(first_difference(out_values.bytes(), expected.values, value_size), -1);
  }
}

TEST(MergeOfIterators, MoreThanFourBillionItems) {
  const Type longs = type(WF_I64);
  const Plan plan = build_desc(wf_merge_desc{
      0, counting(longs).get(), pointer(WF_F64).get(),
      make_iter(wf_iter_discard_create, type(WF_F64).get()).get(), constant(type(WF_U8)).get(),
      counting(type(WF_I32)).get(), pointer(WF_U8).get()});
  NEEDS_REAL_GPU();
  const int64_t zero = 0;
  const int seven = 7;
  const Allocation result(kHugeCount + 2);
  run(plan,
      wf_merge_args{.first_keys = Slots{&zero},
                    .second_keys = Slots{Allocation(std::vector{0.5, kHugeCount - 2.0}).data()},
                    .first_count = kHugeCount,
                    .second_count = 2,
                    .first_values = Slots{&zero},
                    .second_values = Slots{&seven},
                    .out_values = Slots{result.data()}});
  EXPECT_EQ(download(result.data(), 3), (Bytes{0, 7, 0}));
  EXPECT_EQ(download(result.data() + kHugeCount - 1, 3), (Bytes{0, 8, 0}));
}

TEST(MergeOfIterators, BadInputIsRefused) {
  const Iter held = pointer(WF_U32);
  const wf_iter* const words = held.get();
  EXPECT_REFUSED(build_desc(wf_merge_desc{0, words, words, words, words}),
                 WF_ERROR_INVALID_ARGUMENT, "desc.out_values is null");
  const Slots in{fake_address()}, far{fake_address(1 << 20)};
  EXPECT_REFUSED(compute(build_desc(wf_merge_desc{0, words, words, words}),
                         wf_merge_args{0, far, in, in, 1, 1}),
                 WF_ERROR_INVALID_ARGUMENT, "args.out_keys[0] overlaps args.second_keys[0]");
}

}  // namespace
}  // namespace client
