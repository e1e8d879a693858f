#include "model/type.h"

#include <algorithm>
#include <array>
#include <bit>

#include "model/arithmetic.h"
#include "model/error.h"

namespace wf {
namespace {

struct Builtin {
  const char* name;
  const char* device_name;
  uint32_t size;
};

const Builtin& builtin_of(TypeKind kind) {
  static constexpr std::array<Builtin, kBuiltinKinds.size()> kBuiltins{{
      {"bool", "bool", 1},
      {"i8", "i8", 1},
      {"i16", "i16", 2},
      {"i32", "i32", 4},
      {"i64", "i64", 8},
      {"u8", "u8", 1},
      {"u16", "u16", 2},
      {"u32", "u32", 4},
      {"u64", "u64", 8},
      {"f16", "Half", 2},
      {"bf16", "BFloat16", 2},
      {"f32", "float", 4},
      {"f64", "double", 8},
      {"complex64", "Complex<float>", 8},
      {"complex128", "Complex<double>", 16},
      {"f8e4m3", "E4M3", 1},
      {"f8e5m2", "E5M2", 1},
  }};
  return kBuiltins.at(builtin_index(kind));
}

Type make(TypeKind kind, uint32_t size, uint32_t alignment, std::vector<Type> members = {}) {
  Type type;
  type.kind = kind;
  type.size = size;
  type.alignment = alignment;
  type.members = std::move(members);
  Hasher hasher;
  hasher.add(kind).add(size).add(alignment);
  for (const Type& member : type.members) {
    hasher.add(member.digest);
    type.nodes += member.nodes;
  }
  type.digest = hasher.digest();
  return type;
}

void check_size(uint64_t size) {
  if (size > kMaxStateSize) {
    fail(Status::kLimitExceeded, "a type of {} bytes is above the limit of {}", size,
         kMaxStateSize);
  }
}

bool converts(const Type& from, const Type& to) {
  if (from.is_builtin() && to.is_builtin()) {
    return !from.is_complex() || to.is_complex() || to.kind == TypeKind::kBool;
  }
  if (from.is_builtin() || to.is_builtin()) return false;
  if (from.kind == TypeKind::kStruct && to.kind == TypeKind::kStruct) {
    return std::ranges::equal(from.members, to.members, converts);
  }
  return from.size == to.size && from.alignment == to.alignment;
}

}  // namespace

size_t builtin_index(TypeKind kind) {
  return std::ranges::find(kBuiltinKinds, kind) - kBuiltinKinds.begin();
}

Type Type::builtin(TypeKind kind) {
  return make(kind, builtin_of(kind).size, builtin_of(kind).size);
}

Type Type::opaque(uint64_t size, uint64_t alignment) {
  if (!std::has_single_bit(alignment)) invalid("alignment {} is not a power of two", alignment);
  if (alignment > kMaxAlignment) {
    fail(Status::kLimitExceeded, "alignment {} is above the limit of {}", alignment, kMaxAlignment);
  }
  if (size == 0 || size % alignment != 0) {
    invalid("size {} is not a positive multiple of the alignment {}", size, alignment);
  }
  check_size(size);
  return make(TypeKind::kOpaque, static_cast<uint32_t>(size), static_cast<uint32_t>(alignment));
}

Type Type::structure(std::vector<Type> members) {
  if (members.empty()) invalid("a struct or zip needs at least one member");
  uint32_t size = 0;
  uint32_t alignment = 1;
  for (Type& member : members) {
    member.offset = round_up(size, member.alignment);
    size = member.offset + member.size;
    alignment = std::max(alignment, member.alignment);
    check_size(size);
  }
  Type type = make(TypeKind::kStruct, round_up(size, alignment), alignment, std::move(members));
  if (type.nodes > kMaxTreeNodes) {
    fail(Status::kLimitExceeded, "a struct of {} types is above the limit of {}", type.nodes,
         kMaxTreeNodes);
  }
  return type;
}

uint64_t Type::max_value() const {
  const bool is_signed = kind <= TypeKind::kI64;
  return ~uint64_t{0} >> (64 - 8 * size + (is_signed ? 1 : 0));
}

std::string Type::name() const {
  if (is_builtin()) return builtin_of(kind).name;
  if (kind == TypeKind::kOpaque) return fmt::format("opaque({}, {})", size, alignment);
  std::vector<std::string> names(members.size());
  std::transform(members.begin(), members.end(), names.begin(),
                 [](const Type& member) { return member.name(); });
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

std::string Type::device_name() const {
  if (is_builtin()) return builtin_of(kind).device_name;
  if (kind == TypeKind::kOpaque) return fmt::format("Opaque<{}, {}>", size, alignment);
  std::string name = fmt::format("Struct<{}, {}", size, alignment);
  for (const Type& member : members) name.append(", ").append(member_name(member));
  return name + ">";
}

std::string member_name(const Type& member) {
  return fmt::format("Member<{}, {}>", member.device_name(), member.offset);
}

void check_item_size(const Type& type, std::string_view what) {
  if (type.size > kMaxItemSize) {
    fail(Status::kLimitExceeded, "{} has {} bytes, above the limit of {}", what, type.size,
         kMaxItemSize);
  }
}

void check_converts(const Type& from, std::string_view what, const Type& to,
                    std::string_view target) {
  if (!converts(from, to)) {
    fail(Status::kTypeMismatch, "{} has type {}, which does not convert to {}, the type of {}",
         what, from.name(), to.name(), target);
  }
}

}  // namespace wf
