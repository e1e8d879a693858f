// What every test file uses.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <random>

#include "support/client.h"
#include "support/device_memory.h"

// What comes before this in a test runs everywhere, so plans are built first.
#define NEEDS_GPU() \
  if (!client::has_gpu()) GTEST_SKIP() << "no GPU: the kernels were built, but not launched"

// For what the simulator cannot do: sizes past 2^32, and anything timed.
#define NEEDS_REAL_GPU() \
  NEEDS_GPU();           \
  if (client::simulated()) GTEST_SKIP() << "this needs a real GPU, and not the simulator"

// The statement must throw a Failure with this status, whose message holds `text`.
#define EXPECT_REFUSED(statement, code, text)                     \
  EXPECT_THAT([&] { statement; },                                 \
              testing::Throws<client::Failure>(testing::AllOf(    \
                  testing::Field(&client::Failure::status, code), \
                  testing::Property(&std::exception::what, testing::HasSubstr(text)))))

namespace client {

using Random = std::mt19937_64;

// From `low` to `high`, both included.
int64_t uniform(Random& random, int64_t low, int64_t high);
// From 1 to `high`, with every magnitude as likely as any other.
int64_t any_magnitude(Random& random, int64_t high);

bool simulated();

// The rounds of a property test: `usual`, scaled by $WARPFOLD_TEST_PERCENT. By default that is 100,
// or 20 on the simulator.
int rounds(int usual);
// A count of items that is large on a GPU, cut down to what the simulator runs in a moment.
int64_t affordable(int64_t count);

// Sets an environment variable for its lifetime.
class Setting {
 public:
  Setting(const char* name, const std::string& value);
  ~Setting();
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// Computes with dirty, misaligned temp storage of exactly the size asked for, and waits.
template <class Args = wf_reduce_args>
void run(const Plan& plan, Args args) {
  constexpr size_t kSkew = 3;
  args.struct_size = sizeof args;
  args.temp_size = temp_size(plan, args);
  const Output temp(args.temp_size + kSkew);
  args.temp = temp.data() + kSkew;
  compute(plan, args);
  check_cuda(cudaDeviceSynchronize());
  if (temp.bytes()[kSkew - 1] != Output::kPoison)
    throw std::runtime_error("bytes before the temp storage were written");
}

// Captures what `enqueue` does in a graph, and launches that twice.
void replay(const std::function<void(cudaStream_t)>& enqueue, const std::function<void()>& between);

// Runs as a graph: once, then again after `data` has been overwritten with `items`.
template <class Args, class T>
void run_twice_as_graph(const Plan& plan, Args args, const Allocation& data,
                        const std::vector<T>& items) {
  args.struct_size = sizeof args;
  args.temp_size = temp_size(plan, args);
  const Output temp(args.temp_size);
  args.temp = temp.data();
  replay(
      [&](cudaStream_t stream) {
        args.stream = stream;
        compute(plan, args);
      },
      [&] {
        check_cuda(cudaMemcpy(data.data(), items.data(), items.size() * sizeof(T),
                              cudaMemcpyHostToDevice));
      });
}

// Small counts, counts around the edges of the tiles of a plan's first kernel, and some up to
// `most`.
std::vector<int64_t> sizes_for(const Plan& plan, Random& random, int64_t most);

// More than 32 bits can count.
constexpr uint64_t kHugeCount = (uint64_t{1} << 32) + 123'457;
// So many bytes, all equal.
Allocation filled(uint64_t bytes, int value);

// An address for arguments that are refused before a GPU is needed.
inline const char* fake_address(size_t offset = 0) {
  return reinterpret_cast<const char*>((size_t{1} << 40) + offset);
}

template <class T>
std::vector<T> random_items(Random& random, int64_t count, int64_t low, int64_t high) {
  std::vector<T> items(count);
  for (T& item : items)
    item = static_cast<T>(low + static_cast<int64_t>(random() % (high - low + 1)));
  return items;
}

// `items`, then poison up to `count` of them.
template <class T>
Bytes padded(const std::vector<T>& items, size_t count) {
  Bytes bytes(count * sizeof(T), Output::kPoison);
  std::memcpy(bytes.data(), items.data(), std::min(items.size(), count) * sizeof(T));
  return bytes;
}

// The one result of a whole-range reduce. The output's own slot comes after `out_state`, if any.
template <class T>
T reduce_range(const Plan& plan, const Slots& in, uint64_t count, wf_reduce_args args = {},
               const void* out_state = nullptr) {
  const Output result(sizeof(T));
  const Slots out = out_state != nullptr ? Slots{out_state, result.data()} : Slots{result.data()};
  args.in = in;
  args.out = out;
  args.count = count;
  run(plan, args);
  return result.item<T>();
}

// The index of the first item that differs, or -1.
int64_t first_difference(const Bytes& actual, const Bytes& expected, size_t item_size);

// A fresh folder that goes with its contents.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace client
