// Sorts, top-k and merge, beside CUB and PyTorch.
#include <fmt/format.h>

#include "harness.h"
#include "support/values.h"

namespace bench {
namespace {

struct RangeSort {
  Type key;
  int64_t count;
  std::vector<const char*> peers;  // in cub_peer.cu
  double factor = 1.03;
  Op less;
  bool pairs = false;
};

void range_row(Row& row, const RangeSort& sort) {
  const size_t bytes = sort.count * size_of(sort.key), value_bytes = sort.pairs ? bytes : 0;
  const char* data = random_data(Fill::kBits);
  const Allocation ours(bytes + value_bytes), theirs(bytes + value_bytes);
  const Iter items = pointer(sort.key), values = sort.pairs ? items : nullptr;
  const Slots in{data}, out{ours.data()};
  const Slots in_values = sort.pairs ? Slots{data + bytes} : Slots();
  const Slots out_values = sort.pairs ? Slots{ours.data() + bytes} : Slots();
  row.add_ours(wf_sort_desc{.keys = items.get(),
                            .out_keys = items.get(),
                            .values = values.get(),
                            .out_values = values.get(),
                            .less = sort.less.get()},
               wf_sort_args{0, in, out, in_values, out_values, static_cast<uint64_t>(sort.count)});
  for (const char* peer : sort.peers) {
    row.add_cub(peer, {.in = data,
                       .out = theirs.data(),
                       .count = sort.count,
                       .second = data + bytes,
                       .second_out = theirs.data() + bytes});
  }
  row.finish(Clock::kDevice, 2.0 * static_cast<double>(bytes + value_bytes), {{"cub", sort.factor}},
             [&] { return same_bytes(ours.data(), theirs.data(), bytes + value_bytes); });
}

void segment_sort_row(Row& row, const std::vector<int>& offsets, const Op& less, double factor) {
  const size_t count = offsets.back(), segments = offsets.size() - 1;
  const char* data = random_data(Fill::kBits);
  const Allocation bounds(offsets), ours(4 * count), theirs(4 * count);
  const Iter words = pointer(WF_U32);
  const Slots in{data}, out{ours.data()}, cuts{bounds.data()};
  row.add_ours(
      wf_sort_desc{.keys = words.get(),
                   .out_keys = words.get(),
                   .less = less.get(),
                   .domain = WF_DOMAIN_SEGMENTS,
                   .offsets = pointer(WF_I32).get()},
      wf_sort_args{
          .keys = in, .out_keys = out, .count = count, .offsets = cuts, .segment_count = segments});
  row.add_cub("segmented_sort", {.in = data,
                                 .out = theirs.data(),
                                 .count = offsets.back(),
                                 .second = bounds.data(),
                                 .segments = static_cast<int64_t>(segments)});
  row.finish(Clock::kDevice, 4.0 * static_cast<double>(2 * count + segments), {{"cub", factor}},
             [&] { return same_bytes(ours.data(), theirs.data(), 4 * count); });
}

// Whether the indices are the first of a stable sort of `count` floats, by `order`.
template <class Order>
bool leads_sort(const char* keys, size_t count, const char* indices, size_t k, Order order) {
  const auto items = items_of<float>(download(keys, 4 * count));
  std::vector<int64_t> best;
  for (size_t i = 0; i < count; ++i) {
    if (best.size() == k && !order(items[i], items[best.back()])) continue;
    best.insert(
        std::ranges::upper_bound(best, items[i], order, [&](int64_t j) { return items[j]; }),
        static_cast<int64_t>(i));
    best.resize(std::min(best.size(), k));
  }
  return items_of<int64_t>(download(indices, 8 * k)) == best;
}

void rows_row(Row& row) {
  constexpr int64_t kRows = 100'000, kLength = 1000, kLast = (kRows - 1) * kLength;
  const std::array shape{kRows, kLength};
  const char* data = random_data(Fill::kF32);
  const Allocation keys(4 * kRows * kLength), indices(8 * kRows * kLength);
  const Iter floats = pointer(WF_F32);
  const Slots in{data}, out{keys.data()}, out_indices{indices.data()};
  row.add_ours(wf_sort_desc{.keys = floats.get(),
                            .out_keys = floats.get(),
                            .out_values = pointer(WF_I64).get(),
                            .domain = WF_DOMAIN_AXES},
               wf_sort_args{.keys = in,
                            .out_keys = out,
                            .out_values = out_indices,
                            .shape = shape.data(),
                            .rank = 2,
                            .axis = 1});
  row.details["array_peers"] = {{"function", "sort"}, {"shape", shape}};
  row.finish(Clock::kDevice, 16.0 * kRows * kLength, {{"torch", 0.8}}, [&] {
    return leads_sort(data + 4 * kLast, kLength, indices.data() + 8 * kLast, kLength, std::less());
  });
}

void top_k_row(Row& row) {
  constexpr uint64_t kCount = 100'000'000, kBest = 100;
  const char* data = random_data(Fill::kF32);
  const Allocation keys(4 * kBest), indices(8 * kBest);
  const Iter floats = pointer(WF_F32);
  const Slots in{data}, out{keys.data()}, out_indices{indices.data()};
  row.add_ours(wf_top_k_desc{0, floats.get(), floats.get(), pointer(WF_I64).get()},
               wf_top_k_args{0, in, out, out_indices, kCount, kBest});
  row.details["array_peers"] = {{"function", "topk"}, {"count", kCount}, {"k", kBest}};
  row.finish(Clock::kDevice, 4.0 * kCount, {{"torch", 0.25}},
             [&] { return leads_sort(data, kCount, indices.data(), kBest, std::greater()); });
}

// Beside our own time on random keys, all of whose digits differ.
void small_keys_row(Row& row) {
  constexpr uint64_t kCount = 100'000'000;
  const Allocation small(8 * kCount), ours(8 * kCount), theirs(8 * kCount);
  const Iter longs = pointer(WF_I64);
  const Op reduced = source_op("reduced", R"(extern "C" __device__ void reduced(
      const unsigned long long* x, long long* out) { *out = *x % 1000; })");
  const Slots random{random_data(Fill::kBits)}, in{small.data()}, out{ours.data()},
      other{theirs.data()};
  compute(build_desc(wf_transform_desc{0, longs.get(), longs.get(), reduced.get()}),
          wf_transform_args{0, random, in, kCount});
  const wf_sort_desc desc{0, longs.get(), longs.get()};
  row.add_ours(desc, wf_sort_args{0, in, out, nullptr, nullptr, kCount});
  const Plan plan = build_desc(desc);
  wf_sort_args args{sizeof args, random, other, nullptr, nullptr, kCount};
  const Allocation temp(args.temp_size = temp_size(plan, args));
  args.temp = temp.data();
  row.add("random keys", [&] { compute(plan, args); });
  row.finish(Clock::kDevice, 16.0 * kCount, {{"random keys", 0.4}}, [&] {
    compute(build_desc(wf_sort_desc{
                .keys = longs.get(), .out_keys = longs.get(), .method = WF_SORT_MERGE}),
            wf_sort_args{0, in, other, nullptr, nullptr, kCount});
    return same_bytes(ours.data(), theirs.data(), 8 * kCount);
  });
}

void merge_row(Row& row, const Op& less) {
  constexpr int64_t kHalf = 1 << 27;
  const Allocation sorted(8 * kHalf), ours(8 * kHalf), theirs(8 * kHalf);
  const Iter held = pointer(WF_U32);
  const wf_iter* const words = held.get();
  const Slots first{sorted.data()}, second{sorted.data() + 4 * kHalf}, out{ours.data()};
  const Plan sort = build_desc(wf_sort_desc{0, words, words});
  for (const int64_t at : {int64_t{0}, 4 * kHalf}) {
    compute(sort, wf_sort_args{0, Slots{random_data(Fill::kBits) + at}, Slots{sorted.data() + at},
                               nullptr, nullptr, kHalf});
  }
  row.add_ours(
      wf_merge_desc{
          .first_keys = words, .second_keys = words, .out_keys = words, .less = less.get()},
      wf_merge_args{0, first, second, out, kHalf, kHalf});
  row.add_cub("merge", {.in = sorted.data(),
                        .out = theirs.data(),
                        .count = kHalf,
                        .second = sorted.data() + 4 * kHalf});
  row.finish(Clock::kDevice, 16.0 * kHalf, {{"cub", 1.03}},
             [&] { return same_bytes(ours.data(), theirs.data(), 8 * kHalf); });
}

}  // namespace

