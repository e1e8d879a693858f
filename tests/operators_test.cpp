// Operators in each format, and what is said of bad ones.
#include <complex>

#include "support/harness.h"

namespace client {
namespace {

Plan plan_with(const Op& fold) { return build({pointer(WF_U32), pointer(WF_U32), fold}); }

uint32_t fold_of(const Plan& plan, const std::vector<uint32_t>& items,
                 const void* state = nullptr) {
  return reduce_range<uint32_t>(plan, {Allocation(items).data()}, items.size(),
                                {.op_state = state});
}

std::string binary(const std::string& name, const std::string& expression) {
  return "extern \"C\" __device__ void " + name +
         "(const unsigned* a, const unsigned* b, unsigned* out) { *out = " + expression + "; }";
}

TEST(Operators, EveryFormatOfCode) {
  const std::array plans{
      plan_with(custom_op("add_u32", compiled_operators("ltoir"), WF_CODE_LTOIR)),
      plan_with(custom_op("add_u32", compiled_operators("fatbin"), WF_CODE_LTOIR)),
      plan_with(custom_op("add_u32", compiled_operators("o"), WF_CODE_LTOIR)),
      plan_with(custom_op("add_u32", compiled_operators("ptx"), WF_CODE_PTX)),
      plan_with(source_op("add", binary("add", "*a + *b")))};
  NEEDS_GPU();
  for (const Plan& plan : plans) EXPECT_EQ(fold_of(plan, std::vector(50'000, 3U)), 150'000);
}

TEST(Operators, LtoIrIsInlined) {
  for (const char* container : {"ltoir", "fatbin", "o"}) {
    const Plan plan = plan_with(custom_op("add_u32", compiled_operators(container), WF_CODE_LTOIR));
    EXPECT_EQ(describe(plan)["kernels"][0]["stack_bytes"], 0) << container;
  }
}

TEST(Operators, StateIsGivenAtCompute) {
  const Plan plan = plan_with(lto_op("add_modulo", 0, type(WF_U32)));
  NEEDS_GPU();
  for (const uint32_t modulus : {7, 1000}) {
    EXPECT_EQ(fold_of(plan, std::vector(12'345, 1U), &modulus), 12'345 % modulus);
  }
}

TEST(Operators, OneNameWithDifferentCode) {
  const Plan sum = plan_with(source_op("f", binary("f", "*a + *b")));
  const Plan product = plan_with(source_op("f", binary("f", "*a * *b")));
  NEEDS_GPU();
  EXPECT_EQ(fold_of(sum, {2, 3, 4}), 9);
  EXPECT_EQ(fold_of(product, {2, 3, 4}), 24);
}

TEST(Operators, SourceMayIncludeCccl) {
  const Plan plan = plan_with(source_op(
      "gcd", "#include <cuda/std/numeric>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" +
                 binary("gcd", "cuda::std::gcd(*a, *b)")));
  NEEDS_GPU();
  EXPECT_EQ(fold_of(plan, {12, 18, 30}), 6);
}

TEST(Operators, FurtherModulesAreLinked) {
  const std::string library = compiled_operators("ltoir");
  const std::string source = R"(
      extern "C" __device__ void add_u32(const unsigned*, const unsigned*, unsigned*);
      extern "C" __device__ void f(const unsigned* a, const unsigned* b, unsigned* out) {
        add_u32(a, b, out);
      })";
  const wf_module module{sizeof module, library.data(), library.size(), WF_CODE_LTOIR};
  const std::array modules{&module, &module};
  const wf_op_desc desc{sizeof desc,    "f", source.c_str(), 0,
                        WF_CODE_SOURCE, 0,   nullptr,        modules.data(),
                        modules.size()};
  wf_op* made = nullptr;
  check(wf_op_create(&desc, &made));
  const Plan plan = plan_with({made, wf_op_cleanup});
  NEEDS_GPU();
  EXPECT_EQ(fold_of(plan, {1, 2, 3}), 6);
}

TEST(Operators, ComplexNumbersMultiplyAndCompare) {
  using Complex = std::complex<float>;
  const Plan product = build({pointer(WF_COMPLEX64), pointer(WF_COMPLEX64), op(WF_TIMES)});
  const Plan largest = build({pointer(WF_COMPLEX64), pointer(WF_COMPLEX64), op(WF_MAX)});
  NEEDS_GPU();
  const Allocation data(std::vector<Complex>{{1, 2}, {3, -1}, {3, 1}});
  EXPECT_EQ(reduce_range<Complex>(product, {data.data()}, 3), Complex(10, 20));
  EXPECT_EQ(reduce_range<Complex>(largest, {data.data()}, 3), Complex(3, 1));
}

TEST(Operators, DenormalsAreKeptUnlessFastMathIsAskedFor) {
  Reduce sum{pointer(WF_F32), pointer(WF_F32), op(WF_PLUS)};
  const Plan exact = build(sum);
  sum.flags = WF_BUILD_FAST_MATH;
  const Plan fast = build(sum);
  NEEDS_GPU();
  const Allocation smallest(std::vector{1, 1});
  EXPECT_EQ(reduce_range<int>(exact, {smallest.data()}, 2), 2);
  EXPECT_EQ(reduce_range<int>(fast, {smallest.data()}, 2), 0);
}

TEST(BadOperators, SourceThatDoesNotCompileGivesTheLog) {
  EXPECT_REFUSED(plan_with(source_op("f", binary("f", "*a + nothing"))), WF_ERROR_COMPILE,
                 "\"nothing\" is undefined");
}

TEST(BadOperators, SourceWithTheWrongSignature) {
  EXPECT_REFUSED(
      plan_with(source_op("f", R"(extern "C" __device__ int f(int a, int b) { return a; })")),
      WF_ERROR_COMPILE, "wrong operator signature");
  EXPECT_REFUSED(plan_with(source_op("f", binary("f", "*a"), 0, type(WF_I32))), WF_ERROR_COMPILE,
                 "wrong operator signature");
}

TEST(BadOperators, AMissingSymbolIsNamed) {
  EXPECT_REFUSED(plan_with(lto_op("not_there")), WF_ERROR_LINK, "not_there");
  EXPECT_REFUSED(plan_with(source_op("not_there", binary("f", "*a"))), WF_ERROR_COMPILE,
                 "not_there");
}

TEST(BadOperators, TruncatedLtoIr) {
  for (const char* container : {"ltoir", "fatbin", "o"}) {
    const std::string whole = compiled_operators(container);
    for (const size_t size : {size_t{3}, size_t{40}, whole.size() / 2}) {
      EXPECT_REFUSED(plan_with(custom_op("add_u32", whole.substr(0, size), WF_CODE_LTOIR)),
                     WF_ERROR_LINK, "whole")
          << container << " cut to " << size;
    }
  }
}

TEST(BadOperators, LtoIrForANewerArchitecture) {
  EXPECT_REFUSED(build({.in = pointer(WF_U32),
                        .out = pointer(WF_U32),
                        .op = custom_op("add_u32", compiled_operators("sm_120"), WF_CODE_LTOIR),
                        .arch = 90}),
                 WF_ERROR_LINK, "sm_90 or lower");
}

TEST(BadOperators, TwoModulesThatDefineOneName) {
  const Op map = source_op("same", R"(
      extern "C" __device__ void same(const unsigned* a, unsigned* out) { *out = *a; })");
  EXPECT_REFUSED(build({transform(pointer(WF_U32), map, type(WF_U32)), pointer(WF_U32),
                        source_op("same", binary("same", "*a + *b"))}),
                 WF_ERROR_LINK, "same");
}

TEST(BadOperators, ANameMustBeAnIdentifier) {
  for (const char* name : {"", "1f", "f(); int g", "a b", "f\"", "\xc3\xa9"}) {
    EXPECT_REFUSED(source_op(name, "int x;"), WF_ERROR_INVALID_ARGUMENT, "not a C identifier");
  }
  EXPECT_REFUSED(source_op("wf_role_0", "int x;"), WF_ERROR_INVALID_ARGUMENT, "reserved");
  EXPECT_REFUSED(source_op(std::string(WF_MAX_NAME_LENGTH + 1, 'f'), "int x;"),
                 WF_ERROR_LIMIT_EXCEEDED, "name");
}

TEST(BadOperators, NothingIsPrinted) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  EXPECT_THROW(plan_with(source_op("f", "not C++")), Failure);
  EXPECT_THROW(plan_with(lto_op("not_there")), Failure);
  EXPECT_THROW(plan_with(custom_op("f", "not LTO-IR, and long enough", WF_CODE_LTOIR)), Failure);
  EXPECT_THROW(plan_with(custom_op("f", ".version 8.0 not PTX", WF_CODE_PTX)), Failure);
  EXPECT_THROW(
      plan_with(custom_op("add_u32", compiled_operators("ltoir").substr(0, 900), WF_CODE_LTOIR)),
      Failure);
  EXPECT_THROW(build({.in = pointer(WF_U32),
                      .out = pointer(WF_U32),
                      .op = custom_op("add_u32", compiled_operators("sm_120"), WF_CODE_LTOIR),
                      .arch = 90}),
               Failure);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace client
