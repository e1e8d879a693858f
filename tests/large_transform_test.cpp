// A transform whose byte offsets pass 2^32, in its input as in its output.
#include "support/harness.h"

namespace client::large_transform {
namespace {

TEST(LargeTransform, ReadsAndWritesPastFourBillionBytes) {
  const Iter words = view(type(WF_U32));
  const Plan fill =
      build_desc(wf_transform_desc{0, counting(type(WF_U32)).get(), pointer(WF_U32).get()});
  const Plan map =
      build_desc(wf_transform_desc{0, words.get(), words.get(), lto_op("triple_plus_one").get()});
  NEEDS_REAL_GPU();
  constexpr int64_t kCount = (1 << 30) + 123'456;
  const Allocation in(4 * kCount), out = filled(4 * kCount, 0);
  const uint32_t first = 0;
  run(fill, wf_transform_args{0, Slots{&first}, Slots{in.data()}, kCount});

  // Both ends, and the place where 32 bits would wrap.
  const auto expect = [&](const std::function<uint32_t(int64_t)>& source_of) {
    constexpr int64_t kLooked = 10'000;
    for (const int64_t start : {int64_t{0}, (1 << 30) - kLooked / 2, kCount - kLooked}) {
      const auto found = items_of<uint32_t>(download(out.data() + 4 * start, 4 * kLooked));
      for (int64_t i = 0; i < kLooked; ++i)
        ASSERT_EQ(found[i], 3 * source_of(start + i) + 1) << start + i;
    }
  };
  const View dense(in.data(), {kCount}), backward(in.data() + 4 * (kCount - 1), {kCount}, {-4});
  const View target(out.data(), {kCount});
  run(map, wf_transform_args{0, Slots{dense.get()}, Slots{target.get()}});
  expect([](int64_t i) { return i; });
  run(map, wf_transform_args{0, Slots{backward.get()}, Slots{target.get()}});
  expect([](int64_t i) { return kCount - 1 - i; });
}

}  // namespace
}  // namespace client::large_transform
