#include <warpfold/histogram.h>

#include <bit>
#include <cmath>

#include "algorithms/shared/checks.h"
#include "model/arithmetic.h"
#include "plan/builder.h"
#include "plan/job.h"
#include "wf/kernels/histogram/parameters.h"

namespace wf {
namespace {

using Use = Composer::Use;

bool is_whole(const Type& type) { return type.is_integer() || type.kind == TypeKind::kBool; }

void check_real(const Type& type, std::string_view name) {
  if (!type.is_builtin() || type.is_complex()) {
    fail(Status::kTypeMismatch, "{} must have a real built-in type, not {}", name, type.name());
  }
}

// The type in which a bin is summed.
Type total_type(const wf_histogram_desc& desc) {
  if (desc.weights == nullptr) return Type::builtin(TypeKind::kI64);
  const Type& weight = desc.weights->type;
  if (weight.is_complex()) return Type::builtin(TypeKind::kComplex128);
  if (!is_whole(weight)) return Type::builtin(TypeKind::kF64);
  return Type::builtin(weight.kind == TypeKind::kU64 ? TypeKind::kU64 : TypeKind::kI64);
}

void check_desc(const wf_histogram_desc& desc) {
  check_readable(*desc.in, "desc.in");
  check_real(desc.in->type, "desc.in");
  if (desc.weights != nullptr) {
    check_readable(*desc.weights, "desc.weights");
    if (!desc.weights->type.is_builtin()) {
      fail(Status::kTypeMismatch, "desc.weights must have a built-in type, not {}",
           desc.weights->type.name());
    }
  }
  check_output(total_type(desc), "the sum of a bin", *desc.out, "desc.out");
  if (desc.edges != nullptr) {
    check_readable(*desc.edges, "desc.edges");
    check_real(desc.edges->type, "desc.edges");
  }
  if ((desc.edges != nullptr) != (desc.binning == WF_BINS_EDGES))
    invalid("desc.edges must be set for WF_BINS_EDGES, and only then");
  if (desc.bounds != nullptr && desc.binning != WF_BINS_EVEN)
    invalid("desc.bounds is set, but desc.binning is not WF_BINS_EVEN");
  if (has_flag(desc.flags, WF_HISTOGRAM_CLOSED) && desc.binning == WF_BINS_INDEX)
    invalid("WF_HISTOGRAM_CLOSED is set, but WF_BINS_INDEX has no edges");
  if (desc.bounds != nullptr &&
      (desc.bounds->size != 8 || !desc.bounds->is_builtin() || desc.bounds->is_complex())) {
    fail(Status::kTypeMismatch, "desc.bounds must be i64, u64 or f64, not {}", desc.bounds->name());
  }
  const Type* edge = desc.edges != nullptr ? &desc.edges->type : desc.bounds;
  if (!is_whole(desc.in->type) &&
      (desc.binning == WF_BINS_INDEX || (edge != nullptr && is_whole(*edge)))) {
    fail(Status::kTypeMismatch, "desc.in has type {}, but these bins need integer samples",
         desc.in->type.name());
  }
}

template <class Bound>
std::pair<Bound, Bound> read_bounds(const wf_histogram_args& args) {
  std::pair<Bound, Bound> bounds;
  std::memcpy(&bounds.first, required(args.lower, "args.lower"), sizeof(Bound));
  std::memcpy(&bounds.second, required(args.upper, "args.upper"), sizeof(Bound));
  if (!(bounds.first < bounds.second) || std::isinf(bounds.first) || std::isinf(bounds.second)) {
    invalid("the range from args.lower, {}, to args.upper, {}, is empty or not finite",
            bounds.first, bounds.second);
  }
  return bounds;
}

template <class Bound>
IntegerRange integer_range(const wf_histogram_args& args) {
  __extension__ using Wide = unsigned __int128;
  const auto [lower, upper] = read_bounds<Bound>(args);
  const u64 width = static_cast<u64>(upper) - static_cast<u64>(lower);
  return {static_cast<u64>(lower), width, args.bin_count / width,
          static_cast<u64>(((Wide{args.bin_count % width} << 64) + width - 1) / width)};
}

FloatRange float_range(const wf_histogram_args& args) {
  const auto [lower, upper] = read_bounds<double>(args);
  const double scale = std::isinf(upper - lower) ? 2 : 1;
  const double step = (upper / scale - lower / scale) / static_cast<double>(args.bin_count);
  return {lower, upper, step, lower / scale, scale, 1 / step / scale};
}

struct HistogramPlan : PlanFor<wf_histogram_args> {
  HistogramPlan(const wf_histogram_desc& desc, const BuildOptions& options)
      : PlanFor(options), by_value(desc.in->type.size == 1) {
    check_desc(desc);
    if (desc.weights == nullptr && desc.out->type.is_integer())
      max_count = desc.out->type.max_value();
    PlanBuilder builder(*this, "histogram/histogram.cuh", options);
    builder.iterator("In", desc.in, Use::kRead, "args.in", in);
    builder.iterator("Weights", desc.weights, Use::kRead, "args.weights", weights);
    builder.iterator("Edges", desc.edges, Use::kRead, "args.edges", edges);
    builder.iterator("Out", desc.out, Use::kWrite, "args.out", out);

    const Type total = total_type(desc);
    total_size = total.size;
    // atomicAdd takes no i64, and the bits of the sum are the same.
    const std::string added = total.is_integer() ? "u64" : total.device_name();
    const Type held = widest(
        desc.in->type, {desc.in->load_size, desc.weights != nullptr ? desc.weights->load_size : 0});
    builder.kernel(count_samples, "wf_count_samples",
                   builder.chooser.choose(packed_query("histogram", "histogram", held)),
                   "HistogramLaunch", "count_samples",
                   fmt::format("In, Weights, {}, {}", choose_bins(desc), added));
    builder.kernel(write_bins, "wf_write_bins",
                   builder.chooser.choose(peerless_query("write_bins", Type::opaque(8, 1))),
                   "HistogramLaunch", "write_bins", "Out, " + total.device_name());
    builder.finish({{"input", desc.in->type.name()}});
  }

