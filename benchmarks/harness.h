// Times ours beside its peers, and prints each row as a line of JSON for report.py to judge.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <random>

#include "cub_peer.h"
#include "kernels.h"
#include "support/client.h"
#include "support/device_memory.h"

namespace bench {

using namespace client;
using Work = std::function<void()>;

enum class Clock {
  kDevice,    // between two events
  kHost,      // until the call returns
  kHostWait,  // until the device has finished
};

// Ours must take at most `factor` times the named time.
struct Target {
  std::string peer;
  double factor;
};
inline Target share_of_floor(double share) { return {"floor", 1 / share}; }

class Row {
 public:
  Row(std::string name, std::vector<std::string> policies)
      : name_(std::move(name)), policies_(std::move(policies)) {}

  // A contender. Of several with one name, the quickest counts.
  void add(const std::string& name, Work work);
  // Adds ours, and once more for each policy on the command line. Gives them temp storage.
  template <class Desc, class Args>
  void add_ours(const Desc& desc, Args args) {
    for (size_t i = 0; i <= policies_.size(); ++i)
      add_plan(i, build_desc(desc, i > 0 ? policies_[i - 1] : ""), args);
  }
  void add_ours(const Reduce& reduce, wf_reduce_args args);
  // Adds both releases. `then` runs after each call.
  void add_cub(const std::string& algorithm, CubCall call, const Work& then = {});

  // Runs all contenders in turn, many times. `bytes` must move, and give the floor. `right` is
  // asked after each plan of ours has run once more.
  void finish(Clock clock, double bytes, const std::vector<Target>& targets,
              const std::function<bool()>& right);

  nlohmann::json details = nlohmann::json::object();

 private:
  template <class Args>
  void add_plan(size_t variant, const Plan& plan, Args args) {
    args.struct_size = sizeof args;
    args.temp_size = temp_size(plan, args);
    const Allocation temp(args.temp_size);
    args.temp = temp.data();
    add(variant == 0 ? "ours" : std::string("ours ").append(std::to_string(variant)),
        [plan, args, temp] { compute(plan, args); });
  }

  std::string name_;
  std::vector<std::string> policies_;
  std::vector<std::pair<std::string, Work>> contenders_;
};

using Benchmarks = std::vector<std::pair<std::string, std::function<void(Row&)>>>;
void add_range_benchmarks(Benchmarks& all);
void add_axes_benchmarks(Benchmarks& all);
void add_segment_benchmarks(Benchmarks& all);
void add_scan_benchmarks(Benchmarks& all);
void add_streaming_benchmarks(Benchmarks& all);
void add_sort_benchmarks(Benchmarks& all);
void add_rank_benchmarks(Benchmarks& all);
void add_reduce_map_benchmarks(Benchmarks& all);

// Random data, the same in every row that asks for that fill.
constexpr size_t kDataBytes = (size_t{1} << 31) + 4096;
char* random_data(Fill fill);

struct Item {
  const char* name;
  wf_type_kind kind;
  const char* sum;  // in operators.cu, and in cub_peer.cu
  Fill fill;
};

constexpr Item kI8{"i8", WF_I8, "add_u8", Fill::kBits};
constexpr Item kI32{"i32", WF_I32, "add_u32", Fill::kBits};
constexpr Item kI64{"i64", WF_I64, "add_u64", Fill::kBits};
constexpr Item kF32{"f32", WF_F32, "add_f32", Fill::kF32};

// Whether sums of `count` items are equal: floats, within their rounding.
bool agree(const Bytes& ours, const Bytes& theirs, Fill fill, int64_t count);

// How 2^26 items are cut into segments.
struct SegmentLaw {
  const char* name;
  int64_t (*length)(std::mt19937_64& random);

  std::vector<int> offsets() const;
};
const std::vector<SegmentLaw>& segment_laws();

// A sum as the built-in, or as the same operator in LTO-IR, flagged commutative.
struct Spelling {
  const char* name;
  Op (*sum)(const char* symbol);
};
const std::array<Spelling, 2>& spellings();

}  // namespace bench
