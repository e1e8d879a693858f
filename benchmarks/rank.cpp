// Top-k and medians, on the listed shapes and on random ones. A whole sort checks them.
#include <fmt/format.h>

#include <cmath>

#include "harness.h"

namespace bench {
namespace {

struct Selection {
  int64_t lines, length;
  int64_t k;  // 0 for the pair of items around the median
  bool columns = false;
  wf_type_kind kind = WF_F32;
  std::string data = "random";

  std::array<int64_t, 2> shape(int64_t extent) const {
    return columns ? std::array{extent, lines} : std::array{lines, extent};
  }
  int32_t axis() const { return columns ? 0 : 1; }
  std::string name() const {
    return fmt::format("{}/{}/{}/{}/{}", k > 0 ? fmt::format("top-{}", k) : "median",
                       fmt::join(shape(length), "x"), axis(), kind == WF_F32 ? "f32" : "bf16",
                       data);
  }
};

void sort_lines(const Selection& selection, const char* keys, char* sorted, char* indices,
                uint32_t flags) {
  const Iter items = pointer(selection.kind), longs = pointer(WF_I64);
  const auto shape = selection.shape(selection.length);
  const Slots in{keys}, out{sorted}, out_indices = indices != nullptr ? Slots{indices} : Slots();
  compute(build_desc(wf_sort_desc{.keys = items.get(),
                                  .out_keys = items.get(),
                                  .out_values = indices != nullptr ? longs.get() : nullptr,
                                  .domain = WF_DOMAIN_AXES,
                                  .flags = flags}),
          wf_sort_args{.keys = in,
                       .out_keys = out,
                       .out_values = out_indices,
                       .shape = shape.data(),
                       .rank = 2,
                       .axis = selection.axis()});
}

Allocation keys_of(const Selection& selection) {
  const auto count = static_cast<uint64_t>(selection.lines * selection.length);
  Allocation keys(count * size_of(type(selection.kind)));
  const Op law = source_op(
      "law",
      fmt::format(R"(extern "C" __device__ void law(const float* x, float* out) {{ *out = {}; }})",
                  selection.data == "constant" ? "1"
                  : selection.data == "tied"   ? "rintf(*x * 4)"
                                               : "*x"));
  const Iter floats = transform(pointer(WF_F32), law, type(WF_F32));
  compute(build_desc(wf_transform_desc{0, floats.get(), pointer(selection.kind).get(),
                                       wf_op_builtin(WF_IDENTITY)}),
          wf_transform_args{0, Slots{random_data(Fill::kF32)}, Slots{keys.data()}, count});
  if (selection.data == "ascending") sort_lines(selection, keys.data(), keys.data(), nullptr, 0);
  return keys;
}

// Whether the first and the last line of `found`, which have `width` items, are those of `sorted`
// from `first` on.
bool matches(const Selection& selection, const char* found, const char* sorted, int64_t first,
             int64_t width, size_t size) {
  const auto line_of = [&](const char* items, int64_t line, int64_t extent, int64_t from) {
    Bytes bytes(width * size);
    const int64_t step = selection.columns ? selection.lines : 1;
    check_cuda(cudaMemcpy2D(bytes.data(), size,
                            items + (line * (selection.columns ? 1 : extent) + from * step) * size,
                            step * size, size, width, cudaMemcpyDeviceToHost));
    return bytes;
  };
  return std::ranges::all_of(std::array{int64_t{0}, selection.lines - 1}, [&](int64_t line) {
    return line_of(found, line, width, 0) == line_of(sorted, line, selection.length, first);
  });
}

void selection_row(Row& row, const Selection& selection) {
  const bool is_top_k = selection.k > 0;
  const int64_t count = selection.lines * selection.length, width = is_top_k ? selection.k : 2;
  const size_t size = size_of(type(selection.kind)), outputs = selection.lines * width;
  const Allocation keys = keys_of(selection), found(outputs * size), indices(outputs * 8);
  const Allocation sorted(count * size), order(count * 8);
  sort_lines(selection, keys.data(), sorted.data(), order.data(),
             is_top_k ? WF_SORT_DESCENDING : 0);

  const Iter items = pointer(selection.kind), longs = pointer(WF_I64);
  const auto shape = selection.shape(selection.length);
  const Slots in{keys.data()}, out{found.data()}, out_indices{indices.data()};
  const uint64_t middle = (selection.length - 1) / 2;
  if (is_top_k) {
    row.add_ours(wf_top_k_desc{.keys = items.get(),
                               .out_keys = items.get(),
                               .out_indices = longs.get(),
                               .domain = WF_DOMAIN_AXES},
                 wf_top_k_args{.keys = in,
                               .out_keys = out,
                               .out_indices = out_indices,
                               .k = static_cast<uint64_t>(selection.k),
                               .shape = shape.data(),
                               .rank = 2,
                               .axis = selection.axis()});
  } else {
    row.add_ours(wf_nth_desc{.keys = items.get(),
                             .out_keys = items.get(),
                             .domain = WF_DOMAIN_AXES,
                             .flags = WF_NTH_PAIRS | WF_NTH_PROPAGATE_NAN},
                 wf_nth_args{.keys = in,
                             .out_keys = out,
                             .ranks = &middle,
                             .ranks_per_line = 1,
                             .shape = shape.data(),
                             .rank = 2,
                             .axis = selection.axis()});
  }
  // A median is one item.
  const size_t written = is_top_k ? outputs * (size + 8) : selection.lines * size;
  row.finish(Clock::kDevice, static_cast<double>(count * size + written),
             {{"floor / 0.4 + 4 launches", 1}}, [&] {
               return matches(selection, found.data(), sorted.data(),
                              is_top_k ? 0 : static_cast<int64_t>(middle), width, size) &&
                      (!is_top_k || matches(selection, indices.data(), order.data(), 0, width, 8));
             });
}

}  // namespace

void add_rank_benchmarks(Benchmarks& all) {
  const auto add = [&](const char* group, const Selection& selection) {
    all.emplace_back(fmt::format("rank/{}/{}", group, selection.name()),
                     [=](Row& row) { selection_row(row, selection); });
  };
  const std::vector<Selection> listed{
      {1, 151'936, 50},     {96, 151'936, 50},   {48, 131'072, 2048},
      {32'768, 384, 8},     {4096, 16'384, 256}, {1, 50'000'000, 100'000},
      {64, 1'000'000, 100}, {1, 100'000'000, 0}, {10'000, 10'001, 0}};
  for (Selection selection : listed) {
    for (const wf_type_kind kind : {WF_F32, WF_BF16}) {
      selection.kind = kind;
      for (const char* data : {"random", "ascending", "constant", "tied"})
        add("rows", {selection.lines, selection.length, selection.k, false, kind, data});
      if (selection.lines > 1)
        add("columns", {selection.lines, selection.length, selection.k, true, kind});
    }
  }

  // Every magnitude is as likely as any other: of the size, of a line's length, and of k.
  std::mt19937_64 random(1);
  const auto between = [&](double low, double high) {
    return std::llround(low * std::pow(high / low, static_cast<double>(random() >> 11) * 0x1p-53));
  };
  for (int i = 0; i < 50; ++i) {
    const int64_t count = between(1e6, 1e8), length = between(4, static_cast<double>(count));
    const int64_t k = random() % 3 == 0 ? 0 : between(1, static_cast<double>(length) / 2);
    const bool columns = random() % 4 == 0;
    add("random", {count / length, length, k, columns, random() % 2 == 0 ? WF_F32 : WF_BF16});
  }
}

}  // namespace bench
