// Reduce over axes against the floor. report.py adds CuPy and PyTorch.
#include <fmt/format.h>

#include <numeric>
#include <random>

#include "harness.h"

namespace bench {
namespace {

using Shape = std::vector<int64_t>;

struct Problem {
  Shape shape;
  std::vector<int32_t> axes;
  bool column_major = false;
};

enum class Fold { kSum, kSumLtoIr, kSumIntoI64, kArgMax };
constexpr std::array kFoldNames{"sum", "sum-ltoir", "sum-i32-into-i64", "argmax"};

Reduce reduce_for(Fold fold) {
  const bool floats_out = fold == Fold::kSum || fold == Fold::kSumLtoIr;
  return {.in = view(type(fold == Fold::kSumIntoI64 ? WF_I32 : WF_F32)),
          .out = pointer(floats_out ? WF_F32 : WF_I64),
          .op = fold == Fold::kSumLtoIr ? lto_op("add_f32", WF_OP_COMMUTATIVE)
                                        : op(fold == Fold::kArgMax ? WF_ARGMAX : WF_PLUS),
          .domain = WF_DOMAIN_AXES};
}

// Checks up to 256 outputs, evenly spread.
bool matches_reference(Fold fold, const char* data, const Walk& kept, const Walk& reduced,
                       const char* outputs) {
  const int count = static_cast<int>(std::min<int64_t>(kept.count, 256));
  const int64_t step = count > 1 ? (kept.count - 1) / (count - 1) : 1;
  const Output samples(count * sizeof(Sample));
  sample_axes(data, fold == Fold::kSumIntoI64, kept, reduced, step,
              reinterpret_cast<Sample*>(samples.data()), count);
  const size_t size = fold == Fold::kSum || fold == Fold::kSumLtoIr ? 4 : 8;
  Bytes ours(count * size);
  check_cuda(
      cudaMemcpy2D(ours.data(), size, outputs, step * size, size, count, cudaMemcpyDeviceToHost));
  const double slack = 1e-4 * std::sqrt(reduced.count);
  if (size == 4) {
    return std::ranges::equal(
        items_of<float>(ours), samples.items<Sample>(),
        [&](float sum, const Sample& sample) { return std::abs(sum - sample.sum) <= slack; });
  }
  return std::ranges::equal(
      items_of<int64_t>(ours), samples.items<Sample>(), [&](int64_t value, const Sample& sample) {
        return value == (fold == Fold::kArgMax ? sample.argmax : static_cast<int64_t>(sample.sum));
      });
}

void axes_row(Row& row, const Problem& problem, Fold fold, bool with_peers) {
  const Shape& shape = problem.shape;
  Shape byte_strides(shape.size());
  int64_t bytes = 4;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t d = problem.column_major ? i : shape.size() - 1 - i;
    byte_strides[d] = std::exchange(bytes, bytes * shape[d]);
  }
  Walk kept;
  Walk reduced;
  for (size_t d = 0; d < shape.size(); ++d) {
    Walk& walk = std::ranges::count(problem.axes, d) > 0 ? reduced : kept;
    walk.extents[walk.rank] = shape[d];
    walk.strides[walk.rank++] = byte_strides[d] / 4;
    walk.count *= shape[d];
  }

  const char* data = random_data(fold == Fold::kSumIntoI64 ? Fill::kBits : Fill::kF32);
  const int64_t out_bytes = kept.count * (fold == Fold::kSum || fold == Fold::kSumLtoIr ? 4 : 8);
  const Allocation outputs(out_bytes);
  const View input(data, shape, byte_strides);
  const Slots in{input.get()};
  const Slots out{outputs.data()};
  wf_reduce_args args{.in = in, .out = out};
  set_axes(args, problem.axes);
  row.add_ours(reduce_for(fold), args);

