// NVRTC, with the embedded headers.
#pragma once

#include <string>
#include <vector>

#include "model/digest.h"

namespace wf {

inline constexpr uint32_t kMinArch = 75;
inline constexpr uint32_t kMaxArch = 999;

// What code is built for.
struct Target {
  uint32_t arch;
  bool fast_math;
};

// Everything that NVRTC is given.
struct CompileRequest {
  enum class Kind {
    kLight,     // sees only our own headers
    kCub,       // our code on CCCL's headers
    kOperator,  // the caller's code
    kOperatorWithIncludes,
  };

  std::string name;  // in the log
  std::string source;
  Kind kind;
  Target target;
  std::vector<std::string> name_expressions;

  Digest digest() const;
  // The same, with the compiler.
  Digest key() const;
};

std::string compile_to_lto_ir(const CompileRequest& request);
// The mangled name of each of the request's name expressions.
std::vector<std::string> compile_to_names(const CompileRequest& request);

uint64_t compile_count();
// 13000 for 13.0.
int compiler_version();

}  // namespace wf
