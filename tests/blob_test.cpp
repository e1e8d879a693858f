// Plans as bytes, and tuning files.
#include <fstream>

#include "blobs.h"
#include "support/harness.h"

namespace client {
namespace {

using nlohmann::json;

std::string serialize(const Plan& plan, const std::vector<uint32_t>& archs = {}) {
  wf_blob* made = nullptr;
  check(wf_plan_serialize(plan.get(), archs.data(), archs.size(), &made));
  const std::shared_ptr<wf_blob> blob(made, wf_blob_cleanup);
  const void* data = nullptr;
  uint64_t size = 0;
  check(wf_blob_query(made, &data, &size));
  return {static_cast<const char*>(data), size};
}

Plan deserialize(const std::string& blob, uint32_t arch = default_arch()) {
  wf_plan* plan = nullptr;
  check(wf_plan_deserialize(blob.data(), blob.size(), arch, &plan));
  return {plan, wf_plan_cleanup};
}

json origin(const Plan& plan) { return describe(plan)["build"]["served_by"]; }
json first_policy(const Plan& plan) { return describe(plan)["kernels"][0]["policy"]; }

Reduce lto_sum() { return {pointer(WF_U32), pointer(WF_U32), lto_op("add_u32")}; }

void expect_sums(const Plan& plan) {
  NEEDS_GPU();
  const Allocation ones(std::vector<uint32_t>(100'000, 1));
  EXPECT_EQ(reduce_range<uint32_t>(plan, {ones.data()}, 100'000), 100'000);
}

class Blobs : public testing::Test {
 protected:
  void SetUp() override { check(wf_cache_clear(WF_CACHE_MEMORY)); }
};

// A blob holds no PTX, so a plan that the simulator will run is built again from the blob's desc.
bool came_from_the_blob(const Plan& plan) {
  return (origin(plan) == "blob") != describe(plan)["kernels"][0].contains("ptx");
}

TEST_F(Blobs, KeepThePlanWhole) {
  Reduce reduce = lto_sum();
  reduce.policy = R"({"reduce": {"threads_per_block": 96}})";
  reduce.flags = WF_BUILD_FAST_MATH;
  const Plan built = build(reduce);
  const std::string blob = serialize(built);
  const Plan loaded = deserialize(blob);
  EXPECT_TRUE(came_from_the_blob(loaded));
  json expected = describe(built);
  expected["build"] = describe(loaded)["build"];
  EXPECT_EQ(describe(loaded), expected);
  EXPECT_TRUE(serialize(loaded) == blob);
  expect_sums(loaded);
}

TEST_F(Blobs, ServeTheNearestArchitectureAndBuildForOthers) {
  const std::string blob = serialize(build(lto_sum()), {86, 80, 90, 80});
  EXPECT_EQ(json::parse(index_of(blob))["targets"].size(), 3);
  for (const auto& [gpu, kernels] : {std::pair{80, 80}, {89, 86}, {90, 90}, {75, 75}, {100, 100}}) {
    const Plan plan = deserialize(blob, gpu);
    EXPECT_EQ(describe(plan)["arch"], kernels);
    EXPECT_TRUE(gpu >= 80 && gpu <= 90 ? came_from_the_blob(plan) : origin(plan) != "blob") << gpu;
  }
  if (!has_gpu()) {
    EXPECT_EQ(describe(deserialize(blob, 0))["arch"], 86);
  }
}

TEST_F(Blobs, NeverLaunchTheKernelsOfAnotherRelease) {
  const std::string blob = serialize(build(lto_sum()));
  json index = json::parse(index_of(blob));
  const std::string attachments = blob.substr(kIndexAt + index_of(blob).size());
  index["targets"][0]["program"] = "another";
  index["targets"][0]["images"][0]["cubin"]["size"] = 10;
  index["desc"]["policy"]["a_kernel_since_removed"]["waves"] = 2;
  const Plan plan = deserialize(sealed(index.dump(), attachments));
  EXPECT_NE(origin(plan), "blob");
  EXPECT_GT(describe(plan)["kernels"][0]["cubin_bytes"], 10);
  expect_sums(plan);
}

TEST_F(Blobs, OfFormatOneStillOpen) {
  const std::string blob = read_file(beside_program("blob-1.wfplan"));
  const Plan plan = deserialize(blob);
  EXPECT_EQ(describe(plan)["desc"], json::parse(index_of(blob))["desc"]);
  EXPECT_EQ(first_policy(plan)["threads_per_block"], 128);
  NEEDS_GPU();
  // It adds factor * items[i] * (first + i) to the initial value.
  const int factor = 10, first = 1, init = 7;
  const Allocation items(std::vector<int16_t>{4, 5, 6});
  const Slots init_slots{&init};
  EXPECT_EQ(reduce_range<int64_t>(plan, {&factor, items.data(), &first}, 3, {.init = init_slots}),
            327);
}

TEST_F(Blobs, ThatAreDamagedOrTooNewAreRefused) {
  const std::string blob = serialize(build(lto_sum()));
  const auto flipped = [&](size_t at, int bits) {
    std::string copy = blob;
    copy[at] ^= bits;
    return copy;
  };
  Random random(1);
  for (size_t i = 0; i < 300; ++i) {
    const size_t at = i < 64 ? i : uniform(random, 0, std::ssize(blob) - 1);
    const bool in_version = at >= kVersionAt && at < kVersionAt + 8;
    EXPECT_REFUSED(deserialize(blob.substr(0, at)), WF_ERROR_INVALID_ARGUMENT, "truncated");
    EXPECT_REFUSED(deserialize(flipped(at, 2 << i % 7)),
                   in_version ? WF_ERROR_UNSUPPORTED : WF_ERROR_INVALID_ARGUMENT,
                   at < kVersionAt ? "not a Warpfold blob"
                   : in_version    ? "too new"
                                   : "damaged");
  }
  EXPECT_REFUSED(deserialize(flipped(kVersionAt, 1)), WF_ERROR_INVALID_ARGUMENT, "damaged");
  EXPECT_REFUSED(deserialize(blob + "\n"), WF_ERROR_INVALID_ARGUMENT, "damaged");
  EXPECT_REFUSED(deserialize(sealed(index_of(blob), "")), WF_ERROR_INVALID_ARGUMENT, ".code.");
}

TEST_F(Blobs, BadArguments) {
  const Plan plan = build(lto_sum());
  wf_plan* none = nullptr;
  EXPECT_REFUSED(serialize(nullptr), WF_ERROR_INVALID_ARGUMENT, "plan is null");
  EXPECT_REFUSED(serialize(plan, {90, 0}), WF_ERROR_INVALID_ARGUMENT, "sm_0");
  EXPECT_REFUSED(serialize(plan, std::vector<uint32_t>(65, 90)), WF_ERROR_LIMIT_EXCEEDED, "64");
  EXPECT_REFUSED(deserialize(serialize(plan), 9), WF_ERROR_INVALID_ARGUMENT, "sm_9");
  EXPECT_REFUSED(check(wf_plan_deserialize(nullptr, 9, 90, &none)), WF_ERROR_INVALID_ARGUMENT,
                 "data");
  EXPECT_REFUSED(
      check(wf_blob_query(reinterpret_cast<const wf_blob*>(plan.get()), nullptr, nullptr)),
      WF_ERROR_INVALID_ARGUMENT, "not a blob");
}

class Tunings : public testing::Test {
 protected:
  void TearDown() override { check(wf_tuning_load(nullptr)); }

  void load(const std::string& text) const {
    const auto file = scratch_.path() / "tuning.json";
    std::ofstream(file) << text;
    check(wf_tuning_load(file.c_str()));
  }

  static std::string tuning_for(const Plan& plan, const json& policy) {
    const json entry{
        {"desc", describe(plan)["desc"]}, {"arch", default_arch()}, {"policy", policy}};
    return json{{"version", 1}, {"tunings", {entry}}}.dump();
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(Tunings, ReachTheirOwnDescAndItsBlobs) {
  Reduce reduce = lto_sum();
  load(tuning_for(build(reduce), {{"reduce", {{"threads_per_block", 160}, {"waves", 2}}},
                                  {"a_kernel_since_removed", {{"waves", 2}}}}));
  const Plan tuned = build(reduce);
  EXPECT_EQ(first_policy(tuned)["source"], "tuning");
  EXPECT_EQ(first_policy(tuned)["threads_per_block"], 160);
  EXPECT_NE(first_policy(build({reduce.in, reduce.out, op(WF_PLUS)}))["source"], "tuning");
  Reduce other = reduce;
  other.arch = default_arch() == 80 ? 90 : 80;
  EXPECT_NE(first_policy(build(other))["source"], "tuning");
  reduce.policy = R"({"reduce": {"waves": 3}})";
  EXPECT_EQ(first_policy(build(reduce))["waves"], 3);
  EXPECT_EQ(first_policy(build(reduce))["threads_per_block"], 160);

  const std::string blob = serialize(tuned);
  check(wf_tuning_load(""));
  EXPECT_NE(first_policy(build(lto_sum()))["source"], "tuning");
  const Plan loaded = deserialize(blob);
  EXPECT_TRUE(came_from_the_blob(loaded));
  EXPECT_EQ(first_policy(loaded), first_policy(tuned));
  expect_sums(loaded);
}

TEST_F(Tunings, ABadFileChangesNothing) {
  const Plan plan = build(lto_sum());
  load(tuning_for(plan, {{"reduce", {{"waves", 2}}}}));
  EXPECT_REFUSED(load("{\n  \"version\": 1,,"), WF_ERROR_INVALID_ARGUMENT,
                 "tuning.json:2:16: syntax");
  EXPECT_REFUSED(load(R"({"version": 2, "other": 1})"), WF_ERROR_UNSUPPORTED, "too new");
  EXPECT_REFUSED(load(tuning_for(plan, {{"reduce", {{"waves", 0}}}})), WF_ERROR_INVALID_ARGUMENT,
                 ".tunings[0].policy.reduce: waves");
  EXPECT_REFUSED(check(wf_tuning_load("no such file")), WF_ERROR_INVALID_ARGUMENT, "No such file");
  EXPECT_EQ(first_policy(build(lto_sum()))["waves"], 2);
}

}  // namespace
}  // namespace client
