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

bool simulated() {
  const char* card = secure_getenv("WARPFOLD_SIMULATE");
  return card != nullptr && *card != '\0';
}

int rounds(int usual) {
  const char* given = secure_getenv("WARPFOLD_TEST_PERCENT");
  const int percent = given != nullptr ? std::stoi(given) : simulated() ? 20 : 100;
  return std::max(usual * percent / 100, 1);
}

int64_t affordable(int64_t count) {
  return simulated() ? std::min<int64_t>(count, 1 << 20) : count;
}

Setting::Setting(const char* name, const std::string& value) : name_(name) {
  if (const char* before = secure_getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

Setting::~Setting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

void replay(const std::function<void(cudaStream_t)>& enqueue,
            const std::function<void()>& between) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaStreamCreate(&stream));
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  check_cuda(cudaStreamEndCapture(stream, &graph));
  check_cuda(cudaGraphInstantiate(&executable, graph));
  check_cuda(cudaGraphLaunch(executable, stream));
  between();
  check_cuda(cudaGraphLaunch(executable, stream));
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaGraphExecDestroy(executable));
  check_cuda(cudaGraphDestroy(graph));
  check_cuda(cudaStreamDestroy(stream));
}

std::vector<int64_t> sizes_for(const Plan& plan, Random& random, int64_t most) {
  const nlohmann::json policy = describe(plan)["kernels"][0]["policy"];
  const int64_t items = policy["items_per_thread"];
  const int64_t tile = policy["threads_per_block"].get<int64_t>() * items;
  std::vector<int64_t> counts{0, 1, 2, 3, 15, 16, 17, 31, 32, 33};
  for (const int64_t edge : {32 * items, tile, 2 * tile, 3 * tile}) {
    for (const int64_t beside : {-1, 0, 1, 17}) counts.push_back(edge + beside);
  }
  for (int i = rounds(30); i > 0; --i)
    counts.push_back(any_magnitude(random, affordable(most / 16)));
  counts.push_back(affordable(most / 100 * rounds(100)) + 3);
  return counts;
}

Allocation filled(uint64_t bytes, int value) {
  Allocation memory(bytes);
  check_cuda(cudaMemset(memory.data(), value, bytes));
  return memory;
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
  if (secure_getenv("WARPFOLD_TEST_GPU") != nullptr && client::simulated()) {
    std::cerr << "a real GPU is required, but WARPFOLD_SIMULATE is set\n";
    return 1;
  }
  if ((secure_getenv("WARPFOLD_TEST_GPU") != nullptr || client::simulated()) &&
      !client::has_gpu()) {
    std::cerr << "a GPU is required: " << wf_last_error() << "\n";
    return 1;
  }
  // The user's own cache is left alone.
  const std::string cache = client::beside_program("../test-cache");
  setenv("WARPFOLD_CACHE_DIR", cache.c_str(), 0);
  return RUN_ALL_TESTS();
}
