// Selects by rank in lines that fit in shared memory. A team of threads takes a line, with 32 items
// for each thread: one thread for the shortest lines, and a whole block for the longest.
//
// The same kernel runs the tournament of a top-k over longer lines. A team then takes a slice, and
// lists its best k. Those lists, one after the other, are the lines of the next launch.
//
// Segments that are too long for a launch's teams are listed for a later launch.
#pragma once

#include "wf/kernels/rank/on_chip.cuh"

namespace wf {

// What a team takes.
template <class R>
struct Unit {
  i64 number = 0;  // of its line
  i64 slice = 0;
  i64 begin = 0;
  int count = 0;  // 0 if there is nothing to do

  WF_INLINE Unit(const TeamsStep& step, i64 unit, i64 units) {
    if (unit >= units) return;
    if constexpr (R::kSegments) {
      number = step.listed.count != nullptr ? step.listed.segments[unit] : unit;
      count = 1;
    } else if (step.slices == 1) {
      number = unit;
      count = step.length;
    } else {
      u64 rest = unit;
      number = take_digit(rest, step.lines);
      slice = rest;
      begin = slice * step.slice + min(slice, step.longer_slices);
      count = step.slice + (slice < step.longer_slices);
    }
  }
};

// Writes a unit's items to `to`, so that columns become rows. Its team is no larger than a warp.
template <class R>
WF_INLINE void copy_unit(const TeamsStep& step, const Unit<R>& unit, const Team& team,
                         Run<R> runs) {
  auto* const out = static_cast<typename R::Item*>(step.to.items) + unit.number * step.length +
                    unit.begin + team.member;
  if (team.size == 32) {
#pragma unroll
    for (int j = 0; j < kRunItems; ++j) {
      if (32 * j + team.member < unit.count) out[32 * j] = (&runs[32 * j])[team.member];
    }
  } else {
#pragma unroll 1
    for (u32 i = 0; i + team.member < unit.count; i += team.size) out[i] = runs[i + team.member];
  }
}

template <class R>
WF_INLINE void select_in_block(const typename R::Launch& launch, State s, Team& team,
                               i64 first_unit, i64 units) {
  using Line = typename R::Line;
  const TeamsStep& step = launch.teams;
  const bool columns = R::kAxes && step.columns;
  const auto sync = [&] { columns ? __syncthreads() : team.sync(); };
  const auto runs_of = [&](u32 index) {
    return Run<R>{dynamic_shared() + index * step.team_bytes};
  };

  // To move columns in and out, neighbouring threads serve neighbouring teams.
  u32 served = team.index, member = team.member;
  if (columns) {
    member = threadIdx.x;
    served = take_digit(member, step.teams);
  }
  Unit<R> unit(step, first_unit + served, units);
  Line line(launch, s, unit.number);
  const auto turn_to = [&](u32 index) {
    if (!columns) return;
    __syncthreads();
    unit = Unit<R>(step, first_unit + index, units);
    line = Line(launch, s, unit.number);
  };
  if (R::kSegments && unit.count > 0) {
    const bool fits = line.length <= team.size * kRunItems;
    unit.count = fits ? line.length : 0;
    if (!fits && member == 0) {
      const u64 at = atomicAdd(step.deferred.count, u64{1});
      if (at < step.deferred.capacity) step.deferred.segments[at] = unit.number;
    }
  }

  const bool from_list = !R::kSegments && step.from.items != nullptr;
  const auto source = [&] {
    return typename R::Source(from_list ? step.from : RankList{}, unit.number * step.length);
  };
  if (columns) {
    load_column<R>(launch, s, runs_of(served) + member, line, unit.begin + member * kRunItems,
                   items_in_run(unit.count, member));
  } else {
    const int first_run = member & ~31, skipped = first_run * kRunItems;
    load_rows<R>(launch, s, runs_of(served) + first_run, line, source(), from_list,
                 unit.begin + skipped, clamp(unit.count - skipped, 0, 32 * kRunItems),
                 min(team.size, 32U));
  }
  turn_to(team.index);
  if (R::kAxes && step.copies) return copy_unit<R>(step, unit, team, runs_of(team.index));

  const HeldItems<R> held(team, runs_of(team.index), unit.count);
  if constexpr (R::kGoal == RankGoal::kRanks) {
    const int nans = R::kPropagatesNan ? held.nans() : 0;
    RankSearch start;
    u32 gap = 0;
#pragma unroll 1
    for (u32 slot = 0; slot < launch.problem.ranks.value * R::kSpan; ++slot) {
      if (slot % R::kSpan == 0) {
        const int rank = unit.count > 0 ? line.rank(launch, s, slot / R::kSpan) : -1;
        start = held.search_for(rank >= 0 && nans > 0 ? unit.count - nans : rank);
        gap = R::kSpan == 2 && nans == 0 && rank + 1 < unit.count;
      }
      const u32 found = held.template select<false>(s, start, gap, launch.seed).active;
      if (found == 0) continue;
      const int index = held.place_of(found);
      line.deliver(launch, s, launch.problem.first_rank * R::kSpan + slot, index,
                   source().item(launch, s, line, index));
    }
  } else {
    const bool lists = R::kBest && !R::kSegments && step.to.items != nullptr;
    const auto last_rank = [&]() -> int {
      if (unit.count == 0) return -1;
      if constexpr (R::kBest) return (lists ? launch.problem.width : line.best(launch, s)) - 1;
      return line.rank(launch, s, 0);
    };
    int rank = last_rank();
    RankSearch start = held.search_for(rank);
    held.template list_places<!R::kBest>(held.template select<R::kBest>(s, start, 0, launch.seed),
                                         rank);
    team.sync();
    turn_to(served);
    if (columns) rank = last_rank();

    const Run<R> runs = runs_of(served);
    if (R::kBest && !lists) {
      return write_best<R>(launch, s, line, unit.number, source(), runs, rank + 1, member,
                           team.size, sync);
    }
    const int count = R::kBest || rank < 0 ? rank + 1 : unit.count;
#pragma unroll 1
    for (int i = member; i < count; i += team.size) {
      const i64 from = unit.begin + runs.template as<u16>()[i], index = source().index(from);
      const typename R::Item item = source().item(launch, s, line, from);
      if constexpr (R::kBest) {
        R::append(step.to, (unit.number * step.slices + unit.slice) * count + i, item, index);
      } else {
        line.deliver(launch, s, i, index, item);
      }
    }
  }
}

template <class R, class P>
WF_INLINE void select_in_lines(const typename R::Launch& launch, State s) {
  const TeamsStep& step = launch.teams;
  Team team(step.team_size);
  const i64 first = i64{blockIdx.x} * step.teams.value;
  if constexpr (R::kSegments) {
    // Only the device knows how many are listed, so blocks loop over them.
    const i64 units =
        step.listed.count != nullptr ? min(*step.listed.count, step.listed.capacity) : step.units;
#pragma unroll 1
    for (i64 unit = first; unit < units; unit += i64{gridDim.x} * step.teams.value) {
      select_in_block<R>(launch, s, team, unit, units);
      team.sync();
    }
  } else {
    select_in_block<R>(launch, s, team, first, step.units);
  }
}

}  // namespace wf
