// Reduce-then-map in every domain against a CPU reference. The jobs use integers, so that any item
// that is lost, repeated or out of place changes the result.
#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "support/strided.h"

namespace client {
namespace {

// The same text is compiled for the host and for the device. Each stage depends on the one before,
// and the maps use every member of their operands.
// clang-format off
#define CHAINED_JOB(EMIT)                                                                          \
  EMIT(                                                                                            \
      using u32 = unsigned; using i64 = long long;                                                 \
      struct Peak { u32 value; i64 position; };                                                    \
      struct Step { u32 scale, shift; };                                                           \
      struct First { u32 sum; };                                                                   \
      struct Second { u32 sum; Peak peak; };                                                       \
      struct Chain { u32 sum; Peak peak; Step step; };                                             \
      struct Place { u32 item, weight, bias; i64 position, length; };                              \
      constexpr u32 weighed(Place p) { return p.item * p.weight + u32(p.position * p.length); }    \
      constexpr u32 scrambled(Place p, u32 sum) { return (p.item * 2654435761U ^ sum) % 97 + p.bias % 5; } \
      constexpr Step step_of(Place p, Peak peak) { return {2 * (p.item + u32(peak.position)) + 1, p.item ^ peak.value}; } \
      constexpr Step then(Step a, Step b) { return {a.scale * b.scale, a.shift * b.scale + b.shift}; } \
      constexpr Step plus(Step a, Step b) { return {a.scale + b.scale, a.shift + b.shift}; }       \
      constexpr u32 digest(Chain c) { return c.sum + 3 * c.peak.value + 5 * u32(c.peak.position) + 7 * c.step.scale + 11 * c.step.shift; } \
      constexpr u32 mapped(Place p, Chain c) { return digest(c) + weighed(p) + p.bias; }           \
      constexpr u32 summary(u32 bias, i64 length, Chain c) { return digest(c) ^ (bias + u32(length)); })
// clang-format on
#define AS_CODE(...) __VA_ARGS__
#define AS_TEXT(...) #__VA_ARGS__

namespace chained {
CHAINED_JOB(AS_CODE)
}  // namespace chained

constexpr const char* kChainedMaps = R"(
struct Item { In item; WEIGHT u32 bias; i64 position, length; };
struct Line { u32 bias; i64 length; };
Place place(const Item* x) { return {u32(x->item), WEIGHT_OF_X, x->bias, x->position, x->length}; }
extern "C" {
void first(const Item* x, u32* out) { *out = weighed(place(x)); }
void second(const Item* x, const First* r, u32* out) { *out = scrambled(place(x), r->sum); }
void third(const Item* x, const Second* r, Step* out) { *out = step_of(place(x), r->peak); }
void fold(const Step* a, const Step* b, Step* out) { *out = FOLD(*a, *b); }
void each(const Item* x, const Chain* r, u32* out) { *out = mapped(place(x), *r); }
void whole(const Line* x, const Chain* r, u32* out) { *out = summary(x->bias, x->length, *r); }
})";

// Small slices reach clusters and passes with few items.
constexpr const char* kSmallSlices = R"({"long_lines": {"slice_kib": 1, "most_slice_kib": 2})";
constexpr const char* kSmallColumns =
    R"(, "across_columns": {"columns_kib": 2, "most_columns_kib": 4})";

struct ChainedJob {
  const char* name;
  wf_type_kind in, out;
  bool ordered;
  bool small;

  size_t in_size() const { return size_of(type(in)); }
  size_t out_size() const { return size_of(type(out)); }
  int64_t most_items() const { return small ? 1 << 16 : affordable(1 << 21); }

