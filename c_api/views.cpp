#include <dlpack/dlpack.h>

#include "boundary.h"

using namespace wf;

namespace {

static_assert(same(kMaxRank, WF_MAX_RANK));

// kDLBool, which DLPack has had since 0.8, and kDLFloat8_e4m3fn and kDLFloat8_e5m2, since 1.1.
constexpr uint8_t kBoolCode = 6;
constexpr uint8_t kE4M3Code = 10;
constexpr uint8_t kE5M2Code = 12;

const wf_type* builtin_for(DLDataType type) {
  struct Match {
    uint8_t code;
    uint8_t bits;
    wf_type_kind kind;
  };
  static constexpr std::array<Match, kBuiltinKinds.size()> kMatches{{
      {kBoolCode, 8, WF_BOOL},
      {kDLInt, 8, WF_I8},
      {kDLInt, 16, WF_I16},
      {kDLInt, 32, WF_I32},
      {kDLInt, 64, WF_I64},
      {kDLUInt, 8, WF_U8},
      {kDLUInt, 16, WF_U16},
      {kDLUInt, 32, WF_U32},
      {kDLUInt, 64, WF_U64},
      {kDLFloat, 16, WF_F16},
      {kDLBfloat, 16, WF_BF16},
      {kDLFloat, 32, WF_F32},
      {kDLFloat, 64, WF_F64},
      {kDLComplex, 64, WF_COMPLEX64},
      {kDLComplex, 128, WF_COMPLEX128},
      {kE4M3Code, 8, WF_F8E4M3},
      {kE5M2Code, 8, WF_F8E5M2},
  }};
  for (const Match& match : kMatches) {
    if (match.code == type.code && match.bits == type.bits && type.lanes == 1) {
      return wf_type_builtin(match.kind);
    }
  }
  fail(Status::kTypeMismatch,
       "the tensor's type (code {}, {} bits, {} lanes) is not a built-in one", type.code, type.bits,
       type.lanes);
}

int64_t stride_in_bytes(int64_t items, int64_t item_size) {
  int64_t bytes = 0;
  if (!__builtin_mul_overflow(items, item_size, &bytes)) return bytes;
  // CuPy 14 divides a negative stride by the item size as an unsigned number.
  uint64_t wrapped = 0;
  if (!__builtin_mul_overflow(items, item_size, &wrapped)) return static_cast<int64_t>(wrapped);
  fail(Status::kLimitExceeded, "the tensor's stride {} overflows", items);
}

}  // namespace

wf_status wf_view_from_dlpack(const void* tensor, wf_view* view, int64_t* strides,
                              const wf_type** type) {
  return guard([&] {
    const auto& given = *static_cast<const DLTensor*>(required(tensor, "tensor"));
    const int32_t device = given.device.device_type;
    if (device != kDLCUDA && device != kDLCUDAHost && device != kDLCUDAManaged) {
      invalid("the tensor is in {} memory (DLPack device type {}), which a GPU cannot read",
              device == kDLCPU ? "host" : "foreign", device);
    }
    if (given.ndim < 0) invalid("the tensor's rank is negative");
    const Shape shape = checked_shape(given.shape, given.ndim, "the tensor's shape");
    const int64_t bits = int64_t{given.dtype.bits} * given.dtype.lanes;
    if (bits == 0 || bits % 8 != 0) {
      fail(Status::kTypeMismatch, "the tensor's items have {} bits, not whole bytes", bits);
    }
    const wf_type* builtin = type != nullptr ? builtin_for(given.dtype) : nullptr;

    // DLPack counts strides in items, and leaves them out for dense row-major data.
    const bool strided = given.strides != nullptr && !shape.empty();
    for (size_t d = 0; strided && d < shape.size(); ++d) {
      required(strides, "strides")[d] = stride_in_bytes(given.strides[d], bits / 8);
    }
    write_struct(view,
                 wf_view{0, static_cast<char*>(given.data) + given.byte_offset, given.shape,
                         strided ? strides : nullptr, shape.size()},
                 sizeof(wf_view), "view");
    if (type != nullptr) *type = builtin;
  });
}
