// Streams, graphs, threads and contexts.
#include <cuda.h>
#include <dlfcn.h>

#include <deque>
#include <future>

#include "support/reducers.h"

namespace client {
namespace {

using testing::Each;

template <class Function>
Function driver_function(const char* name) {
  const char* system = nullptr;
  check(wf_describe_system(&system));
  const std::string file = nlohmann::json::parse(system)["driver"]["file"];
  return reinterpret_cast<Function>(dlsym(dlopen(file.c_str(), RTLD_LAZY), name));
}
// cuda.h renames each function to its versioned symbol, so it is expanded before it is quoted.
#define QUOTE(name) #name
#define DRIVER(name) driver_function<decltype(&(name))>(QUOTE(name))

std::shared_ptr<CUstream_st> new_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

Reduce byte_sum(wf_domain domain = WF_DOMAIN_RANGE) {
  return {.in = pointer(WF_U8), .out = pointer(WF_I64), .op = op(WF_PLUS), .domain = domain};
}

// A sum of `count` equal bytes.
class Job {
 public:
  explicit Job(uint64_t count, size_t outputs = 1)
      : items_(count), sums_(outputs * sizeof(int64_t)), args{sizeof args, in_, out_, count} {
    fill(1);
  }

  void fill(int value) const {
    check_cuda(cudaMemset(items_.data(), value, args.count));
    check_cuda(cudaDeviceSynchronize());
  }
  std::vector<int64_t> sums() const {
    check_cuda(cudaDeviceSynchronize());
    return sums_.items<int64_t>();
  }

 private:
  Allocation items_;
  Output sums_;
  Slots in_{items_.data()};
  Slots out_{sums_.data()};

 public:
  wf_reduce_args args;
};

// Returns the number of nodes that the graph has.
size_t expect_replays(const Plan& plan, Job& job, int64_t items_for_each, bool pooled) {
  const auto stream = new_stream();
  job.args.stream = stream.get();
  job.args.temp_size = temp_size(plan, job.args);
  const Output temp(job.args.temp_size);
  job.args.temp = pooled ? nullptr : temp.data();

  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  check(wf_reduce_compute(plan.get(), &job.args));
  check_cuda(cudaStreamEndCapture(stream.get(), &graph));
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, graph));
  for (int value = 1; value <= 4; ++value) {
    job.fill(value);
    check_cuda(cudaGraphLaunch(executable, stream.get()));
    EXPECT_THAT(job.sums(), Each(value * items_for_each));
  }
  size_t nodes = 0;
  check_cuda(cudaGraphGetNodes(graph, nullptr, &nodes));
  check_cuda(cudaGraphExecDestroy(executable));
  check_cuda(cudaGraphDestroy(graph));
  return nodes;
}

TEST(Graphs, ARangeIsOneLaunchAndReplays) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  for (const int64_t count : {10'000, 1'000'000, 30'000'000}) {
    Job job(count);
    expect_replays(plan, job, count, true);
    EXPECT_EQ(expect_replays(plan, job, count, false), 1);
  }
}

TEST(Graphs, AxesAreOneLaunchAndReplay) {
  const Plan plan = build(byte_sum(WF_DOMAIN_AXES));
  NEEDS_GPU();
  const std::array<int64_t, 2> shape{1'000'000, 5};
  const int32_t axis = 0;
  Job job(5'000'000, 5);
  job.args.shape = shape.data();
  job.args.rank = 2;
  job.args.axes = &axis;
  job.args.axis_count = 1;
  EXPECT_EQ(expect_replays(plan, job, shape[0], false), 1);
}

TEST(Graphs, SegmentsReplay) {
  Reduce reduce = byte_sum(WF_DOMAIN_SEGMENTS);
  reduce.offsets = reduce.ends = pointer(WF_I32);
  const Plan plan = build(reduce);
  NEEDS_GPU();
  std::vector<int> offsets(502);
  for (int i = 0; i < 502; ++i) offsets[i] = i * 3000;
  const Allocation begins(offsets);
  const Allocation copy(offsets);
  for (const Allocation& ends : {begins, copy}) {
    const Slots begin_slots{begins.data()};
    const Slots end_slots{ends.data() + sizeof(int)};
    Job job(offsets.back(), 501);
    job.args.offsets = begin_slots;
    job.args.ends = end_slots;
    job.args.segment_count = 501;
    expect_replays(plan, job, 3000, false);
  }
}

