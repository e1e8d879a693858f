// The caches, in one process and across several.
#include <fmt/format.h>
#include <malloc.h>

#include <fstream>
#include <future>

#include "support/harness.h"

namespace client {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

// Each test starts with both caches empty, in a folder of its own.
class Cache : public testing::Test {
 protected:
  void SetUp() override {
    configure({});
    check(wf_cache_clear(WF_CACHE_MEMORY));
  }
  void TearDown() override {
    const wf_cache_config defaults{sizeof defaults};
    check(wf_cache_configure(&defaults));
  }

  fs::path folder() const { return scratch_.path() / "cache"; }

  void configure(wf_cache_config config) const {
    const fs::path own = folder();
    config.struct_size = sizeof config;
    if (config.directory == nullptr) config.directory = own.c_str();
    check(wf_cache_configure(&config));
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder())) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  // What fresh_process.cpp prints.
  json in_another_process(const std::string& argument, const std::string& variables = {}) const {
    const std::string command =
        fmt::format("WARPFOLD_CACHE_DIR='{}' {} '{}' {}", folder().string(), variables,
                    beside_program("fresh_process").string(), argument);
    const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
    return json::parse(output.get());
  }

 private:
  ScratchFolder scratch_;
};

Plan sum(const Op& fold = op(WF_PLUS)) { return build({pointer(WF_U32), pointer(WF_U32), fold}); }
std::string served_by(const Plan& plan) { return describe(plan)["build"]["served_by"]; }

TEST_F(Cache, KeepsABindingsOwnEntries) {
  const auto get = [](const std::string& key) -> std::optional<std::string> {
    wf_blob* blob = nullptr;
    check(wf_cache_get(key.data(), key.size(), &blob));
    if (blob == nullptr) return std::nullopt;
    const std::shared_ptr<wf_blob> owned(blob, wf_blob_cleanup);
    const void* data = nullptr;
    uint64_t size = 0;
    check(wf_blob_query(blob, &data, &size));
    return std::string(static_cast<const char*>(data), size);
  };
  EXPECT_EQ(get("key"), std::nullopt);
  check(wf_cache_put("key", 3, "a\0b", 3));
  check(wf_cache_put("../empty", 8, nullptr, 0));
  EXPECT_EQ(get("key"), std::string("a\0b", 3));
  EXPECT_EQ(get("../empty"), "");
  EXPECT_EQ(cache_stats().disk_entries, 2);
  check(wf_cache_clear(WF_CACHE_DISK));
  EXPECT_EQ(get("key"), std::nullopt);
  EXPECT_REFUSED(check(wf_cache_put(nullptr, 1, "", 0)), WF_ERROR_INVALID_ARGUMENT, "key");
}

Op add_constant(int constant) {
  return source_op("f", fmt::format(R"(
      extern "C" __device__ void f(const int* a, const int* b, int* out) {{ *out = *a + *b + {}; }})",
                                    constant));
}

