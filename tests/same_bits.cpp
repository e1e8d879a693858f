// Runs every algorithm on seeded floats whose sums round, and prints a digest of each result.
// programs_test.cpp compares what it prints on a GPU with what it prints on the simulator.
#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/client.h"
#include "support/device_memory.h"

namespace client {
namespace {

constexpr uint64_t kCount = 3 * 5 * 7 * 11 * 1024;

// Of many magnitudes, so that any change in the order of a sum changes its bits.
std::vector<float> draw_floats(std::mt19937_64& random) {
  std::vector<float> items(kCount);
  for (float& item : items) {
    const auto digits = static_cast<float>(static_cast<int32_t>(random()));
    item = std::ldexp(digits, static_cast<int>(random() % 12) - 36);
  }
  return items;
}

// Ascending from 0 to kCount, in steps of every magnitude.
std::vector<int32_t> draw_offsets(std::mt19937_64& random) {
  std::vector<int32_t> offsets{0};
  while (offsets.back() < static_cast<int32_t>(kCount)) {
    const uint64_t longest = uint64_t{1} << random() % (offsets.size() % 500 == 0 ? 19 : 10);
    offsets.push_back(std::min(offsets.back() + random() % longest, kCount));
  }
  return offsets;
}

class Workloads {
 public:
  void folds() const {
    for (const wf_type_kind kind : {WF_F16, WF_BF16, WF_F32, WF_F64, WF_COMPLEX64}) {
      const Iter items = pointer(kind);
      const Allocation converted(kCount * 8);
      compute(build_desc(wf_transform_desc{0, f32, items.get()}),
              wf_transform_args{0, in, Slots{converted.data()}, kCount});
      const Slots from{converted.data()};
      report(fmt::format("reduce of type {}", kind),
             wf_reduce_desc{0, items.get(), items.get(), plus},
             wf_reduce_args{0, from, out, kCount});
      report(fmt::format("scan of type {}", kind), wf_scan_desc{0, items.get(), items.get(), plus},
             wf_scan_args{0, from, out, kCount});
    }
    // It is not associative, so its result shows the whole tree of the fold.
    const Op blend = source_op("blend", R"(extern "C" __device__ void blend(const float* a,
        const float* b, float* out) { *out = fmaf(*a, 0.999f, *b); })");
    for (const wf_op* fold : {plus, blend.get()}) {
      const char* name = fold == plus ? "plus" : "blend";
      report(fmt::format("reduce by {}", name), wf_reduce_desc{0, f32, f32, fold},
             wf_reduce_args{0, in, out, kCount});
      report(fmt::format("scan by {}", name), wf_scan_desc{0, f32, f32, fold},
             wf_scan_args{0, in, out, kCount});
      report(
          fmt::format("reduce of segments by {}", name),
          wf_reduce_desc{
              .in = f32, .out = f32, .op = fold, .domain = WF_DOMAIN_SEGMENTS, .offsets = i32},
          wf_reduce_args{
              .in = in, .out = out, .count = kCount, .offsets = begins, .segment_count = segments});
      report(
          fmt::format("scan of segments by {}", name),
          wf_scan_desc{
              .in = f32, .out = f32, .op = fold, .domain = WF_DOMAIN_SEGMENTS, .offsets = i32},
          wf_scan_args{
              .in = in, .out = out, .count = kCount, .offsets = begins, .segment_count = segments});
      report(fmt::format("reduce by key by {}", name),
             wf_reduce_by_key_desc{0, i32, i32, f32, i32, f32, fold},
             wf_reduce_by_key_args{.keys = runs,
                                   .out_keys = second,
                                   .out_values = out,
                                   .out_count = found,
                                   .count = kCount,
                                   .values = in});
      for (const int64_t rows : {3, 1155, 236'544}) {
        const std::array<int64_t, 2> shape{rows, static_cast<int64_t>(kCount) / rows};
        for (const int32_t axis : {0, 1}) {
          report(fmt::format("reduce of {} rows along {} by {}", rows, axis, name),
                 wf_reduce_desc{.in = f32, .out = f32, .op = fold, .domain = WF_DOMAIN_AXES},
                 wf_reduce_args{.in = in,
                                .out = out,
                                .shape = shape.data(),
                                .axes = &axis,
                                .rank = 2,
                                .axis_count = 1});
          report(
              fmt::format("scan of {} rows along {} by {}", rows, axis, name),
              wf_scan_desc{.in = f32, .out = f32, .op = fold, .domain = WF_DOMAIN_AXES},
              wf_scan_args{.in = in, .out = out, .shape = shape.data(), .rank = 2, .axis = axis});
        }
      }
    }
    report("argmax", wf_reduce_desc{0, f32, i32, wf_op_builtin(WF_ARGMAX)},
           wf_reduce_args{0, in, out, kCount});
  }

