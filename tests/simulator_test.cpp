// What the simulator reports, shown by operators that commit each fault.
#include <fmt/format.h>

#include <numeric>

#include "support/harness.h"

#define NEEDS_SIMULATOR() \
  if (!simulated()) GTEST_SKIP() << "this commits faults, which only the simulator survives"

namespace client {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

// Runs `body` once in each thread of some full blocks. It sees `item`, the thread's number from 0,
// and `words`, which points to 64 zeros in device memory. Returns the error, or else the words.
class Trial {
 public:
  static constexpr int kThreads = 64, kWords = 64;

  explicit Trial(const std::string& body, const std::string& before = "") {
    const Op visit = source_op(
        "visit",
        before +
            "\nextern \"C\" __device__ void visit(int* const* state, const int* number) {\n"
            "  int* const words = *state; const int item = *number;\n" +
            body + "\n}",
        0, opaque<void*>());
    const Iter numbers = counting(type(WF_I32));
    plan = build_desc(wf_for_each_desc{0, numbers.get(), visit.get()},
                      R"({"transform": {"threads_per_block": 64, "items_per_thread": 1}})");
  }

  std::vector<int> run(int blocks = 1) const {
    const Allocation words(std::vector<int>(kWords, 0));
    const int first = 0;
    const void* state = words.data();
    const Slots in{&first};
    compute(plan,
            wf_for_each_args{.in = in, .count = uint64_t{kThreads} * blocks, .op_state = &state});
    return items_of<int>(download(words.data(), kWords * sizeof(int)));
  }

  std::string error(int blocks = 1) const {
    try {
      run(blocks);
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "no error";
  }

  Plan plan;
};

struct Fault {
  const char* name;
  const char* body;
  const char* report;
  const char* instruction;
};

std::ostream& operator<<(std::ostream& stream, const Fault& fault) { return stream << fault.name; }

class SimulatorFault : public testing::TestWithParam<Fault> {};

TEST_P(SimulatorFault, IsReportedWithItsKernelAndLine) {
  NEEDS_SIMULATOR();
  const Trial trial(GetParam().body);
  const std::string error = trial.error();
  ASSERT_THAT(error,
              AllOf(HasSubstr(GetParam().report), HasSubstr("kernel wf_transform_dense, block 0")));
  // The line is one of the PTX that the plan describes.
  std::istringstream ptx(describe(trial.plan)["kernels"][0]["ptx"].get<std::string>());
  std::string line;
  for (int left = std::stoi(error.substr(error.rfind("PTX line ") + 9)); left > 0; --left)
    std::getline(ptx, line);
  EXPECT_THAT(line, ContainsRegex(GetParam().instruction));
  EXPECT_THAT(error, HasSubstr(line.substr(line.find_first_not_of(" \t"))));
  // Nothing is spoilt.
  EXPECT_EQ(Trial("words[item] = item;").run()[5], 5);
}

const Fault kFaults[] = {
    {"misaligned", "*(long long*)(words + 1) = item;", "misaligned access of 8 bytes at offset 4",
     "st"},
    {"past_the_end", "words[item + 1] = 1;",
     "outside known memory, at offset 256 of a buffer of 256", "st"},
    {"before_the_start", "words[item] = words[item - 1];", "outside known memory, at offset -4",
     "ld"},
    {"null", "words[item] = **(int**)words;", "outside known memory, at 0x0", "ld"},
    {"past_a_shared_array",
     "__shared__ int s[63]; s[item] = 1; __syncthreads(); words[item] = s[words[0]];",
     "outside every shared variable", "st.shared"},
    {"race_of_warps",
     "__shared__ int s[64]; s[item] = 0; __syncthreads(); s[item] = item; __syncwarp();"
     " words[item] = s[item ^ 32];",
     "a race in shared memory", "shared"},
    {"race_of_lanes", "__shared__ int s[64]; s[item] = item; words[item] = s[item ^ 1];",
     "a race in shared memory", "ld.shared"},
    {"write_after_read",
     "__shared__ int s[64]; s[item] = 0; __syncthreads(); words[item] = s[63 - item]; s[item] = 1;",
     "a race in shared memory", "shared"},
    {"uninitialised_value",
     "__shared__ int s[64]; if (item != 9) s[item] = item; __syncthreads(); words[item] = s[63 - "
     "item] + 1;",
     "a write to global memory depends on uninitialised shared memory", "st"},
    {"uninitialised_branch",
     "__shared__ int s[64]; if (item != 9) s[item] = item; __syncthreads(); if (s[63 - item] > 5) "
     "words[item] = 1;",
     "a branch depends on uninitialised shared memory", "@"},
    {"uninitialised_counter",
     "__shared__ int s; atomicAdd(&s, 1); __syncthreads(); words[item] = s;",
     "an atomic on uninitialised shared memory", "shared.add"},
    {"two_barriers",
     "if (item < 40) { words[item] = 1; __syncthreads(); words[0] = 3; } else { "
     "__syncthreads_or(item); }",
     "a divergent barrier", "bar"},
    {"absent_lanes",
     "if (item % 32 < 16) words[item] = __shfl_xor_sync(~0u, item, 1); __syncthreads();",
     "a divergent barrier", "shfl"},
    {"trap", "if (item == 50) __trap();",
     "a trap, in kernel wf_transform_dense, block 0, thread 50", "trap"},
    {"deadlock", "while (*(volatile int*)words == 0) {}", "a deadlock", "ld.volatile"},
};

INSTANTIATE_TEST_SUITE_P(, SimulatorFault, testing::ValuesIn(kFaults),
                         testing::PrintToStringParamName());

TEST(Simulator, NamesAnInstructionThatItDoesNotKnow) {
  NEEDS_SIMULATOR();
  EXPECT_REFUSED(Trial(R"(asm volatile("pmevent 3;");)").run(), WF_ERROR_CUDA,
                 "does not know the instruction pmevent");
  EXPECT_REFUSED(
      Trial(R"(asm("prmt.b32.f4e %0, %1, %1, %1;" : "=r"(words[item]) : "r"(item));)").run(),
      WF_ERROR_CUDA, "does not know the instruction prmt.b32.f4e");
}

TEST(Simulator, AnAsynchronousCopyArrivesOnlyAtItsWait) {
  NEEDS_SIMULATOR();
  if (default_arch() < 80) GTEST_SKIP() << "this card has no such copies";
  const std::string copy = R"(__shared__ int s[64];
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::
          "r"((unsigned)__cvta_generic_to_shared(s + item)), "l"(words + item) : "memory");)";
  const std::string use = "__syncthreads(); words[item] = s[63 - item] + 1;";
  EXPECT_THAT(Trial(copy + use).error(), HasSubstr("uninitialised shared memory"));
  EXPECT_EQ(Trial(copy + R"(asm volatile("cp.async.wait_all;" ::: "memory");)" + use).run()[5], 1);
}

