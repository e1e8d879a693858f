#include <dlpack/dlpack.h>

#include "support/harness.h"

namespace client {
namespace {

class Dlpack : public testing::Test {
 public:
  void convert() { check(wf_view_from_dlpack(&tensor, &view, byte_strides.data(), &item)); }

  std::array<char, 64> memory{};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{1, -2};
  DLTensor tensor{memory.data(), {kDLCUDA, 0},   2, {kDLBfloat, 16, 1},
                  shape.data(),  strides.data(), 8};

  wf_view view{sizeof view};
  std::array<int64_t, 2> byte_strides{};
  const wf_type* item = nullptr;
};

TEST_F(Dlpack, StridesBecomeBytesAndTheOffsetIsApplied) {
  convert();
  EXPECT_EQ(item, wf_type_builtin(WF_BF16));
  EXPECT_EQ(view.data, &memory[8]);
  EXPECT_THAT(std::vector(view.shape, view.shape + view.rank), testing::ElementsAre(2, 3));
  EXPECT_THAT(std::vector(view.strides, view.strides + view.rank), testing::ElementsAre(2, -4));
}

TEST_F(Dlpack, NegativeStridesAsCuPyExportsThem) {
  tensor.dtype = {kDLInt, 32, 1};
  strides = {4611686018427387864, 2};
  convert();
  EXPECT_THAT(byte_strides, testing::ElementsAre(-160, 8));
  strides[0] = INT64_MAX;
  EXPECT_REFUSED(convert(), WF_ERROR_LIMIT_EXCEEDED, "overflows");
}

TEST_F(Dlpack, NoStridesMeanDense) {
  tensor.strides = nullptr;
  convert();
  EXPECT_EQ(view.strides, nullptr);
}

TEST_F(Dlpack, HostMemoryIsRefused) {
  tensor.device.device_type = kDLCPU;
  EXPECT_REFUSED(convert(), WF_ERROR_INVALID_ARGUMENT, "host memory");
}

TEST_F(Dlpack, AVectorTypeIsNoBuiltin) {
  tensor.dtype.lanes = 4;
  EXPECT_REFUSED(convert(), WF_ERROR_TYPE_MISMATCH, "4 lanes");
}

}  // namespace
}  // namespace client
