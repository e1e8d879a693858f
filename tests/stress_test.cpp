// Many threads, many rounds, and too little device memory.
#include <malloc.h>

#include <future>
#include <numeric>

#include "support/harness.h"

namespace client {
namespace {

// As a blob brings it back.
Plan copy_of(const Plan& plan) {
  wf_blob* blob = nullptr;
  wf_plan* copy = nullptr;
  const void* data = nullptr;
  uint64_t size = 0;
  check(wf_plan_serialize(plan.get(), nullptr, 0, &blob));
  check(wf_blob_query(blob, &data, &size));
  check(wf_plan_deserialize(data, size, 0, &copy));
  wf_blob_cleanup(blob);
  return {copy, wf_plan_cleanup};
}

enum class Mixed { kSum, kCustomSum, kScan, kDouble, kSort, kCount };

Plan build_mixed(Mixed kind) {
  const Iter words = pointer(WF_U32);
  const wf_iter* const it = words.get();
  if (kind == Mixed::kScan) return build_desc(wf_scan_desc{0, it, it, wf_op_builtin(WF_PLUS)});
  if (kind == Mixed::kSort) return build_desc(wf_sort_desc{0, it, it});
  if (kind == Mixed::kDouble)
    return build_desc(wf_transform_desc{0, it, it, wf_op_builtin(WF_PLUS), it});
  return build({words, words, kind == Mixed::kSum ? op(WF_PLUS) : lto_op("add_u32")});
}

// On this thread's own stream, with temp storage from the pool.
void expect_mixed(Mixed kind, const Plan& plan, std::vector<uint32_t> items) {
  const uint64_t count = items.size();
  const Allocation input(items);
  const Output output(count * sizeof(uint32_t));
  const Slots in{input.data()};
  const Slots out{output.data()};
  void* const stream = cudaStreamPerThread;
  if (kind == Mixed::kScan) {
    compute(plan, wf_scan_args{0, in, out, count, stream});
    std::partial_sum(items.begin(), items.end(), items.begin());
  } else if (kind == Mixed::kSort) {
    compute(plan, wf_sort_args{0, in, out, nullptr, nullptr, count, stream});
    std::sort(items.begin(), items.end());
  } else if (kind == Mixed::kDouble) {
    compute(plan, wf_transform_args{0, in, out, count, stream, nullptr, 0, in});
    for (uint32_t& item : items) item *= 2;
  } else {
    compute(plan, wf_reduce_args{0, in, out, count, stream});
    items = {std::accumulate(items.begin(), items.end(), 0U)};
  }
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread));
  EXPECT_EQ(first_difference(output.bytes(), padded(items, count), 4), -1)
      << static_cast<int>(kind);
}

TEST(Stress, SixteenThreadsBuildAndComputeMixedPlans) {
  const bool launches = has_gpu();
  const auto work = [&](uint64_t seed) {
    Random random(seed);
    for (int round = rounds(50); round > 0; --round) {
      const auto kind = static_cast<Mixed>(random() % static_cast<int>(Mixed::kCount));
      Plan plan = build_mixed(kind);
      const auto source = describe(plan)["source"];
      if (random() % 4 == 0) plan = copy_of(plan);
      if (random() % 16 == 0) check(wf_cache_clear(WF_CACHE_MEMORY));
      if (random() % 32 == 0) check(wf_tuning_load(nullptr));
      EXPECT_EQ(describe(plan)["source"], source);
      if (launches)
        expect_mixed(kind, plan,
                     random_items<uint32_t>(random, any_magnitude(random, 50'000), 0, 999));
    }
  };
  std::vector<std::future<void>> threads(16);
  for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::async(std::launch::async, work, i);
  for (auto& thread : threads) thread.get();
  NEEDS_GPU();
}

// A leak shows in every stretch of rounds. What other processes do to the GPU shows only in some.
TEST(Stress, AHundredThousandRoundsLeaveMemoryFlat) {
  constexpr int kStretches = 10;
  const uint64_t count = simulated() ? 100 : 1 << 20;
  const bool launches = has_gpu();
  const uint32_t arch = default_arch();
  const std::optional<Output> sum = launches ? std::optional<Output>(8) : std::nullopt;
  int64_t first = 0;
  const auto round = [&](int number) {
    const Iter numbers = counting(type(WF_I64));
    Plan plan = build({.in = numbers, .out = pointer(WF_I64), .op = op(WF_PLUS), .arch = arch});
    // These load and unload kernels.
    if (number % 100 == 0) plan = copy_of(plan);
    if (number % 100 == 50) check(wf_cache_clear(WF_CACHE_MEMORY));
    ++first;
    if (launches && (!simulated() || number % 10 == 9))
      compute(plan, {0, Slots{&first}, Slots{sum->data()}, count});
  };
  const auto in_use = [&] {
    size_t free = 0;
    size_t total = 0;
    if (launches) check_cuda(cudaDeviceSynchronize());
    if (launches) check_cuda(cudaMemGetInfo(&free, &total));
    const struct mallinfo2 heap = mallinfo2();
    return std::pair<int64_t, int64_t>(heap.uordblks + heap.hblkhd, total - free);
  };

  std::array<int64_t, kStretches> host_growth{}, device_growth{};
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    const auto [host, device] = in_use();
    for (int number = 0; number < 100'000 / kStretches; ++number) round(number);
    host_growth[stretch] = in_use().first - host;
    device_growth[stretch] = in_use().second - device;
  }
  RecordProperty("growth", testing::PrintToString(std::pair(host_growth, device_growth)));
  std::sort(host_growth.begin(), host_growth.end());
  std::sort(device_growth.begin(), device_growth.end());
  // The least leak of one round in a hundred would be 3200 bytes.
  EXPECT_LT(host_growth[kStretches / 2], 3200) << testing::PrintToString(host_growth);
  NEEDS_GPU();
  EXPECT_LE(device_growth[kStretches / 2], 0) << testing::PrintToString(device_growth);
  EXPECT_EQ(sum->item<int64_t>(), count * first + count * (count - 1) / 2);
}

TEST(Stress, OutOfDeviceMemoryIsAnErrorThatTheNextCallSurvives) {
  const Iter keys = counting(type(WF_I64));
  const Iter nowhere = make_iter(wf_iter_discard_create, wf_type_builtin(WF_I64));
  const Plan huge = build_desc(wf_sort_desc{0, keys.get(), nowhere.get()});
  const Plan usual = build_mixed(Mixed::kSort);
  const int64_t first = 0;
  const Slots in{&first};
  const wf_sort_args args{sizeof args, in, nullptr, nullptr, nullptr, uint64_t{1} << 37};
  EXPECT_GT(temp_size(huge, args), uint64_t{1} << 40);
  NEEDS_GPU();
  Random random(1);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_REFUSED(compute(huge, args), WF_ERROR_OUT_OF_MEMORY, "temp storage");
    expect_mixed(Mixed::kSort, usual, random_items<uint32_t>(random, 100'000, 0, 1 << 30));
  }
}

}  // namespace
}  // namespace client
