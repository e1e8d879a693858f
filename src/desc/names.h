// The names in the JSON form of a desc. Users store it, so a name here never changes.
#pragma once

#include <array>

namespace wf {

// Each is in the order of its enum in the headers, and the first has only the built-in types.
inline constexpr std::array kTypeNames{"bool", "i8",        "i16",        "i32",    "i64",   "u8",
                                       "u16",  "u32",       "u64",        "f16",    "bf16",  "f32",
                                       "f64",  "complex64", "complex128", "f8e4m3", "f8e5m2"};
inline constexpr std::array kOpNames{"plus",        "times",      "min",         "max",
                                     "logical_and", "logical_or", "logical_xor", "bit_and",
                                     "bit_or",      "bit_xor",    "identity",    "argmin",
                                     "argmax",      "minmax",     "count",       "order_free_plus"};
inline constexpr std::array kFormatNames{"ltoir", "source", "ptx"};
inline constexpr std::array kModifierNames{"read_only", "cache_all", "cache_l2", "streaming",
                                           "volatile"};
// In the order of IteratorKind.
inline constexpr std::array kIteratorNames{
    "pointer",         "view",      "counting",         "constant",
    "device_constant", "transform", "transform_output", "zip",
    "permutation",     "reverse",   "discard",          "shuffle",
    "custom"};

}  // namespace wf
