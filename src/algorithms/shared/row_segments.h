// The host's side of grid/row_segments.cuh.
#pragma once

#include "algorithms/shared/strided_indexer.h"
#include "plan/builder.h"
#include "wf/grid/parameters.h"

namespace wf {

struct RowKernels {
  // Adds the kernels `name`_rows and `name`_totals, which take `arguments`. A thread holds
  // `item_size` bytes of each feature. Without an `axis`, a row is one item.
  void compose(const std::string& name, const std::string& arguments, uint32_t item_size,
               uint32_t accumulator, bool axis, PlanBuilder& builder);

  const PlanKernel* walk = nullptr;
  const PlanKernel* join = nullptr;
  uint32_t accumulator_size = 0;
};

class RowsJob {
 public:
  // `layout` has the axis of the segments as its reduced one. It is null if a row is one item.
  RowsJob(const RowKernels& kernels, int64_t count, int64_t segments, const Layout* layout);

  // For the fields that only a reduce has.
  RowSegments& rows() { return launch_.rows; }
  bool is_empty() const { return launch_.rows.segments == 0 || launch_.rows.features == 0; }
  uint64_t temp_bytes() const;
  void launch(const StreamContext& context, char* temp, State& state, bool scans);

 private:
  uint64_t list_bytes() const;

  const RowKernels& kernels_;
  RowsLaunch<kMaxOperands> launch_;
  uint32_t segment_blocks_ = 0, piece_blocks_ = 0;
};

}  // namespace wf