TEST(Execution, OnePlanInTwoThreads) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  const auto work = [&](int64_t count) {
    Job job(count);
    const auto stream = new_stream();
    job.args.stream = stream.get();
    for (int value = 1; value <= rounds(20); ++value) {
      job.fill(value);
      run(plan, job.args);
      EXPECT_THAT(job.sums(), Each(value * count));
    }
  };
  auto other = std::async(std::launch::async, work, affordable(1 << 26));
  work(1 << 10);
  other.get();
}

TEST(Execution, ManyStreamsAtOnceAllFinish) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  std::vector<std::shared_ptr<CUstream_st>> streams(32);
  std::deque<Job> jobs;
  for (auto& stream : streams)
    jobs.emplace_back(affordable(1 << 24)).args.stream = (stream = new_stream()).get();
  for (int round = rounds(10); round > 0; --round) {
    for (const Job& job : jobs) check(wf_reduce_compute(plan.get(), &job.args));
  }
  for (const Job& job : jobs) EXPECT_THAT(job.sums(), Each(affordable(1 << 24)));
}

TEST(Execution, AThreadWithNoContext) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  const auto stream = new_stream();
  for (void* chosen : {static_cast<void*>(nullptr), static_cast<void*>(stream.get())}) {
    Job job(100'000);
    job.args.stream = chosen;
    std::async(std::launch::async, [&] { check(wf_reduce_compute(plan.get(), &job.args)); }).get();
    EXPECT_THAT(job.sums(), Each(100'000));
  }
}

TEST(Execution, TheResultCanGoToPinnedHostMemory) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  void* pinned = nullptr;
  check_cuda(cudaMallocHost(&pinned, sizeof(int64_t)));
  Job job(100'000);
  const Slots out{pinned};
  job.args.out = out;
  run(plan, job.args);
  EXPECT_EQ(*static_cast<int64_t*>(pinned), 100'000);
  check_cuda(cudaFreeHost(pinned));
}

TEST(Execution, CleanupWhileWorkIsInFlight) {
  Plan plan = build(byte_sum());
  NEEDS_GPU();
  const Job job(affordable(1 << 28));
  for (int round = rounds(50); round > 0; --round) check(wf_reduce_compute(plan.get(), &job.args));
  plan.reset();
  check(wf_cache_clear(WF_CACHE_MEMORY));
  EXPECT_THAT(job.sums(), Each(affordable(1 << 28)));
}

TEST(Contexts, OnePlanInASecondContext) {
  const Plan plan = build(byte_sum());
  NEEDS_GPU();
  const auto expect_sum = [&] {
    const Job job(1'000'000);
    check(wf_reduce_compute(plan.get(), &job.args));
    EXPECT_THAT(job.sums(), Each(1'000'000));
  };
  expect_sum();
  for (const bool load_first : {false, true}) {
    CUcontext second = nullptr;
    ASSERT_EQ(DRIVER(cuCtxCreate)(&second, nullptr, 0, 0), CUDA_SUCCESS);
    if (load_first) check(wf_plan_load(plan.get(), nullptr));
    expect_sum();
    ASSERT_EQ(DRIVER(cuCtxDestroy)(second), CUDA_SUCCESS);
  }
  expect_sum();
}

// A trap spoils the process, so it happens in a child.
TEST(ContextsDeathTest, AFailedLaunchIsReported) {
  const Plan plan = build({constant(type(WF_I32)), pointer(WF_I32), trapping_sum()});
  NEEDS_GPU();
  const auto launch_after_a_trap = [&] {
    const int negative = -1;
    const Output result(sizeof(int));
    const Slots in{&negative};
    const Slots out{result.data()};
    const wf_reduce_args args{sizeof args, in, out, 2};
    // The simulator reports a trap at once, and a GPU at the next call.
    wf_reduce_compute(plan.get(), &args);
    cudaDeviceSynchronize();
    const wf_status status = wf_reduce_compute(plan.get(), &args);
    std::cerr << wf_last_error();
    std::_Exit(status);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(launch_after_a_trap(), testing::ExitedWithCode(WF_ERROR_CUDA), "FAILED");
}

}  // namespace
}  // namespace client