TEST_F(Cache, EachLevelServesInTurn) {
  const wf_cache_stats start = cache_stats();
  EXPECT_EQ(served_by(sum()), "compile");
  EXPECT_EQ(served_by(sum()), "memory");
  check(wf_cache_clear(WF_CACHE_MEMORY));
  EXPECT_EQ(served_by(sum()), "disk");
  const wf_cache_stats end = cache_stats();
  EXPECT_EQ(end.compiles - start.compiles, 1);
  EXPECT_EQ(end.links - start.links, 1);
  EXPECT_EQ(end.memory_hits - start.memory_hits, 1);
  EXPECT_EQ(end.disk_hits - start.disk_hits, 1);
  EXPECT_EQ(end.disk_entries, entries().size());
  EXPECT_EQ(fs::status(folder()).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, ANewOperatorCostsNoNewSkeleton) {
  EXPECT_EQ(served_by(sum(add_constant(1))), "compile");
  EXPECT_EQ(served_by(sum(add_constant(2))), "link");
  EXPECT_EQ(served_by(sum(lto_op("add_u32"))), "link");
}

TEST_F(Cache, ArchitectureFlagsAndPolicyAreInTheKey) {
  const Reduce plain{.in = pointer(WF_F32), .out = pointer(WF_F32), .op = op(WF_PLUS), .arch = 90};
  std::array variants{plain, plain, plain, plain};
  variants[1].arch = 80;
  variants[2].flags = WF_BUILD_FAST_MATH;
  variants[3].policy = R"({"reduce": {"items_per_thread": 4}})";
  for (const Reduce& variant : variants) EXPECT_EQ(served_by(build(variant)), "compile");
}

TEST_F(Cache, ThreadsShareOneCompile) {
  const uint64_t before = cache_stats().compiles;
  std::vector<std::future<Plan>> builds(8);
  for (auto& pending : builds) pending = std::async(std::launch::async, [] { return sum(); });
  for (auto& pending : builds) EXPECT_NE(pending.get(), nullptr);
  EXPECT_EQ(cache_stats().compiles - before, 1);
}

TEST_F(Cache, ADamagedEntryIsAMiss) {
  sum();
  Random random(1);
  for (const bool truncate : {true, false}) {
    for (const fs::path& path : entries()) {
      std::string bytes = read_file(path);
      const int64_t at = uniform(random, 0, std::ssize(bytes) - 1);
      bytes[at] ^= 4;
      std::ofstream(path, std::ios::binary) << (truncate ? bytes.substr(0, at) : bytes);
    }
    check(wf_cache_clear(WF_CACHE_MEMORY));
    EXPECT_EQ(served_by(sum()), "compile");
  }
  check(wf_cache_clear(WF_CACHE_MEMORY));
  EXPECT_EQ(served_by(sum()), "disk");
}

TEST_F(Cache, AFolderThatCannotBeWrittenFailsNoBuild) {
  std::ofstream(folder()) << "a file is in the way";
  EXPECT_EQ(served_by(sum()), "compile");
  EXPECT_EQ(cache_stats().disk_entries, 0);
}

TEST_F(Cache, ClearingLeavesOtherFilesAndLivePlans) {
  const Plan plan = sum();
  const fs::path own = entries()[0].parent_path() / "notes.txt";
  std::ofstream(own) << "mine";
  check(wf_cache_clear(WF_CACHE_MEMORY | WF_CACHE_DISK));
  EXPECT_THAT(entries(), testing::ElementsAre(own));
  EXPECT_EQ(cache_stats().memory_entries, 0);
  EXPECT_EQ(describe(plan)["algorithm"], "reduce");
}

TEST_F(Cache, EachCanBeDisabled) {
  configure({.disabled = WF_CACHE_MEMORY | WF_CACHE_DISK});
  EXPECT_EQ(served_by(sum()), "compile");
  EXPECT_EQ(served_by(sum()), "compile");
  EXPECT_FALSE(fs::exists(folder()));
}

TEST_F(Cache, FiveHundredBuildsLevelOff) {
  constexpr uint64_t kLimit = 1 << 20;
  configure({.memory_limit = kLimit, .disk_limit = kLimit});
  size_t settled = 0;
  const int builds = rounds(500);
  for (int i = 0; i < builds; ++i) {
    sum(add_constant(i));
    if (i == builds / 2) settled = mallinfo2().uordblks;
  }
  EXPECT_LE(cache_stats().memory_bytes, kLimit);
  EXPECT_LE(cache_stats().disk_bytes, kLimit);
  EXPECT_LE(mallinfo2().uordblks, settled + 2 * kLimit);
}

TEST_F(Cache, ASecondProcessCompilesNothing) {
  EXPECT_GT(in_another_process("custom")["compiles"], 0);
  const json second = in_another_process("custom");
  EXPECT_EQ(second["compiles"], 0);
  EXPECT_EQ(second["links"], 0);
}

TEST_F(Cache, TwoProcessesShareAnEmptyFolder) {
  auto pending =
      std::async(std::launch::async, [&] { return in_another_process(std::to_string(WF_PLUS)); });
  const json largest = in_another_process(std::to_string(WF_MAX));
  const json total = pending.get();
  EXPECT_THAT(total["source"].get<std::string>(), HasSubstr("Plus"));
  EXPECT_THAT(largest["source"].get<std::string>(), HasSubstr("Extreme"));
  NEEDS_GPU();
  EXPECT_EQ(total["result"], 6);
  EXPECT_EQ(largest["result"], 3);
}

TEST_F(Cache, AMissingCompilerIsExplained) {
  const json report = in_another_process("custom", "WARPFOLD_CUDA_LIB_DIR=" + folder().string());
  EXPECT_THAT(report["error"].get<std::string>(), HasSubstr("libnvrtc"));
}

TEST_F(Cache, ALaterCompilerBuildsAfreshWithTheSamePolicy) {
  const char* later = secure_getenv("WARPFOLD_TEST_LATER_CUDA");
  if (later == nullptr) GTEST_SKIP() << "WARPFOLD_TEST_LATER_CUDA names no later NVRTC";
  for (const std::string& argument : {std::to_string(WF_PLUS), std::string("custom")}) {
    json usual = in_another_process(argument);
    json newer = in_another_process(argument, fmt::format("WARPFOLD_CUDA_LIB_DIR='{}'", later));
    EXPECT_EQ(newer["build"]["served_by"], "compile") << newer;
    EXPECT_EQ(newer["kernels"][0]["policy"], usual["kernels"][0]["policy"]);
    EXPECT_GT(newer["kernels"][0]["registers"], 0);
    EXPECT_EQ(newer["source"], usual["source"]);
    EXPECT_EQ(newer["result"], usual["result"]);
  }
}

}  // namespace
}  // namespace client
