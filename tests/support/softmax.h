// A softmax of floats as a user of the C API would write it, for the tests and the benchmarks.
#pragma once

#include <array>

#include "client.h"

namespace client {

class Softmax {
 public:
  explicit Softmax(wf_domain domain) : domain_(domain) {}
  Softmax(const Softmax&) = delete;
  Softmax& operator=(const Softmax&) = delete;

  wf_reduce_map_desc desc() const {
    return {.in = floats_.get(),
            .stages = stages_.data(),
            .stage_count = 2,
            .domain = domain_,
            .out = floats_.get(),
            .map = share_.get(),
            .offsets = domain_ == WF_DOMAIN_SEGMENTS ? offsets_.get() : nullptr};
  }

 private:
  static constexpr const char* kMaps = R"(
      struct Results { float top, total; };
      extern "C" void power(const float* x, const float* top, float* out) { *out = expf(*x - *top); }
      extern "C" void share(const float* x, const Results* r, float* out) {
        *out = expf(*x - r->top) / r->total;
      })";

  wf_domain domain_;
  Iter floats_ = pointer(WF_F32), offsets_ = pointer(WF_I64);
  Op power_ = source_op("power", kMaps), share_ = source_op("share", kMaps);
  wf_stage top_{sizeof(wf_stage), wf_op_builtin(WF_MAX)};
  wf_stage total_{sizeof(wf_stage), wf_op_builtin(WF_PLUS), power_.get()};
  std::array<const wf_stage*, 2> stages_{&top_, &total_};
};

}  // namespace client
