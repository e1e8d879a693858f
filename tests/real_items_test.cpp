// The caller's code sees only items that exist. Every item here is positive, and every function
// traps on anything else, which is what zeros, poison and dirty temp storage would be.
#include <numeric>

#include "support/strided.h"

namespace client::real_items {
namespace {

using testing::Each;
using Ints = std::vector<int>;

// One module, so that it is compiled once.
constexpr const char* kTrappers = R"(
    __device__ int real(const int* item) { if (*item <= 0) __trap(); return *item; }
    struct Range { const int* items; long long at, count; };
    extern "C" {
    __device__ void same(const int* a, int* out) { *out = real(a); }
    __device__ void visit(const int* a) { real(a); }
    __device__ void add(const int* a, const int* b, int* out) { *out = real(a) + real(b); }
    __device__ void less(const int* a, const int* b, bool* out) { *out = real(a) < real(b); }
    __device__ void equal(const int* a, const int* b, bool* out) { *out = real(a) == real(b); }
    __device__ void odd(const int* a, bool* out) { *out = real(a) % 2; }
    __device__ void advance(Range* range, const long long* distance) { range->at += *distance; }
    __device__ void read(const Range* range, int* out) {
      if (range->at < 0 || range->at >= range->count) __trap();
      *out = range->items[range->at];
    }
    })";

Op trapper(const char* name) { return source_op(name, kTrappers); }

struct Range {
  const void* items;
  int64_t at, count;
};

// A map over a custom iterator that checks its index. Its slot is a Range.
Iter checked_input() {
  const Type item = type(WF_I32), state = opaque<Range>();
  const Op advance = trapper("advance"), read = trapper("read");
  const wf_custom_iter_desc desc{sizeof desc, item.get(), state.get(), advance.get(), read.get()};
  return transform(make_iter(wf_iter_custom_create, &desc), trapper("same"), item);
}

class RealItems : public testing::Test {
 protected:
  // Calls `use` with items of several counts, none of which fills a tile or a pack.
  void for_counts(const std::function<void()>& use) {
    for (const uint64_t size : {1, 35, 1001, 9003}) {
      Random random(size);
      items = random_items<int>(random, static_cast<int64_t>(size), 1, 50);
      count = size;
      const Allocation data(items);
      range = {data.data(), 0, static_cast<int64_t>(count)};
      result.emplace(4 * count);
      spare.emplace(4 * count);
      found.emplace(8);
      out = {result->data()};
      other_out = {spare->data()};
      out_count = {found->data()};
      SCOPED_TRACE(count);
      use();
    }
  }

  void expect_result(const Ints& expected) const {
    EXPECT_EQ(result->bytes(), padded(expected, count));
  }

  Ints sorted() const {
    Ints copy = items;
    std::ranges::sort(copy);
    return copy;
  }

