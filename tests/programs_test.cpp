// The examples, the frozen clients, and those parts of the command that need a GPU.
#include <future>

#include "shell.h"

namespace client {
namespace {

// With no GPU each program does all but launch, and says so.
void expect_prints(const std::string& command, const std::string& with_gpu) {
  EXPECT_EQ(shell({}, command), has_gpu() ? with_gpu : "No GPU: nothing was launched.\n");
  NEEDS_GPU();
}

TEST(Examples, InC) { expect_prints("gcd_c", "gcd = 42\n"); }
TEST(Examples, CrossEntropy) {
  NEEDS_GPU();
  expect_prints("cross_entropy", "the losses of 300 rows agree with the host's\n");
}
TEST(Examples, InRust) { expect_prints("gcd_rust", "gcd = 42\n"); }
TEST(Examples, InPython) {
  expect_prints(R"(python3 "$BIN/gcd.py" "$BIN/../libwarpfold.so.0")", "gcd = 42\n");
}

TEST(Programs, ABlobRunsWithNoCompilerAndNoCache) {
  // The simulator needs the compiler, since a blob holds no PTX.
  expect_prints(fmt::format(R"(warpfold compile "$BIN/plans.json" sum -q --arch 75,{} -o . >log &&
                               {} WARPFOLD_CACHE_DIR=. from_blob <sum.wfplan)",
                            default_arch(), simulated() ? "" : "WARPFOLD_CUDA_LIB_DIR=."),
                "sum = 500500\n");
}

TEST(Programs, TheFirstClientStillWorks) { expect_prints("client-0.1", "every result is right\n"); }

TEST(Programs, TheSecondClientStillWorks) {
  expect_prints(R"(client-0.2 "$BIN/blob-1-stages.wfplan")", "every result is right\n");
}

TEST(Programs, TheThirdClientStillWorks) { expect_prints("client-0.3", "every result is right\n"); }

TEST(Programs, TheDoctorFindsNothingWrong) {
  NEEDS_GPU();
  EXPECT_THAT(shell({}, "warpfold doctor"), testing::ContainsRegex("ok +launch"));
}

TEST(Programs, TheDoctorSaysWhetherTheGpuIsSimulated) {
  EXPECT_THAT(shell({}, "WARPFOLD_SIMULATE=SM_86 warpfold doctor"),
              testing::ContainsRegex("driver +simulated.*\n.*simulated RTX 3090 .sm_86"));
  EXPECT_THAT(shell({}, "! WARPFOLD_SIMULATE=hopper warpfold doctor"),
              testing::HasSubstr("WARPFOLD_SIMULATE is \"hopper\", but must be one of sm_75"));
  EXPECT_THAT(shell({}, "WARPFOLD_SIMULATE= warpfold doctor || true"),
              testing::Not(testing::HasSubstr("simulated")));
}

TEST(Programs, TheSimulatorGivesTheSameBitsAsTheGpu) {
  NEEDS_REAL_GPU();
  const std::string on_gpu = shell({}, "same_bits");
  EXPECT_GT(std::ranges::count(on_gpu, '\n'), 50);
  EXPECT_EQ(shell({}, fmt::format("WARPFOLD_SIMULATE=sm_{} same_bits", default_arch())), on_gpu);
}

TEST(Programs, NothingIsTunedOnTheSimulator) {
  EXPECT_THAT(
      shell({}, R"(! WARPFOLD_SIMULATE=sm_90 warpfold tune "$BIN/plans.json" sum -n 9 -o t.json)"),
      testing::HasSubstr("says nothing about speed"));
}

TEST(Programs, LaterBuildsUseWhatTheTunerFinds) {
  NEEDS_REAL_GPU();
  const ScratchFolder folder;
  const auto warpfold = [&](const std::string& words) {
    return nlohmann::json::parse(
        shell(folder, "WARPFOLD_TUNING=found.json warpfold -q --json " + words));
  };
  const auto tuned = warpfold(R"(tune "$BIN/plans.json" sum --count 3000000 --seconds 1)");
  EXPECT_GE(tuned["trials"].size(), 4);
  for (const auto& trial : tuned["trials"])
    EXPECT_THAT(trial["verdict"].get<std::string>(), testing::EndsWith("faster")) << trial;
  const auto used = warpfold(R"(explain "$BIN/plans.json" sum)")["kernels"][0]["policy"];
  EXPECT_EQ(used["source"] == "tuning", tuned["policy"].contains("reduce"));
  const auto wanted = tuned["policy"].value("reduce", nlohmann::json::object());
  for (const auto& [field, value] : wanted.items())
    EXPECT_EQ((used.contains(field) ? used : used.at("thresholds")).at(field), value);
}

// The result of a subtraction depends on how the items are grouped, and so on the policy.
TEST(Programs, TheTunerRejectsWrongResults) {
  NEEDS_REAL_GPU();
  const auto tuned = nlohmann::json::parse(shell({}, R"(printf %s '{"version": 1, "plans": {"p": {
      "algorithm": "reduce", "in": "i32", "out": "i32", "op": {"name": "f", "format": "source", "code":
      "extern \"C\" __device__ void f(const unsigned* a, const unsigned* b, unsigned* c) { *c = *a * 3 - *b; }"
      }}}}' >plans.json && warpfold tune plans.json -n 1000000 --seconds 0.01 -o t.json -q --json)"));
  EXPECT_FALSE(tuned["trials"].empty());
  for (const auto& trial : tuned["trials"]) EXPECT_EQ(trial["verdict"], "wrong");
  EXPECT_TRUE(tuned["policy"].empty());
}

