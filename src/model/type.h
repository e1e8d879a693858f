#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/digest.h"

namespace wf {

inline constexpr uint32_t kMaxItemSize = 1024;
inline constexpr uint32_t kMaxStateSize = 16384;
inline constexpr uint32_t kMaxAlignment = 64;
inline constexpr uint32_t kMaxTreeNodes = 256;  // of a struct type, and of an iterator

// The values of wf_type_kind.
enum class TypeKind : int32_t {
  kBool = 1,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBf16,
  kF32,
  kF64,
  kComplex64,
  kComplex128,
  kOpaque,
  kStruct,
  kF8E4M3,
  kF8E5M2,
};

inline constexpr std::array kBuiltinKinds{
    TypeKind::kBool,  TypeKind::kI8,        TypeKind::kI16,        TypeKind::kI32,
    TypeKind::kI64,   TypeKind::kU8,        TypeKind::kU16,        TypeKind::kU32,
    TypeKind::kU64,   TypeKind::kF16,       TypeKind::kBf16,       TypeKind::kF32,
    TypeKind::kF64,   TypeKind::kComplex64, TypeKind::kComplex128, TypeKind::kF8E4M3,
    TypeKind::kF8E5M2};

// Its place in kBuiltinKinds, or their number if it is not there.
size_t builtin_index(TypeKind kind);

struct Type {
  TypeKind kind = TypeKind::kOpaque;
  uint32_t size = 0;
  uint32_t alignment = 1;
  std::vector<Type> members;
  uint32_t offset = 0;  // in the struct whose member this is
  uint32_t nodes = 1;
  Digest digest;

  static Type builtin(TypeKind kind);
  static Type opaque(uint64_t size, uint64_t alignment);
  static Type structure(std::vector<Type> members);

  bool is_builtin() const { return kind != TypeKind::kOpaque && kind != TypeKind::kStruct; }
  bool is_integer() const { return kind >= TypeKind::kI8 && kind <= TypeKind::kU64; }
  // A float of 8 or 16 bits.
  bool is_narrow_float() const {
    return kind == TypeKind::kF16 || kind == TypeKind::kBf16 || kind >= TypeKind::kF8E4M3;
  }
  bool is_complex() const { return kind == TypeKind::kComplex64 || kind == TypeKind::kComplex128; }

  // Of an integer type.
  uint64_t max_value() const;
  // The type that built-in operators compute in.
  Type widened() const { return is_narrow_float() ? builtin(TypeKind::kF32) : *this; }

  std::string name() const;         // for people
  std::string device_name() const;  // in core/types.cuh
};

// The Member of core/types.cuh.
std::string member_name(const Type& member);

// `what` names the value in the error.
void check_item_size(const Type& type, std::string_view what);
void check_converts(const Type& from, std::string_view what, const Type& to,
                    std::string_view target);

}  // namespace wf
