// Transform, compaction, histogram and search.
#include <fmt/format.h>

#include "harness.h"

namespace bench {
namespace {

constexpr int64_t kStreamed = 1 << 28;

void transform_row(Row& row, int64_t skew, int64_t stride) {
  const char* data = random_data(Fill::kBits) + 4 * skew;
  const Allocation ours(4 * kStreamed + 4);
  const Allocation theirs(4 * kStreamed + 4);
  const View from(data, {kStreamed}, {4 * stride});
  const Slots in{from.get()};
  const Slots out{ours.data() + 4 * skew};
  row.add_ours(wf_transform_desc{0, view(type(WF_U32)).get(), pointer(WF_U32).get(),
                                 lto_op("triple_plus_one").get()},
               wf_transform_args{0, in, out});
  row.add_cub(stride == 1 ? "transform" : "transform_every_other",
              {.in = data, .out = theirs.data() + 4 * skew, .count = kStreamed});
  row.finish(Clock::kDevice, 8.0 * kStreamed, {{"cub", 1.02}},
             [&] { return same_bytes(ours.data() + 4, theirs.data() + 4, 4 * kStreamed - 8); });
}

// The outputs of a compaction of u32, ours and CUB's.
struct Compacted {
  explicit Compacted(int64_t items) : count(items) {}

  void finish(Row& row, const char* algorithm, const char* data, double inputs, bool has_values,
              double factor) const {
    row.add_cub(algorithm, {.in = data,
                            .out = their_keys.data(),
                            .count = count,
                            .second = random_data(Fill::kBits),
                            .second_out = their_values.data(),
                            .out_count = their_count.data()});
    row.finish(Clock::kDevice, 4 * inputs * static_cast<double>(count), {{"cub", factor}}, [&] {
      const auto kept = our_count.item<uint32_t>();
      return kept == their_count.item<uint32_t>() &&
             same_bytes(keys.data(), their_keys.data(), 4UL * kept) &&
             (!has_values || same_bytes(values.data(), their_values.data(), 4UL * kept));
    });
  }

