#include "items.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>

#include "desc/names.h"
#include "library.h"
#include "model/arithmetic.h"

namespace wf {
namespace {

// Calls `use` with a value of a real type, and with the share of the greatest magnitude by which
// two results of that type may differ.
template <class Use>
auto with_real_type(wf_type_kind kind, Use use) {
  // clang-format off
  switch (kind) {
    case WF_BOOL: case WF_U8: return use(uint8_t{}, 0);
    case WF_I8: return use(int8_t{}, 0);
    case WF_I16: return use(int16_t{}, 0);
    case WF_I32: return use(int32_t{}, 0);
    case WF_I64: return use(int64_t{}, 0);
    case WF_U16: return use(uint16_t{}, 0);
    case WF_U32: return use(uint32_t{}, 0);
    case WF_U64: return use(uint64_t{}, 0);
    case WF_F8E4M3: return use(__nv_fp8_e4m3{}, 0.13);
    case WF_F8E5M2: return use(__nv_fp8_e5m2{}, 0.26);
    case WF_F16: return use(__half{}, 2e-3);
    case WF_BF16: return use(__nv_bfloat16{}, 2e-2);
    case WF_F32: return use(float{}, 1e-4);
    default: return use(double{}, 1e-10);
  }
  // clang-format on
}

int64_t most_of(wf_type_kind kind) {
  if (kind == WF_BOOL) return 1;
  return with_real_type(kind, []<class T>(T, double) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      return std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
    } else {
      return int64_t{1} << (sizeof(T) == 1 ? 8 : sizeof(T) == 2 ? 15 : 52);
    }
  });
}

}  // namespace

ItemLayout::ItemLayout(const Node& type, const std::string& opaque_as)
    : size_(place(type, 0, opaque_as)) {}

uint64_t ItemLayout::place(const Node& type, uint64_t offset, const std::string& opaque_as) {
  const Type whole = read_type(type);
  const uint64_t size = whole.size;
  offset = round_up(offset, whole.alignment);
  if (type.value().is_array()) {
    uint64_t end = offset;
    for (const Node& member : type.items()) end = place(member, end, opaque_as);
    return offset + size;
  }
  const Json name = type.value().is_string() ? type.value()
                    : !opaque_as.empty()     ? Json(opaque_as)
                                             : Json(size % 4 == 0 ? "u32" : "u8");
  auto kind =
      static_cast<wf_type_kind>(kBuiltinKinds.at(Node(name, "--opaque-as").choice(kTypeNames)));
  if (kind == WF_COMPLEX64 || kind == WF_COMPLEX128) kind = kind == WF_COMPLEX64 ? WF_F32 : WF_F64;
  const uint64_t step = Type::builtin(TypeKind{kind}).size;
  if (size % step != 0)
    invalid("--opaque-as: {} bytes are not a whole number of {}", size, opaque_as);
  for (uint64_t at = 0; at < size; at += step) parts_.push_back({kind, offset + at});
  return offset + size;
}

int64_t ItemLayout::most() const {
  int64_t least = INT64_MAX;
  for (const Part& part : parts_) least = std::min(least, most_of(part.kind));
  return least;
}

std::string ItemLayout::make(int64_t count, const Content& content) const {
  std::string bytes(count * size_, '\0');
  for (const Part& part : parts_) {
    const int64_t most = most_of(part.kind);
    with_real_type(part.kind, [&]<class T>(T, double) {
      using Via = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
      for (int64_t i = 0; i < count; ++i) {
        const auto value = static_cast<T>(static_cast<Via>(std::min(content(i, most), most)));
        std::memcpy(&bytes[i * size_ + part.offset], &value, sizeof value);
      }
    });
  }
  return bytes;
}

bool ItemLayout::agree(const std::string& expected, const std::string& actual) const {
  if (expected == actual) return true;
  return std::all_of(parts_.begin(), parts_.end(), [&](const Part& part) {
    return with_real_type(part.kind, [&]<class T>(T, double tolerance) {
      double largest = 0;
      double error = 0;
      for (size_t at = part.offset; at < expected.size(); at += size_) {
        const auto wanted = static_cast<double>(get_field<T>(expected.data(), at));
        const auto found = static_cast<double>(get_field<T>(actual.data(), at));
        if (std::isfinite(wanted)) largest = std::max(largest, std::abs(wanted));
        if (std::memcmp(&expected[at], &actual[at], sizeof(T)) == 0) continue;
        if (tolerance == 0 || std::isnan(wanted) != std::isnan(found)) return false;
        if (!std::isnan(wanted)) error = std::max(error, std::abs(wanted - found));
      }
      return error <= tolerance * largest;
    });
  });
}

}  // namespace wf
