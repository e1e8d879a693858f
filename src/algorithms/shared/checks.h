// Checks of arguments that several algorithms take.
#pragma once

#include "desc/handles.h"
#include "plan/plan.h"

namespace wf {

struct IndexOptions {
  bool base_1;
  bool column_major;
};

inline bool has_flag(uint32_t flags, uint32_t flag) { return (flags & flag) != 0; }

// Of the index_flags of a desc.
inline IndexOptions index_options(uint32_t flags) {
  return {has_flag(flags, WF_INDEX_BASE_1), has_flag(flags, WF_INDEX_COLUMN_MAJOR)};
}
inline int64_t first_index(uint32_t flags) { return has_flag(flags, WF_INDEX_BASE_1) ? 1 : 0; }

int64_t checked_count(uint64_t count, std::string_view name);
// The blocks of a launch that has one for each tile of `count` items.
uint32_t tiles_of(int64_t count, const Policy& policy);

// `name` is the output's.
void check_output(const Type& from, std::string_view what, const Iterator& out,
                  std::string_view name);
// Returns the largest value that it holds.
uint64_t check_integer_output(const Iterator& out, std::string_view name);
void check_fits(int64_t largest, uint64_t max_value, std::string_view name);

// Of a desc.
void check_segment_iterators(Domain domain, const Iterator* offsets, const Iterator* ends);
// Refuses an argument of another domain, which means that the caller has the wrong plan in hand.
void check_domain(Domain plan, bool segment_arguments, bool axes_arguments);

// `given`, else that of the first view in the lists, else nothing.
std::optional<Shape> find_shape(const int64_t* given, uint64_t rank,
                                std::initializer_list<GivenSlots> lists);
Shape required_shape(const std::optional<Shape>& shape);
// args.axis, counted from the first.
size_t checked_axis(int32_t axis, Shape shape);

}  // namespace wf