  int64_t count;
  Allocation keys{4UL * count}, values{4UL * count}, their_keys{4UL * count},
      their_values{4UL * count};
  Output our_count{4}, their_count{4};
  Slots out_keys{keys.data()}, out_values{values.data()}, out_count{our_count.data()};
};

void select_row(Row& row, int64_t count, bool partitions, double factor) {
  const Iter words = pointer(WF_U32);
  const char* data = random_data(Fill::kBits);
  const Compacted result(count);
  const Slots in{data};
  const Slots none;
  row.add_ours(wf_select_desc{.in = words.get(),
                              .out = words.get(),
                              .out_count = words.get(),
                              .predicate = lto_op("is_odd").get(),
                              .rest = partitions ? words.get() : nullptr},
               wf_select_args{.in = in,
                              .out = result.out_keys,
                              .out_count = result.out_count,
                              .count = static_cast<uint64_t>(count),
                              .rest = partitions ? result.out_values : none});
  result.finish(row, partitions ? "partition" : "select", data, partitions ? 2 : 1.5, false,
                factor);
}

// One key in eight differs from the others, so 7 in 32 start a run.
constexpr double kRunShare = 7.0 / 32;

void unique_row(Row& row) {
  const Iter words = pointer(WF_U32);
  const char* data = random_data(Fill::kRare);
  const Compacted result(kStreamed);
  const Slots keys{data};
  row.add_ours(wf_unique_desc{0, words.get(), words.get(), words.get()},
               wf_unique_args{0, keys, result.out_keys, result.out_count, kStreamed});
  result.finish(row, "unique", data, 1 + kRunShare, false, 1.03);
}

// A run-length encode if there is no operator.
void by_key_row(Row& row, const Op& sum) {
  const Iter words = pointer(WF_U32);
  const char* data = random_data(Fill::kRare);
  const Compacted result(kStreamed);
  const Slots keys{data};
  const Slots values = sum.get() != nullptr ? Slots{random_data(Fill::kBits)} : Slots();
  row.add_ours(wf_reduce_by_key_desc{0, words.get(), words.get(), words.get(), words.get(),
                                     sum.get() != nullptr ? words.get() : nullptr, sum.get()},
               wf_reduce_by_key_args{.keys = keys,
                                     .out_keys = result.out_keys,
                                     .out_values = result.out_values,
                                     .out_count = result.out_count,
                                     .count = kStreamed,
                                     .values = values});
  result.finish(row, sum.get() != nullptr ? "reduce_by_key" : "run_length_encode", data,
                (sum.get() != nullptr ? 2 : 1) + 2 * kRunShare, true, 1.03);
}

// Half of the items are true.
void find_all_row(Row& row, int64_t rows, int64_t columns, const Target& target) {
  const char* data = random_data(Fill::kBools);
  const Bytes items = download(data, rows * columns);
  std::vector<int64_t> expected;
  for (int64_t i = 0; i < rows * columns; ++i) {
    if (items[i] != 0) expected.insert(expected.end(), {i / columns, i % columns});
  }
  const Allocation indices(16 * items.size());
  const Output found(8);
  const View from(data, {rows, columns});
  const Slots in{from.get()};
  const Slots out{indices.data()};
  const Slots count{found.data()};
  const Iter longs = pointer(WF_I64);
  row.add_ours(wf_find_all_desc{.in = view(type(WF_BOOL)).get(),
                                .out = longs.get(),
                                .out_count = longs.get(),
                                .layout = WF_INDICES_BY_ITEM},
               wf_find_all_args{0, in, out, count});
  if (target.peer == "torch")
    row.details["array_peers"] = {{"function", "nonzero"}, {"shape", {rows, columns}}};
  row.finish(Clock::kDevice, static_cast<double>(items.size() + 8 * expected.size()), {target},
             [&] {
               return 2 * found.item<size_t>() == expected.size() &&
                      items_of<int64_t>(download(indices.data(), 8 * expected.size())) == expected;
             });
}

void histogram_row(Row& row, wf_type_kind kind, int64_t count, uint64_t bins, double factor) {
  const char* data = random_data(Fill::kBits);
  const size_t size = size_of(type(kind));
  const int64_t lower = 0;
  const int64_t upper = int64_t{1} << 8 * size;
  const Output ours(4 * bins);
  const Output theirs(4 * bins);
  const Slots in{data};
  const Slots out{ours.data()};
  row.add_ours(wf_histogram_desc{0, pointer(kind).get(), pointer(WF_U32).get()},
               wf_histogram_args{.in = in,
                                 .out = out,
                                 .count = static_cast<uint64_t>(count),
                                 .bin_count = bins,
                                 .lower = &lower,
                                 .upper = &upper});
  row.add_cub(
      size == 1 ? "histogram_u8" : "histogram_u32",
      {.in = data, .out = theirs.data(), .count = count, .segments = static_cast<int64_t>(bins)});
  row.finish(Clock::kDevice, static_cast<double>(count * size), {{"cub", factor}},
             [&] { return ours.bytes() == theirs.bytes(); });
}

void search_row(Row& row, size_t count) {
  constexpr size_t kNeedles = 1 << 24;
  constexpr size_t kChecked = 1 << 16;
  const char* needles = random_data(Fill::kF32);
  auto sorted = items_of<float>(download(needles + 4 * kNeedles, 4 * count));
  std::ranges::sort(sorted);
  const Allocation items(sorted);
  const Allocation bounds(8 * kNeedles);
  const Iter floats = pointer(WF_F32);
  const Slots haystack{items.data()};
  const Slots in{needles};
  const Slots out{bounds.data()};
  row.add_ours(wf_search_desc{0, floats.get(), floats.get(), pointer(WF_I64).get()},
               wf_search_args{0, haystack, in, out, count, kNeedles});
  row.details["array_peers"] = {
      {"function", "searchsorted"}, {"count", count}, {"needles", kNeedles}};
  row.finish(Clock::kDevice, 12.0 * kNeedles, {{"torch", 1}}, [&] {
    return std::ranges::equal(
        items_of<int64_t>(download(bounds.data(), 8 * kChecked)),
        items_of<float>(download(needles, 4 * kChecked)), [&](int64_t bound, float needle) {
          return bound == std::ranges::lower_bound(sorted, needle) - sorted.begin();
        });
  });
}

}  // namespace

void add_streaming_benchmarks(Benchmarks& all) {
  all.insert(all.end(),
             {{"transform/dense", [](Row& row) { transform_row(row, 0, 1); }},
              {"transform/misaligned", [](Row& row) { transform_row(row, 1, 1); }},
              {"transform/strided", [](Row& row) { transform_row(row, 0, 2); }},
              {"select/half", [](Row& row) { select_row(row, kStreamed, false, 1.03); }},
              {"select/partition", [](Row& row) { select_row(row, kStreamed, true, 1.03); }},
              {"select/small/10000", [](Row& row) { select_row(row, 10'000, false, 0.85); }},
              {"select/small/100000", [](Row& row) { select_row(row, 100'000, false, 0.85); }},
              {"runs/unique", unique_row},
              {"runs/encode", [](Row& row) { by_key_row(row, nullptr); }},
              {"find-all/10x100",
               [](Row& row) {
                 find_all_row(row, 10, 100, {"launch", 1.6});
               }},
              {"find-all/100x1000",
               [](Row& row) {
                 find_all_row(row, 100, 1000, {"launch", 2});
               }},
              {"find-all/4096x4096",
               [](Row& row) {
                 find_all_row(row, 4096, 4096, {"torch", 0.6});
               }},
              {"histogram/u8", [](Row& row) { histogram_row(row, WF_U8, 1 << 30, 256, 1.03); }},
              {"histogram/u32", [](Row& row) { histogram_row(row, WF_U32, 1 << 26, 4096, 0.3); }},
              {"search/2^12", [](Row& row) { search_row(row, 1 << 12); }},
              {"search/2^23", [](Row& row) { search_row(row, 1 << 23); }}});
  for (const Spelling& spelling : spellings()) {
    all.emplace_back(fmt::format("runs/reduce-by-key/{}", spelling.name),
                     [=](Row& row) { by_key_row(row, spelling.sum(kI32.sum)); });
  }
}

}  // namespace bench
