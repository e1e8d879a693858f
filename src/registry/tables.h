// The tables of all algorithms. It needs only the public API, so that clients can include it.
#pragma once

#include "desc/table.h"

namespace wf {

template <class Desc>
struct TableOf;

// `first_optional` is the first member that a caller's shorter desc may lack.
#define WF_ALGORITHM(name, first_optional, ...)                                                 \
  template <>                                                                                   \
  struct TableOf<wf_##name##_desc> {                                                            \
    using Desc = wf_##name##_desc;                                                              \
    using Args = wf_##name##_args;                                                              \
    static constexpr std::array kFields{__VA_ARGS__};                                           \
    static constexpr Table kTable{#name, kFields, sizeof(Desc), offsetof(Desc, first_optional), \
                                  offsetof(Desc, options)};                                     \
    static_assert(covers(kFields, sizeof(Desc), sizeof(Args)),                                  \
                  "the table of " #name " must list each member of its structs once");          \
  };
// NOLINTBEGIN(bugprone-sizeof-expression): many fields are pointers.
#include "registry/algorithms.def"
// NOLINTEND(bugprone-sizeof-expression)
#undef WF_ALGORITHM

inline constexpr std::array kTables{
#define WF_ALGORITHM(name, ...) &TableOf<wf_##name##_desc>::kTable,
#include "registry/algorithms.def"
#undef WF_ALGORITHM
};

}  // namespace wf
