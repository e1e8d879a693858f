// Kernels whose blocks wait for one another must finish in whatever order the blocks start, and
// whatever the temp storage held.
#include <numeric>

#include "support/harness.h"

namespace client {
namespace {

constexpr int kOrderedItems = 300'000;

class BlockOrder : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    NEEDS_GPU();
    // A GPU needs many more tiles than it has room for.
    draw(simulated() ? kOrderedItems : 30 * kOrderedItems);
  }

  void draw(int count) {
    Random random(1);
    items = random_items<int>(random, count, 0, 3);
    input.emplace(items);
    output.emplace(items.size() * sizeof(int));
    in = {input->data()};
    out = {output->data()};
  }

  // The ticket counter must be found dirty both below and above its first value.
  template <class Args>
  void expect_result(const Plan& plan, Args args, const std::vector<int>& expected) {
    args.struct_size = sizeof args;
    args.temp_size = temp_size(plan, args);
    for (const int dirt : {0x00, 0xff}) {
      const Allocation temp = filled(args.temp_size, dirt);
      args.temp = temp.data();
      // The second call finds what the first one left.
      for (int call = 0; call < 2; ++call) {
        check_cuda(cudaMemset(output->data(), Output::kPoison, items.size() * sizeof(int)));
        compute(plan, args);
        EXPECT_EQ(first_difference(output->bytes(), padded(expected, items.size()), sizeof(int)),
                  -1);
      }
    }
  }

  const Setting order{"WARPFOLD_SIMULATE_ORDER", GetParam()};
  const Setting resident{"WARPFOLD_SIMULATE_BLOCKS", "4"};
  const Iter ints_owner = pointer(WF_I32);
  const wf_iter* const ints = ints_owner.get();
  std::vector<int> items;
  std::optional<Allocation> input;
  std::optional<Output> output;
  Slots in, out;
};

TEST_P(BlockOrder, Scan) {
  std::vector<int> sums(items.size());
  std::partial_sum(items.begin(), items.end(), sums.begin());
  expect_result(build_desc(wf_scan_desc{0, ints, ints, wf_op_builtin(WF_PLUS)}),
                wf_scan_args{0, in, out, items.size()}, sums);
}

TEST_P(BlockOrder, Select) {
  std::vector<int> kept = items;
  std::erase(kept, 0);
  const Output found(sizeof(int));
  expect_result(build_desc(wf_select_desc{0, ints, ints, ints}),
                wf_select_args{0, in, out, Slots{found.data()}, items.size()}, kept);
  EXPECT_EQ(found.item<int>(), kept.size());
}

TEST_P(BlockOrder, RunLengths) {
  std::vector<int> lengths;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i] != items[i - 1]) lengths.push_back(0);
    ++lengths.back();
  }
  const Output keys(items.size() * sizeof(int)), found(sizeof(int));
  expect_result(
      build_desc(wf_reduce_by_key_desc{0, ints, ints, ints, ints}),
      wf_reduce_by_key_args{0, in, Slots{keys.data()}, out, Slots{found.data()}, items.size()},
      lengths);
}

TEST_P(BlockOrder, RadixSort) {
  std::vector<int> sorted = items;
  std::ranges::sort(sorted);
  expect_result(build_desc(wf_sort_desc{.keys = ints, .out_keys = ints, .method = WF_SORT_RADIX}),
                wf_sort_args{0, in, out, nullptr, nullptr, items.size()}, sorted);
}

TEST_P(BlockOrder, ReduceOfColumns) {
  // Enough that the columns are split over blocks.
  draw(8 * kOrderedItems);
  const std::array<int64_t, 2> shape{std::ssize(items) / 60, 60};
  const int32_t axis = 0;
  std::vector<int> sums(shape[1]);
  for (size_t i = 0; i < items.size(); ++i) sums[i % sums.size()] += items[i];
  expect_result(
      build_desc(wf_reduce_desc{
          .in = ints, .out = ints, .op = wf_op_builtin(WF_PLUS), .domain = WF_DOMAIN_AXES}),
      wf_reduce_args{
          .in = in, .out = out, .shape = shape.data(), .axes = &axis, .rank = 2, .axis_count = 1},
      sums);
}

INSTANTIATE_TEST_SUITE_P(, BlockOrder, testing::Values("descending", "shuffled"),
                         [](const auto& chosen) { return std::string(chosen.param); });

}  // namespace
}  // namespace client
