// Reductions with a plain CPU reference, which the tests of every domain sweep.
#pragma once

#include <functional>
#include <optional>

#include "support/harness.h"

namespace client {

struct Reducer {
  std::string name;
  Type in;
  Type out;
  std::function<Op()> op;
  // Random items, whose floating-point sums are exact in any order.
  std::function<Bytes(Random&, size_t count)> draw;
  // Folds from left to right. Gives nothing for no items, unless there is an identity.
  std::function<std::optional<Bytes>(std::span<const unsigned char> items)> fold;

  // Its inclusive scan. Empty for an operator that serves only a reduce.
  std::function<Bytes(std::span<const unsigned char> items)> scan;

  size_t in_size() const { return size_of(in); }
  size_t out_size() const { return size_of(out); }
  // A count of items that keeps the reference quick.
  int64_t most_items(int64_t usual) const;
};

const std::vector<Reducer>& reducers();
const Reducer& reducer(std::string_view name);

// A sum of i32 that traps on an operand that is not positive.
Op trapping_sum();
// Writes an f64 times a factor, which is its first slot.
Iter scaled_output();

// GoogleTest names each instance by this.
void PrintTo(const Reducer& reducer, std::ostream* stream);

#define FOR_EVERY_REDUCER(Suite)                                           \
  class Suite : public testing::TestWithParam<client::Reducer> {};         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(client::reducers()), \
                           testing::PrintToStringParamName())

}  // namespace client
