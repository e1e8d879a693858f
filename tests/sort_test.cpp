// Sorts of ranges, axes and segments against std::stable_sort.
#include <numeric>

#include "support/sorters.h"
#include "support/strided.h"

namespace client {
namespace {

// Sorts random items by `lines`: out of place in a graph, or in place. `args` has the domain.
void expect_sorted(const Sorter& sorter, const Plan& plan, Random& random, int64_t count,
                   const std::vector<Line>& lines, wf_sort_args args = {}) {
  const int64_t law = uniform(random, 0, Sorter::kLaws - 1);
  const bool in_place = uniform(random, 0, 2) == 0, lends = uniform(random, 0, 2) == 0;
  SCOPED_TRACE(testing::Message() << count << " items in " << lines.size() << " lines, law " << law
                                  << ", in place " << in_place << ", lent " << lends);
  const Bytes keys = sorter.draw(random, count, law);
  const Bytes values = random_bytes(random, count * sorter.value_size());
  Sorted expected = sorter.sort(keys, values, lines);
  const Allocation in_keys(in_place ? keys : random_bytes(random, keys.size())), in_values(values);
  const Output out_keys(keys.size()), out_values(values.size()), spare(keys.size());
  const bool values_stay = in_place && sorter.has_values();
  const Slots slots[] = {Slots{in_keys.data()}, Slots{in_place ? in_keys.data() : out_keys.data()},
                         Slots{in_values.data()},
                         Slots{values_stay ? in_values.data() : out_values.data()}};
  args.keys = slots[0];
  if (sorter.keeps_keys) args.out_keys = slots[1];
  if (sorter.has_values()) args.values = slots[2];
  if (sorter.value) args.out_values = slots[3];
  args.count = count;
  if (lends) args.spare_keys = spare.data();
  in_place ? run(plan, args) : run_twice_as_graph(plan, args, in_keys, keys);

  std::vector<int64_t> outside(count);
  std::iota(outside.begin(), outside.end(), 0);
  for (const Line& line : lines) std::fill_n(outside.begin() + line.first, line.length, -1);
  std::erase(outside, -1);
  const auto expect = [&](const Bytes& items, const Allocation& in, const Output& out, bool stays,
                          Bytes& sorted, size_t size) {
    if (stays) scatter(gathered(items, outside, size), outside, size, sorted);
    const Bytes actual = stays ? download(in.data(), items.size()) : out.bytes();
    EXPECT_EQ(first_difference(actual, sorted, size), -1);
  };
  expect(keys, in_keys, out_keys, in_place && sorter.keeps_keys, expected.keys, sorter.key_size());
  expect(values, in_values, out_values, values_stay, expected.values, sorter.value_size());
  EXPECT_NO_THROW(spare.bytes());
}

int64_t most_items(const Sorter& sorter, int64_t bytes) {
  return bytes / std::max<int64_t>(sorter.key_size() + sorter.value_size(), 16);
}

class RangeSort : public testing::TestWithParam<Sorter> {};
class ShapedSort : public testing::TestWithParam<Sorter> {};
INSTANTIATE_TEST_SUITE_P(, RangeSort, testing::ValuesIn(sorters()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, ShapedSort,
                         testing::Values(sorter("f32_indexed"), sorter("f32_with_384_bytes"),
                                         sorter("compared_3_bytes_down")),
                         testing::PrintToStringParamName());

TEST_P(RangeSort, AgreesWithStableSortAtEverySize) {
  const Plan plan = GetParam().plan();
  NEEDS_GPU();
  Random random(1);
  for (const int64_t count : sizes_for(plan, random, most_items(GetParam(), 48'000'000))) {
    expect_sorted(GetParam(), plan, random, count, {{0, count}});
    if (HasFailure()) return;
  }
}

// Small tiles, so that few items make enough of them.
TEST(RangeSortByListedTiles, AgreesWithStableSort) {
  const Sorter& compared = sorter("compared_3_bytes_down");
  const Plan plan = compared.plan(
      {}, pointer, R"({"merge_sort": {"threads_per_block": 32, "items_per_thread": 1}})");
  NEEDS_GPU();
  Random random(1);
  for (int i = 0; i < rounds(6); ++i) {
    const int64_t count = 32 * 8192 + 1001 * i;
    expect_sorted(compared, plan, random, count, {{0, count}});
  }
}

TEST(RangeSortByRadix, AgreesWithStableSortAtEverySize) {
  const std::array names{"i64_down_with_u16", "f32_indexed", "points_by_extracted_f64"};
  std::vector<Plan> plans(names.size());
  for (size_t i = 0; i < names.size(); ++i)
    plans[i] = sorter(names[i]).plan({.method = WF_SORT_RADIX});
  NEEDS_GPU();
  Random random(2);
  for (size_t i = 0; i < names.size(); ++i) {
    for (const int64_t count : sizes_for(plans[i], random, 500'000)) {
      expect_sorted(sorter(names[i]), plans[i], random, count, {{0, count}});
      ASSERT_FALSE(HasFailure()) << names[i];
    }
  }
}

TEST_P(ShapedSort, AgreesWithStableSortAlongAnAxis) {
  const Sorter& sorter = GetParam();
  const Plan plan = sorter.plan({.domain = WF_DOMAIN_AXES}, view);
  NEEDS_GPU();
  Random random(3);
  for (int round = rounds(100); round > 0; --round) {
    Shape shape =
        round == 1 ? Shape{2, 80'001} : random_shape(random, most_items(sorter, 3'000'000));
    if (shape.empty()) shape = {1};
    const auto rank = static_cast<int32_t>(shape.size());
    const auto axis = static_cast<int32_t>(uniform(random, round == 1 ? 1 : 0, rank - 1));
    SCOPED_TRACE(testing::PrintToString(shape) + " along " + std::to_string(axis));
    std::vector<Line> lines;
    for (const int64_t first : dense(shape).places(other_axes({axis}, rank)))
      lines.push_back({first, shape[axis], dense(shape).strides[axis]});
    const auto places = [&](const Strided& layout) {
      std::vector<int64_t> all = layout.places(other_axes({}, rank));
      for (int64_t& place : all) place += layout.origin;
      return all;
    };

    const Strided in = random_strides(random, shape, true),
                  out = random_strides(random, shape, false);
    const size_t key_size = sorter.key_size(), value_size = sorter.value_size();
    const Bytes keys = sorter.draw(random, in.span, uniform(random, 0, Sorter::kLaws - 1));
    const Bytes values = random_bytes(random, in.span * value_size);
    const Allocation in_keys(keys), in_values(values);
    const Output out_keys(out.span * key_size), out_values(out.span * value_size);
    const auto view_of = [&](const char* data, const Strided& layout, size_t size) {
      return View(data + layout.origin * size, shape, layout.byte_strides(size));
    };
    run(plan, wf_sort_args{.keys = Slots{view_of(in_keys.data(), in, key_size).get()},
                           .out_keys = Slots{view_of(out_keys.data(), out, key_size).get()},
                           .values = sorter.indexes
                                         ? Slots()
                                         : Slots{view_of(in_values.data(), in, value_size).get()},
                           .out_values = Slots{view_of(out_values.data(), out, value_size).get()},
                           .axis = round % 2 == 0 ? axis : axis - rank});

    const Sorted sorted = sorter.sort(gathered(keys, places(in), key_size),
                                      gathered(values, places(in), value_size), lines);
    const auto difference = [&](const Output& actual, const Bytes& items, size_t size) {
      Bytes expected(out.span * size, Output::kPoison);
      scatter(items, places(out), size, expected);
      return first_difference(actual.bytes(), expected, size);
    };
    ASSERT_EQ(difference(out_keys, sorted.keys, key_size), -1);
    ASSERT_EQ(difference(out_values, sorted.values, value_size), -1);
  }
}

TEST_P(ShapedSort, AgreesWithStableSortWithinSegments) {
  const Sorter& sorter = GetParam();
  const Iter longs = pointer(WF_I64);
  const std::array plans{
      sorter.plan({.domain = WF_DOMAIN_SEGMENTS, .offsets = longs.get()}),
      sorter.plan({.domain = WF_DOMAIN_SEGMENTS, .offsets = longs.get(), .ends = longs.get()})};
  NEEDS_GPU();
  Random random(4);
  for (int round = rounds(100); round > 0 && !HasFailure(); --round) {
    const int64_t most = most_items(sorter, 4'000'000);
    const int64_t count = round % 4 < 2 ? uniform(random, 0, most) : any_magnitude(random, most);
    Offsets begins = random_offsets(random, count), ends;
    std::vector<Line> lines;
    for (size_t i = 1; i < begins.size(); ++i)
      lines.push_back({begins[i - 1], begins[i] - begins[i - 1]});
    const bool gaps = round % 2 == 0;
    if (gaps) {
      std::shuffle(lines.begin(), lines.end(), random);
      begins.clear();
      for (Line& line : lines) {
        line.length -= uniform(random, 0, 1) * uniform(random, 0, line.length);
        begins.push_back(line.first);
        ends.push_back(line.first + line.length);
      }
    }
    expect_sorted(sorter, plans[gaps], random, count, lines,
                  {.offsets = Slots{Allocation(begins).data()},
                   .ends = gaps ? Slots{Allocation(ends).data()} : Slots(),
                   .segment_count = lines.size()});
  }
}

TEST(Sort, FiveHundredAndOneSegmentsReplayOnNewData) {
  const Sorter& words = sorter("u32");
  const Plan plan = words.plan({.domain = WF_DOMAIN_SEGMENTS, .offsets = pointer(WF_I32).get()});
  NEEDS_GPU();
  Random random(5);
  // Around a window and a tile, where a segment goes to another kernel.
  const nlohmann::json policy = describe(plan)["kernels"][0]["policy"];
  const int64_t tile =
      policy["threads_per_block"].get<int>() * policy["items_per_thread"].get<int>();
  const std::array lengths{tile, tile / 16, tile - tile / 16, int64_t{1}, int64_t{1}};
  std::vector<int> offsets{0};
  std::vector<Line> lines;
  while (lines.size() < 501) {
    lines.push_back({offsets.back(), lengths[random() % 5] + uniform(random, -1, 1)});
    offsets.push_back(offsets.back() + lines.back().length);
  }
  const Bytes keys = words.draw(random, offsets.back(), 0);
  const Allocation data(random_bytes(random, keys.size()));
  const Output result(keys.size());
  run_twice_as_graph(plan,
                     wf_sort_args{.keys = Slots{data.data()},
                                  .out_keys = Slots{result.data()},
                                  .count = keys.size() / 4,
                                  .offsets = Slots{Allocation(offsets).data()},
                                  .segment_count = 501},
                     data, keys);
  EXPECT_EQ(first_difference(result.bytes(), words.sort(keys, {}, lines).keys, 4), -1);
}

}  // namespace
}  // namespace client
