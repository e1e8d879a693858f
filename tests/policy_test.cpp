// Policies are CUB's own, then our departures, then the caller's overrides.
#include <fmt/format.h>

#include "support/harness.h"

namespace client {
namespace {

using nlohmann::json;
using testing::HasSubstr;

json policy_of(const Type& item, const Op& fold, uint32_t arch, const std::string& overrides = {}) {
  const Plan plan = build(
      {.in = pointer(item), .out = pointer(item), .op = fold, .policy = overrides, .arch = arch});
  return describe(plan)["kernels"][0]["policy"];
}

Op keep_first() {
  return source_op("first", R"(
      extern "C" __device__ void first(const char* a, const char*, char* out) { *out = *a; })");
}

// The line that cub_policies.cu leaves for a policy.
std::string report(const std::string& name, const json& cub) {
  return fmt::format("// policy {} {} {} {}\n", name, cub["threads_per_block"].get<int>(),
                     cub["items_per_thread"].get<int>(), cub["vec_size"].get<int>());
}

class CubPolicy : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(, CubPolicy, testing::Values(80, 90, 100),
                         testing::PrintToStringParamName());

TEST_P(CubPolicy, EqualsWhatNvccSelects) {
  const std::string ptx = read_file(beside_program(fmt::format("cub_policies.sm_{}", GetParam())));
  const std::vector<std::tuple<const char*, Type, Op>> cases{
      {"sum_i8", type(WF_I8), op(WF_PLUS)},
      {"sum_i16", type(WF_I16), op(WF_PLUS)},
      {"sum_i32", type(WF_I32), op(WF_PLUS)},
      {"sum_u64", type(WF_U64), op(WF_PLUS)},
      {"sum_f32", type(WF_F32), op(WF_PLUS)},
      {"sum_f64", type(WF_F64), op(WF_PLUS)},
      {"max_f32", type(WF_F32), op(WF_MAX)},
      {"min_i64", type(WF_I64), op(WF_MIN)},
      {"custom_u32", type(WF_U32), keep_first()},
      {"custom_16_bytes", opaque(16, 8), keep_first()},
      {"custom_130_bytes", opaque(130, 2), keep_first()}};
  for (const auto& [name, item, fold] : cases) {
    const json cub = policy_of(item, fold, GetParam())["cub"];
    EXPECT_THAT(ptx, HasSubstr(report(name, cub)));
    EXPECT_EQ(cub["evaluated"], size_of(item) == 130 ? "on demand" : "embedded") << name;
  }
}

TEST_P(CubPolicy, EqualsWhatNvccSelectsForTheStreamingAlgorithms) {
  const std::string ptx = read_file(beside_program(fmt::format("cub_policies.sm_{}", GetParam())));
  const Iter counts = pointer(WF_I64);
  for (const auto& [name, kind] : {std::pair{"_i32", WF_I32}, {"_f64", WF_F64}}) {
    const Iter held = pointer(kind);
    const wf_iter* const items = held.get();
    const std::string suffix = name;
    const auto expect = [&](const auto& desc) {
      const json plan = describe(build_desc(desc, {}, GetParam()));
      EXPECT_THAT(ptx, HasSubstr(report(plan["algorithm"].template get<std::string>() + suffix,
                                        plan["kernels"][0]["policy"]["cub"])));
    };
    // A custom operator gets the policy that CUB has tuned for a sum.
    expect(wf_scan_desc{0, items, items, keep_first().get()});
    expect(wf_select_desc{0, items, items, counts.get()});
    expect(
        wf_reduce_by_key_desc{0, items, items, items, counts.get(), items, wf_op_builtin(WF_PLUS)});
    expect(wf_histogram_desc{0, items, counts.get()});
    expect(wf_transform_desc{0, items, items});
  }
}

TEST_P(CubPolicy, EqualsWhatNvccSelectsForTheSorts) {
  const std::string ptx = read_file(beside_program(fmt::format("cub_policies.sm_{}", GetParam())));
  for (const bool pairs : {false, true}) {
    const Iter held = pointer(pairs ? WF_F64 : WF_U32), ints = pairs ? pointer(WF_I32) : nullptr;
    const wf_iter *const keys = held.get(), *const values = ints.get();
    std::set<std::string> seen;
    for (const Plan& plan :
         {build_desc(wf_sort_desc{0, keys, keys, values, values}, {}, GetParam()),
          build_desc(wf_merge_desc{0, keys, keys, keys, values, values, values}, {}, GetParam())}) {
      const json kernels = describe(plan)["kernels"];
      for (const json& kernel : kernels) {
        const std::string name = kernel["policy"]["name"];
        if (name == "count_digits") continue;
        seen.insert(name);
        EXPECT_THAT(
            ptx, HasSubstr(report(name + (pairs ? "_pairs" : "_keys"), kernel["policy"]["cub"])));
      }
    }
    EXPECT_THAT(seen, testing::ElementsAre("merge", "merge_sort", "radix_sort"));
  }
}

TEST(Policy, IsCubsWhereThereIsNoDeparture) {
  const json policy = policy_of(type(WF_F32), op(WF_PLUS), 100);
  EXPECT_EQ(policy["source"], "cub");
  for (const char* field : {"threads_per_block", "items_per_thread", "vec_size"}) {
    EXPECT_EQ(policy[field], policy["cub"][field]);
  }
}

TEST(Policy, ADepartureSaysSo) {
  const json policy = policy_of(type(WF_I8), op(WF_PLUS), 90);
  EXPECT_EQ(policy["source"], "departure");
  EXPECT_EQ(policy["vec_size"], 16);
}

TEST(Policy, AnOverrideReachesTheKernel) {
  const json plan = describe(build({.in = pointer(WF_I32),
                                    .out = pointer(WF_I32),
                                    .op = op(WF_PLUS),
                                    .policy = R"({"reduce": {"threads_per_block": 64}})",
                                    .arch = 90}));
  EXPECT_EQ(plan["kernels"][0]["policy"]["source"], "override");
  EXPECT_THAT(plan["source"].get<std::string>(), HasSubstr("Policy<64, 16, 4>"));
}

TEST(Policy, BadOverridesAreRefused) {
  const auto with = [](const std::string& text) { policy_of(type(WF_I32), op(WF_PLUS), 90, text); };
  EXPECT_REFUSED(with("{"), WF_ERROR_INVALID_ARGUMENT, "not JSON");
  EXPECT_REFUSED(with("[]"), WF_ERROR_INVALID_ARGUMENT, "object");
  EXPECT_REFUSED(with(R"({"sort": {}})"), WF_ERROR_INVALID_ARGUMENT, "sort");
  EXPECT_REFUSED(with(R"({"reduce": {"speed": 1}})"), WF_ERROR_UNSUPPORTED, "speed");
  EXPECT_REFUSED(with(R"({"reduce": {"threads_per_block": 33}})"), WF_ERROR_INVALID_ARGUMENT,
                 "multiple of 32");
  EXPECT_REFUSED(with(R"({"reduce": {"waves": "2"}})"), WF_ERROR_INVALID_ARGUMENT, "waves");
  EXPECT_REFUSED(with(std::string(5000, '[')), WF_ERROR_LIMIT_EXCEEDED, "4096");
}

TEST(Architectures, EveryDomainBuildsFromTuringOn) {
  for (const uint32_t arch : {75, 86, 120}) {
    for (const wf_domain domain : {WF_DOMAIN_AXES, WF_DOMAIN_SEGMENTS}) {
      const json plan =
          describe(build({.in = pointer(WF_BF16),
                          .out = pointer(WF_BF16),
                          .op = op(WF_MAX),
                          .domain = domain,
                          .offsets = domain == WF_DOMAIN_SEGMENTS ? pointer(WF_I32) : nullptr,
                          .arch = arch}));
      EXPECT_EQ(plan["arch"], arch);
      for (const json& kernel : plan["kernels"]) EXPECT_GT(kernel["registers"], 0);
    }
  }
}

}  // namespace
}  // namespace client