  Plan build(wf_domain domain, bool with_ends = false) const {
    const bool weights = domain != WF_DOMAIN_SEGMENTS;
    const std::map<size_t, const char*> words{
        {1, "char"}, {2, "short"}, {4, "int"}, {8, "long long"}};
    const std::string source = fmt::format(
        "using In = unsigned {};\n#define WEIGHT {}\n#define WEIGHT_OF_X {}\n#define FOLD {}\n{}{}",
        words.at(in_size()), weights ? "unsigned short weight;" : "", weights ? "x->weight" : "1",
        ordered ? "then" : "plus", CHAINED_JOB(AS_TEXT), kChainedMaps);
    const Op first = source_op("first", source), second = source_op("second", source);
    const Op third = source_op("third", source), each = source_op("each", source);
    const Op fold = source_op("fold", source, ordered ? 0 : WF_OP_COMMUTATIVE);
    const Op whole = source_op("whole", source);
    const Type word = type(WF_U32), step = opaque<chained::Step>();
    const wf_stage sum{sizeof sum, wf_op_builtin(WF_PLUS), first.get(), word.get()};
    const wf_stage peak{sizeof peak, wf_op_builtin(WF_ARGMAX), second.get(), word.get()};
    const wf_stage steps{sizeof steps, fold.get(), third.get(), step.get()};
    const std::array stages{&sum, &peak, &steps};
    const auto array = [&](wf_type_kind kind) {
      return domain == WF_DOMAIN_AXES ? view(type(kind)) : pointer(kind);
    };
    const Iter items = array(in), outputs = array(out), words_by_line = pointer(WF_U32);
    const Iter by_position = pointer(WF_U16), offsets = pointer(WF_I64);
    const std::string policy =
        fmt::format("{}{}}}", kSmallSlices, domain == WF_DOMAIN_AXES ? kSmallColumns : "");
    return build_desc(wf_reduce_map_desc{.in = items.get(),
                                         .stages = stages.data(),
                                         .stage_count = stages.size(),
                                         .domain = domain,
                                         .out = outputs.get(),
                                         .map = each.get(),
                                         .map_type = word.get(),
                                         .line_out = words_by_line.get(),
                                         .line_map = whole.get(),
                                         .per_position = weights ? by_position.get() : nullptr,
                                         .per_line = words_by_line.get(),
                                         .offsets = weights ? nullptr : offsets.get(),
                                         .ends = with_ends ? offsets.get() : nullptr},
                      small ? policy : "");
  }
};

void PrintTo(const ChainedJob& job, std::ostream* out) { *out << job.name; }

// The data of one compute, and the outputs that the reference expects of it.
struct ChainedCase {
  ChainedCase(const ChainedJob& chosen, Random& random, int64_t in_span, int64_t out_span,
              int64_t lines, int64_t length)
      : job(chosen),
        items(random_items<unsigned char>(random, in_span * job.in_size(), 0, 255)),
        weights(random_items<uint16_t>(random, length, 0, 65535)),
        biases(random_items<uint32_t>(random, lines, 0, 1000)),
        outputs(out_span * job.out_size(), Output::kPoison),
        summaries(lines) {}

  // from(i) and to(i) are the places of the line's item i.
  template <class From, class To>
  void expect_line(int64_t line, int64_t length, From from, To to) {
    std::vector<chained::Place> places(length);
    for (int64_t i = 0; i < length; ++i) {
      places[i] = {0, weights.empty() ? 1U : weights[i], biases[line], i, length};
      std::memcpy(&places[i].item, &items[from(i) * job.in_size()],
                  std::min<size_t>(job.in_size(), 4));
    }
    chained::Chain chain{};
    for (const auto& place : places) chain.sum += weighed(place);
    for (const auto& place : places) {
      const uint32_t value = scrambled(place, chain.sum);
      if (value > chain.peak.value) chain.peak = {value, place.position};
    }
    for (const auto& place : places) {
      const chained::Step step = step_of(place, chain.peak);
      chain.step = place.position == 0 ? step
                   : job.ordered       ? then(chain.step, step)
                                       : plus(chain.step, step);
    }
    for (const auto& place : places) {
      const uint64_t value = mapped(place, chain);
      std::memcpy(&outputs[to(place.position) * job.out_size()], &value, job.out_size());
    }
    summaries[line] = summary(biases[line], length, chain);
  }

  // `args` lacks only the side inputs and the outputs by line.
  void check(const Plan& plan, wf_reduce_map_args args, const Output& result) const {
    const Allocation device_weights(weights), device_biases(biases);
    const Output by_line(summaries.size() * sizeof(uint32_t));
    const Slots weight_slots{device_weights.data()}, bias_slots{device_biases.data()},
        line_slots{by_line.data()};
    if (args.offsets == nullptr) args.per_position = weight_slots;
    args.per_line = bias_slots;
    args.line_out = line_slots;
    run(plan, args);
    ASSERT_EQ(first_difference(by_line.bytes(), padded(summaries, summaries.size()), 4), -1);
    ASSERT_EQ(first_difference(result.bytes(), outputs, job.out_size()), -1);
  }

