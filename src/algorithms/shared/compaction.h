// What select, find-all, unique and reduce-by-key share: the host's side of grid/compact.cuh.
#pragma once

#include "algorithms/shared/checks.h"
#include "algorithms/shared/tile_status.h"
#include "plan/builder.h"
#include "plan/job.h"
#include "wf/grid/parameters.h"

namespace wf {

struct Compaction {
  // Names the output of the counts Count in device code.
  void add_count(const Iterator& iterator, PlanBuilder& builder);

  const PlanKernel& kernel_for(int64_t count) const {
    return for_many != nullptr && count >= for_many->policy().many_items ? *for_many : *kernel;
  }

  const PlanKernel* kernel = nullptr;
  const PlanKernel* for_many = nullptr;  // optional, with larger tiles
  SlotList out_count;
  uint64_t max_count = 0;
  uint32_t counts = 1;
  uint32_t payload_size = 8;  // that tiles post for the look-back
};

// A kernel that loads items like `held`, and gathers `gathered_size` bytes of each.
PolicyQuery compaction_query(const char* kernel, const char* family, const Type& held,
                             uint32_t gathered_size, uint32_t payload_size);

// The device name of a predicate on `tested`. A null one tests for zero.
std::string compose_predicate(const Operator* predicate, std::string_view name, const Type& tested,
                              Composer& composer, SlotList& state);

// A job that lacks bind().
template <class Launch = CompactLaunch>
class CompactionJob {
 public:
  // With `one_more`, the tiles cover a place past the last item.
  CompactionJob(const Compaction& plan, int64_t count, const uint64_t* capacity,
                bool one_more = false)
      : plan_(plan),
        kernel_(plan.kernel_for(count)),
        tiles_(std::max(tiles_of(one_more ? count + 1 : count, kernel_.policy()), 1U)) {
    check_fits(count, plan.max_count, "desc.out_count");
    launch_.count = count;
    launch_.capacity = capacity != nullptr ? checked_count(*capacity, "args.capacity") : count;
  }

  uint64_t temp_bytes() const { return look_back_bytes(tiles_, plan_.payload_size); }

  void launch(const StreamContext& context, char* temp, State& state) {
    prepare_look_back(context, tiles_, temp, temp_bytes(), launch_);
    kernel_.launch(context, tiles_, launch_, state);
  }

 protected:
  Extent items() const { return {launch_.count}; }
  Extent room() const { return {std::min(launch_.capacity, launch_.count)}; }

  void bind_count(void* const* given, State& state) const {
    state.bind(plan_.out_count, given, {plan_.counts});
  }

  Launch launch_;

 private:
  const Compaction& plan_;
  const PlanKernel& kernel_;
  uint32_t tiles_;
};

}  // namespace wf