  std::vector<Target> targets{bytes >= 256'000'000 ? share_of_floor(0.8)
                              : bytes > 4'000'000  ? Target{"floor / 0.8 + launch", 1}
                                                   : Target{"launch", 1.6}};
  if (with_peers) {
    targets.insert(targets.end(), {{"cupy", 1}, {"torch", 1}});
    row.details["array_peers"] = {{"function", fold == Fold::kArgMax ? "argmax" : "sum"},
                                  {"dtype", fold == Fold::kSumIntoI64 ? "int32" : "float32"},
                                  {"shape", shape},
                                  {"axes", problem.axes},
                                  {"column_major", problem.column_major}};
  }
  row.finish(Clock::kDevice, static_cast<double>(bytes + out_bytes), targets,
             [&] { return matches_reference(fold, data, kept, reduced, outputs.data()); });
}

void add(Benchmarks& all, const char* group, const Problem& problem, Fold fold, bool with_peers) {
  all.emplace_back(fmt::format("{}/{}/{}/{}/{}", group, fmt::join(problem.shape, "x"),
                               fmt::join(problem.axes, ","), problem.column_major ? "F" : "C",
                               kFoldNames.at(static_cast<size_t>(fold))),
                   [=](Row& row) { axes_row(row, problem, fold, with_peers); });
}

// 256 to 512 MiB of floats, in two to five dimensions, of which some but not all are reduced.
// It uses the generator's raw numbers, which are the same in every standard library.
Problem random_problem(std::mt19937_64& random) {
  const auto fraction = [&] { return std::ldexp(static_cast<double>(random()), -64); };
  Problem problem{Shape(2 + random() % 4), {}, random() % 2 == 0};
  double room = std::exp2(26 + fraction());
  const size_t rank = problem.shape.size();
  for (size_t d = 0; d < rank; ++d) {
    const double share = d + 1 == rank ? 1 : fraction() * fraction() * 0.9;
    problem.shape[d] = std::max<int64_t>(2, std::ceil(std::pow(room, share)));
    room /= static_cast<double>(problem.shape[d]);
    std::swap(problem.shape[d], problem.shape[random() % (d + 1)]);
  }
  const uint64_t mask = 1 + random() % ((1U << rank) - 2);
  for (size_t d = 0; d < rank; ++d) {
    if ((mask >> d & 1) != 0) problem.axes.push_back(static_cast<int32_t>(d));
  }
  return problem;
}

}  // namespace

void add_axes_benchmarks(Benchmarks& all) {
  std::vector<Problem> listed{{{4096, 33, 513}, {1}},        {{1 << 20, 7, 9}, {1}},
                              {{1 << 23, 2}, {0}},           {{256, 224, 224, 3}, {0, 1, 2}},
                              {{64, 64, 56, 56}, {0, 2, 3}}, {{128, 1001, 7, 65}, {1, 3}},
                              {{100'000, 1000}, {0, 1}}};
  for (const Shape& shape : {Shape{100'000, 1000},
                             {1'000'000, 100},
                             {1 << 22, 17},
                             {1 << 25, 3},
                             {3, 1 << 25},
                             {10, 1000},
                             {1000, 1000}}) {
    listed.insert(listed.end(), {{shape, {1}}, {shape, {0}}});
  }
  for (Problem problem : listed) {
    for (const bool column_major : {false, true}) {
      problem.column_major = column_major;
      add(all, "axes", problem, Fold::kSum, true);
      add(all, "axes", problem, Fold::kSumLtoIr, false);
      add(all, "axes", problem, Fold::kArgMax, true);
    }
  }
  add(all, "axes", {{1 << 23, 2}, {0}}, Fold::kSumIntoI64, true);

  std::mt19937_64 random(1);
  for (int i = 0; i < 100; ++i) {
    const Problem problem = random_problem(random);
    for (const Fold fold : {Fold::kSum, Fold::kArgMax}) add(all, "shapes", problem, fold, false);
  }
}

}  // namespace bench
