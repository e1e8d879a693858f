// Top-k against the first items of std::stable_sort.
#include "support/sorters.h"
#include "support/strided.h"

namespace client {
namespace {

// The sorter's values must be indices, if it has any.
Plan top_k_plan(const Sorter& sorter, wf_domain domain) {
  const Iter keys = pointer(sorter.key), indices = sorter.value ? pointer(sorter.value) : nullptr;
  return build_desc(
      wf_top_k_desc{0, keys.get(), sorter.keeps_keys ? keys.get() : nullptr, indices.get(),
                    sorter.device_less.get(), sorter.extract.get(), sorter.extracted.get(), nullptr,
                    domain, sorter.flags == 0 ? uint32_t{WF_TOP_K_SMALLEST} : 0, WF_INDEX_BASE_1});
}

// Along the middle of three axes.
void expect_top_k(const Sorter& sorter, const Plan& plan, Random& random, const Shape& shape,
                  wf_top_k_args args) {
  const int64_t law = uniform(random, 0, Sorter::kLaws - 1);
  const int64_t k = std::min(
      any_magnitude(random, uniform(random, 0, 3) == 0 ? shape[1] + 1 : 1500) - 1, shape[1]);
  SCOPED_TRACE(testing::Message() << k << " of " << testing::PrintToString(shape) << ", law "
                                  << law);
  std::vector<Line> lines;
  for (const int64_t first : dense(shape).places({0, 2}))
    lines.push_back({first, shape[1], shape[2]});
  const Bytes keys = sorter.draw(random, shape[0] * shape[1] * shape[2], law);
  const Sorted sorted = sorter.sort(keys, {}, lines);
  const auto kept = Strided{{shape[0], k, shape[2]}, dense(shape).strides}.places({0, 1, 2});

  const size_t key_size = sorter.key_size(), index_size = sorter.value_size();
  const Allocation data(random_bytes(random, keys.size()));
  const Output out_keys(kept.size() * key_size), out_indices(kept.size() * index_size);
  const Slots slots[] = {Slots{data.data()}, Slots{out_keys.data()}, Slots{out_indices.data()}};
  args.keys = slots[0];
  if (sorter.keeps_keys) args.out_keys = slots[1];
  if (sorter.value) args.out_indices = slots[2];
  args.k = k;
  run_twice_as_graph(plan, args, data, keys);
  EXPECT_EQ(first_difference(out_keys.bytes(), gathered(sorted.keys, kept, key_size), key_size),
            -1);
  EXPECT_EQ(
      first_difference(out_indices.bytes(), gathered(sorted.values, kept, index_size), index_size),
      -1);
}

class RangeTopK : public testing::TestWithParam<Sorter> {};
INSTANTIATE_TEST_SUITE_P(, RangeTopK,
                         testing::Values(sorter("f32_indexed"), sorter("f16_down_argsort"),
                                         sorter("points_by_extracted_f64")),
                         testing::PrintToStringParamName());

TEST_P(RangeTopK, AgreesWithStableSortAtEverySize) {
  const Plan plan = top_k_plan(GetParam(), WF_DOMAIN_RANGE);
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plan, random, 2'000'000)) {
    expect_top_k(GetParam(), plan, random, {1, count, 1}, {.count = static_cast<uint64_t>(count)});
    if (HasFailure()) return;
  }
}

TEST(TopK, AgreesWithStableSortAlongAnAxis) {
  const Sorter& floats = sorter("f32_indexed");
  const Plan plan = top_k_plan(floats, WF_DOMAIN_AXES);
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(80); round > 0 && !HasFailure(); --round) {
    const int64_t outer = any_magnitude(random, 20),
                  inner = round % 3 == 0 ? any_magnitude(random, 40) : 1;
    const int64_t most = 150'000 / outer / inner;
    const Shape shape{
        outer, round % 2 == 0 ? any_magnitude(random, most) : uniform(random, 0, most), inner};
    expect_top_k(floats, plan, random, shape, {.shape = shape.data(), .rank = 3, .axis = 1});
  }
}

TEST(TopK, MoreThanFourBillionItems) {
  const Plan plan =
      build_desc(wf_top_k_desc{0, pointer(WF_U8).get(), nullptr, pointer(WF_I64).get()});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  check_cuda(cudaMemset(data.data() + kHugeCount - 2, 2, 2));
  const Output indices(32);
  run(plan, wf_top_k_args{0, Slots{data.data()}, nullptr, Slots{indices.data()}, kHugeCount, 4});
  EXPECT_THAT(indices.items<int64_t>(), testing::ElementsAre(kHugeCount - 2, kHugeCount - 1, 0, 1));
}

TEST(TopK, BadInputIsRefused) {
  const Sorter& floats = sorter("f32_indexed");
  const Plan plan = top_k_plan(floats, WF_DOMAIN_RANGE);
  const Slots in{fake_address()}, far{fake_address(1 << 20)};
  EXPECT_REFUSED(compute(plan, wf_top_k_args{.count = 3, .k = 4}), WF_ERROR_INVALID_ARGUMENT,
                 "args.k is 4, above the 3");
  EXPECT_REFUSED(compute(plan, wf_top_k_args{0, in, in, far, 3, 2}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps args.keys[0]");
  EXPECT_REFUSED(top_k_plan(floats, WF_DOMAIN_SEGMENTS), WF_ERROR_UNSUPPORTED, "desc.domain");
}

}  // namespace
}  // namespace client
