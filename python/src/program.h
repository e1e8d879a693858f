// The steps of one call, which are recorded on arrays that have no memory, and can then run on any
// buffers without Python. warpfold/_tracing/rehearsal.py makes the arrays.
#pragma once

#include <mutex>

#include "call.h"

namespace wfpy {

// The address of such an array is the number of its buffer, shifted by this, plus an offset.
inline constexpr int kBufferShift = 44;

class Program {
 public:
  void add_launch(const Algorithm& algorithm, const nb::dict& fields);
  void add_write(const Array& array, const std::optional<nb::bytes>& bytes);
  uint64_t temp_bytes() const { return temp_bytes_; }

  // It needs no GIL. `buffers` has the address of each by its number.
  void run(std::span<char* const> buffers, char* temp, Stream stream);

 private:
  struct Step {
    std::vector<Array> arrays;
    std::vector<uintptr_t> addresses;  // as recorded
    // Either a launch, or a write of `bytes` or of zeros.
    std::unique_ptr<Call> call;
    std::shared_ptr<wf_plan> plan;
    nb::list host_values;
    std::optional<std::string> bytes;
  };
  void add(Step step);

  std::mutex mutex_;  // a step's args are filled in where they lie
  std::vector<Step> steps_;
  uint64_t temp_bytes_ = 0;
};

}  // namespace wfpy