  std::string choose_bins(const wf_histogram_desc& desc) {
    const bool closed = has_flag(desc.flags, WF_HISTOGRAM_CLOSED);
    if (desc.binning == WF_BINS_INDEX) return "IndexBins";
    if (desc.binning == WF_BINS_EDGES) return fmt::format("EdgeBins<Edges, {}>", closed);
    bounds = !is_whole(desc.in->type)               ? TypeKind::kF64
             : desc.in->type.kind == TypeKind::kU64 ? TypeKind::kU64
                                                    : TypeKind::kI64;
    if (desc.bounds != nullptr) bounds = desc.bounds->kind;
    if (bounds == TypeKind::kF64) return fmt::format("FloatBins<{}>", closed);
    return fmt::format("IntegerBins<{}, {}>", bounds == TypeKind::kI64 ? "i64" : "u64", closed);
  }

  template <class Action>
  auto with_job(const wf_histogram_args& args, Action action) const;

  const PlanKernel* count_samples = nullptr;
  const PlanKernel* write_bins = nullptr;
  SlotList in, weights, edges, out;
  std::optional<TypeKind> bounds;
  bool by_value;
  uint32_t total_size = 0;
  uint64_t max_count = UINT64_MAX;
};

class HistogramJob {
 public:
  HistogramJob(const HistogramPlan& plan, const wf_histogram_args& args)
      : plan_(plan), args_(args) {
    launch_.count = checked_count(args.count, "args.count");
    check_fits(launch_.count, plan.max_count, "desc.out");
    if (args.bin_count == 0) invalid("args.bin_count is 0: there are no bins");
    if (args.bin_count > INT32_MAX)
      fail(Status::kLimitExceeded, "args.bin_count is {}, not below 2^31", args.bin_count);
    launch_.bins = static_cast<u32>(args.bin_count);
    tiles_ = tiles_of(launch_.count, plan.count_samples->policy());
  }

  uint64_t temp_bytes() const { return uint64_t{plan_.total_size} * launch_.bins; }

  void bind(State& state) {
    if (plan_.bounds == TypeKind::kF64) launch_.floats = float_range(args_);
    if (plan_.bounds == TypeKind::kI64) launch_.integers = integer_range<int64_t>(args_);
    if (plan_.bounds == TypeKind::kU64) launch_.integers = integer_range<uint64_t>(args_);
    // One launch reads the inputs, and the next writes the output.
    const Sharing input{.read_first = true};
    state.bind(plan_.in, args_.in, {launch_.count}, input);
    state.bind(plan_.weights, args_.weights, {launch_.count}, input);
    state.bind(plan_.edges, args_.edges, {int64_t{launch_.bins} + 1}, input);
    state.bind(plan_.out, args_.out, {launch_.bins, true}, {.written_last = true});
  }

  void launch(const StreamContext& context, char* temp, State& state) {
    launch_.totals = temp;
    clear(context, temp, temp_bytes());
    if (tiles_ > 0) count(context, state);
    plan_.write_bins->launch(context, ceil_div(launch_.bins, plan_.write_bins->policy().threads),
                             launch_, state);
  }

 private:
  void count(const StreamContext& context, State& state) {
    const PlanKernel& kernel = *plan_.count_samples;
    const uint64_t cells = plan_.by_value ? 256 : launch_.bins;
    const uint64_t copy_bytes = cells * (plan_.weights.built ? plan_.total_size : sizeof(u32));
    uint32_t shared_bytes = 0;
    const Policy& policy = kernel.policy();
    const uint32_t room = std::min(policy.bins_kib << 10, context.device().block_shared_bytes());
    if (copy_bytes <= room) {
      launch_.cells = static_cast<u32>(cells);
      launch_.copies_log2 =
          std::bit_width(std::min<uint64_t>(room / copy_bytes, policy.most_copies)) - 1;
      shared_bytes = static_cast<uint32_t>(copy_bytes << launch_.copies_log2);
    }
    // A block's own counters have 32 bits.
    const auto least = static_cast<uint32_t>(launch_.count >> 31) + 1;
    const uint32_t grid = std::max(kernel.full_grid(context.device(), shared_bytes), least);
    kernel.launch(context, std::min(tiles_, grid), launch_, state, shared_bytes);
  }

  const HistogramPlan& plan_;
  const wf_histogram_args& args_;
  HistogramLaunch launch_{};
  uint32_t tiles_;
};

template <class Action>
auto HistogramPlan::with_job(const wf_histogram_args& args, Action action) const {
  return action(HistogramJob(*this, args));
}

}  // namespace

std::shared_ptr<Plan> make_plan(const wf_histogram_desc& desc, const BuildOptions& options) {
  return std::make_shared<RunsJobs<HistogramPlan, wf_histogram_args>>(desc, options);
}

}  // namespace wf