  const Iter input = checked_input(), ints = pointer(WF_I32);
  const Iter output = transform_output(ints, trapper("same"), type(WF_I32));
  Ints items;
  uint64_t count = 0;
  Range range{};
  const Slots in{&range};
  std::optional<Output> result, spare, found;
  Slots out, other_out, out_count;
};

TEST_F(RealItems, TransformAndForEach) {
  const Plan add = build_desc(
      wf_transform_desc{0, input.get(), output.get(), trapper("add").get(), input.get()});
  const Plan visit = build_desc(wf_for_each_desc{0, input.get(), trapper("visit").get()});
  NEEDS_GPU();
  for_counts([&] {
    run(add, wf_transform_args{.in = in, .out = out, .count = count, .second = in});
    run(visit, wf_for_each_args{0, in, count});
    for (int& item : items) item *= 2;
    expect_result(items);
  });
}

TEST_F(RealItems, ReduceInEveryDomain) {
  const Op add = trapper("add");
  const Plan whole = build({input, output, add});
  const Plan axes = build({input, output, add, {}, {}, WF_DOMAIN_AXES});
  const Plan segments = build({input, output, add, {}, {}, WF_DOMAIN_SEGMENTS, 0, ints, ints});
  NEEDS_GPU();
  for_counts([&] {
    const int total = std::accumulate(items.begin(), items.end(), 0);
    EXPECT_EQ(reduce_range<int>(whole, in, count), total);
    const auto last = static_cast<int>(count);
    const Allocation begins(Ints{0}), ends(Ints{last});
    EXPECT_EQ(
        reduce_range<int>(
            segments, in, count,
            {.offsets = Slots{begins.data()}, .ends = Slots{ends.data()}, .segment_count = 1}),
        total);
    const int64_t columns = std::gcd(last, 3 * 7);
    const Shape shape{last / columns, columns};
    for (const int32_t axis : {0, 1}) {
      const Output sums(4 * shape[1 - axis]);
      run(axes, {.in = in,
                 .out = Slots{sums.data()},
                 .shape = shape.data(),
                 .axes = &axis,
                 .rank = 2,
                 .axis_count = 1});
      const Ints parts = sums.items<int>();
      EXPECT_EQ(std::accumulate(parts.begin(), parts.end(), 0), total);
    }
  });
}

TEST_F(RealItems, ScanAlongEitherAxis) {
  const Plan plan = build_desc(wf_scan_desc{.in = input.get(),
                                            .out = output.get(),
                                            .op = trapper("add").get(),
                                            .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  for_counts([&] {
    const int64_t columns = std::gcd(count, 3 * 7);
    const Shape shape{static_cast<int64_t>(count) / columns, columns};
    for (const int32_t axis : {0, 1}) {
      run(plan, wf_scan_args{.in = in, .out = out, .shape = shape.data(), .rank = 2, .axis = axis});
      Ints expected = items;
      for (int64_t i = 0; i < std::ssize(items); ++i) {
        if (axis == 0 ? i >= columns : i % columns > 0)
          expected[i] += expected[i - (axis == 0 ? columns : 1)];
      }
      expect_result(expected);
    }
  });
}

TEST_F(RealItems, AScanInPlaceMapsNoneOfItsOutputs) {
  const Op negate = source_op("negate", R"(
      extern "C" __device__ void negate(const int* a, int* out) { if (*a <= 0) __trap(); *out = -*a; })");
  const Plan plan = build_desc(wf_scan_desc{.in = transform(ints, negate, type(WF_I32)).get(),
                                            .out = ints.get(),
                                            .op = op(WF_PLUS).get(),
                                            .domain = WF_DOMAIN_AXES});
  NEEDS_GPU();
  // Most warps of the one block have no column of their own.
  const Shape shape{2, 33};
  const Allocation data(Ints(66, 1));
  run(plan,
      wf_scan_args{
          .in = Slots{data.data()}, .out = Slots{data.data()}, .shape = shape.data(), .rank = 2});
  Ints expected(33, -1);
  expected.resize(66, -2);
  EXPECT_EQ(items_of<int>(download(data.data(), 4 * 66)), expected);
}

TEST_F(RealItems, SelectAndFindAll) {
  const Op odd = trapper("odd");
  const Plan select =
      build_desc(wf_select_desc{0, input.get(), output.get(), ints.get(), odd.get(), nullptr,
                                nullptr, output.get(), odd.get(), output.get()});
  const Plan find = build_desc(wf_find_all_desc{0, input.get(), ints.get(), ints.get(), odd.get()});
  NEEDS_GPU();
  for_counts([&] {
    const Output seconds(4 * count);
    run(select, wf_select_args{.in = in,
                               .out = out,
                               .out_count = out_count,
                               .count = count,
                               .rest = other_out,
                               .second_out = Slots{seconds.data()}});
    std::erase_if(items, [](int item) { return item % 2 == 0; });
    expect_result(items);
    run(find, wf_find_all_args{0, in, other_out, Slots{found->data() + 4}, count});
    EXPECT_THAT(found->items<int>(), Each(items.size()));
  });
}

TEST_F(RealItems, UniqueAndReduceByKey) {
  const Op equal = trapper("equal");
  const Plan unique =
      build_desc(wf_unique_desc{0, input.get(), output.get(), ints.get(), equal.get()});
  const Plan by_key =
      build_desc(wf_reduce_by_key_desc{0, input.get(), output.get(), output.get(), ints.get(),
                                       input.get(), trapper("add").get(), nullptr, equal.get()});
  NEEDS_GPU();
  for_counts([&] {
    Ints keys, sums;
    for (const int item : items) {
      if (keys.empty() || keys.back() != item) {
        keys.push_back(item);
        sums.push_back(0);
      }
      sums.back() += item;
    }
    run(unique, wf_unique_args{0, in, out, out_count, count});
    expect_result(keys);
    run(by_key, wf_reduce_by_key_args{.keys = in,
                                      .out_keys = other_out,
                                      .out_values = out,
                                      .out_count = out_count,
                                      .count = count,
                                      .values = in});
    expect_result(sums);
  });
}

TEST_F(RealItems, HistogramAndSearch) {
  const Plan histogram = build_desc(wf_histogram_desc{.in = input.get(),
                                                      .out = ints.get(),
                                                      .weights = input.get(),
                                                      .edges = input.get(),
                                                      .binning = WF_BINS_EDGES});
  const Plan search =
      build_desc(wf_search_desc{0, input.get(), input.get(), ints.get(), trapper("less").get()});
  NEEDS_GPU();
  for_counts([&] {
    const Allocation bounds(Ints{1, 51}), in_order(sorted());
    const Range edges{bounds.data(), 0, 2}, haystack{in_order.data(), 0, range.count};
    run(histogram, wf_histogram_args{.in = in,
                                     .out = out_count,
                                     .count = count,
                                     .bin_count = 1,
                                     .edges = Slots{&edges},
                                     .weights = in});
    EXPECT_EQ(found->item<int>(), std::accumulate(items.begin(), items.end(), 0));
    run(search, wf_search_args{0, Slots{&haystack}, in, out, count, count});
    const Ints all = sorted();
    for (int& item : items)
      item = static_cast<int>(std::ranges::lower_bound(all, item) - all.begin());
    expect_result(items);
  });
}

TEST_F(RealItems, SortByRadixByMergingAndInSegments) {
  const Type item = type(WF_I32);
  const Op same = trapper("same"), less = trapper("less");
  const Plan radix = build_desc(wf_sort_desc{.keys = input.get(),
                                             .out_keys = output.get(),
                                             .extract = same.get(),
                                             .extracted = item.get(),
                                             .method = WF_SORT_RADIX});
  const Plan merge =
      build_desc(wf_sort_desc{.keys = input.get(), .out_keys = output.get(), .less = less.get()});
  const Plan segments = build_desc(wf_sort_desc{.keys = ints.get(),
                                                .out_keys = output.get(),
                                                .less = less.get(),
                                                .domain = WF_DOMAIN_SEGMENTS,
                                                .offsets = ints.get(),
                                                .ends = ints.get()});
  NEEDS_GPU();
  for_counts([&] {
    for (const Plan& plan : {radix, merge}) {
      run(plan, wf_sort_args{.keys = in, .out_keys = out, .count = count});
      expect_result(sorted());
    }
    // Items between the segments are not positive.
    const int cut = static_cast<int>(count) / 5;
    items[cut] = 0;
    const Allocation begins(Ints{cut + 1, 0}), ends(Ints{static_cast<int>(count), cut}),
        keys(items);
    run(segments, wf_sort_args{.keys = Slots{keys.data()},
                               .out_keys = other_out,
                               .count = count,
                               .offsets = Slots{begins.data()},
                               .ends = Slots{ends.data()},
                               .segment_count = 2});
    std::sort(items.begin(), items.begin() + cut);
    std::sort(items.begin() + cut + 1, items.end());
    std::memset(&items[cut], Output::kPoison, sizeof(int));
    EXPECT_EQ(spare->items<int>(), items);
  });
}

TEST_F(RealItems, TopKAndMerge) {
  const Op less = trapper("less");
  const Plan top = build_desc(wf_top_k_desc{.keys = input.get(),
                                            .out_keys = output.get(),
                                            .less = less.get(),
                                            .flags = WF_TOP_K_SMALLEST});
  const Plan merge = build_desc(wf_merge_desc{.first_keys = input.get(),
                                              .second_keys = input.get(),
                                              .out_keys = output.get(),
                                              .less = less.get()});
  NEEDS_GPU();
  for_counts([&] {
    const uint64_t k = std::min<uint64_t>(count, 7);
    const Ints all = sorted();
    run(top, wf_top_k_args{.keys = in, .out_keys = out, .count = count, .k = k});
    expect_result({all.data(), all.data() + k});

    const int64_t cut = range.count / 3;
    std::sort(items.begin(), items.begin() + cut);
    std::sort(items.begin() + cut, items.end());
    const Allocation halves(items);
    const Range first{halves.data(), 0, cut}, second{halves.data() + 4 * cut, 0, range.count - cut};
    run(merge, wf_merge_args{0, Slots{&first}, Slots{&second}, out, count / 3, count - count / 3});
    expect_result(all);
  });
}

TEST(Predicates, RunOnceForEachItemAndSoDoTheMapsBeforeThem) {
  const std::string source = R"(
      extern "C" __device__ void noted(int* const* calls, const int* i, int* out) {
        atomicAdd(*calls + *i, 1);
        *out = *i;
      }
      extern "C" __device__ void never(int* const* calls, const int* i, bool* out) {
        atomicAdd(*calls + *i, 100);
        *out = false;
      })";
  const Op never = source_op("never", source, 0, opaque<void*>());
  const Iter ints = pointer(WF_I32);
  const Iter mapped = transform(ints, source_op("noted", source, 0, opaque<void*>()), type(WF_I32));
  const Iter backward = make_iter(wf_iter_reverse_create, mapped.get());
  const Iter nowhere = make_iter(wf_iter_discard_create, type(WF_I32).get());
  const Plan select = build_desc(wf_select_desc{.in = mapped.get(),
                                                .out = nowhere.get(),
                                                .out_count = nowhere.get(),
                                                .predicate = never.get(),
                                                .second_predicate = never.get(),
                                                .second_out = nowhere.get()});
  const Plan find =
      build_desc(wf_find_all_desc{0, backward.get(), nowhere.get(), nowhere.get(), never.get()});
  NEEDS_GPU();
  for (const int64_t count : {1, 1000, 20'001}) {
    Ints indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    const Allocation items(indices), calls{Ints(count)};
    const void* const state = calls.data();
    const auto size = static_cast<uint64_t>(count);
    run(select, wf_select_args{.in = Slots{&state, items.data()},
                               .count = size,
                               .predicate_state = &state,
                               .second_predicate_state = &state});
    EXPECT_THAT(items_of<int>(download(state, 4 * count)), Each(201));
    run(find,
        wf_find_all_args{
            .in = Slots{&count, &state, items.data()}, .count = size, .predicate_state = &state});
    EXPECT_THAT(items_of<int>(download(state, 4 * count)), Each(302));
  }
}

}  // namespace
}  // namespace client::real_items
