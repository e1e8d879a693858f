// Scan beside CUB, and along axes and within segments against the floor.
#include <fmt/format.h>

#include "harness.h"

namespace bench {
namespace {

void range_row(Row& row, const Item& item, const Op& sum, int64_t count, double factor) {
  const Iter items = pointer(item.kind);
  const size_t bytes = count * size_of(type(item.kind));
  const char* data = random_data(item.fill);
  const Allocation ours(bytes);
  const Allocation theirs(bytes);
  const Slots in{data};
  const Slots out{ours.data()};
  row.add_ours(wf_scan_desc{0, items.get(), items.get(), sum.get()},
               wf_scan_args{0, in, out, static_cast<uint64_t>(count)});
  row.add_cub(fmt::format("scan_{}", item.sum), {.in = data, .out = theirs.data(), .count = count});
  row.finish(Clock::kDevice, 2.0 * static_cast<double>(bytes), {{"cub", factor}}, [&] {
    if (item.fill == Fill::kBits) return same_bytes(ours.data(), theirs.data(), bytes);
    constexpr size_t kTail = 1 << 20;
    return agree(download(ours.data() + bytes - kTail, kTail),
                 download(theirs.data() + bytes - kTail, kTail), item.fill, count);
  });
}

void axis_row(Row& row, const std::array<int64_t, 2>& shape, int32_t axis, const Op& sum) {
  const Iter items = view(type(WF_I32));
  const int64_t count = shape[0] * shape[1];
  const char* data = random_data(Fill::kBits);
  const Allocation sums(4 * count);
  const View from(data, {shape[0], shape[1]});
  const View to(sums.data(), {shape[0], shape[1]});
  const Slots in{from.get()};
  const Slots out{to.get()};
  row.add_ours(
      wf_scan_desc{
          .in = items.get(), .out = items.get(), .op = sum.get(), .domain = WF_DOMAIN_AXES},
      wf_scan_args{.in = in, .out = out, .axis = axis});
  const bool many_contiguous_rows = axis == 1 && shape[0] > 1000;
  row.finish(Clock::kDevice, 8.0 * static_cast<double>(count),
             {share_of_floor(many_contiguous_rows ? 0.8 : 0.7)}, [&] {
               return is_scan(
                   data, sums.data(),
                   {.count = count, .length = shape.at(axis), .stride = axis == 0 ? shape[1] : 1});
             });
}

void segments_row(Row& row, const std::vector<int>& offsets, const Op& sum) {
  const Iter items = pointer(WF_I32);
  const uint64_t count = offsets.back();
  const char* data = random_data(Fill::kBits);
  const Allocation sums(4 * count);
  const Allocation device_offsets(offsets);
  const Slots in{data};
  const Slots out{sums.data()};
  const Slots bounds{device_offsets.data()};
  row.add_ours(wf_scan_desc{.in = items.get(),
                            .out = items.get(),
                            .op = sum.get(),
                            .domain = WF_DOMAIN_SEGMENTS,
                            .offsets = items.get()},
               wf_scan_args{.in = in,
                            .out = out,
                            .count = count,
                            .offsets = bounds,
                            .segment_count = offsets.size() - 1});
  row.finish(Clock::kDevice, 4.0 * static_cast<double>(2 * count + offsets.size()),
             {share_of_floor(0.7)}, [&] {
               return is_scan(data, sums.data(),
                              {offsets.back(), std::ssize(offsets), 1,
                               reinterpret_cast<const int*>(device_offsets.data())});
             });
}

}  // namespace

void add_scan_benchmarks(Benchmarks& all) {
  struct Range {
    const char* name;
    Item item;
    int64_t count;
    double factor;
  };
  for (const Spelling& spelling : spellings()) {
    for (const Range& range : {Range{"2^28", kI32, 1 << 28, 1},
                               {"2^28", kI64, 1 << 28, 1},
                               {"2^28", kF32, 1 << 28, 1.15},
                               {"2^30", kI8, 1 << 30, 0.6},
                               {"small/10000", kI32, 10'000, 0.85},
                               {"small/100000", kI32, 100'000, 0.85}}) {
      all.emplace_back(
          fmt::format("scan/range/{}/{}/{}", range.name, range.item.name, spelling.name),
          [=](Row& row) {
            range_row(row, range.item, spelling.sum(range.item.sum), range.count, range.factor);
          });
    }
    for (const std::array<int64_t, 2>& shape :
         {std::array<int64_t, 2>{100'000, 1000}, {1 << 25, 3}, {3, 1 << 25}}) {
      for (const int32_t axis : {1, 0}) {
        all.emplace_back(
            fmt::format("scan/axis/{}/{}/{}", fmt::join(shape, "x"), axis, spelling.name),
            [=](Row& row) { axis_row(row, shape, axis, spelling.sum(kI32.sum)); });
      }
    }
    for (const SegmentLaw& law : segment_laws()) {
      all.emplace_back(fmt::format("scan/segments/{}/{}", law.name, spelling.name),
                       [=](Row& row) { segments_row(row, law.offsets(), spelling.sum(kI32.sum)); });
    }
  }
}

}  // namespace bench
