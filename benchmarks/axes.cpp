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

struct Fold {
  const char* name;
  wf_type_kind in;
  wf_type_kind out;
  Fill fill;
  wf_op_kind op;
  const char* symbol;      // of the same operator in LTO-IR, if that is used
  const char* peer_dtype;  // if CuPy and PyTorch are timed
};

constexpr Fold kSum{"sum", WF_F32, WF_F32, Fill::kF32, WF_PLUS, nullptr, "float32"};
constexpr Fold kSumLtoIr{"sum-ltoir", WF_F32, WF_F32, Fill::kF32, WF_PLUS, "add_f32"};
constexpr Fold kArgMax{"argmax", WF_F32, WF_I64, Fill::kF32, WF_ARGMAX, nullptr, "float32"};
constexpr Fold kWideSum{"sum-i32-into-i64", WF_I32, WF_I64, Fill::kBits, WF_PLUS, nullptr, "int32"};
constexpr std::array kOtherTypes{Fold{"sum-u8-into-i64", WF_U8, WF_I64, Fill::kBits, WF_PLUS},
                                 Fold{"sum-f16-into-f32", WF_F16, WF_F32, Fill::kF16, WF_PLUS},
                                 Fold{"sum-i64", WF_I64, WF_I64, Fill::kSmallI64, WF_PLUS}};

// Listed shapes have all targets, random ones that of the floor, and other types none.
enum class Group { kListed, kRandom, kTypes };

// Checks up to 256 outputs, evenly spread.
bool matches_reference(const Fold& fold, const Walk& kept, const Walk& reduced,
                       const char* outputs) {
  const int count = static_cast<int>(std::min<int64_t>(kept.count, 256));
  const int64_t step = count > 1 ? (kept.count - 1) / (count - 1) : 1;
  const Output samples(count * sizeof(Sample));
  sample_axes(random_data(fold.fill), fold.in, kept, reduced, step,
              reinterpret_cast<Sample*>(samples.data()), count);
  const size_t size = size_of(type(fold.out));
  Bytes ours(count * size);
  check_cuda(
      cudaMemcpy2D(ours.data(), size, outputs, step * size, size, count, cudaMemcpyDeviceToHost));
  const double slack = 1e-4 * std::sqrt(reduced.count);
  if (fold.out == WF_F32) {
    return std::ranges::equal(
        items_of<float>(ours), samples.items<Sample>(),
        [&](float sum, const Sample& sample) { return std::abs(sum - sample.sum) <= slack; });
  }
  return std::ranges::equal(
      items_of<int64_t>(ours), samples.items<Sample>(), [&](int64_t value, const Sample& sample) {
        return value == (fold.op == WF_ARGMAX ? sample.argmax : static_cast<int64_t>(sample.sum));
      });
}

void axes_row(Row& row, const Problem& problem, const Fold& fold, Group group) {
  const auto size = static_cast<int64_t>(size_of(type(fold.in)));
  const Shape& shape = problem.shape;
  Shape byte_strides(shape.size());
  int64_t bytes = size;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t d = problem.column_major ? i : shape.size() - 1 - i;
    byte_strides[d] = std::exchange(bytes, bytes * shape[d]);
  }
  Walk kept;
  Walk reduced;
  for (size_t d = 0; d < shape.size(); ++d) {
    Walk& walk = std::ranges::count(problem.axes, d) > 0 ? reduced : kept;
    walk.extents[walk.rank] = shape[d];
    walk.strides[walk.rank++] = byte_strides[d] / size;
    walk.count *= shape[d];
  }

  const auto out_bytes = static_cast<int64_t>(kept.count * size_of(type(fold.out)));
  const Allocation outputs(out_bytes);
  const View input(random_data(fold.fill), shape, byte_strides);
  const Slots in{input.get()};
  const Slots out{outputs.data()};
  wf_reduce_args args{.in = in, .out = out};
  set_axes(args, problem.axes);
  row.add_ours({.in = view(type(fold.in)),
                .out = pointer(fold.out),
                .op = fold.symbol != nullptr ? lto_op(fold.symbol, WF_OP_COMMUTATIVE) : op(fold.op),
                .domain = WF_DOMAIN_AXES},
               args);

  std::vector<Target> targets;
  if (group != Group::kTypes) {
    targets.push_back(bytes >= 256'000'000 ? share_of_floor(0.8)
                      : bytes > 4'000'000  ? Target{"floor / 0.8 + launch", 1}
                                           : Target{"launch", 1.6});
  }
  if (group == Group::kListed && fold.peer_dtype != nullptr) {
    targets.insert(targets.end(), {{"cupy", 1}, {"torch", 1}});
    row.details["array_peers"] = {{"function", fold.op == WF_ARGMAX ? "argmax" : "sum"},
                                  {"dtype", fold.peer_dtype},
                                  {"shape", shape},
                                  {"axes", problem.axes},
                                  {"column_major", problem.column_major}};
  }
  row.finish(Clock::kDevice, static_cast<double>(bytes + out_bytes), targets,
             [&] { return matches_reference(fold, kept, reduced, outputs.data()); });
}

void add(Benchmarks& all, Group group, const Problem& problem, const Fold& fold) {
  all.emplace_back(fmt::format("{}/{}/{}/{}/{}",
                               std::array{"axes", "shapes", "types"}.at(static_cast<size_t>(group)),
                               fmt::join(problem.shape, "x"), fmt::join(problem.axes, ","),
                               problem.column_major ? "F" : "C", fold.name),
                   [=](Row& row) { axes_row(row, problem, fold, group); });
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
      for (const Fold& fold : {kSum, kSumLtoIr, kArgMax}) add(all, Group::kListed, problem, fold);
    }
  }
  add(all, Group::kListed, {{1 << 23, 2}, {0}}, kWideSum);

  for (const Fold& fold : kOtherTypes) {
    const auto rows = static_cast<int64_t>((1 << 29) / size_of(type(fold.in)));
    for (const int64_t columns : {3, 100, 1001, 4096}) {
      for (const int32_t axis : {0, 1})
        add(all, Group::kTypes, {{rows / columns, columns}, {axis}}, fold);
    }
  }

  std::mt19937_64 random(1);
  for (int i = 0; i < 100; ++i) {
    const Problem problem = random_problem(random);
    for (const Fold& fold : {kSum, kArgMax}) add(all, Group::kRandom, problem, fold);
  }
}

}  // namespace bench
