// Bad input is refused with its cause, before a GPU is needed.
#include "support/harness.h"

namespace client {
namespace {

using Shape = std::vector<int64_t>;

const char* const kAddress = fake_address();

Reduce sum_desc(wf_domain domain = WF_DOMAIN_RANGE) {
  return {.in = pointer(WF_I32), .out = pointer(WF_I32), .op = op(WF_PLUS), .domain = domain};
}

TEST(Core, VersionAndStatusNames) {
  EXPECT_EQ(wf_version(), WF_VERSION_MAJOR * 10000 + WF_VERSION_MINOR * 100 + WF_VERSION_PATCH);
  EXPECT_STREQ(wf_status_name(WF_ERROR_LINK), "WF_ERROR_LINK");
  EXPECT_STREQ(wf_status_name(WF_ERROR_INTERNAL), "WF_ERROR_INTERNAL");
  EXPECT_NE(wf_status_name(-5), nullptr);
}

TEST(Core, TheLastErrorBelongsToItsThread) {
  EXPECT_THROW(opaque(3, 3), Failure);
  std::thread([] { EXPECT_STREQ(wf_last_error(), ""); }).join();
  EXPECT_THAT(wf_last_error(), testing::HasSubstr("power of two"));
}

TEST(Types, AStructHasTheLayoutOfC) {
  uint64_t size = 0;
  uint64_t alignment = 0;
  check(wf_type_query(structure({type(WF_I8), type(WF_F64), type(WF_I16)}).get(), nullptr, &size,
                      &alignment));
  EXPECT_EQ(size, 24);
  EXPECT_EQ(alignment, 8);
}

TEST(Types, BadOnesAndLimits) {
  EXPECT_EQ(wf_type_builtin(WF_OPAQUE), nullptr);
  EXPECT_EQ(wf_op_builtin(0), nullptr);
  EXPECT_REFUSED(opaque(0, 1), WF_ERROR_INVALID_ARGUMENT, "size 0");
  EXPECT_REFUSED(opaque(6, 4), WF_ERROR_INVALID_ARGUMENT, "multiple");
  EXPECT_REFUSED(opaque(128, 128), WF_ERROR_LIMIT_EXCEEDED, "alignment");
  EXPECT_REFUSED(opaque(uint64_t{1} << 40, 1), WF_ERROR_LIMIT_EXCEEDED, "16384");
  EXPECT_REFUSED(pointer(opaque(WF_MAX_ITEM_SIZE + 1, 1)), WF_ERROR_LIMIT_EXCEEDED, "1024");
  EXPECT_REFUSED(structure({}), WF_ERROR_INVALID_ARGUMENT, "member");
  EXPECT_REFUSED(counting(type(WF_COMPLEX64)), WF_ERROR_TYPE_MISMATCH, "complex64");
}

TEST(Handles, NestingHasALimit) {
  const auto nest = [] {
    Iter nested = pointer(WF_I32);
    for (int depth = 0; depth < 256; ++depth)
      nested = transform(nested, op(WF_IDENTITY), type(WF_I32));
  };
  EXPECT_REFUSED(nest(), WF_ERROR_LIMIT_EXCEEDED, "256");
}

TEST(Handles, NullAndTheWrongKind) {
  auto* plan = reinterpret_cast<wf_plan*>(const_cast<char*>(kAddress));
  EXPECT_REFUSED(check(wf_reduce_build(nullptr, &plan)), WF_ERROR_INVALID_ARGUMENT, "desc is null");
  EXPECT_EQ(plan, nullptr);
  EXPECT_REFUSED(build({.in = pointer(WF_I32), .op = op(WF_PLUS)}), WF_ERROR_INVALID_ARGUMENT,
                 "desc.out is null");
  EXPECT_REFUSED(compute(nullptr, {}), WF_ERROR_INVALID_ARGUMENT, "plan is null");
  const Iter iter = pointer(WF_I32);
  EXPECT_REFUSED(compute(Plan(Plan(), reinterpret_cast<const wf_plan*>(iter.get())), {}),
                 WF_ERROR_INVALID_ARGUMENT, "not a plan");
  wf_plan_cleanup(nullptr);
  wf_iter_cleanup(nullptr);
  wf_op_cleanup(nullptr);
  wf_type_cleanup(const_cast<wf_type*>(wf_type_builtin(WF_I32)));
  EXPECT_EQ(size_of(type(WF_I32)), 4);
}

TEST(Structs, ShorterAndLongerOnes) {
  const Plan plan = build(sum_desc());
  struct {
    wf_reduce_args known;
    uint64_t later;
  } args{{.count = 1 << 20}, 0};
  const auto size_with = [&](uint64_t struct_size) {
    args.known.struct_size = struct_size;
    return temp_size(plan, args.known);
  };
  const uint64_t size = size_with(sizeof args.known);
  EXPECT_EQ(size_with(offsetof(wf_reduce_args, stream)), size);
  EXPECT_EQ(size_with(sizeof args), size);
  args.later = 1;
  EXPECT_REFUSED(size_with(sizeof args), WF_ERROR_UNSUPPORTED, "unknown field");
  EXPECT_REFUSED(size_with(0), WF_ERROR_INVALID_ARGUMENT, "too short");
  EXPECT_REFUSED(size_with(UINT64_MAX), WF_ERROR_INVALID_ARGUMENT, "struct_size");
}

TEST(Build, UnknownValues) {
  const auto with = [](auto Reduce::*field, auto value) {
    Reduce changed = sum_desc();
    changed.*field = value;
    build(changed);
  };
  EXPECT_REFUSED(with(&Reduce::domain, 9), WF_ERROR_UNSUPPORTED, "domain");
  EXPECT_REFUSED(with(&Reduce::flags, 8), WF_ERROR_UNSUPPORTED, "options.flags");
  EXPECT_REFUSED(with(&Reduce::index_flags, 8), WF_ERROR_UNSUPPORTED, "index_flags");
  EXPECT_REFUSED(with(&Reduce::arch, 70), WF_ERROR_INVALID_ARGUMENT, "sm_70");
  EXPECT_REFUSED(with(&Reduce::arch, 99), WF_ERROR_COMPILE, "sm_99");
  EXPECT_REFUSED(with(&Reduce::offsets, pointer(WF_I32)), WF_ERROR_INVALID_ARGUMENT,
                 "WF_DOMAIN_SEGMENTS");
  EXPECT_REFUSED(with(&Reduce::domain, WF_DOMAIN_SEGMENTS), WF_ERROR_INVALID_ARGUMENT,
                 "desc.offsets is null");
  EXPECT_REFUSED(with(&Reduce::out, counting(type(WF_I32))), WF_ERROR_INVALID_ARGUMENT,
                 "cannot be written");
}

TEST(Build, MismatchedTypes) {
  const Iter wide = pointer(opaque(16, 8));
  const Op any = lto_op("add_points");
  EXPECT_REFUSED(build({wide, wide, any, constant(opaque(8, 8))}), WF_ERROR_TYPE_MISMATCH,
                 "desc.init");
  EXPECT_REFUSED(build({wide, pointer(WF_I32), any}), WF_ERROR_TYPE_MISMATCH, "desc.in");
  EXPECT_REFUSED(build({wide, wide, op(WF_PLUS)}), WF_ERROR_TYPE_MISMATCH, "WF_PLUS");
  EXPECT_REFUSED(build({pointer(WF_F32), pointer(WF_F32), op(WF_BIT_OR)}), WF_ERROR_TYPE_MISMATCH,
                 "f32");
  EXPECT_REFUSED(build({pointer(WF_COMPLEX64), pointer(WF_F32), op(WF_PLUS)}),
                 WF_ERROR_TYPE_MISMATCH, "complex64");
  EXPECT_REFUSED(build({pointer(WF_F32), pointer(WF_F32), op(WF_ARGMAX)}), WF_ERROR_TYPE_MISMATCH,
                 "integer");
  EXPECT_REFUSED(build({pointer(WF_F32), pointer(WF_F32), op(WF_MINMAX)}), WF_ERROR_TYPE_MISMATCH,
                 "two");
  Reduce segmented = sum_desc(WF_DOMAIN_SEGMENTS);
  segmented.offsets = pointer(WF_F32);
  EXPECT_REFUSED(build(segmented), WF_ERROR_TYPE_MISMATCH, "desc.offsets");
}

TEST(Compute, BadArguments) {
  const Plan plan = build(sum_desc());
  const Slots good{kAddress};
  EXPECT_REFUSED(compute(plan, {.out = good, .count = 1}), WF_ERROR_INVALID_ARGUMENT,
                 "args.in is null");
  EXPECT_REFUSED(compute(plan, {.in = good, .out = Slots{nullptr}}), WF_ERROR_INVALID_ARGUMENT,
                 "args.out[0]");
  EXPECT_REFUSED(compute(plan, {.in = Slots{kAddress + 1}, .out = good, .count = 1}),
                 WF_ERROR_INVALID_ARGUMENT, "aligned");
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good, .count = UINT64_MAX}),
                 WF_ERROR_LIMIT_EXCEEDED, "args.count");
  EXPECT_REFUSED(compute(plan, {.in = good,
                                .out = good,
                                .count = 1 << 20,
                                .temp = const_cast<char*>(kAddress),
                                .temp_size = 8}),
                 WF_ERROR_TEMP_TOO_SMALL, "args.temp_size is 8");
}

