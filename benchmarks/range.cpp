// Whole-range reduce beside CUB.
#include <fmt/format.h>

#include <numeric>

#include "harness.h"
#include "support/values.h"

namespace bench {
namespace {

constexpr std::array kItems{kI8,
                            Item{"i16", WF_I16, "add_u16", Fill::kBits},
                            kI32,
                            kI64,
                            kF32,
                            Item{"f64", WF_F64, "add_f64", Fill::kF64},
                            Item{"complex128", WF_COMPLEX128, "add_points", Fill::kF64}};

void sum_row(Row& row, const Item& item, const Op& sum, int64_t count, size_t skew,
             const Target& target, Clock clock = Clock::kDevice) {
  const size_t size = size_of(type(item.kind));
  const char* data = random_data(item.fill) + skew * size;
  const Output ours(size);
  const Output theirs(size);
  const Slots in{data};
  const Slots out{ours.data()};
  row.add_ours({pointer(item.kind), pointer(item.kind), sum},
               {.in = in, .out = out, .count = static_cast<uint64_t>(count)});
  row.add_cub(item.sum, {.in = data, .out = theirs.data(), .count = count});
  row.finish(clock, static_cast<double>(count * size), {target},
             [&] { return agree(ours.bytes(), theirs.bytes(), item.fill, count); });
}

// CUB does not keep order, so it is the peer for time alone, and the host checks the result.
template <class T>
void ordered_row(Row& row, const char* symbol, int64_t count) {
  std::vector<T> items(count);
  check_cuda(cudaMemcpy(items.data(), random_data(Fill::kBits), count * sizeof(T),
                        cudaMemcpyDeviceToHost));
  for (T& item : items) item = item.invertible();
  const Allocation factors(items);
  const char* data = factors.data();
  const Output ours(sizeof(T));
  const Output theirs(sizeof(T));
  const Slots in{data};
  const Slots out{ours.data()};
  row.add_ours({pointer(opaque<T>()), pointer(opaque<T>()), lto_op(symbol)},
               {.in = in, .out = out, .count = static_cast<uint64_t>(count)});
  row.add_cub(symbol, {.in = data, .out = theirs.data(), .count = count});
  const T expected = std::accumulate(items.begin() + 1, items.end(), items[0], std::multiplies<>());
  row.finish(Clock::kDevice, static_cast<double>(count * sizeof(T)), {{"cub", 1.03}},
             [&] { return ours.item<T>() == expected; });
}

void host_result_row(Row& row, const Op& sum, int64_t count) {
  void* pinned = nullptr;
  check_cuda(cudaMallocHost(&pinned, 2 * sizeof(int)));
  const std::shared_ptr<int[]> results(static_cast<int*>(pinned), cudaFreeHost);
  const char* data = random_data(Fill::kBits);
  const Output theirs(sizeof(int));
  const Slots in{data};
  const Slots out{pinned};
  row.add_ours({pointer(WF_I32), pointer(WF_I32), sum},
               {.in = in, .out = out, .count = static_cast<uint64_t>(count)});
  row.add_cub(kI32.sum, {.in = data, .out = theirs.data(), .count = count}, [&] {
    cudaMemcpyAsync(&results[1], theirs.data(), sizeof(int), cudaMemcpyDeviceToHost);
  });
  row.finish(Clock::kHostWait, static_cast<double>(count * sizeof(int)), {{"cub", 0.7}}, [&] {
    check_cuda(cudaDeviceSynchronize());
    return results[0] == results[1];
  });
}

// Over 10^8 floats, or over two arrays of so many.
void fused_row(Row& row, const char* algorithm, const Iter& input, const Type& result,
               const Op& fold) {
  constexpr int64_t kCount = 100'000'000;
  const char* data = random_data(Fill::kF32);
  const char* second = data + kDataBytes / 2;
  uint32_t arrays = 0;
  check(wf_iter_query(input.get(), nullptr, &arrays));
  const size_t size = size_of(result);
  const Output ours(size);
  const Output theirs(2 * size);
  const Slots in{data, second};
  const Slots out{ours.data()};
  row.add_ours({input, pointer(result), fold}, {.in = in, .out = out, .count = kCount});
  row.add_cub(algorithm, {.in = data, .out = theirs.data(), .count = kCount, .second = second});
  row.finish(Clock::kDevice, 4.0 * kCount * arrays, {share_of_floor(0.9)}, [&] {
    const bool index = result.get() == wf_type_builtin(WF_I64);
    return agree(ours.bytes(), download(theirs.data(), size), index ? Fill::kBits : Fill::kF32,
                 kCount);
  });
}

void add_sums(Benchmarks& all, const Spelling& spelling) {
  const auto add = [&](const std::string& name, const Item& item, int64_t count, size_t skew,
                       const Target& target, Clock clock = Clock::kDevice) {
    all.emplace_back(fmt::format("range/{}/{}/{}", name, item.name, spelling.name), [=](Row& row) {
      sum_row(row, item, spelling.sum(item.sum), count, skew, target, clock);
    });
  };
  for (const Item& item : kItems) {
    add("2^26", item, 1 << 26, 0, {"cub", 1.03});
    if (item.kind != WF_COMPLEX128) add("2^28", item, 1 << 28, 0, {"cub", 1.03});
  }
  for (const Item& item : {kI8, kI32, kI64}) add("misaligned", item, 1 << 28, 1, {"cub", 1.03});
  add("2^24", kI64, 1 << 24, 0, {"cub", 0.95});
  for (const int64_t count : {10'000, 100'000, 1'000'000}) {
    add(fmt::format("small/{}", count), kI32, count, 0, {"cub", 0.8});
    all.emplace_back(fmt::format("range/to-host/{}/i32/{}", count, spelling.name),
                     [=](Row& row) { host_result_row(row, spelling.sum(kI32.sum), count); });
  }
  add("host-time", kI32, 100'000, 0, {"launch", 1.25}, Clock::kHost);
}

void add_ordered(Benchmarks& all) {
  for (const Item& item : {kI8, kI32}) {
    all.emplace_back(fmt::format("range/ordered/{}", item.name), [=](Row& row) {
      sum_row(row, item, lto_op(item.sum), 1 << 28, 0, {"cub", 1.03});
    });
  }
  all.emplace_back("range/ordered/affine",
                   [](Row& row) { ordered_row<Affine>(row, "compose_affine", 1 << 26); });
  all.emplace_back("range/ordered/matrices",
                   [](Row& row) { ordered_row<Matrix>(row, "multiply_matrices", 1 << 26); });
}

void add_fused(Benchmarks& all) {
  const Type f32 = type(WF_F32);
  const Iter pairs = zip({pointer(f32), pointer(f32)});
  all.emplace_back("range/fused/dot/builtin", [=](Row& row) {
    fused_row(row, "dot", transform(pairs, op(WF_TIMES), f32), f32, op(WF_PLUS));
  });
  all.emplace_back("range/fused/dot/ltoir", [=](Row& row) {
    fused_row(row, "dot", transform(pairs, lto_op("multiply_pair"), f32), f32,
              lto_op("add_f32", WF_OP_COMMUTATIVE));
  });
  all.emplace_back("range/fused/moments/ltoir", [=](Row& row) {
    fused_row(row, "moments", transform(pointer(f32), lto_op("moments_of"), opaque<Moments>()),
              opaque<Moments>(), lto_op("add_moments", WF_OP_COMMUTATIVE));
  });
  all.emplace_back("range/fused/argmax/builtin", [=](Row& row) {
    fused_row(row, "argmax", pointer(f32), type(WF_I64), op(WF_ARGMAX));
  });
}

}  // namespace

void add_range_benchmarks(Benchmarks& all) {
  for (const Spelling& spelling : spellings()) add_sums(all, spelling);
  add_ordered(all);
  add_fused(all);
}

}  // namespace bench