void add_sort_benchmarks(Benchmarks& all) {
  constexpr int64_t kCount = 1 << 28;
  const auto add = [&](const std::string& name, const RangeSort& sort) {
    all.emplace_back("sort/" + name, [=](Row& row) { range_row(row, sort); });
  };
  const Type words = type(WF_U32);
  const Op less = lto_op("less_u32");
  add("radix/u32", {words, kCount, {"radix_u32"}});
  add("radix/u32-pairs", {.key = words, .count = kCount, .peers = {"radix_pairs"}, .pairs = true});
  add("radix/u64", {type(WF_U64), kCount, {"radix_u64"}});
  add("compared/u32", {words, kCount, {"merge_sort_u32"}, 1.03, less});
  add("compared/structs",
      {opaque<Affine>(), kCount / 2, {"merge_sort_affine"}, 1.03, lto_op("less_affine")});
  for (const int64_t count :
       {100, 1000, 4000, 10'000, 30'000, 100'000, 300'000, 1'000'000, 10'000'000})
    add(fmt::format("size/{}", count), {words, count, {"radix_u32", "merge_sort_u32"}, 1});
  all.insert(all.end(), {{"sort/rows", rows_row},
                         {"sort/small-keys", small_keys_row},
                         {"top-k/100-of-10^8", top_k_row}});

  constexpr std::array kFactors{1.1, 1.1, 0.4, 0.06, 0.25};
  for (const bool custom : {false, true}) {
    const Op order = custom ? less : nullptr;
    const char* spelling = spellings()[custom].name;
    all.emplace_back(fmt::format("merge/{}", spelling), [=](Row& row) { merge_row(row, order); });
    for (size_t i = 0; i < kFactors.size(); ++i) {
      all.emplace_back(fmt::format("sort/segments/{}/{}", segment_laws()[i].name, spelling),
                       [=](Row& row) {
                         segment_sort_row(row, segment_laws()[i].offsets(), order, kFactors[i]);
                       });
    }
  }
}

}  // namespace bench
