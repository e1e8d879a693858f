// What every test file uses.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "support/client.h"
#include "support/device_memory.h"

// What comes before this in a test runs everywhere, so plans are built first.
#define NEEDS_GPU() \
  if (!client::has_gpu()) GTEST_SKIP() << "no GPU: the kernels were built, but not launched"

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

// The rounds of a property test: `usual`, scaled by $WARPFOLD_TEST_PERCENT.
int rounds(int usual);

// Computes with dirty, misaligned temp storage of exactly the size asked for, and waits.
void run(const Plan& plan, wf_reduce_args args);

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