// They share one file, and have time only for the default policies.
TEST(Programs, TheTunerCanRunEveryAlgorithm) {
  NEEDS_REAL_GPU();
  const ScratchFolder folder;
  std::vector<std::future<std::string>> runs;
  for (const char* words :
       {"argmax", "segment_max -n 9000 --segments 70", "scan -n 9000 --segments 70",
        "transform --shape 90,100", "select -n 9000", "find_all --shape 90,100",
        "reduce_by_key -n 9000", "unique -n 9000", "histogram -n 9000", "edges -n 9000 --bins 9",
        "search -n 9000 --needles 70", "sort -n 9000 --segments 70", "merge -n 9001",
        "top_k --shape 900,10 --axes 0 -k 5"}) {
    runs.push_back(std::async(
        std::launch::async, shell, std::cref(folder),
        fmt::format(R"(warpfold tune "$BIN/manifest-1.json" {} --seconds 1e-9 -o t.json)", words)));
  }
  shell(folder, "head -c 4 /dev/zero >zero");
  for (const char* words : {"rows --shape 900,10 --axes 1 --data map_state=zero",
                            "ragged -n 9000 --segments 70", "whole -n 9000"}) {
    runs.push_back(std::async(
        std::launch::async, shell, std::cref(folder),
        fmt::format(R"(warpfold tune "$BIN/manifest-1-stages.json" {} --seconds 1e-9 -o t.json)",
                    words)));
  }
  for (const char* words : {"best -n 9000 --segments 70 -k 5", "middle --shape 90,100 -k 50",
                            "labelled -n 9000 --groups 70", "gathered --shape 900,10 --segments 70",
                            "rows --shape 10,900 --axes 1 --segments 70", "runs -n 9000",
                            "keyed -n 9000 --groups 70"}) {
    runs.push_back(std::async(
        std::launch::async, shell, std::cref(folder),
        fmt::format(R"(warpfold tune "$BIN/manifest-1-groups.json" {} --seconds 1e-9 -o t.json)",
                    words)));
  }
  for (auto& pending : runs) EXPECT_THAT(pending.get(), testing::HasSubstr("Recorded in"));
  EXPECT_EQ(nlohmann::json::parse(read_file(folder.path() / "t.json"))["tunings"].size(),
            runs.size());
}

}  // namespace
}  // namespace client
