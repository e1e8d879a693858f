// Top-k and nth, against std::stable_sort.
#include <fmt/format.h>

#include <numeric>

#include "support/sorters.h"
#include "support/strided.h"

namespace client {
namespace {

// With blocks this small, lines of a few thousand items take every path that long ones do.
constexpr const char* kSmallBlocks = R"("threads_per_block": 64, )";

// A kind of selection. Its outputs are the keys, their indices from 1, and u32 values.
struct Ranker {
  const char* name;
  const char* keys;  // a sorter's name
  wf_domain domain;
  bool is_top_k;
  uint32_t flags = 0;
  bool per_line = false;  // k or the ranks are on the device
  bool small_blocks = true;
  bool separate_ends = false;

  bool parts() const { return !is_top_k && flags == WF_NTH_PARTITION; }
  int64_t span() const { return !is_top_k && (flags & WF_NTH_PAIRS) != 0 ? 2 : 1; }

  // An nth sorts upwards.
  Sorter order() const {
    Sorter order = sorter(keys);
    order.value = type(WF_I64);
    order.indexes = order.keeps_keys = true;
    if (!is_top_k) order.flags = 0;
    return order;
  }

  Plan plan(const std::string& thresholds = R"("team_block": 128)") const {
    const Sorter by = order();
    const Iter in = domain == WF_DOMAIN_AXES ? view(by.key) : pointer(by.key),
               out = pointer(by.key);
    const Iter longs = pointer(WF_I64), words = pointer(WF_U32);
    const std::string policy =
        fmt::format(R"({{"top_k": {{{0}{1}}}, "rank_filter": {{{0}"prefetch_kib": 32}}}})",
                    small_blocks ? kSmallBlocks : "", thresholds);
    const auto finish = [&](auto desc) {
      desc.keys = in.get();
      desc.out_keys = out.get();
      desc.out_indices = longs.get();
      desc.values = desc.out_values = words.get();
      desc.less = by.device_less.get();
      desc.extract = by.extract.get();
      desc.extracted = by.extracted.get();
      desc.domain = domain;
      desc.index_flags = WF_INDEX_BASE_1;
      if (domain == WF_DOMAIN_SEGMENTS) desc.offsets = longs.get();
      if (separate_ends) desc.ends = longs.get();
      return build_desc(desc, policy);
    };
    const wf_iter* const own = per_line ? longs.get() : nullptr;
    if (!is_top_k) return finish(wf_nth_desc{.flags = flags, .line_ranks = own});
    return finish(
        wf_top_k_desc{.flags = flags | (by.flags == 0 ? WF_TOP_K_SMALLEST : 0), .line_k = own});
  }
};

std::ostream& operator<<(std::ostream& stream, const Ranker& ranker) {
  return stream << ranker.name;
}

// One call. Lines and their places are those of the keys in row-major order.
class RankCase {
 public:
  RankCase(const Ranker& ranker, Random& random, int64_t most_items)
      : ranker_(ranker), order_(ranker.order()), random_(random) {
    const int64_t count = uniform(random, 0, 1) == 0 ? any_magnitude(random, most_items)
                                                     : uniform(random, 1, most_items);
    if (ranker.domain == WF_DOMAIN_AXES) {
      draw_axes(count);
    } else if (ranker.domain == WF_DOMAIN_SEGMENTS) {
      draw_segments(count);
    } else {
      layout_ = dense({count});
      lines_ = {{0, count}};
    }
    draw_keys();
    draw_wanted();
  }

