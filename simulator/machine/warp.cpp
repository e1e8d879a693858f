#include "machine/warp.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "machine/cluster.h"

namespace sim {
namespace {

// Frames begin at this alignment, which no variable exceeds in practice.
constexpr uint32_t kFrameAlignment = 128;
// Room for recursion, beyond one frame of each function. A GPU gives 1 KiB unless asked for more.
constexpr uint32_t kRecursionBytes = 16 << 10;

uint32_t frame_size(const Function& function) {
  return (function.frame_bytes / kFrameAlignment + 1) * kFrameAlignment;
}

uint32_t stack_size(const Program& program) {
  uint32_t bytes = program.functions.size() > 1 ? kRecursionBytes : 0;
  for (const Function& function : program.functions) bytes += frame_size(function);
  return bytes;
}

}  // namespace

Warp::Warp(Block& block, uint32_t index)
    : block_(block),
      index_(index),
      stack_bytes_(stack_size(block.launch().program)),
      stacks_(std::make_unique_for_overwrite<char[]>(size_t{kLanes} * stack_bytes_)) {
  const Launch& launch = block.launch();
  for (int lane = 0; lane < kLanes; ++lane) {
    const Mask equal = Mask{1} << lane, below = equal - 1;
    specials_[kThreadIndex][lane] = index * kLanes + lane;
    specials_[kLaneIndex][lane] = lane;
    specials_[kLanesEqual][lane] = equal;
    specials_[kLanesBelow][lane] = below;
    specials_[kLanesUpTo][lane] = below | equal;
    specials_[kLanesAbove][lane] = ~(below | equal);
    specials_[kLanesFrom][lane] = ~below;
  }
  specials_[kBlockSize].fill(launch.threads);
  specials_[kGridSize].fill(launch.blocks);
  specials_[kWarpIndex].fill(index);
  specials_[kDynamicSharedSize].fill(launch.dynamic_shared_bytes);
  specials_[kDynamicSharedBase].fill(launch.program.dynamic_shared_offset);
  specials_[kParameterBase].fill(launch.parameters.address());
  // No instruction has a constant as its result.
  banks_ = {nullptr, const_cast<Register*>(launch.program.constants.data()), specials_.data()};
}

void Warp::start(uint32_t block_index) {
  const uint32_t lanes = std::min<uint32_t>(block_.launch().threads - index_ * kLanes, kLanes);
  alive_ = kAllLanes >> (kLanes - lanes);
  specials_[kBlockIndex].fill(block_index);
  has_undefined_ = false;
  cluster_arrivals_ = {};
  copies.clear();
  stored_ = {};
  enter(kernel_frame_, block_.launch().kernel, nullptr);
  paths_ = {{&kernel_frame_, 0, alive_, Wait::kNone}};
}

void Warp::enter(Frame& frame, const Function& function, Frame* caller) {
  frame.function = &function;
  frame.caller = caller;
  if (caller != nullptr) {
    frame.stack_offset = caller->stack_offset + frame_size(*caller->function);
    frame.depth = caller->depth + 1;
  }
  if (frame.stack_offset + frame_size(function) > stack_bytes_)
    fail(CUDA_ERROR_HARDWARE_STACK_ERROR, "the stack overflows, {} calls deep", frame.depth);
  Register garbage;
  garbage.fill(kGarbage);
  frame.registers.assign(function.slots, garbage);
  frame.undefined.assign(function.slots, {});
  frame.registers[kFrameBase].fill(kLocalWindow + frame.stack_offset);
  if (caller != nullptr) return;
  for (int lane = 0; lane < kLanes; ++lane)
    std::fill_n(reinterpret_cast<uint64_t*>(stack(frame, lane)), function.frame_bytes / 8,
                kGarbage);
}

bool Warp::can_run() const {
  return std::ranges::any_of(paths_, [](const Path& path) { return path.wait <= Wait::kPoll; });
}

bool Warp::waits_for_lanes() const {
  return std::ranges::any_of(paths_, [](const Path& path) { return path.wait == Wait::kWarp; });
}

uint32_t Warp::idle_polls() const { return progress_seen_ == block_.progress() ? idle_polls_ : 0; }

void Warp::run(uint32_t budget) {
  try {
    while (budget > 0 && resume()) execute(budget);
  } catch (const Failure& failure) {
    const int lane =
        lane_ >= 0 ? lane_ : std::countr_zero(lanes_ != 0 ? lanes_ : alive_ | 1U << 31);
    fail(failure.code, "{}, in {}", failure.what(),
         block_.place(index_ * kLanes + lane, *instruction_));
  }
  if (budget == 0) return;
  // Every path waits. A turn that polled what the last one did, and changed nothing, was idle.
  idle_polls_ = polls_ != 0 && polls_ == last_polls_ ? idle_polls() + 1 : 0;
  last_polls_ = std::exchange(polls_, 0);
  progress_seen_ = block_.progress();
  for (Path& path : paths_) {
    if (path.wait == Wait::kPoll) path.wait = Wait::kNone;
  }
}

// Takes the next path out of the list, with all that stand at the same place.
bool Warp::resume() {
  const Path* best = nullptr;
  const auto rank = [](const Path& path) { return std::pair(~path.frame->depth, path.next); };
  for (const Path& path : paths_) {
    if (path.wait == Wait::kNone && (best == nullptr || rank(path) < rank(*best))) best = &path;
  }
  if (best == nullptr) return false;
  frame_ = best->frame;
  next_ = best->next;
  lanes_ = 0;
  std::erase_if(paths_, [&](const Path& path) {
    const bool joins = path.frame == frame_ && path.next == next_ && path.wait != Wait::kBlock;
    if (joins) lanes_ |= path.lanes;
    return joins;
  });
  banks_[static_cast<int>(Bank::kFrame)] = frame_->registers.data();
  return true;
}

void Warp::execute(uint32_t& budget) {
  uint32_t meeting = UINT32_MAX;
  for (const Path& path : paths_) {
    if (path.frame == frame_ && path.next > next_) meeting = std::min(meeting, path.next);
  }
  const Instruction* code = frame_->function->code.data();
  switching_ = false;
  do {
    const Instruction& instruction = *(instruction_ = &code[next_++]);
    const Mask lanes = instruction.guard ? lanes_ & predicate(*instruction.guard) : lanes_;
    lane_ = -1;
    if (has_undefined_) spread_undefined(instruction, lanes);
    if (lanes != 0) instruction.run(*this, instruction, lanes);
  } while (--budget > 0 && !switching_ && next_ != meeting);
  if (lanes_ != 0) paths_.push_back({frame_, next_, lanes_, Wait::kNone});
}

void Warp::divert(Mask lanes, Path path) {
  lanes_ &= ~lanes;
  switching_ = true;
  paths_.push_back(path);
}

void Warp::note_poll(uint64_t address) {
  polled_ = true;
  polls_ = polls_ * 31 + address;
}

void Warp::branch(Mask lanes, uint32_t target) {
  const bool gives_way = target < next_ && std::exchange(polled_, false);
  if (lanes == lanes_ && paths_.empty() && !gives_way) {
    next_ = target;
  } else {
    divert(lanes, {frame_, target, lanes, gives_way ? Wait::kPoll : Wait::kNone});
  }
}

void Warp::call(Mask lanes, const Function& function, const CallSite& site) {
  std::unique_ptr<Frame>& callee = frame_->callees[{next_, &function}];
  if (callee == nullptr) {
    callee = std::make_unique<Frame>(Frame{.site = &site, .resume_at = next_});
    enter(*callee, function, frame_);
  }
  callee->lanes |= lanes;
  for (size_t i = 0; i < std::min(site.arguments.size(), function.parameters.size()); ++i) {
    const Extent from = site.arguments[i], to = function.parameters[i];
    for_lanes(lanes, [&](int lane) {
      std::memcpy(stack(*callee, lane) + to.offset, variable(from, lane),
                  std::min(from.size, to.size));
    });
  }
  divert(lanes, {callee.get(), 0, lanes, Wait::kNone});
}

void Warp::return_from_call(Mask lanes) {
  Frame* caller = frame_->caller;
  if (caller == nullptr) return exit(lanes);
  const Function& function = *frame_->function;
  for (size_t i = 0; i < std::min(frame_->site->results.size(), function.results.size()); ++i) {
    const Extent from = function.results[i], to = frame_->site->results[i];
    for_lanes(lanes, [&](int lane) {
      std::memcpy(stack(*caller, lane) + to.offset, variable(from, lane),
                  std::min(from.size, to.size));
    });
  }
  divert(lanes, {caller, frame_->resume_at, lanes, Wait::kNone});
  if ((frame_->lanes &= ~lanes) == 0) caller->callees.erase({frame_->resume_at, &function});
}

void Warp::exit(Mask lanes) {
  lanes_ &= ~lanes;
  alive_ &= ~lanes;
  switching_ = true;
  // Nobody waits for a thread that has ended.
  for (Path& path : paths_) {
    if (path.wait == Wait::kWarp) path.wait = Wait::kNone;
  }
  block_.threads_ended(std::popcount(lanes));
  uint32_t arrived = 0;
  for_lanes(lanes, [&](int lane) {
    arrived += cluster_arrivals_[lane] > block_.cluster().openings() ? 1 : 0;
  });
  block_.cluster().threads_ended(std::popcount(lanes), arrived);
}

void Warp::arrive_in_cluster(Mask lanes) {
  for_lanes(lanes, [&](int lane) {
    if (cluster_arrivals_[lane]++ > block_.cluster().openings())
      fail(CUDA_ERROR_LAUNCH_FAILED, "a thread arrives twice at the cluster's barrier");
  });
  block_.cluster().arrive(std::popcount(lanes));
}

void Warp::wait_for_cluster(Mask lanes) {
  Mask waiting = 0;
  for_lanes(lanes, [&](int lane) {
    waiting |= Mask{cluster_arrivals_[lane] > block_.cluster().openings()} << lane;
  });
  if (waiting == 0) return;
  polls_ = polls_ * 31 + 1;
  divert(waiting, {frame_, next_ - 1, waiting, Wait::kPoll});
}

void Warp::finish_copies(Mask lanes) {
  std::erase_if(copies, [&](const Copy& copy) {
    if ((lanes >> copy.lane & 1) == 0) return false;
    std::memcpy(
        locate_one(Access::kWrite, false, Space::kShared, copy.address, copy.size, copy.lane),
        copy.bytes.data(), copy.size);
    return true;
  });
}

Mask Warp::gather(Mask lanes, const Register& members) {
  Mask waiting = 0, outside = 0;
  for_lanes(lanes, [&](int lane) {
    waiting |= Mask{(members[lane] & alive_ & ~lanes) != 0} << lane;
    outside |= ~members[lane] & Mask{1} << lane;
  });
  if (outside != 0) {
    blame(std::countr_zero(outside));
    fail(CUDA_ERROR_LAUNCH_FAILED, "a divergent barrier: the thread is not in its own mask");
  }
  if (waiting != 0) divert(waiting, {frame_, next_ - 1, waiting, Wait::kWarp});
  return lanes & ~waiting;
}

void Warp::report(CUresult code, std::string_view what) {
  const Path& path = *std::ranges::min_element(paths_, {}, &Path::wait);
  const uint32_t at = path.wait == Wait::kBlock ? path.next - 1 : path.next;
  fail(
      code, "{}, in {}", what,
      block_.place(index_ * kLanes + std::countr_zero(path.lanes), path.frame->function->code[at]));
}

}  // namespace sim