  const ChainedJob& job;
  Bytes items;
  std::vector<uint16_t> weights;
  std::vector<uint32_t> biases;
  Bytes outputs;
  std::vector<uint32_t> summaries;
};

// Returns the kernel that ran, and how it read the input.
std::string check_chained_axes(const ChainedJob& job, const Plan& plan, Random& random,
                               const Strided& from, const Strided& to,
                               const std::vector<int32_t>& axes) {
  SCOPED_TRACE(fmt::format("shape {}, strides {} to {}, axes {}", from.shape, from.strides,
                           to.strides, axes));
  const std::vector<int32_t> kept = other_axes(axes, from.shape.size());
  const auto in_lines = from.places(kept), in_places = from.places(axes);
  const auto out_lines = to.places(kept), out_places = to.places(axes);
  ChainedCase test(job, random, from.span, to.span, std::ssize(in_lines), std::ssize(in_places));
  for (int64_t line = 0; line < std::ssize(in_lines); ++line) {
    test.expect_line(
        line, std::ssize(in_places),
        [&](int64_t i) { return from.origin + in_lines[line] + in_places[i]; },
        [&](int64_t i) { return to.origin + out_lines[line] + out_places[i]; });
  }
  const Allocation items(test.items);
  const Output result(test.outputs.size());
  const View in(items.data() + from.origin * job.in_size(), from.shape,
                from.byte_strides(job.in_size()));
  const View out(result.data() + to.origin * job.out_size(), to.shape,
                 to.byte_strides(job.out_size()));
  const Slots in_slots{in.get()}, out_slots{out.get()};
  const int32_t none = 0;
  const wf_reduce_map_args args{.struct_size = sizeof args,
                                .in = in_slots,
                                .out = out_slots,
                                .axes = axes.empty() ? &none : axes.data(),
                                .axis_count = static_cast<uint32_t>(axes.size())};
  test.check(plan, args, result);
  const char* text = nullptr;
  check(wf_reduce_map_explain(plan.get(), &args, &text));
  const auto how = nlohmann::json::parse(text);
  if (how["kernel"].is_null()) return "none";
  return fmt::format("{} {}", how["kernel"].get<std::string>(),
                     how["reads"] > 1             ? "in passes"
                     : how["blocks_per_line"] > 1 ? "in a cluster"
                                                  : "at once");
}

class ReduceMap : public testing::TestWithParam<ChainedJob> {};
INSTANTIATE_TEST_SUITE_P(
    , ReduceMap,
    testing::Values(ChainedJob{"words", WF_U32, WF_U32, false, true},
                    ChainedJob{"words_in_usual_tiles", WF_U32, WF_U32, false, false},
                    ChainedJob{"ordered_halves", WF_U16, WF_U16, true, true},
                    ChainedJob{"bytes_to_words", WF_U8, WF_U32, false, true},
                    ChainedJob{"long_words_to_bytes", WF_U64, WF_U8, false, true}),
    testing::PrintToStringParamName());

TEST_P(ReduceMap, AgreesWithTheReferenceOnRowsAndColumnsOfEveryLength) {
  const ChainedJob& job = GetParam();
  const Plan plan = job.build(WF_DOMAIN_AXES);
  NEEDS_GPU();
  Random random(1);
  std::set<std::string> ways;
  for (int64_t length = 0; length < job.most_items();
       length += 1 + uniform(random, length / 4, length / 2)) {
    for (const int32_t axis : {0, 1}) {
      const int64_t room = std::max<int64_t>(job.most_items() / 4 / (length + 1), 2);
      const int64_t lines =
          length % 2 == 0 ? any_magnitude(random, room) : std::min(room, uniform(random, 256, 400));
      const Strided matrix = dense(axis == 0 ? Shape{length, lines} : Shape{lines, length});
      ways.insert(check_chained_axes(job, plan, random, matrix, matrix, {axis}));
      if (HasFailure()) return;
    }
  }
  EXPECT_THAT(ways,
              testing::IsSupersetOf({"wf_short_lines at once", "wf_long_lines at once",
                                     "wf_across_columns at once", "wf_across_columns in passes"}));
  EXPECT_EQ(ways.count("wf_long_lines in a cluster"), default_arch() >= 90 ? 1 : 0);
  if (job.small) {
    EXPECT_THAT(ways, testing::Contains("wf_long_lines in passes"));
  }
}

TEST_P(ReduceMap, AgreesWithTheReferenceOverAnyAxesOfAnyStrides) {
  const ChainedJob& job = GetParam();
  const Plan plan = job.build(WF_DOMAIN_AXES);
  NEEDS_GPU();
  Random random(2);
  for (int round = rounds(300); round > 0 && !HasFailure(); --round) {
    const Shape shape = random_shape(random, job.most_items() / 2);
    const Strided from = round % 3 == 0 ? dense(shape) : random_strides(random, shape, true);
    const Strided to = round % 2 == 0 ? dense(shape) : random_strides(random, shape, false);
    check_chained_axes(job, plan, random, from, to, random_axes(random, shape.size()));
  }
}

TEST_P(ReduceMap, AgreesWithTheReferenceOverARangeAtAnyAddress) {
  const ChainedJob& job = GetParam();
  const Plan plan = job.build(WF_DOMAIN_RANGE);
  NEEDS_GPU();
  Random random(3);
  for (int64_t count = 0; count < job.most_items() && !HasFailure();
       count += 1 + uniform(random, count / 2, count)) {
    SCOPED_TRACE(count);
    const int64_t in_skew = uniform(random, 0, 1) * uniform(random, 1, 7),
                  out_skew = uniform(random, 0, 2) / 2;
    ChainedCase test(job, random, count + in_skew, count + out_skew, 1, count);
    test.expect_line(
        0, count, [&](int64_t i) { return i + in_skew; }, [&](int64_t i) { return i + out_skew; });
    const Output result(test.outputs.size());
    test.check(plan,
               {.in = Slots{Allocation(test.items).data() + in_skew * job.in_size()},
                .out = Slots{result.data() + out_skew * job.out_size()},
                .count = static_cast<uint64_t>(count)},
               result);
  }
}

TEST_P(ReduceMap, AgreesWithTheReferenceOverSegments) {
  const ChainedJob& job = GetParam();
  const bool with_ends = job.in == WF_U8;
  const Plan plan = job.build(WF_DOMAIN_SEGMENTS, with_ends);
  NEEDS_GPU();
  Random random(4);
  for (int round = rounds(150); round > 0 && !HasFailure(); --round) {
    const int64_t count =
        round % 3 == 0 ? job.most_items() / 2 : any_magnitude(random, job.most_items() / 2);
    Offsets begins = random_offsets(random, count);
    Offsets ends(begins.begin() + 1, begins.end());
    if (with_ends) {
      // Gaps, and a stretch of segments in falling order.
      for (size_t i = 0; i < ends.size(); i += uniform(random, 1, 9))
        ends[i] = uniform(random, begins[i], ends[i]);
      std::reverse(begins.begin(), begins.begin() + std::ssize(ends) / 3);
      std::reverse(ends.begin(), ends.begin() + std::ssize(ends) / 3);
    }
    SCOPED_TRACE(fmt::format("{} items in {} segments", count, ends.size()));
    ChainedCase test(job, random, count, count, std::ssize(ends), 0);
    for (int64_t line = 0; line < std::ssize(ends); ++line) {
      const auto place = [&](int64_t i) { return begins[line] + i; };
      test.expect_line(line, ends[line] - begins[line], place, place);
    }
    const Output result(test.outputs.size());
    test.check(plan,
               {.in = Slots{Allocation(test.items).data()},
                .out = Slots{result.data()},
                .count = static_cast<uint64_t>(count),
                .offsets = Slots{Allocation(begins).data()},
                .ends = with_ends ? Slots{Allocation(ends).data()} : Slots{},
                .segment_count = ends.size()},
               result);
  }
}

}  // namespace
}  // namespace client