  void check(const Plan& plan) {
    SCOPED_TRACE(testing::Message()
                 << "shape " << testing::PrintToString(layout_.shape) << ", strides "
                 << testing::PrintToString(layout_.strides) << ", axis " << axis_ << ", "
                 << lines_.size() << " lines, " << width_ << " outputs each, law " << law_);
    const size_t size = order_.key_size();
    const Bytes values = random_bytes(random_, keys_.size() / size * 4);
    const size_t outputs = ranker_.parts() ? values.size() / 4 : lines_.size() * width_;
    Bytes keys(outputs * size, Output::kPoison), indices(outputs * 8, Output::kPoison),
        carried(outputs * 4, Output::kPoison);
    const auto sorted = items_of<int64_t>(order_.sort(keys_, {}, lines_).values);
    for (size_t number = 0; number < lines_.size(); ++number) {
      const Line& line = lines_[number];
      std::vector<int64_t> ranked(line.length);
      for (int64_t i = 0; i < line.length; ++i) ranked[i] = sorted[line.first + i * line.stride];
      int64_t slot = 0;
      for (const int64_t index : chosen(number, ranked)) {
        const int64_t to =
            (ranker_.parts() ? line.first : place(number, width_)) + slot++ * line.stride;
        const int64_t from = line.first + (index - 1) * line.stride;
        if (index == 0) continue;
        std::copy_n(&keys_[from * size], size, &keys[to * size]);
        std::memcpy(&indices[to * 8], &index, 8);
        std::copy_n(&values[from * 4], 4, &carried[to * 4]);
      }
    }

    const Output out_keys(keys.size()), out_indices(indices.size()), out_values(carried.size());
    run(plan, Allocation(values),
        {Slots{out_keys.data()}, Slots{out_indices.data()}, Slots{out_values.data()}});
    EXPECT_EQ(first_difference(out_indices.bytes(), indices, 8), -1);
    EXPECT_EQ(first_difference(out_keys.bytes(), keys, size), -1);
    EXPECT_EQ(first_difference(out_values.bytes(), carried, 4), -1);
  }

 private:
  void draw_axes(int64_t count) {
    Shape shape{any_magnitude(random_, 60), 1,
                uniform(random_, 0, 2) == 0 ? 1 : any_magnitude(random_, 70)};
    shape[1] = std::max<int64_t>(count / shape[0] / shape[2], 1);
    if (uniform(random_, 0, 2) == 0) shape[1] = any_magnitude(random_, shape[1]);
    layout_ = uniform(random_, 0, 1) == 0 ? dense(shape) : random_strides(random_, shape, false);
    axis_ = 1;
    for (const int64_t first : dense(shape).places({0, 2}))
      lines_.push_back({first, shape[1], shape[2]});
  }

  void draw_segments(int64_t count) {
    layout_ = dense({count});
    begins_ = random_offsets(random_, count);
    begins_.resize(std::min<size_t>(begins_.size(), 3000));
    for (size_t i = 0; i + 1 < begins_.size(); ++i) {
      const int64_t gap = ranker_.separate_ends ? uniform(random_, 0, 2) : 0;
      ends_.push_back(std::max(begins_[i + 1] - gap, begins_[i]));
      lines_.push_back({begins_[i], ends_[i] - begins_[i]});
    }
  }

  // Beyond the sorter's laws, keys repeat with a period, which a regular sample would not see.
  void draw_keys() {
    const int64_t count =
        std::reduce(layout_.shape.begin(), layout_.shape.end(), int64_t{1}, std::multiplies());
    law_ = uniform(random_, 0, Sorter::kLaws);
    keys_ = order_.draw(random_, count, law_ % Sorter::kLaws);
    if (law_ < Sorter::kLaws) return;
    const int64_t period = int64_t{1} << uniform(random_, 1, 8);
    std::vector<int64_t> places(count);
    for (int64_t i = 0; i < count; ++i) places[i] = i % period;
    keys_ = gathered(keys_, places, order_.key_size());
  }

  // From 0 to `most`, often at an end.
  int64_t draw_up_to(int64_t most) {
    const int64_t near = any_magnitude(random_, most + 1) - 1;
    return std::array{near, near, most - near, uniform(random_, 0, most)}[uniform(random_, 0, 3)];
  }

