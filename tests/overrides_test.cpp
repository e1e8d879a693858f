// No field of a policy changes a result: neither a tile above 48 KiB, nor a threshold at its
// limits.
#include <fmt/format.h>

#include "support/strided.h"

namespace client {
namespace {

using nlohmann::json;

// A call on integers, whose results do not depend on the order of a sum.
struct TunedCall {
  std::string policy;  // the name of the one that the call exercises
  std::function<Plan(const std::string& overrides)> build;
  std::function<void(const Plan&, char* out)> run;
};

class Overrides : public testing::Test {
 protected:
  static constexpr uint64_t kCount = 3 * 5 * 7 * 11 * 128;

  template <class Desc, class Args>
  static TunedCall call(const char* policy, Desc desc, Args args, void* const* Args::*output) {
    return {policy, [=](const std::string& overrides) { return build_desc(desc, overrides); },
            [=](const Plan& plan, char* out) mutable {
              const Slots slots{out};
              args.*output = slots;
              client::run(plan, args);
            }};
  }

  TunedCall reduce_along(const char* policy, const std::array<int64_t, 2>& shape,
                         const int32_t& axis) const {
    return call(
        policy, wf_reduce_desc{.in = i64, .out = i64, .op = plus, .domain = WF_DOMAIN_AXES},
        wf_reduce_args{.in = in, .shape = shape.data(), .axes = &axis, .rank = 2, .axis_count = 1},
        &wf_reduce_args::out);
  }

  TunedCall map_along(const char* policy, const std::array<int64_t, 2>& shape,
                      const int32_t& axis) const {
    return call(policy,
                wf_reduce_map_desc{0, i64, &stages_, 1, WF_DOMAIN_AXES, i64, difference_.get()},
                wf_reduce_map_args{
                    .in = in, .shape = shape.data(), .axes = &axis, .rank = 2, .axis_count = 1},
                &wf_reduce_map_args::out);
  }

  TunedCall by_labels(const char* policy, const wf_op* op, uint64_t groups) const {
    return call(
        policy,
        wf_reduce_desc{.in = i64, .out = i64, .op = op, .domain = WF_DOMAIN_LABELS, .labels = i64},
        wf_reduce_args{.in = ascending, .count = kCount, .labels = in, .group_count = groups},
        &wf_reduce_args::out);
  }

