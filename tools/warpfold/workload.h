// The arguments of one compute, on data that is made to suit the algorithm.
#pragma once

#include <deque>
#include <random>

#include "gpu.h"
#include "items.h"
#include "library.h"

namespace wf {

class Workload {
 public:
  // `desc` is as wf_plan_describe gives it.
  Workload(const Json& desc, const Problem& problem);

  // Microseconds.
  double run(const OwnedPlan& plan);
  // Runs on poisoned outputs, and returns whether they agree with those of the first plan checked.
  bool check(const OwnedPlan& plan);

 private:
  // What an argument holds.
  struct Role {
    std::vector<int64_t> shape;
    Content content;     // empty for an output
    int64_t needed = 0;  // the greatest value, if a narrower type would spoil the content
  };
  struct Output {
    DeviceBuffer buffer;
    ItemLayout layout;
    std::optional<std::string> expected;
  };

  void settle_problem();
  bool has_flag(const char* name) const;
  bool has_axes() const;
  Content below(int64_t end);  // random numbers
  std::vector<int64_t> output_shape(const std::string& argument) const;
  std::vector<int64_t> positions_shape() const;
  Content input_content(const std::string& argument);
  Role offsets_role(const std::string& argument);

  void bind_state(const Node& op, const std::string& argument, const std::string& slot);
  void bind_stages(const Node& stages);
  void bind(const Node& iterator, const Role& role, const std::string& argument);
  void* host_value(const std::string& slot, std::string bytes, bool needs_data = false);
  void* device_items(const std::string& slot, const Node& type, const Role& role);
  bool take_data(const std::string& slot, std::string& bytes);

  template <class Args>
  void prepare(const Table& table, wf_status (*temp_size)(const wf_plan*, const Args*, uint64_t*),
               wf_status (*compute)(const wf_plan*, const Args*));

  Json desc_;
  std::string algorithm_;
  Problem problem_;
  int64_t count_ = 1;
  int64_t rows_ = 1;  // what offsets and labels count: the items, or the extent of their axis
  std::mt19937_64 random_{1};
  std::vector<int64_t> cuts_;  // of the segments

  std::map<std::string, std::vector<void*>> slots_;
  std::deque<std::string> values_;
  std::deque<std::vector<int64_t>> shapes_;
  std::deque<wf_view> views_;
  std::vector<DeviceBuffer> inputs_;
  std::vector<Output> outputs_;
  std::optional<DeviceBuffer> temp_;
  std::string scratch_;
  std::function<double(const wf_plan*)> run_;
};

}  // namespace wf
