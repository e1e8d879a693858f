#include "algorithms/sort/sort_buffers.h"

#include "algorithms/shared/checks.h"
#include "driver/temp_storage.h"
#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {
namespace {

using Use = Composer::Use;

// Four-byte items then fill the 64 bytes that DRAM gives at a time.
constexpr int64_t kStagingGroup = 16;

bool is_plain(const Iterator* iterator, const Type& type) {
  return iterator != nullptr && iterator->type.digest == type.digest &&
         (iterator->kind == IteratorKind::kPointer || iterator->kind == IteratorKind::kView);
}

// Of a plain iterator.
bool is_dense(const SlotList& list, void* const* given) {
  if (!list.slots[0].is_view()) return true;
  const View view = list.view(given, 0);
  const View dense(view.shape, list.slots[0].size);
  for (size_t d = 0; d < view.shape.size(); ++d) {
    if (view.shape[d] > 1 && view.strides[d] != dense.strides[d]) return false;
  }
  return true;
}

void* address_of(const SlotList& list, void* const* given) {
  return list.slots[0].is_view() ? list.view(given, 0).data : given[0];
}

// The turns of threads that move the items.
int64_t staging_turns(const Lines& lines) {
  return lines.outer * lines.length * round_up(lines.inner, std::min(lines.inner, kStagingGroup));
}

}  // namespace

const ChosenPolicy& SortBuffersComposer::policy() {
  if (!policy_) {
    policy_ = builder_.chooser.choose(
        peerless_query("staging", Type::opaque(std::max(widest_item_, 16U), 1)));
  }
  return *policy_;
}

void SortBuffersComposer::add(const SortBuffersDesc& desc, SortBuffersPlan& plan) {
  const std::string in = fmt::format("in_{}", desc.name), out = fmt::format("out_{}", desc.name);
  builder_.iterator(in, desc.in, Use::kRead, desc.in_argument, plan.in);
  builder_.iterator(out, desc.out, Use::kWrite, desc.out_argument, plan.out);
  plan.item_size = desc.type.size;
  plan.alignment = desc.type.alignment;
  plan.plain_in = is_plain(desc.in, desc.type);
  plan.plain_out = is_plain(desc.out, desc.type);
  const auto may_move = [&](const Iterator* iterator, bool plain) {
    return iterator != nullptr &&
           (!plain || iterator->kind == IteratorKind::kView || domain_ == Domain::kAxes);
  };
  if (may_move(desc.in, plan.plain_in)) {
    builder_.kernel(plan.stage, fmt::format("wf_stage_{}", desc.name), policy(), "StagingLaunch",
                    "stage", in);
  }
  if (may_move(desc.out, plan.plain_out)) {
    builder_.kernel(plan.unstage, fmt::format("wf_unstage_{}", desc.name), policy(),
                    "StagingLaunch", "unstage",
                    fmt::format("{}, {}, Offsets, Ends", desc.type.device_name(), out));
  }
}

SortBuffers::SortBuffers(const SortBuffersPlan& plan, const Arguments& arguments,
                         const Lines& lines, const Route& route)
    : plan_(plan),
      arguments_(arguments),
      lines_(lines),
      route_(route),
      reads_directly_(plan.plain_in && lines.inner == 1 && is_dense(plan.in, arguments.in)),
      writes_directly_(plan.plain_out && lines.inner == 1 && is_dense(plan.out, arguments.out)),
      first_in_temp_(!writes_directly_ &&
                     (plan.out.built || route.two_buffers || !reads_directly_)),
      // Staging could write a spare buffer before it has read the same memory as the input.
      second_in_temp_(route.two_buffers &&
                      (arguments.spare == nullptr || (plan.in.built && !reads_directly_))) {
  // Refuses now what a later launch would.
  for (const PlanKernel* kernel : {plan.stage, plan.unstage}) {
    if (kernel != nullptr && lines.items() > 0) tiles_of(staging_turns(lines), kernel->policy());
  }
  buffer_bytes_ = round_up(static_cast<uint64_t>(lines.items()) * plan.item_size, kTempAlignment);
}

void SortBuffers::bind(const Extent& items, const char* spare_name, uint8_t number,
                       State& state) const {
  // An output that is staged is written by a last launch, after the whole sort.
  state.bind(plan_.in, arguments_.in, items, {.in_place = number, .read_first = true});
  state.bind(plan_.out, arguments_.out, items,
             {.in_place = number, .written_last = !writes_directly_});
  if (arguments_.spare != nullptr) {
    state.lend(arguments_.spare, items.items, plan_.item_size, plan_.alignment, spare_name,
               {.in_place = number});
  }
}

DoubleBuffer SortBuffers::place(char*& temp) {
  const auto take = [&] { return std::exchange(temp, temp + buffer_bytes_); };
  if (first_in_temp_) double_buffer_.buffers[0] = take();
  if (writes_directly_) double_buffer_.buffers[0] = address_of(plan_.out, arguments_.out);
  double_buffer_.buffers[1] = second_in_temp_ ? take() : arguments_.spare;
  return double_buffer_;
}

DoubleBuffer SortBuffers::load(const StreamContext& context, char*& temp, State& state) {
  place(temp);
  if (!plan_.in.built) return double_buffer_;
  void* const start = double_buffer_.buffers[route_.start];
  double_buffer_.in = start;
  if (!reads_directly_) {
    move(*plan_.stage, context, start, {}, state);
  } else if (const void* in = address_of(plan_.in, arguments_.in);
             route_.in_place || in != double_buffer_.buffers[1 - route_.start]) {
    double_buffer_.in = in;
  } else {
    copy(context, start, in, lines_.items() * plan_.item_size);
  }
  return double_buffer_;
}

void SortBuffers::store(const StreamContext& context, const SegmentMarks& marks, State& state) {
  if (plan_.out.built && !writes_directly_)
    move(*plan_.unstage, context, double_buffer_.buffers[0], marks, state);
}

void SortBuffers::move(const PlanKernel& kernel, const StreamContext& context, void* buffer,
                       const SegmentMarks& marks, State& state) const {
  const int64_t group = std::min(lines_.inner, kStagingGroup);
  StagingLaunch launch{.buffer = buffer,
                       .count = staging_turns(lines_),
                       .inner = lines_.inner,
                       .group = wide_divisor(group),
                       .length = wide_divisor(lines_.length),
                       .groups = wide_divisor(ceil_div(lines_.inner, group)),
                       .marks = marks};
  kernel.launch(context, tiles_of(launch.count, kernel.policy()), launch, state);
}

}  // namespace wf