  std::vector<TunedCall> calls() const {
    const wf_sort_args sorting{.keys = in, .count = kCount};
    return {
        call("reduce", wf_reduce_desc{0, i64, i64, plus}, wf_reduce_args{.in = in, .count = kCount},
             &wf_reduce_args::out),
        reduce_along("reduce_axes", tall_, axes_[0]),
        reduce_along("reduce_axes", wide_, axes_[1]),
        reduce_along("reduce_direct", square_, axes_[1]),
        map_along("short_lines", tall_, axes_[1]),
        map_along("long_lines", wide_, axes_[1]),
        map_along("across_columns", square_, axes_[0]),
        call("reduce_segments",
             wf_reduce_desc{
                 .in = i64, .out = i64, .op = plus, .domain = WF_DOMAIN_SEGMENTS, .offsets = i64},
             wf_reduce_args{
                 .in = in, .count = kCount, .offsets = ascending, .segment_count = kCount - 1},
             &wf_reduce_args::out),
        by_labels("label_tables", plus, 20),
        by_labels("label_atomics", plus, 400),
        by_labels("rows", wf_op_builtin(WF_TIMES), kCount),
        call("scan_columns",
             wf_scan_desc{.in = i64, .out = i64, .op = plus, .domain = WF_DOMAIN_AXES},
             wf_scan_args{.in = in, .shape = tall_.data(), .rank = 2, .axis = 0},
             &wf_scan_args::out),
        call("rolling", wf_rolling_desc{0, i64, i64, plus},
             wf_rolling_args{.in = in, .before = 70, .shape = tall_.data(), .rank = 2, .axis = 0},
             &wf_rolling_args::out),
        call("transform_packs", wf_transform_desc{.in = view_.get(), .out = i64},
             wf_transform_args{.in = transposed}, &wf_transform_args::out),
        call("find_many", wf_find_all_desc{.in = bytes_.get(), .out = i64, .out_count = i64},
             wf_find_all_args{.in = in, .out_count = found, .count = kCount},
             &wf_find_all_args::out),
        call("select", wf_select_desc{0, i64, i64, i64},
             wf_select_args{.in = ascending, .out_count = found, .count = kCount},
             &wf_select_args::out),
        call("reduce_by_key", wf_reduce_by_key_desc{0, i64, i64, i64, i64, i64, plus},
             wf_reduce_by_key_args{.keys = ascending,
                                   .out_keys = spare,
                                   .out_count = found,
                                   .count = kCount,
                                   .values = in},
             &wf_reduce_by_key_args::out_values),
        call("histogram", wf_histogram_desc{.in = i64, .out = i64, .binning = WF_BINS_INDEX},
             wf_histogram_args{.in = in, .count = kCount, .bin_count = 15'000},
             &wf_histogram_args::out),
        call("search", wf_search_desc{0, i64, i64, i64},
             wf_search_args{
                 .sorted = ascending, .needles = in, .count = kCount, .needle_count = kCount},
             &wf_search_args::out),
        call("radix_sort", wf_sort_desc{.keys = i64, .out_keys = i64, .method = WF_SORT_RADIX},
             wf_sort_args{.keys = in, .count = kCount, .end_bit = 18}, &wf_sort_args::out_keys),
        call("merge_sort", wf_sort_desc{.keys = i64, .out_keys = i64, .method = WF_SORT_MERGE},
             sorting, &wf_sort_args::out_keys),
        call("merge", wf_merge_desc{0, i64, i64, i64},
             wf_merge_args{.first_keys = ascending,
                           .second_keys = ascending,
                           .first_count = kCount / 2,
                           .second_count = kCount / 3},
             &wf_merge_args::out_keys),
        call("top_k", wf_top_k_desc{0, i64, i64},
             wf_top_k_args{.keys = in, .count = kCount, .k = 100}, &wf_top_k_args::out_keys),
        call("rank_filter", wf_top_k_desc{0, i64, i64},
             wf_top_k_args{.keys = in, .count = kCount, .k = 9000}, &wf_top_k_args::out_keys)};
  }

  static Bytes result(const TunedCall& call, const Plan& plan) {
    const Output out(kCount * 8);
    call.run(plan, out.data());
    return out.bytes();
  }

  static json kernel_of(const Plan& plan, const std::string& policy) {
    const json kernels = describe(plan)["kernels"];
    return *std::ranges::find(kernels, policy, [](const json& kernel) {
      return kernel["policy"]["name"].get<std::string>();
    });
  }

  void SetUp() override {
    NEEDS_GPU();
    Random random(5);
    std::vector<int64_t> items = random_items<int64_t>(random, kCount, 0, kCount);
    memory_.emplace_back(items);
    std::ranges::sort(items);
    memory_.emplace_back(items);
    memory_.emplace_back(kCount * 8 + 8);
    in = {memory_[0].data()};
    ascending = {memory_[1].data()};
    spare = {memory_[2].data()};
    turned_.emplace(memory_[0].data(), Shape{385, 384}, Shape{8, 385L * 8});
    transposed = {turned_->get()};
    found = {memory_[2].data() + kCount * 8};
  }

 private:
  std::vector<Allocation> memory_;
  const Iter items_ = pointer(WF_I64), view_ = view(type(WF_I64)), bytes_ = pointer(WF_U8);
  std::optional<View> turned_;
  const wf_iter* const i64 = items_.get();
  const wf_op* const plus = wf_op_builtin(WF_PLUS);
  const Op difference_ = source_op("difference", R"(extern "C" __device__ void difference(
      const long long* a, const long long* b, long long* out) { *out = *a - *b; })");
  const wf_stage sum_{sizeof sum_, plus};
  const wf_stage* const stages_ = &sum_;
  Slots in, ascending, spare, found, transposed;
  const std::array<int64_t, 2> tall_{kCount / 21, 21}, wide_{3, kCount / 3}, square_{385, 384};
  const std::array<int32_t, 2> axes_{0, 1};
};

TEST_F(Overrides, ATileMayUseTheSharedMemoryAbove48KiB) {
  // These have no tile, or one whose size the launch decides.
  const std::set<std::string> without_tiles{
      "reduce",        "reduce_direct",  "histogram", "search",          "short_lines",
      "long_lines",    "across_columns", "top_k",     "rank_filter",     "label_tables",
      "label_atomics", "rows",           "rolling",   "transform_packs", "find_many"};
  for (const TunedCall& call : calls()) {
    if (without_tiles.contains(call.policy)) continue;
    const Plan usual = call.build({});
    const Plan large = call.build(
        json{{call.policy, {{"threads_per_block", 512}, {"items_per_thread", 16}}}}.dump());
    EXPECT_LE(kernel_of(usual, call.policy)["shared_bytes"], 48 << 10) << call.policy;
    const json kernel = kernel_of(large, call.policy);
    // A reduce over axes asks for its shared memory at each launch.
    if (call.policy == "reduce_axes") {
      EXPECT_GT(512 * 8 * kernel["policy"]["items_per_thread"].get<int>(), 48 << 10);
    } else {
      EXPECT_GT(kernel["shared_bytes"], 48 << 10) << call.policy;
    }
    EXPECT_EQ(first_difference(result(call, large), result(call, usual), 8), -1) << call.policy;
  }
}

TEST_F(Overrides, NoThresholdChangesAResult) {
  const std::vector<std::tuple<std::string, const char*, std::array<int, 2>>> thresholds{
#define WF_THRESHOLD(policy, field, usual, least, most) {#policy, #field, {least, most}},
#include "../policies/thresholds.def"
#undef WF_THRESHOLD
  };
  std::set<std::string> tried;
  for (const TunedCall& call : calls()) {
    const Bytes expected = result(call, call.build({}));
    for (const auto& [policy, field, limits] : thresholds) {
      if (policy != call.policy) continue;
      for (const int value : limits) {
        const Plan plan = call.build(json{{policy, {{field, value}}}}.dump());
        EXPECT_EQ(kernel_of(plan, policy)["policy"]["thresholds"][field], value);
        EXPECT_EQ(first_difference(result(call, plan), expected, 8), -1) << field << " " << value;
        tried.insert(field);
      }
    }
  }
  EXPECT_EQ(tried.size(), thresholds.size());
}

TEST(Thresholds, ChooseTheKernelAndAreChecked) {
  const auto kernel_with = [](const std::string& policy) {
    const Plan plan = build({.in = pointer(WF_I64),
                             .out = pointer(WF_I64),
                             .op = op(WF_PLUS),
                             .domain = WF_DOMAIN_AXES,
                             .policy = policy});
    const std::array<int64_t, 2> shape{100, 100};
    const int32_t axis = 1;
    return explain(plan, {.struct_size = sizeof(wf_reduce_args),
                          .shape = shape.data(),
                          .axes = &axis,
                          .rank = 2,
                          .axis_count = 1})["kernel"];
  };
  EXPECT_EQ(kernel_with({}), "wf_reduce_direct");
  EXPECT_NE(kernel_with(R"({"reduce_direct": {"direct_input_kib": 1}})"), "wf_reduce_direct");
  EXPECT_REFUSED(kernel_with(R"({"reduce": {"direct_input_kib": 1}})"), WF_ERROR_UNSUPPORTED,
                 "direct_input_kib");
  EXPECT_REFUSED(kernel_with(R"({"reduce_axes": {"busy_percent": 101}})"),
                 WF_ERROR_INVALID_ARGUMENT, "from 1 to 100");
}

}  // namespace
}  // namespace client
