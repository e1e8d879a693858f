// The JSON form of descs, which blobs, manifests and tuning files hold. Users store it, so a name
// here never changes, and a new field is left out while it has its default.
#pragma once

#include <warpfold/warpfold.h>

#include <array>
#include <cstring>
#include <typeinfo>
#include <vector>

// Calls `X` with the name of each.
// clang-format off
#define WF_ALGORITHMS(X) \
  X(reduce) X(scan) X(transform) X(for_each) X(select) X(find_all) X(unique) X(reduce_by_key) \
  X(histogram) X(search) X(sort) X(top_k) X(merge)
// clang-format on

namespace wf {

// Each is in the order of its enum in the headers.
inline constexpr std::array kTypeNames{"bool", "i8",  "i16", "i32",       "i64",
                                       "u8",   "u16", "u32", "u64",       "f16",
                                       "bf16", "f32", "f64", "complex64", "complex128"};
inline constexpr std::array kOpNames{"plus",        "times",      "min",         "max",
                                     "logical_and", "logical_or", "logical_xor", "bit_and",
                                     "bit_or",      "bit_xor",    "identity",    "argmin",
                                     "argmax",      "minmax",     "count"};
inline constexpr std::array kFormatNames{"ltoir", "source", "ptx"};
inline constexpr std::array kModifierNames{"read_only", "cache_all", "cache_l2", "streaming",
                                           "volatile"};
// In the order of IteratorKind.
inline constexpr std::array kIteratorNames{
    "pointer",         "view",      "counting",         "constant",
    "device_constant", "transform", "transform_output", "zip",
    "permutation",     "reverse",   "discard",          "shuffle",
    "custom"};

struct DescField {
  enum class Kind { kIterator, kOperator, kType, kEnum, kFlags, kShape, kAxes };

  const char* name;
  size_t offset;
  Kind kind;
  std::vector<const char*> names{};  // of an enum's values, or of the bits of flags
  size_t count_offset = 0;           // of a list's length
};

struct Algorithm {
  const char* name;
  const std::type_info& desc_type;
  size_t desc_size;
  size_t options_offset;
  wf_status (*build)(const void* desc, wf_plan** plan);
  std::vector<DescField> fields;
};

const std::vector<Algorithm>& algorithms();

template <class T>
T get_field(const void* desc, size_t offset) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many fields are pointers.
  std::memcpy(&value, static_cast<const char*>(desc) + offset, sizeof value);
  return value;
}

}  // namespace wf
