// A reduce by labels: its kernels, and the choice among its three methods.
#pragma once

#include "algorithms/shared/fold.h"
#include "algorithms/shared/row_segments.h"
#include "algorithms/sort/radix_sort.h"
#include "wf/kernels/groups/parameters.h"

namespace wf {

struct LabelsDesc {
  const Iterator& in;
  const Iterator& labels;
  const Operator& op;
  const Fold& fold;
  bool any_order;  // the caller has waived repeatable bits
  bool along_axis;
};

struct LabelsPlan {
  // In, Labels, Gather and the Reduction R are named in device code.
  void compose(const LabelsDesc& desc, PlanBuilder& builder, uint32_t arch);

  // Null where the plan has none.
  const PlanKernel *tables = nullptr, *join_tables = nullptr;
  const PlanKernel *atomics = nullptr, *write_groups = nullptr;
  const PlanKernel *list_labels = nullptr, *find_groups = nullptr;
  RadixSortKernels sort;
  RowKernels rows;

  Type accumulator;
  bool commutative, has_identity;
  uint32_t shared_limit;  // of a block
  uint32_t word_size = 0;
  bool words_are_u32 = false;
  uint32_t carried_size = 0;       // of an item that the sort carries; 0 if it carries positions
  bool plain_labels, plain_items;  // whether the sort can read them where they lie
  SlotList groups{"args.group_count"}, carried{"args.temp"};

 private:
  void add_sort(const LabelsDesc& desc, PlanBuilder& builder);
};

class LabelsJob {
 public:
  // `layout` is as for a RowsJob.
  LabelsJob(const LabelsPlan& plan, int64_t count, uint64_t groups, int64_t index_base,
            const Layout* layout = nullptr);

  RowSegments& rows() { return rows_->rows(); }
  uint64_t temp_bytes() const;
  nlohmann::json explain() const;
  // The slots are read only where the plan says that they are plain.
  void launch(const StreamContext& context, char* temp, State& state, void* const* labels,
              void* const* items);

 private:
  enum class Method { kNothing, kTables, kAtomics, kSort };

  Method choose();
  uint64_t table_bytes() const;
  uint32_t most_table_blocks() const;
  uint64_t word_bytes() const;
  uint64_t buffer_bytes(uint32_t item_size) const;
  uint32_t tag_size() const { return plan_.carried_size > 0 ? plan_.carried_size : sizeof(u32); }
  // Shares the items among the warps of up to `most` blocks, and returns how many blocks get any.
  uint32_t share_out(const PlanKernel& kernel, uint32_t threads, uint32_t most);
  void launch_tables(const StreamContext& context, char* temp, State& state);
  void launch_atomics(const StreamContext& context, char* temp, State& state);
  void launch_sort(const StreamContext& context, char* temp, State& state, const void* labels,
                   const void* items);

  const LabelsPlan& plan_;
  LabelsLaunch launch_{};
  Method method_;
  std::optional<RadixSort> sort_;
  std::optional<RowsJob> rows_;
};

}  // namespace wf
