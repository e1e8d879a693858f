#pragma once

namespace wf {

// An NVTX range in the domain "Warpfold". With no profiler attached, each end tests a pointer.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  ~TraceRange();
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace wf
