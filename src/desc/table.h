// The table of an algorithm's fields. The checks and the cache key of a desc, its JSON form, the
// command's workloads and the Python binding all follow from it. This header needs only the public
// API, so that clients can include it.
#pragma once

#include <warpfold/warpfold.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace wf {

// A member of a desc, of an args, or of both.
struct Field {
  enum Kind {
    kInput,       // an iterator in the desc, and its slots in the args
    kOutput,      // the same, for one that is written
    kOperator,    // an operator in the desc, and <name>_state in the args
    kStages,      // a list of wf_stage in the desc, and their states in the args
    kType,        // from here to kReserved, only in the desc
    kEnum,        // `names` are those of its values
    kFlags,       // `names` are those of its bits
    kFixedShape,  // a list of int64_t
    kFixedAxes,   // a list of int32_t
    kReserved,    // must be zero
    kNumber,      // from here on, only in the args
    kValue,       // the address of a value on the host
    kSpare,       // the address of device memory that the algorithm may overwrite
    kShape,
    kAxes,
  };
  enum Presence { kOptional, kRequired };

  // Where a member lies in its struct. One that is not there has no size.
  struct Place {
    size_t offset = 0;
    size_t size = 0;
  };

  Kind kind;
  const char* name;
  Place in_desc;
  Place in_args;
  Place length;            // of a list, in the same struct
  std::string_view label;  // such as "desc.in", for errors
  Presence presence = kOptional;
  std::array<const char*, 8> listed_names{};

  constexpr bool is_in_desc() const { return in_desc.size != 0; }
  constexpr bool is_iterator() const { return kind == kInput || kind == kOutput; }
  constexpr std::span<const char* const> names() const {
    size_t count = 0;
    while (count < listed_names.size() && listed_names[count] != nullptr) ++count;
    return {listed_names.data(), count};
  }
};

struct Table {
  const char* algorithm;
  std::span<const Field> fields;
  size_t desc_size;
  size_t least_desc_size;  // a caller's struct must have at least so many bytes
  size_t options_offset;
};

// Whether the fields account for every byte of both structs, beside the members that all have: the
// size and options of a desc, and the size, stream, temp and temp_size of an args.
constexpr bool covers(std::span<const Field> fields, size_t desc_size, size_t args_size) {
  size_t desc = 2 * sizeof(uint64_t);
  size_t args = 4 * sizeof(uint64_t);
  for (const Field& field : fields) {
    desc += field.in_desc.size;
    args += field.in_args.size;
    (field.is_in_desc() ? desc : args) += field.length.size;
  }
  return desc == desc_size && args == args_size;
}

// NOLINTBEGIN(bugprone-sizeof-expression): many fields are pointers.
template <class T>
T get_field(const void* bytes, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(bytes) + offset, sizeof value);
  return value;
}

template <class T>
void set_field(void* bytes, size_t offset, T value) {
  std::memcpy(static_cast<char*>(bytes) + offset, &value, sizeof value);
}
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace wf

// The rows of a table. An iterator or an operator may add Field::kRequired.
// clang-format off
#define WF_PLACE(Struct, member) {offsetof(Struct, member), sizeof(decltype(Struct::member))}
#define WF_IN_BOTH(kind, name, in_args, ...) \
  Field{Field::kind, #name, WF_PLACE(Desc, name), WF_PLACE(Args, in_args), {}, "desc." #name, \
        __VA_ARGS__}
#define WF_IN_DESC(kind, name, length, ...) \
  Field{Field::kind, #name, WF_PLACE(Desc, name), {}, length, "desc." #name, Field::kOptional, \
        {__VA_ARGS__}}
#define WF_IN_ARGS(kind, name, length) Field{Field::kind, #name, {}, WF_PLACE(Args, name), length}

#define WF_INPUT(name, ...)    WF_IN_BOTH(kInput, name, name, __VA_ARGS__)
#define WF_OUTPUT(name, ...)   WF_IN_BOTH(kOutput, name, name, __VA_ARGS__)
#define WF_OPERATOR(name, ...) WF_IN_BOTH(kOperator, name, name##_state, __VA_ARGS__)
#define WF_STAGES() \
  Field{Field::kStages, "stages", WF_PLACE(Desc, stages), WF_PLACE(Args, stages), \
        WF_PLACE(Desc, stage_count), "desc.stages", Field::kRequired}
#define WF_TYPE(name)          WF_IN_DESC(kType, name, {})
#define WF_ENUM(name, ...)     WF_IN_DESC(kEnum, name, {}, __VA_ARGS__)
#define WF_FLAGS(name, ...)    WF_IN_DESC(kFlags, name, {}, __VA_ARGS__)
#define WF_INDEX_FLAGS()       WF_FLAGS(index_flags, "base_1", "column_major")
#define WF_FIXED_SHAPE()       WF_IN_DESC(kFixedShape, shape, WF_PLACE(Desc, rank))
#define WF_FIXED_AXES()        WF_IN_DESC(kFixedAxes, axes, WF_PLACE(Desc, axis_count))
#define WF_RESERVED(name)      WF_IN_DESC(kReserved, name, {})
#define WF_NUMBER(name)        WF_IN_ARGS(kNumber, name, {})
#define WF_VALUE(name)         WF_IN_ARGS(kValue, name, {})
#define WF_SPARE(name)         WF_IN_ARGS(kSpare, name, {})
#define WF_SHAPE()             WF_IN_ARGS(kShape, shape, WF_PLACE(Args, rank))
#define WF_AXES()              WF_IN_ARGS(kAxes, axes, WF_PLACE(Args, axis_count))
// clang-format on
