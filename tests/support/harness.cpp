#include "support/harness.h"

#include <cmath>
#include <cstdlib>

namespace client {

int64_t uniform(Random& random, int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(random);
}

int64_t any_magnitude(Random& random, int64_t high) {
  const double exponent = std::uniform_real_distribution<double>()(random);
  return std::min(high, static_cast<int64_t>(std::pow(high + 1, exponent)));
}

int rounds(int usual) {
  const char* percent = secure_getenv("WARPFOLD_TEST_PERCENT");
  return percent == nullptr ? usual : std::max(usual * std::stoi(percent) / 100, 1);
}

void run(const Plan& plan, wf_reduce_args args) {
  constexpr size_t kSkew = 3;
  args.struct_size = sizeof args;
  args.temp_size = temp_size(plan, args);
  const Output temp(args.temp_size + kSkew);
  args.temp = temp.data() + kSkew;
  check(wf_reduce_compute(plan.get(), &args));
  check_cuda(cudaDeviceSynchronize());
  if (temp.bytes()[kSkew - 1] != Output::kPoison) {
    throw std::runtime_error("bytes before the temp storage were written");
  }
}

int64_t first_difference(const Bytes& actual, const Bytes& expected, size_t item_size) {
  if (actual == expected) return -1;
  const auto found = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  return (found.first - actual.begin()) / static_cast<int64_t>(item_size);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "warpfold-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace client

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (secure_getenv("WARPFOLD_TEST_GPU") != nullptr && !client::has_gpu()) {
    std::cerr << "a GPU is required: " << wf_last_error() << "\n";
    return 1;
  }
  // The user's own cache is left alone.
  const std::string cache = client::beside_program("../test-cache");
  setenv("WARPFOLD_CACHE_DIR", cache.c_str(), 0);
  return RUN_ALL_TESTS();
}
