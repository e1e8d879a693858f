// DLPack's capsules, of either generation.
#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"

namespace wfpy {

struct BorrowedTensor {
  const nb::dlpack::dltensor* tensor;
  bool readonly;
  std::shared_ptr<void> lease;  // gives the tensor back to its library
};

// Marks the capsule as used, as the protocol asks of a consumer.
BorrowedTensor consume_capsule(nb::handle capsule);

}  // namespace wfpy