  void draw_wanted() {
    int64_t longest = 0;
    for (const Line& line : lines_) longest = std::max(longest, line.length);
    const bool ragged = ranker_.domain == WF_DOMAIN_SEGMENTS;
    if (ranker_.is_top_k) {
      width_ = draw_up_to(ragged ? std::min<int64_t>(longest + 2, 200'000 / (lines_.size() + 1))
                                 : longest);
      for (size_t i = 0; i < lines_.size(); ++i)
        wanted_.push_back(ranker_.per_line ? draw_up_to(width_ + 2) - 1 : width_);
      return;
    }
    ranks_ = ranker_.parts()               ? 1
             : uniform(random_, 0, 5) == 0 ? uniform(random_, 0, 10)
                                           : uniform(random_, 1, 2);
    width_ = ranks_ * ranker_.span();
    for (int64_t i = 0; i < ranks_; ++i)
      host_ranks_.push_back(draw_up_to(longest - (ragged ? 0 : 1)));
    wanted_.resize(lines_.size() * ranks_);
    for (size_t number = 0; number < lines_.size(); ++number) {
      for (int64_t i = 0; i < ranks_; ++i) {
        const int64_t length = lines_[number].length;
        const bool strays = length == 0 || uniform(random_, 0, 9) == 0;
        wanted_[place(number, ranks_) + i * lines_[number].stride] =
            !ranker_.per_line ? static_cast<int64_t>(host_ranks_[i])
            : !strays         ? draw_up_to(length - 1)
            : i % 2 == 0      ? length
                              : -1;
      }
    }
  }

  // Of a line's first slot, in an array whose lines have `width` of them.
  int64_t place(int64_t number, int64_t width) const {
    const int64_t inner = lines_[number].stride;
    return number / inner * width * inner + number % inner;
  }

  // The index that each slot of a line gets, or 0 if it stays.
  std::vector<int64_t> chosen(size_t number, std::vector<int64_t> ranked) const {
    const Line& line = lines_[number];
    if (ranker_.is_top_k) {
      ranked.resize(std::clamp<int64_t>(wanted_[number], 0, std::min(width_, line.length)));
      if (ranker_.flags == WF_TOP_K_UNSORTED) std::ranges::sort(ranked);
      return ranked;
    }
    // A NaN is the only key that comes after infinity.
    const auto first_nan = std::ranges::find_if(ranked, [&](int64_t index) {
      if ((ranker_.flags & WF_NTH_PROPAGATE_NAN) == 0) return false;
      const float infinity = HUGE_VALF;
      return order_.less(reinterpret_cast<const unsigned char*>(&infinity),
                         &keys_[(line.first + (index - 1) * line.stride) * 4]);
    });
    std::vector<int64_t> indices;
    for (int64_t i = 0; i < width_; ++i) {
      const int64_t rank = wanted_[place(number, ranks_) + i / ranker_.span() * line.stride];
      if (rank < 0 || rank >= line.length) {
        indices.push_back(0);
      } else if (ranker_.parts()) {
        std::sort(ranked.begin(), ranked.begin() + rank);
        std::sort(ranked.begin() + rank + 1, ranked.end());
        return ranked;
      } else {
        indices.push_back(first_nan != ranked.end()
                              ? *first_nan
                              : ranked[std::min(rank + i % ranker_.span(), line.length - 1)]);
      }
    }
    return indices;
  }

  // As a graph, whose first replay sees other keys.
  void run(const Plan& plan, const Allocation& values, const std::array<Slots, 3>& outputs) {
    const size_t size = order_.key_size();
    std::vector<int32_t> every(layout_.shape.size());
    std::iota(every.begin(), every.end(), 0);
    std::vector<int64_t> places = layout_.places(every);
    for (int64_t& at : places) at += layout_.origin;
    Bytes buffer = random_bytes(random_, layout_.span * size);
    const Allocation data(buffer), wanted(wanted_), begins(begins_), ends(ends_);
    scatter(keys_, places, size, buffer);

    const bool axes = ranker_.domain == WF_DOMAIN_AXES;
    const View strided(data.data() + layout_.origin * size, layout_.shape,
                       layout_.byte_strides(size));
    const Slots keys{axes ? static_cast<const void*>(strided.get()) : data.data()},
        carried{values.data()};
    const Slots own = ranker_.per_line ? Slots{wanted.data()} : Slots();
    const Slots offsets{begins.data()}, segment_ends{ends.data()};
    const auto finish = [&](auto args) {
      args.keys = keys;
      args.values = carried;
      args.out_keys = outputs[0];
      args.out_indices = outputs[1];
      args.out_values = outputs[2];
      args.count = axes ? 0 : layout_.shape[0];
      args.axis = axis_;
      if (ranker_.domain == WF_DOMAIN_SEGMENTS) {
        args.offsets = offsets;
        args.segment_count = lines_.size();
      }
      if (ranker_.separate_ends) args.ends = segment_ends;
      run_twice_as_graph(plan, args, data, buffer);
    };
    if (ranker_.is_top_k)
      return finish(wf_top_k_args{.k = static_cast<uint64_t>(width_), .line_k = own});
    finish(wf_nth_args{.ranks = ranker_.per_line ? nullptr : host_ranks_.data(),
                       .ranks_per_line = static_cast<uint64_t>(ranks_),
                       .line_ranks = own});
  }

  const Ranker& ranker_;
  Sorter order_;
  Random& random_;
  Strided layout_;
  int32_t axis_ = 0;
  Offsets begins_, ends_;
  std::vector<Line> lines_;
  int64_t law_ = 0, width_ = 0, ranks_ = 1;
  Bytes keys_;
  std::vector<uint64_t> host_ranks_;
  std::vector<int64_t> wanted_;  // the k or the ranks of each line
};

constexpr wf_domain kOneLine = WF_DOMAIN_RANGE, kLines = WF_DOMAIN_AXES,
                    kRagged = WF_DOMAIN_SEGMENTS;
constexpr uint32_t kMedian = WF_NTH_PAIRS | WF_NTH_PROPAGATE_NAN;

class ByRank : public testing::TestWithParam<Ranker> {};
INSTANTIATE_TEST_SUITE_P(
    , ByRank,
    testing::Values(
        Ranker{"top_f32", "f32_indexed", kOneLine, true, 0, false, false},
        Ranker{"top_f16_along_an_axis", "f16_down_argsort", kLines, true},
        Ranker{"top_f32_with_own_k", "f32_indexed", kLines, true, 0, true, false},
        Ranker{"top_i64_unsorted", "i64_down_with_u16", kLines, true, WF_TOP_K_UNSORTED, true},
        Ranker{"top_i8_in_segments", "i8_with_16_bytes", kRagged, true, 0, true, true, true},
        Ranker{"top_compared_in_segments", "compared_3_bytes_down", kRagged, true},
        Ranker{"top_extracted_unsorted", "points_by_extracted_f64", kOneLine, true,
               WF_TOP_K_UNSORTED},
        Ranker{"top_200_bytes", "compared_200_bytes", kLines, true},
        Ranker{"median_f32", "f32_indexed", kLines, false, kMedian},
        Ranker{"median_f32_in_segments", "f32_indexed", kRagged, false, kMedian, true, false},
        Ranker{"nth_extracted_f64", "points_by_extracted_f64", kLines, false, WF_NTH_PAIRS},
        Ranker{"nth_f16", "f16_down_argsort", kOneLine, false, 0, false, false},
        Ranker{"nth_structs", "struct_by_members", kLines, false, WF_NTH_PAIRS, true},
        Ranker{"partition_u32", "u32", kLines, false, WF_NTH_PARTITION, true},
        Ranker{"partition_in_segments", "compared_3_bytes_down", kRagged, false, WF_NTH_PARTITION,
               true}),
    testing::PrintToStringParamName());

TEST_P(ByRank, AgreesWithStableSort) {
  const Ranker& ranker = GetParam();
  // Thresholds do not change the kernels. The last makes nearly every sample miss.
  const std::array plans{
      ranker.plan(),
      ranker.plan(R"("tournament_items": 1, "tournament_length": 1, "counted_best": 1)"),
      ranker.plan(R"("tournament_items": 1, "tournament_length": 1, "confidence": 0)")};
  NEEDS_GPU();
  Random random(1);
  const int64_t most = !ranker.small_blocks             ? (simulated() ? 100'000 : 2'000'000)
                       : ranker.order().key_size() > 16 ? 20'000
                       : simulated()                    ? 40'000
                                                        : 300'000;
  for (int round = rounds(90); round > 0 && !HasFailure(); --round) {
    const bool repairs = round % 6 == 0;
    RankCase(ranker, random, repairs ? std::min<int64_t>(most / 4, 100'000) : most)
        .check(plans[repairs ? 2 : round % 2]);
  }
}

TEST(ByRankCases, MoreThanFourBillionItems) {
  const Iter bytes = pointer(WF_U8), longs = pointer(WF_I64);
  const Plan top = build_desc(wf_top_k_desc{0, bytes.get(), nullptr, longs.get()});
  const Plan nth = build_desc(wf_nth_desc{0, bytes.get(), nullptr, longs.get()});
  NEEDS_REAL_GPU();
  const Allocation data = filled(kHugeCount, 1);
  check_cuda(cudaMemset(data.data() + kHugeCount - 2, 2, 2));
  const Output indices(32);
  const Slots in{data.data()}, out{indices.data()};
  run(top, wf_top_k_args{0, in, nullptr, out, kHugeCount, 4});
  EXPECT_THAT(indices.items<int64_t>(), testing::ElementsAre(kHugeCount - 2, kHugeCount - 1, 0, 1));
  const std::vector<uint64_t> ranks{0, kHugeCount / 2, kHugeCount - 3, kHugeCount - 1};
  run(nth, wf_nth_args{0, in, nullptr, out, kHugeCount, ranks.data(), ranks.size()});
  EXPECT_EQ(indices.items<uint64_t>(), ranks);
}

// Neither may hang, or write outside the outputs or the temp storage.
TEST(ByRankCases, InconsistentOrdersAndOverlappingSegmentsStayInBounds) {
  const Op chance = source_op("chance", R"(extern "C" __device__ void chance(
      const unsigned* a, const unsigned* b, bool* out) { *out = (*a * 77 + *b) * 2654435761U >> 31; })");
  const Iter words = pointer(WF_U32), longs = pointer(WF_I64);
  const Plan plan = build_desc(wf_top_k_desc{.keys = words.get(),
                                             .out_indices = longs.get(),
                                             .less = chance.get(),
                                             .domain = kRagged,
                                             .offsets = longs.get()},
                               R"({"top_k": {"threads_per_block": 32}})");
  NEEDS_GPU();
  Random random(3);
  constexpr int64_t kCount = 6000;
  const Allocation data(random_bytes(random, 4 * kCount));
  const Allocation offsets(
      std::vector<int64_t>{0, kCount, 0, kCount, 10, kCount, 2000, 4000, 1 << 30});
  for (const uint64_t k : {5, 200, 3000}) {
    const Output indices(8 * 8 * k);
    run(plan, wf_top_k_args{.keys = Slots{data.data()},
                            .out_indices = Slots{indices.data()},
                            .count = kCount,
                            .k = k,
                            .offsets = Slots{offsets.data()},
                            .segment_count = 8});
    const auto untouched = static_cast<int64_t>(0x0101010101010101U * Output::kPoison);
    EXPECT_THAT(indices.items<int64_t>(),
                testing::Each(testing::AnyOf(untouched,
                                             testing::AllOf(testing::Ge(0), testing::Lt(kCount)))));
  }
}

TEST(ByRankCases, BadInputIsRefused) {
  constexpr wf_status kInvalid = WF_ERROR_INVALID_ARGUMENT;
  const Iter held = pointer(WF_I64);
  const wf_iter* const longs = held.get();
  const Plan top = build_desc(wf_top_k_desc{0, longs, longs});
  const Slots in{fake_address()};
  EXPECT_REFUSED(compute(top, wf_top_k_args{.count = 3, .k = 4}), kInvalid,
                 "args.k is 4, above the 3");
  EXPECT_REFUSED(compute(top, wf_top_k_args{0, in, in, nullptr, 3, 2}), kInvalid,
                 "overlaps args.keys[0]");
  EXPECT_REFUSED(compute(top, wf_top_k_args{.segment_count = 1}), kInvalid, "WF_DOMAIN_SEGMENTS");
  EXPECT_REFUSED(build_desc(wf_top_k_desc{0, longs}), kInvalid, "all null");
  EXPECT_REFUSED(build_desc(wf_top_k_desc{.keys = longs, .out_values = longs}), kInvalid,
                 "desc.values");
  EXPECT_REFUSED(build_desc(wf_top_k_desc{.keys = longs, .out_keys = longs, .domain = kRagged}),
                 kInvalid, "desc.offsets");
  EXPECT_REFUSED(
      build_desc(wf_top_k_desc{.keys = longs, .out_keys = longs, .line_k = pointer(WF_F32).get()}),
      WF_ERROR_TYPE_MISMATCH, "desc.line_k");

  const auto nth = [&](uint32_t flags) {
    return build_desc(wf_nth_desc{.keys = longs, .out_keys = longs, .flags = flags});
  };
  const std::array<uint64_t, 2> ranks{2, 3};
  const wf_nth_args two{.count = 3, .ranks = ranks.data(), .ranks_per_line = 2};
  EXPECT_REFUSED(compute(nth(0), two), kInvalid, "args.ranks[1] is 3, beyond the 3 items");
  EXPECT_REFUSED(compute(nth(0), wf_nth_args{.count = 3, .ranks_per_line = 1}), kInvalid,
                 "args.ranks");
  EXPECT_REFUSED(compute(nth(WF_NTH_PARTITION), two), kInvalid, "around one rank");
  EXPECT_REFUSED(nth(WF_NTH_PARTITION | WF_NTH_PAIRS), kInvalid, "no other flag");
  EXPECT_REFUSED(nth(WF_NTH_PROPAGATE_NAN), WF_ERROR_TYPE_MISMATCH, "real float keys");
}

}  // namespace
}  // namespace client
