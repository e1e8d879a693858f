// Computes that leave temp storage to the library, on devices with and without memory pools.
#include "shell.h"

namespace client::null_temp {
namespace {

TEST(NullTemp, ServesCallsOfAnySizeAndGraphs) {
  const Iter ints = pointer(WF_I32);
  const Plan plan =
      build_desc(wf_histogram_desc{.in = ints.get(), .out = ints.get(), .binning = WF_BINS_INDEX});
  NEEDS_GPU();
  const Allocation samples(std::vector{0, 2, 2});
  const auto count = [&](const Output& result, uint64_t bins, cudaStream_t stream) {
    compute(plan,
            wf_histogram_args{0, Slots{samples.data()}, Slots{result.data()}, 3, bins, stream});
  };
  const auto expect_counts = [](const Output& result, uint64_t bins) {
    std::vector expected{1, 0, 2};
    expected.resize(bins);
    EXPECT_EQ(result.items<int>(), expected);
  };

  // The calls between the graph's two launches outgrow, and so free, every buffer that is not lent.
  const Output replayed(4 * 3);
  replay([&](cudaStream_t stream) { count(replayed, 3, stream); },
         [&] {
           for (const uint64_t bins : {3, 3, 500, 20'000, 4}) {
             const Output result(4 * bins);
             count(result, bins, nullptr);
             expect_counts(result, bins);
           }
         });
  expect_counts(replayed, 3);

  // The graph has given its buffer back by now.
  const Output last(4 * 50'000);
  count(last, 50'000, nullptr);
  expect_counts(last, 50'000);
}

TEST(NullTemp, NeedsNoMemoryPools) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  EXPECT_THAT(shell({},
                    "env -u WARPFOLD_TEST_GPU -u GTEST_TOTAL_SHARDS -u GTEST_SHARD_INDEX "
                    "WARPFOLD_SIMULATE=sm_90 WARPFOLD_SIMULATE_POOLS=0 '" +
                        program + "' --gtest_filter=NullTemp.ServesCallsOfAnySizeAndGraphs"),
              testing::HasSubstr("PASSED  ] 1 test"));
}

}  // namespace
}  // namespace client::null_temp