  void groups() const {
    const wf_op* const order_free = wf_op_builtin(WF_ORDER_FREE_PLUS);
    report("order-free sum", wf_reduce_desc{0, f32, f32, order_free},
           wf_reduce_args{0, in, out, kCount});
    for (const wf_op* fold : {plus, order_free}) {
      const char* name = fold == plus ? "plus" : "order-free plus";
      for (const uint64_t count : {30, 1000, 100'000}) {
        report(
            fmt::format("reduce by {} labels by {}", count, name),
            wf_reduce_desc{
                .in = f32, .out = f32, .op = fold, .domain = WF_DOMAIN_LABELS, .labels = i32},
            wf_reduce_args{
                .in = in, .out = out, .count = kCount / 3, .labels = runs, .group_count = count});
      }
    }
    const uint64_t capacity = segments;
    report("group by", wf_group_by_desc{0, i32, i32, i32, nullptr, f32, plus, f32},
           wf_group_by_args{.keys = runs,
                            .out_count = found,
                            .out_keys = second,
                            .count = kCount / 3,
                            .capacity = &capacity,
                            .values = in,
                            .out_values = out});
  }

  void lines() const {
    const Op squared = source_op("squared", R"(extern "C" __device__ void squared(const float* a,
        const float* total, float* out) { *out = fmaf(*a, *a, *total); })");
    const wf_stage sum{sizeof sum, plus}, squares{sizeof squares, plus, squared.get()};
    const std::array stages{&sum, &squares};
    wf_reduce_map_desc desc{0,   f32,           stages.data(), 2,  WF_DOMAIN_AXES,
                            f32, squared.get(), nullptr,       f32};
    for (const int64_t rows : {1, 15, 1155, 236'544}) {
      const std::array<int64_t, 2> shape{rows, static_cast<int64_t>(kCount) / rows};
      for (const int32_t axis : {0, 1}) {
        report(fmt::format("reduce-then-map of {} rows along {}", rows, axis), desc,
               wf_reduce_map_args{.in = in,
                                  .out = out,
                                  .line_out = second,
                                  .shape = shape.data(),
                                  .axes = &axis,
                                  .rank = 2,
                                  .axis_count = 1});
      }
    }
    desc.domain = WF_DOMAIN_SEGMENTS;
    desc.offsets = i32;
    report("reduce-then-map of segments", desc,
           wf_reduce_map_args{.in = in,
                              .out = out,
                              .line_out = second,
                              .count = kCount,
                              .offsets = begins,
                              .segment_count = segments});
  }

  void maps_and_selections() const {
    const Op root = source_op("root", R"(extern "C" __device__ void root(const float* a,
        float* out) { *out = fmaf(*a, 1.1f, sqrtf(fabsf(*a))) / 3; })");
    const Op halve = source_op("halve", R"(extern "C" __device__ void halve(float* const* to,
        const int* i) { (*to)[*i] = *i / 7.0f; })",
                               0, opaque<void*>());
    const Op positive = source_op("positive", R"(extern "C" __device__ void positive(
        const float* a, bool* out) { *out = *a > 0; })");
    const Iter numbers = counting(type(WF_I32));
    const int32_t zero = 0;
    const void* const target = results_.data();
    report("transform", wf_transform_desc{0, f32, f32, root.get()},
           wf_transform_args{0, in, out, kCount});
    report("for each", wf_for_each_desc{0, numbers.get(), halve.get()},
           wf_for_each_args{.in = Slots{&zero}, .count = kCount, .op_state = &target});
    report(
        "partition",
        wf_select_desc{
            .in = f32, .out = f32, .out_count = i32, .predicate = positive.get(), .rest = f32},
        wf_select_args{.in = in, .out = out, .out_count = found, .count = kCount, .rest = second});
    report("find all", wf_find_all_desc{0, f32, i32, i32, positive.get()},
           wf_find_all_args{0, in, out, found, kCount});
    report("unique", wf_unique_desc{0, i32, i32, i32}, wf_unique_args{0, runs, out, found, kCount});
    const double lower = -3.3, upper = 7.7;
    report("histogram", wf_histogram_desc{0, f32, i32},
           wf_histogram_args{.in = in,
                             .out = out,
                             .count = kCount,
                             .bin_count = 999,
                             .lower = &lower,
                             .upper = &upper});
    report("search", wf_search_desc{0, f32, f32, i32},
           wf_search_args{0, ascending, in, out, kCount, kCount / 7});
  }

  void sorts() const {
    const Op closer = source_op("closer", R"(extern "C" __device__ void closer(const float* a,
        const float* b, bool* out) { *out = (int)fabsf(*a) < (int)fabsf(*b); })");
    const wf_sort_args all{0, in, out, runs, second, kCount};
    report("radix sort", wf_sort_desc{0, f32, f32, i32, i32}, all);
    report("merge sort", wf_sort_desc{0, f32, f32, i32, i32, closer.get()}, all);
    report("sort of segments",
           wf_sort_desc{.keys = f32, .out_keys = f32, .domain = WF_DOMAIN_SEGMENTS, .offsets = i32},
           wf_sort_args{.keys = in,
                        .out_keys = out,
                        .count = kCount,
                        .offsets = begins,
                        .segment_count = segments});
    const std::array<int64_t, 2> shape{1155, 1024};
    report("sort of columns", wf_sort_desc{.keys = f32, .out_keys = f32, .domain = WF_DOMAIN_AXES},
           wf_sort_args{.keys = in, .out_keys = out, .shape = shape.data(), .rank = 2, .axis = 0});
    report("top k", wf_top_k_desc{0, f32, f32, i32},
           wf_top_k_args{0, in, out, second, kCount, 300});
    const uint64_t middle = kCount / 2;
    report("nth", wf_nth_desc{0, f32, f32, i32},
           wf_nth_args{0, in, out, second, kCount, &middle, 1});
    report("merge", wf_merge_desc{0, f32, f32, f32},
           wf_merge_args{0, ascending, ascending, out, kCount, kCount / 3});
  }

 private:
  static constexpr size_t kRoom = kCount * 8;

  template <class Desc, class Args>
  void report(const std::string& name, const Desc& desc, const Args& args) const {
    check_cuda(cudaMemset(results_.data(), 0, 2 * kRoom + 8));
    compute(build_desc(desc), args);
    const Bytes bytes = download(results_.data(), 2 * kRoom + 8);
    if (std::ranges::count(bytes, 0) == std::ssize(bytes))
      throw std::runtime_error(name + " wrote nothing");
    fmt::print("{:016x} {}\n", XXH3_64bits(bytes.data(), bytes.size()), name);
  }

  std::vector<float> sorted() const {
    std::vector<float> items = items_;
    std::ranges::sort(items);
    return items;
  }

  // The number of each item's segment.
  std::vector<int32_t> keys() const {
    std::vector<int32_t> numbers;
    for (size_t i = 1; i < offsets_.size(); ++i)
      numbers.resize(offsets_[i], static_cast<int32_t>(i));
    return numbers;
  }

  std::mt19937_64 random_{11};
  const std::vector<float> items_ = draw_floats(random_);
  const std::vector<int32_t> offsets_ = draw_offsets(random_);
  const Allocation input_{items_}, sorted_{sorted()}, begins_{offsets_}, keys_{keys()},
      results_{2 * kRoom + 8};
  const Iter floats_ = pointer(WF_F32), ints_ = pointer(WF_I32);

  const wf_iter *const f32 = floats_.get(), *const i32 = ints_.get();
  const wf_op* const plus = wf_op_builtin(WF_PLUS);
  const Slots in{input_.data()}, ascending{sorted_.data()}, begins{begins_.data()},
      runs{keys_.data()};
  const Slots out{results_.data()}, second{results_.data() + kRoom},
      found{results_.data() + 2 * kRoom};
  const uint64_t segments = offsets_.size() - 1;
};

}  // namespace
}  // namespace client

int main() try {
  const client::Workloads workloads;
  workloads.folds();
  workloads.groups();
  workloads.lines();
  workloads.maps_and_selections();
  workloads.sorts();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
