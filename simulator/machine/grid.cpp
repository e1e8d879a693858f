#include "machine/grid.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "machine/cluster.h"
#include "settings.h"

namespace sim {
namespace {

// More resident blocks would only make the simulation slower.
constexpr uint32_t kMostResident = 128;
// Warps that have all polled in vain so often will never stop.
constexpr uint32_t kPatience = 2000;

// From 1 to `most`, a power of two, with every magnitude as likely as any other.
uint32_t any_magnitude(std::mt19937_64& random, uint32_t most) {
  const uint32_t low = 1U << random() % std::countr_zero(most);
  return low + random() % (low + 1);
}

class Scheduler {
 public:
  explicit Scheduler(const Launch& launch)
      : launch_(launch), clusters_(launch.blocks / launch.cluster_blocks) {
    const ScheduleSettings settings = schedule_settings();
    // Each launch is different, but a program that does the same gets the same ones.
    static uint64_t launches = 0;
    random_.seed(settings.seed * 1'000'003 + launches++);
    const uint32_t drawn = std::max(any_magnitude(random_, kMostResident), kLeastResident);
    order_ = settings.order.value_or(static_cast<Order>(random_() % 3));
    const uint32_t fit = std::min(card().max_blocks, card().max_threads / launch.threads);
    const uint64_t blocks =
        std::min<uint64_t>(settings.resident_blocks.value_or(drawn), fit * card().multiprocessors);
    resident_ = std::clamp<uint64_t>(blocks / launch.cluster_blocks, 1, clusters_);
    // A stride that shares no factor with the grid's size visits every cluster once.
    for (stride_ = random_() % clusters_; std::gcd(stride_, clusters_) != 1;) ++stride_;
    shift_ = random_() % clusters_;
  }

  void run() {
    std::vector<Seat> seats(resident_);
    for (Seat& seat : seats) {
      seat.cluster = std::make_unique<Cluster>(launch_, progress_);
      admit(seat);
    }
    while (!seats.empty()) {
      std::shuffle(seats.begin(), seats.end(), random_);
      const uint64_t before = progress_;
      for (Seat& seat : seats) {
        for (Block& block : seat.cluster->blocks()) {
          if (random_() % seat.slowness == 0) take_turn(block);
        }
        if (seat.cluster->ended() && started_ < clusters_) admit(seat);
      }
      std::erase_if(seats, [](const Seat& seat) { return seat.cluster->ended(); });
      if (progress_ == before) check_for_deadlock(seats);
    }
  }

 private:
  struct Seat {
    std::unique_ptr<Cluster> cluster;
    uint32_t slowness;  // It gets one turn in so many rounds.
  };

  void admit(Seat& seat) {
    const uint64_t nth = started_++;
    seat.cluster->start(order_ == Order::kAscending    ? nth
                        : order_ == Order::kDescending ? clusters_ - 1 - nth
                                                       : (nth * stride_ + shift_) % clusters_);
    // A few blocks straggle, so that others overtake them.
    seat.slowness = random_() % 8 == 0 ? 8 : 1;
  }

  void take_turn(Block& block) {
    std::deque<Warp>& warps = block.warps();
    const size_t first = random_() % warps.size();
    const size_t step = random_() % 2 == 0 ? 1 : warps.size() - 1;
    bool any_ran = false;
    for (size_t i = 0; i < warps.size(); ++i) {
      Warp& warp = warps[(first + i * step) % warps.size()];
      if (!warp.can_run()) continue;
      any_ran = true;
      warp.run(16 * any_magnitude(random_, 1024));
    }
    if (any_ran) return;
    for (Warp& warp : warps) {
      if (!warp.waits_for_lanes()) continue;
      warp.report(CUDA_ERROR_LAUNCH_FAILED,
                  "a divergent barrier: lanes in the mask wait elsewhere, and will never arrive");
    }
  }

  void check_for_deadlock(const std::vector<Seat>& seats) const {
    Warp* stuck = nullptr;
    for (const Seat& seat : seats) {
      bool any_can_run = false;
      for (Block& block : seat.cluster->blocks()) {
        for (Warp& warp : block.warps()) {
          if (!warp.can_run()) continue;
          if (warp.idle_polls() < kPatience) return;
          any_can_run = true;
          stuck = &warp;
        }
      }
      if (!any_can_run) return;
    }
    if (stuck == nullptr) return;
    stuck->report(CUDA_ERROR_LAUNCH_TIMEOUT,
                  fmt::format("a deadlock: all {} resident blocks wait, and {} have yet to start",
                              seats.size() * launch_.cluster_blocks,
                              (clusters_ - started_) * launch_.cluster_blocks));
  }

  const Launch& launch_;
  uint32_t clusters_;
  std::mt19937_64 random_;
  Order order_;
  uint32_t resident_;
  uint64_t stride_, shift_;
  uint32_t started_ = 0;
  uint64_t progress_ = 0;
};

}  // namespace

void run_grid(const Launch& launch) { Scheduler(launch).run(); }

}  // namespace sim
