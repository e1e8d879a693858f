#pragma once

#include <bit>

#include "model/error.h"
#include "wf/parameters.h"

namespace wf {

inline Divisor divisor(int64_t value) {
  if (value >= int64_t{1} << 31) {
    fail(Status::kLimitExceeded, "the shape needs 2^31 tiles or more, above the limit");
  }
  const auto d = static_cast<u64>(value);
  const auto shift = static_cast<u32>(std::bit_width(d - 1));
  return {static_cast<u32>(d), static_cast<u32>((((u64{1} << shift) - d) << 32) / d + 1), shift};
}

}  // namespace wf
