// Policies are CUB's own, then our departures, then the caller's overrides.
#include <elf.h>
#include <fmt/format.h>

#include <map>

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
  const Op always = source_op(
      "always", R"(extern "C" __device__ void always(const char*, bool* out) { *out = true; })");
  for (const auto& [name, kind] : {std::pair{"_i32", WF_I32}, {"_f64", WF_F64}}) {
    const Iter held = pointer(kind);
    const wf_iter* const items = held.get();
    const std::string suffix = name;
    const auto expect = [&](const std::string& family, const auto& desc) {
      const json plan = describe(build_desc(desc, {}, GetParam()));
      EXPECT_THAT(ptx, HasSubstr(report(family + suffix, plan["kernels"][0]["policy"]["cub"])));
    };
    // A custom operator gets the policy that CUB has tuned for a sum.
    expect("scan", wf_scan_desc{0, items, items, keep_first().get()});
    expect("select", wf_select_desc{0, items, items, counts.get()});
    expect("reduce_by_key", wf_reduce_by_key_desc{0, items, items, items, counts.get(), items,
                                                  wf_op_builtin(WF_PLUS)});
    expect("unique_by_key", wf_unique_desc{.keys = items,
                                           .out_keys = items,
                                           .out_count = counts.get(),
                                           .values = items,
                                           .out_values = items});
    expect("run_length_encode",
           wf_reduce_by_key_desc{0, items, items, pointer(WF_U32).get(), counts.get()});
    expect("three_way_partition", wf_select_desc{.in = items,
                                                 .out = items,
                                                 .out_count = counts.get(),
                                                 .predicate = always.get(),
                                                 .second_predicate = always.get(),
                                                 .second_out = items});
    expect("histogram", wf_histogram_desc{0, items, counts.get()});
    expect("transform", wf_transform_desc{0, items, items});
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
        seen.insert(name);
        EXPECT_THAT(
            ptx, HasSubstr(report(name + (pairs ? "_pairs" : "_keys"), kernel["policy"]["cub"])));
      }
    }
    EXPECT_THAT(seen, testing::ElementsAre("count_digits", "merge", "merge_sort", "radix_sort"));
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

TEST(Policy, ADepartureHoldsOnlyWhereItWasMeasured) {
  for (const uint32_t arch : {80, 120})
    EXPECT_EQ(policy_of(type(WF_I8), op(WF_PLUS), arch)["source"], "cub") << arch;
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

std::vector<std::string> kernel_names(const json& plan) {
  std::vector<std::string> names;
  for (const json& kernel : plan["kernels"]) names.push_back(kernel["name"]);
  return names;
}

// The architectures of the cubins in a plan's blob. A cubin's ELF header has it in its flags.
std::vector<uint32_t> cubin_archs(const Plan& plan) {
  wf_blob* made = nullptr;
  check(wf_plan_serialize(plan.get(), nullptr, 0, &made));
  const std::shared_ptr<wf_blob> blob(made, wf_blob_cleanup);
  const void* data = nullptr;
  uint64_t size = 0;
  check(wf_blob_query(made, &data, &size));
  const std::string_view bytes(static_cast<const char*>(data), size);
  std::vector<uint32_t> archs;
  for (size_t at = bytes.find(ELFMAG); at != bytes.npos; at = bytes.find(ELFMAG, at + 1))
    archs.push_back(static_cast<uint8_t>(bytes.at(at + offsetof(Elf64_Ehdr, e_flags) + 1)));
  return archs;
}

// The limits are those of every GPU from Turing on.
void expect_launchable(const json& kernel) {
  const int threads = kernel["policy"]["threads_per_block"];
  const int registers = kernel["registers"];
  EXPECT_GE(registers, 16) << kernel;
  EXPECT_LE(registers * threads, 64 << 10) << kernel;
  EXPECT_LE(kernel["shared_bytes"], 48 << 10) << kernel;
}

TEST(Architectures, EveryDomainBuildsFromTuringOn) {
  const std::map<wf_domain, std::vector<std::string>> kernels{
      {WF_DOMAIN_AXES,
       {"wf_reduce_range", "wf_reduce_long_boxes", "wf_reduce_short_boxes", "wf_reduce_direct"}},
      {WF_DOMAIN_SEGMENTS, {"wf_reduce_segments"}}};
  for (const uint32_t arch : {75, 86, 120}) {
    for (const auto& [domain, names] : kernels) {
      const Plan plan = build({.in = pointer(WF_BF16),
                               .out = pointer(WF_BF16),
                               .op = op(WF_MAX),
                               .domain = domain,
                               .offsets = domain == WF_DOMAIN_SEGMENTS ? pointer(WF_I32) : nullptr,
                               .arch = arch});
      const json described = describe(plan);
      EXPECT_EQ(kernel_names(described), names);
      EXPECT_EQ(cubin_archs(plan), std::vector(names.size(), arch));
      for (const json& kernel : described["kernels"]) expect_launchable(kernel);
    }
  }
}

// From sm_90 on a cubin also counts 1 KiB that the system reserves, and the size of a grid adds
// that itself. An operator in PTX takes another way through the linker.
TEST(Architectures, SharedBytesAreThoseThatTheKernelDeclares) {
  const Op add = custom_op("add_u32", compiled_operators("ptx"), WF_CODE_PTX);
  for (const Op& fold : {op(WF_PLUS), add}) {
    const auto shared_bytes = [&](uint32_t arch) -> int {
      return describe(build({.in = pointer(WF_U32),
                             .out = pointer(WF_U32),
                             .op = fold,
                             .policy = R"({"reduce": {"threads_per_block": 256}})",
                             .arch = arch}))["kernels"][0]["shared_bytes"];
    };
    const int declared = shared_bytes(80);
    EXPECT_GE(declared, 256 / 32 * 4) << "each warp leaves its sum there";
    EXPECT_EQ(shared_bytes(90), declared);
    EXPECT_EQ(shared_bytes(120), declared);
  }
}

}  // namespace
}  // namespace client
