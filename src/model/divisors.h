#pragma once

#include <bit>

#include "model/error.h"
#include "wf/core/parameters.h"

namespace wf {

// Counts of tiles stay well below the 2^31 that a Divisor can take.
inline u32 checked_tiles(int64_t value) {
  if (value >= int64_t{1} << 30) {
    fail(Status::kLimitExceeded, "the shape needs 2^30 tiles or more, above the limit");
  }
  return static_cast<u32>(value);
}

inline Divisor divisor(int64_t value) {
  const u64 d = checked_tiles(value);
  const auto shift = static_cast<u32>(std::bit_width(d - 1));
  return {static_cast<u32>(d), static_cast<u32>((((u64{1} << shift) - d) << 32) / d + 1), shift};
}

inline WideDivisor wide_divisor(int64_t value) {
  __extension__ using Wide = unsigned __int128;
  const auto d = static_cast<u64>(value);
  const auto shift = static_cast<u64>(std::bit_width(d - 1));
  return {d, static_cast<u64>((Wide{(u64{1} << shift) - d} << 64) / d) + 1, shift};
}

}  // namespace wf