TEST(Compute, ArgumentsForAnotherKindOfPlan) {
  const Plan plan = build(sum_desc());
  const Slots good{kAddress};
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good, .offsets = good}),
                 WF_ERROR_INVALID_ARGUMENT, "WF_DOMAIN_SEGMENTS");
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good, .rank = 1}), WF_ERROR_INVALID_ARGUMENT,
                 "WF_DOMAIN_AXES");
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good, .init = good}), WF_ERROR_INVALID_ARGUMENT,
                 "args.init is set");
}

TEST(Compute, EmptyWithNoIdentityAndIndicesTooNarrow) {
  const Plan plan = build({pointer(WF_I32), pointer(WF_I8), op(WF_ARGMAX)});
  const Slots good{kAddress};
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good}), WF_ERROR_INVALID_ARGUMENT, "empty");
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good, .count = 129}), WF_ERROR_TYPE_MISMATCH,
                 "too narrow");
}

TEST(Compute, WithNoGpuOrTheWrongOne) {
  Reduce foreign = sum_desc();
  foreign.arch = default_arch() / 10 == 8 ? 90 : 80;
  const Plan plan = build(foreign);
  const Slots good{kAddress};
  if (has_gpu()) {
    EXPECT_REFUSED(compute(plan, {.in = good, .out = good}), WF_ERROR_WRONG_ARCH, "built for sm_");
    return;
  }
  EXPECT_REFUSED(compute(plan, {.in = good, .out = good}), WF_ERROR_NO_DEVICE, "no GPU");
  foreign.arch = 0;
  EXPECT_REFUSED(build(foreign), WF_ERROR_NO_DEVICE, "no GPU");
}

