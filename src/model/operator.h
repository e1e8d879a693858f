#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/type.h"

namespace wf {

inline constexpr uint64_t kMaxModuleSize = 256 << 20;
inline constexpr uint64_t kMaxModules = 256;
inline constexpr uint64_t kMaxNameLength = 4096;
// Symbols that skeletons call start with it.
inline constexpr std::string_view kRolePrefix = "wf_role";

// The values of wf_code_format.
enum class CodeFormat : int32_t { kLtoIr = 1, kSource, kPtx };

struct Module {
  CodeFormat format;
  std::shared_ptr<const std::string> code;
  Digest digest;

  // `size` may be 0 for text that ends in a NUL.
  static Module copy_of(CodeFormat format, const void* code, uint64_t size, std::string_view what);
};

// The values of wf_op_kind, and 0 for the caller's own.
enum class OpKind : int32_t {
  kCustom,
  kPlus,
  kTimes,
  kMin,
  kMax,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kBitAnd,
  kBitOr,
  kBitXor,
  kIdentity,
  kArgMin,
  kArgMax,
  kMinMax,
  kCount,
  kOrderFreePlus,
};

struct Operator {
  OpKind kind = OpKind::kCustom;
  std::string name;
  bool commutative = true;
  std::optional<Type> state;
  std::vector<Module> modules;  // the first defines `name`
  Digest digest;

  static Operator builtin(OpKind kind);
  static Operator custom(std::string_view name, std::vector<Module> modules,
                         std::optional<Type> state, bool commutative);

  bool is_custom() const { return kind == OpKind::kCustom; }
  bool is_binary_builtin() const { return kind >= OpKind::kPlus && kind <= OpKind::kBitXor; }
  bool adds() const {
    return kind == OpKind::kPlus || kind == OpKind::kCount || kind == OpKind::kOrderFreePlus;
  }
  bool is_logical() const { return kind >= OpKind::kLogicalAnd && kind <= OpKind::kLogicalXor; }

  // The type that a built-in computes in when asked for `wanted`, which `what` names in the error.
  Type work_type(const Type& wanted, std::string_view what) const;
  // Of a binary built-in, in core/operators.cuh.
  const char* device_name() const;
};

}  // namespace wf
