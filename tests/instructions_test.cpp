// Single PTX instructions on values at the edges of each type.
//
// instructions.txt lists each with the digest of the results that an H100 gave, so on the simulator
// these tests compare it with real hardware. To add a line, give it any digest, run on a GPU, and
// copy the digest from the failure. $WARPFOLD_TEST_DUMP names a folder for the raw results.
// Which NaN comes of an f64 instruction is up to ptxas, so those lines replace it.
#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <fstream>

#include "support/harness.h"

namespace client {
namespace {

constexpr int kTrials = 8192;

// The bits of an edge of the integers or the floats of a width, of a small number, or of neither.
uint64_t edge_value(Random& random, int bits) {
  const int mantissa = bits == 64 ? 52 : bits == 32 ? 23 : random() % 2 == 0 ? 10 : 7;
  const uint64_t sign = uint64_t{1} << (bits - 1), step = uint64_t{1} << mantissa;
  const uint64_t infinity = sign - step, one = infinity / 2 & -step;
  const uint64_t noise = random(), either_sign = random() % 2 * sign;
  const uint64_t binade = random() % 70, kept = random() % mantissa;
  const std::array choices{
      noise,
      noise % 70,
      -(noise % 3),
      sign - noise % 2,
      (uint64_t{1} << binade % bits) + noise % 3 - 1,
      either_sign + infinity + noise % 3 - 1,
      either_sign + noise % (2 * step),
      either_sign + one + noise % (4 * step) - 2 * step,
      either_sign + one + (binade - 3) * step + (noise % step >> kept << kept)};
  return choices[random() % choices.size()] & (sign - 1 + sign);
}

// The operands of a trial are h1 to h3 with 16 bits, r1 to r3 with 32, d1 to d3 with 64, and the
// predicate q. An instruction writes h0, r0, d0 or p, and may use the 8 bytes at the address `at`.
struct Operands {
  std::array<uint64_t, 3> d;
  std::array<uint32_t, 3> r;
  std::array<uint16_t, 3> h;
};

std::vector<uint64_t> run_instructions(const std::vector<std::string>& instructions,
                                       const std::vector<Operands>& trials) {
  std::string source = R"(
    using u64 = unsigned long long;
    struct Operands { u64 d[3]; unsigned r[3]; unsigned short h[3]; };
    #define TRY(text) asm volatile( \
        "{ .reg .b16 h<4>; .reg .b32 r<4>; .reg .b64 d<4>, at; .reg .pred p, q; mov.b64 at, %10;" \
        "mov.b64 d1, %1; mov.b64 d2, %2; mov.b64 d3, %3; mov.b32 r1, %4; mov.b32 r2, %5;" \
        "mov.b32 r3, %6; mov.b16 h1, %7; mov.b16 h2, %8; mov.b16 h3, %9; setp.lt.s16 q, h3, 0;" \
        "mov.b16 h0, 0; mov.b32 r0, 0; mov.b64 d0, 0; setp.ne.b32 p, 0, 0;" text ";" \
        "cvt.u64.u32 d1, r0; cvt.u64.u16 d2, h0; selp.b64 d3, 1, 0, p;" \
        "add.u64 d0, d0, d1; add.u64 d0, d0, d2; add.u64 %0, d0, d3; }" \
        : "=l"(*out) : "l"(a.d[0]), "l"(a.d[1]), "l"(a.d[2]), "r"(a.r[0]), "r"(a.r[1]), \
          "r"(a.r[2]), "h"(a.h[0]), "h"(a.h[1]), "h"(a.h[2]), "l"(out) : "memory"); \
      out += gridDim.x * blockDim.x;
    extern "C" __device__ void run(u64* const* results, const Operands* operands) {
      const Operands a = *operands;
      u64* out = *results + blockIdx.x * blockDim.x + threadIdx.x;
  )";
  for (const std::string& text : instructions) source += fmt::format("TRY(\"{}\")\n", text);
  const Op visit = source_op("run", source + "}", 0, opaque<void*>());
  const Iter items = pointer(opaque<Operands>());
  const Plan plan =
      build_desc(wf_for_each_desc{0, items.get(), visit.get()},
                 R"({"transform": {"threads_per_block": 64, "items_per_thread": 1}})");
  const Output results(instructions.size() * trials.size() * sizeof(uint64_t));
  const void* const state = results.data();
  run(plan,
      wf_for_each_args{
          .in = Slots{Allocation(trials).data()}, .count = trials.size(), .op_state = &state});
  return results.items<uint64_t>();
}

template <class T>
void dump(const std::string& name, const std::vector<T>& items) {
  const char* folder = secure_getenv("WARPFOLD_TEST_DUMP");
  if (folder == nullptr) return;
  std::ofstream(std::filesystem::path(folder) / name)
      .write(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
}

TEST(Instructions, GiveTheBitsThatAnH100Gives) {
  NEEDS_GPU();
  if (default_arch() < 90) GTEST_SKIP() << "some of the instructions need sm_90";
  std::vector<std::string> digests, instructions;
  std::istringstream table(read_file(beside_program("instructions.txt")));
  for (std::string digest, text; table >> digest >> std::ws && std::getline(table, text);) {
    digests.push_back(digest);
    instructions.push_back(text);
  }
  ASSERT_GT(instructions.size(), 200);
  Random random(1);
  std::vector<Operands> trials(kTrials);
  for (Operands& trial : trials) {
    for (uint64_t& value : trial.d) value = edge_value(random, 64);
    for (uint32_t& value : trial.r) value = edge_value(random, 32);
    for (uint16_t& value : trial.h) value = edge_value(random, 16);
  }
  const std::vector<uint64_t> results = run_instructions(instructions, trials);
  dump("operands", trials);
  dump("results", results);
  for (size_t i = 0; i < instructions.size(); ++i) {
    const uint64_t digest = XXH3_64bits(&results[i * kTrials], kTrials * sizeof(uint64_t));
    EXPECT_EQ(fmt::format("{:016x}", digest), digests[i]) << instructions[i];
  }
}

// The bounds are those of the PTX manual, for operands in these ranges.
TEST(Instructions, ApproximateOnesStayWithinTheirStatedError) {
  NEEDS_GPU();
  struct Approximation {
    const char* text;
    double (*exact)(double);
    double relative, absolute;
  };
  const std::vector<Approximation> all{
      {"ex2.approx.ftz.f32 r0, r1", ::exp2, 0x1p-22, 0},
      {"lg2.approx.f32 r0, r1", ::log2, 0x1p-22, 0x1p-22},
      {"sin.approx.f32 r0, r1", ::sin, 0, 0x1p-20},
      {"cos.approx.f32 r0, r1", ::cos, 0, 0x1p-20},
      {"tanh.approx.f32 r0, r1", ::tanh, 0x1p-11, 0},
      {"sqrt.approx.f32 r0, r1", ::sqrt, 0x1p-23, 0},
      {"rsqrt.approx.f32 r0, r1", [](double x) { return 1 / std::sqrt(x); }, 0x1.2p-23, 0},
      {"rcp.approx.ftz.f32 r0, r1", [](double x) { return 1 / x; }, 0x1p-23, 0},
      {"div.approx.f32 r0, 3.0, r1", [](double x) { return 3 / x; }, 0x1p-22, 0},
      {"div.full.f32 r0, 3.0, r1", [](double x) { return 3 / x; }, 0x1p-22, 0}};
  std::vector<std::string> instructions(all.size());
  std::ranges::transform(all, instructions.begin(), &Approximation::text);
  std::vector<Operands> trials(kTrials);
  const auto operand = [](int trial) { return static_cast<float>(trial + 1) * (3.1F / kTrials); };
  for (int trial = 0; trial < kTrials; ++trial)
    trials[trial].r[0] = std::bit_cast<uint32_t>(operand(trial));
  const std::vector<uint64_t> results = run_instructions(instructions, trials);
  for (size_t i = 0; i < all.size(); ++i) {
    for (int trial = 0; trial < kTrials; ++trial) {
      const double exact = all[i].exact(operand(trial));
      ASSERT_NEAR(std::bit_cast<float>(static_cast<uint32_t>(results[i * kTrials + trial])), exact,
                  std::max(all[i].relative * std::abs(exact), all[i].absolute))
          << all[i].text << " on " << operand(trial);
    }
  }
}

}  // namespace
}  // namespace client