TEST(Simulator, AFailedAssertionIsQuoted) {
  NEEDS_SIMULATOR();
  EXPECT_THAT(Trial("assert(item != 7);").error(), HasSubstr("the assertion `item != 7` fails"));
}

TEST(Simulator, PrintfPrints) {
  NEEDS_SIMULATOR();
  const Trial trial(
      R"(if (item == 3) printf("%s %d%% %.2f %llx\n", "at", -item, item / 2.0, 1ull << 40);)");
  testing::internal::CaptureStdout();
  trial.run();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "at -3% 1.50 10000000000\n");
}

TEST(Simulator, CallsRecurseDivergeAndMeetAtBarriers) {
  const Trial trial("words[item] = exchange(table[item % 2](item % 12));", R"(
    __noinline__ __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    __noinline__ __device__ int square(int n) { return n * n; }
    __device__ int (*table[2])(int) = {fibonacci, square};
    __noinline__ __device__ int exchange(int own) {
      __shared__ int all[64];
      all[threadIdx.x] = own;
      __syncthreads();
      return all[63 - threadIdx.x];
    })");
  NEEDS_GPU();
  const std::array expected{0, 1, 1, 9, 3, 25, 8, 49, 21, 81, 55, 121};
  const std::vector<int> words = trial.run();
  for (int i = 0; i < Trial::kWords; ++i) EXPECT_EQ(words[i], expected[(63 - i) % 12]) << i;
}

TEST(Simulator, LanesOfOneWarpCanShareALock) {
  const Trial trial(R"(while (atomicCAS(words, 0, 1) != 0) {}
    __threadfence(); *(volatile int*)(words + 1) += 1; __threadfence(); atomicExch(words, 0);)");
  NEEDS_GPU();
  EXPECT_EQ(trial.run(3)[1], 3 * Trial::kThreads);
}

TEST(Simulator, BlocksStartInTheOrderAskedFor) {
  NEEDS_SIMULATOR();
  // Each block waits for the one before.
  const Trial trial(R"(if (threadIdx.x == 0) {
    while (*(volatile int*)words != blockIdx.x) {}
    atomicAdd(words, 1); })");
  const Setting blocks("WARPFOLD_SIMULATE_BLOCKS", "4");
  for (const char* order : {"ascending", "Descending", "shuffled"}) {
    const Setting chosen("WARPFOLD_SIMULATE_ORDER", order);
    EXPECT_THAT(trial.error(101),
                HasSubstr(order[0] == 'a' ? "no error" : "a deadlock: all 4 resident blocks wait"));
    EXPECT_EQ(trial.run(4)[0], 4);
  }
}

TEST(Simulator, WarpsInterleaveDifferentlyFromLaunchToLaunch) {
  NEEDS_SIMULATOR();
  const Trial trial("if (item % 32 == 0) words[1 + atomicAdd(words, 1)] = item / 32;");
  std::set<std::vector<int>> orders;
  for (int launch = 0; launch < 10; ++launch) orders.insert(trial.run(8));
  EXPECT_GE(orders.size(), 9);
}

TEST(Simulator, BadSettingsAreNamed) {
  NEEDS_SIMULATOR();
  const Trial trial("words[item] = item;");
  for (const char* name :
       {"WARPFOLD_SIMULATE_SEED", "WARPFOLD_SIMULATE_BLOCKS", "WARPFOLD_SIMULATE_ORDER"}) {
    const Setting bad(name, "-1");
    EXPECT_THAT(trial.error(), HasSubstr(fmt::format("{} is \"-1\", but must be", name)));
  }
}

TEST(Simulator, APlanSaysWhetherItIsSimulated) {
  EXPECT_EQ(describe(Trial("").plan)["simulated"], simulated());
}

}  // namespace
}  // namespace client