class BadAxes : public testing::Test {
 protected:
  void reduce(const View& in, const std::vector<int32_t>& axes, const View& out) const {
    const Slots in_slots{in.get()};
    const Slots out_slots{out.get()};
    wf_reduce_args args{.in = in_slots, .out = out_slots};
    set_axes(args, axes);
    compute(plan_, args);
  }

 private:
  Plan plan_ = build({.in = view(type(WF_I32)),
                      .out = view(type(WF_I32)),
                      .op = op(WF_PLUS),
                      .domain = WF_DOMAIN_AXES});
};

TEST_F(BadAxes, OutOfRangeOrRepeated) {
  const View in(kAddress, {2, 3});
  const View out(kAddress, {2});
  EXPECT_REFUSED(reduce(in, {2}, out), WF_ERROR_INVALID_ARGUMENT, "axis 2 is out of range");
  EXPECT_REFUSED(reduce(in, {-3}, out), WF_ERROR_INVALID_ARGUMENT, "axis -3 is out of range");
  EXPECT_REFUSED(reduce(in, {1, -1}, out), WF_ERROR_INVALID_ARGUMENT, "repeated");
}

TEST_F(BadAxes, AnOutputOfTheWrongShapeOrThatOverlapsItself) {
  const View in(kAddress, {2, 3, 4});
  EXPECT_REFUSED(reduce(in, {2}, {kAddress, {3, 2}}), WF_ERROR_INVALID_ARGUMENT,
                 "(2, 3) is needed");
  EXPECT_REFUSED(reduce(in, {2}, {kAddress, {6}}), WF_ERROR_INVALID_ARGUMENT, "wrong shape");
  EXPECT_REFUSED(reduce(in, {2}, {kAddress, {2, 3}, {0, 4}}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps itself");
  EXPECT_REFUSED(reduce(in, {2}, {kAddress, {2, 3}, {8, 4}}), WF_ERROR_INVALID_ARGUMENT,
                 "overlaps itself");
}

TEST_F(BadAxes, ShapesAndStridesPastTheLimits) {
  const View out(kAddress, {});
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_REFUSED(reduce({kAddress, {kHuge, kHuge}, {0, 0}}, {0, 1}, out), WF_ERROR_LIMIT_EXCEEDED,
                 "overflows");
  EXPECT_REFUSED(reduce({kAddress, {kHuge}, {kHuge}}, {0}, out), WF_ERROR_LIMIT_EXCEEDED,
                 "strides overflow");
  EXPECT_REFUSED(reduce({kAddress, Shape(WF_MAX_RANK + 1, 1)}, {}, out), WF_ERROR_LIMIT_EXCEEDED,
                 "rank 65");
  EXPECT_REFUSED(reduce({kAddress, {-1}}, {0}, out), WF_ERROR_INVALID_ARGUMENT, "negative");
  EXPECT_REFUSED(reduce({kAddress, {5}, {6}}, {0}, out), WF_ERROR_INVALID_ARGUMENT, "stride 6");
  EXPECT_REFUSED(
      reduce({kAddress, Shape(18, 2)}, {0, 2, 4, 6, 8, 10, 12, 14, 16}, {kAddress, Shape(9, 2)}),
      WF_ERROR_LIMIT_EXCEEDED, "do not merge");
}

}  // namespace
}  // namespace client
