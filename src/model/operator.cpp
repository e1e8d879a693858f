#include "model/operator.h"

#include <array>
#include <cstring>

#include "model/error.h"

namespace wf {
namespace {

// The compilers take neither the byte-order mark that some editors write, nor a lone carriage
// return for the end of a line. Other text keeps its bytes, and so its digest in tuning files.
std::string clean_text(std::string_view given) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string text(given.substr(given.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

struct BuiltinOp {
  const char* name;
  const char* device_name;
};

const BuiltinOp& builtin_of(OpKind kind) {
  static constexpr std::array<BuiltinOp, 16> kBuiltinOps{{
      {"WF_PLUS", "Plus"},
      {"WF_TIMES", "Times"},
      {"WF_MIN", "Extreme<false>"},
      {"WF_MAX", "Extreme<true>"},
      {"WF_LOGICAL_AND", "BitAnd"},
      {"WF_LOGICAL_OR", "BitOr"},
      {"WF_LOGICAL_XOR", "BitXor"},
      {"WF_BIT_AND", "BitAnd"},
      {"WF_BIT_OR", "BitOr"},
      {"WF_BIT_XOR", "BitXor"},
      {"WF_IDENTITY", ""},
      {"WF_ARGMIN", ""},
      {"WF_ARGMAX", ""},
      {"WF_MINMAX", ""},
      {"WF_COUNT", "Plus"},
      {"WF_ORDER_FREE_PLUS", "Plus"},
  }};
  return kBuiltinOps.at(static_cast<size_t>(kind) - 1);
}

// The name is pasted into a forwarder, so it must be an identifier and nothing more.
void check_name(std::string_view name) {
  constexpr std::string_view kAllowed =
      "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  if (name.size() > kMaxNameLength) {
    fail(Status::kLimitExceeded, "the operator's name is longer than {} bytes", kMaxNameLength);
  }
  if (name.empty() || name.find_first_not_of(kAllowed) != std::string_view::npos ||
      name.front() <= '9') {
    invalid("the operator's name {:?} is not a C identifier", excerpt(name));
  }
  if (name.starts_with(kRolePrefix)) {
    invalid("the operator's name {:?} starts with \"{}\", which is reserved", excerpt(name),
            kRolePrefix);
  }
}

}  // namespace

Module Module::copy_of(CodeFormat format, const void* code, uint64_t size, std::string_view what) {
  if (format == CodeFormat{}) invalid("{}.format is not set", what);
  if (format < CodeFormat::kLtoIr || format > CodeFormat::kPtx) {
    fail(Status::kUnsupported, "{}.format {} is unknown", what, static_cast<int>(format));
  }
  if (code == nullptr) invalid("{}.code is null", what);
  const auto* bytes = static_cast<const char*>(code);
  const bool text = format != CodeFormat::kLtoIr;
  if (text && size == 0) size = strnlen(bytes, kMaxModuleSize + 1);
  if (size > kMaxModuleSize) {
    fail(Status::kLimitExceeded, "{}.code is above the limit of {} bytes", what, kMaxModuleSize);
  }
  while (text && size > 0 && bytes[size - 1] == '\0') --size;
  if (size == 0) invalid("{}.code is empty", what);
  if (text && strnlen(bytes, size) != size) invalid("{}.code is not text: it has a NUL", what);
  auto copy = std::make_shared<const std::string>(text ? clean_text({bytes, size})
                                                       : std::string(bytes, size));
  return {format, copy, Hasher().add(format).add(digest_of(*copy)).digest()};
}

Operator Operator::builtin(OpKind kind) {
  Operator op;
  op.kind = kind;
  op.name = builtin_of(kind).name;
  op.digest = Hasher().add(kind).digest();
  return op;
}

Operator Operator::custom(std::string_view name, std::vector<Module> modules,
                          std::optional<Type> state, bool commutative) {
  check_name(name);
  Hasher hasher;
  hasher.add(name).add(commutative).add_optional(state ? &*state : nullptr);
  for (const Module& module : modules) hasher.add(module.digest);
  return {OpKind::kCustom,  std::string(name),  commutative,
          std::move(state), std::move(modules), hasher.digest()};
}

Type Operator::work_type(const Type& wanted, std::string_view what) const {
  const bool bitwise = kind >= OpKind::kBitAnd && kind <= OpKind::kBitXor;
  const bool is_bool = wanted.kind == TypeKind::kBool;
  if (!wanted.is_builtin() || (bitwise && !wanted.is_integer() && !is_bool) ||
      (kind == OpKind::kCount && is_bool)) {
    fail(Status::kTypeMismatch, "{} does not work on {}, the type of {}", name, wanted.name(),
         what);
  }
  return is_logical() ? Type::builtin(TypeKind::kBool) : wanted.widened();
}

const char* Operator::device_name() const { return builtin_of(kind).device_name; }

}  // namespace wf
