// Selects by rank in long lines, by the method of Floyd and Rivest. At each level, a block draws a
// random sample of a query's items, and picks two of them that very likely enclose the wanted
// ranks. filter.cuh then lists the items between those, and the next level starts from that list.
// Once a list fits in shared memory, the block selects in it.
//
// For a small k, the lists have no lower bound, and so the last one holds all the best. For a large
// k or a partition, the search finds only the item of the last rank. One more launch of the filter
// then writes the results, with that item as its bound.
#pragma once

#include "wf/kernels/rank/on_chip.cuh"
#include "wf/kernels/rank/repair.cuh"

namespace wf {

// The number of a query's line. `which` gets that of its rank in the batch.
template <class R>
WF_INLINE i64 line_of_query(const typename R::Launch& launch, u32 query, u32& which) {
  which = take_digit(query, launch.problem.ranks);
  return R::kSegments ? launch.level.listed.segments[query] : query;
}

template <class R>
class QueryBlock {
  using Item = typename R::Item;
  using Source = typename R::Source;

 public:
  WF_INLINE QueryBlock(const typename R::Launch& launch, State s, Team& team, u32 id)
      : launch_(launch),
        step_(launch.level),
        s_(s),
        team_(team),
        id_(id),
        query_(step_.queries[id]),
        number_(line_of_query<R>(launch, id, which_)),
        line_(launch, s, number_) {}

  WF_INLINE void run() {
    if (!(step_.level == 0 ? start() : take_up_list())) return;
    const Source source(step_.from, begin_);
    const bool fits = length_ <= blockDim.x * kRunItems;
    const int count = fits ? length_ : step_.samples;
    const Run<R> runs{dynamic_shared()};
    load(runs, source, count, fits);
    const HeldItems<R, true> held(team_, runs, count);

    // The item of the last rank is all that a top-k needs to know.
    const bool writes_best = R::kBest && fits && step_.holds_best;
    if (R::kBest && !(step_.keeps_best && !fits)) first_ = last_;
    const int low = !fits ? sample_rank(first_, 0) : R::kSpan == 2 ? first_ : -1;
    const int high = fits ? last_ : sample_rank(last_, 1);
    RankSearch start = held.search_for(low >= 0 ? low : high), search;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      RankBound& bound = side == 0 ? query_.low : query_.high;
      if (side == 0 ? low < 0 : high >= count) {
        if (threadIdx.x == 0) bound.place = kNoBound;
        continue;
      }
      search = held.template select<false>(s_, start, high - low, launch_.seed);
      if (search.active == 0 || writes_best) continue;
      const i64 place =
          fits ? held.place_of(search.active) : sample_place(held.place_of(search.active));
      const Item item = source.item(launch_, s_, line_, place);
      set_part(bound.item, 0, item);
      bound.place = (fits ? source.index(place) : place) + side;
      if (fits && !R::kBest) {
        const i64 slot = R::kGoal == RankGoal::kPartition ? line_.rank(launch_, s_, 0)
                                                          : first_slot() + side % R::kSpan;
        line_.deliver(launch_, s_, slot, source.index(place), item);
      }
    }

    if (!fits) return await_filter();
    if (threadIdx.x == 0) query_.done = true;
    if (writes_best) {
      held.template list_places<false>(search, last_);
      __syncthreads();
      write_best<R>(launch_, s_, line_, number_, source, runs, last_ + 1, threadIdx.x, blockDim.x,
                    [] { __syncthreads(); });
    } else if (R::kGoal != RankGoal::kRanks) {
      if (threadIdx.x == 0) {
        query_.begin = kept_begin_;
        query_.length = kept_length_;
      }
      claim_tiles(step_.emitted_tiles, kept_length_);
    }
  }

 private:
  WF_INLINE i64 first_slot() const { return (launch_.problem.first_rank + which_) * R::kSpan; }

  // These two return whether there is work left.
  WF_INLINE bool start() {
    kept_begin_ = begin_ = number_ * line_.length;
    kept_length_ = length_ = line_.length;
    if constexpr (R::kBest) {
      first_ = 0;
      last_ = line_.best(launch_, s_) - 1;
    } else {
      first_ = line_.rank(launch_, s_, which_);
      last_ = first_ < 0 ? -1 : min(first_ + R::kSpan, length_) - 1;
    }
    if (threadIdx.x == 0) query_.done = last_ < 0;
    return last_ >= 0;
  }

  WF_INLINE bool take_up_list() {
    const RankQuery was = query_;
    __syncthreads();
    if (was.done) return false;
    const Source previous(step_.previous, was.begin);
    if (R::kPropagatesNan && was.nan != 0) {
      const i64 index = was.length - was.nan;
      if (threadIdx.x < R::kSpan)
        line_.deliver(launch_, s_, first_slot() + threadIdx.x, index,
                      previous.item(launch_, s_, line_, index));
      if (threadIdx.x == 0) query_.done = true;
      return false;
    }
    i64 before = was.before;
    begin_ = was.next_begin;
    length_ = was.found;
    if (before > was.first || before + length_ <= was.last || length_ > was.room) {
      Repair<R>{launch_, s_, line_, previous, was.length}.list(was.first, was.last, step_.from,
                                                               begin_);
      before = was.first;
      length_ = was.last - was.first + 1;
    }
    first_ = was.first - before;
    last_ = was.last - before;
    kept_begin_ = step_.holds_best ? begin_ : was.kept_begin;
    kept_length_ = step_.holds_best ? length_ : was.kept_length;
    return true;
  }

  // The items are cut into equal strata, and a sample is a random item of each. So the samples keep
  // the order of their line.
  WF_INLINE i64 sample_place(u32 sample) const {
    u32 chance = (sample + launch_.seed + id_ * 0x632be5abU) * 0x9e3779b1U;
    chance = (chance ^ chance >> 15) * 0x85ebca6bU;
    return __umul64hi((u64{sample} << 32 | chance) * (0xffffffffU / step_.samples), length_);
  }

  // The rank of a sample that very likely lies below the item of `rank`, or on side 1 above it. By
  // Bernstein's inequality, the count of samples before that item strays so far from its mean.
  WF_INLINE int sample_rank(i64 rank, int side) const {
    const float share = __fdividef(rank, length_), mean = share * step_.samples;
    const float third = step_.confidence / 3;
    const float square = third * third + 2 * step_.confidence * mean * fmaxf(1 - share, 0);
    const float stray = third + square * rsqrtf(square + 1e-6f);
    return side == 0 ? floorf(mean - stray) - 1 : ceilf(mean + stray);
  }

  WF_INLINE void load(Run<R> runs, const Source& source, int count, bool whole) const {
    if (threadIdx.x == count / kRunItems) (runs + threadIdx.x).clear();
    __syncthreads();
    const int own = quotient(count + blockDim.x - 1 - threadIdx.x, step_.block);
    const auto load_from = [&]<class Reader, class At>(Reader, const At& start, const At& step) {
      load_in_batches<Reader, 32>(
          s_, own,
          [&](int j) {
            const u32 i = j * blockDim.x + threadIdx.x;
            return start.advanced(step, whole ? i : sample_place(i));
          },
          [&](int j, const Item& item) { runs[j * blockDim.x + threadIdx.x] = item; });
    };
    if (source.items != nullptr) {
      load_from(ListItems<Item, Cache::kPlain>{}, Cursor<1>{reinterpret_cast<i64>(source.items)},
                Cursor<1>{sizeof(Item)});
    } else {
      load_from(R{}, line_.at, R::step(launch_));
    }
    __syncthreads();
  }

  // Claims room in the next list, and tiles of the filter.
  WF_INLINE void await_filter() {
    bool has_room = true;
    if (threadIdx.x == 0) {
      query_.room = step_.room;
      query_.next_begin = id_ * step_.room;
      if constexpr (R::kSegments) {
        query_.room = step_.segment_room.of(length_);
        query_.next_begin = atomicAdd(step_.claimed, static_cast<u64>(query_.room));
        // Only segments that overlap can claim more than there is.
        query_.done = !(has_room = query_.next_begin + query_.room <= step_.room);
      }
      query_.begin = begin_;
      query_.length = length_;
      query_.first = first_;
      query_.last = last_;
      query_.kept_begin = kept_begin_;
      query_.kept_length = kept_length_;
      query_.found = query_.before = query_.nan = 0;
    }
    if (step_.tiles.count != nullptr && __syncthreads_and(has_room))
      claim_tiles(step_.tiles, length_);
  }

  WF_INLINE void claim_tiles(const TileTable& table, i64 length) const {
    __shared__ u64 first;
    const u64 tiles = static_cast<u64>(length + step_.tile_items - 1) / step_.tile_items;
    if (threadIdx.x == 0) query_.first_tile = first = atomicAdd(table.count, tiles);
    __syncthreads();
#pragma unroll 1
    for (u64 tile = first + threadIdx.x; tile < min(first + tiles, table.capacity);
         tile += blockDim.x)
      table.queries[tile] = id_;
  }

  const typename R::Launch& launch_;
  const LevelStep& step_;
  State s_;
  Team& team_;
  u32 id_, which_;
  RankQuery& query_;
  i64 number_;
  typename R::Line line_;
  i64 begin_, length_, first_, last_, kept_begin_, kept_length_;
};

template <class R, class P>
WF_INLINE void sample_lines(const typename R::Launch& launch, State s) {
  const LevelStep& step = launch.level;
  // It clears what later launches count in, which saves a launch and suits a replayed graph.
  const u64 thread = u64{blockIdx.x} * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (u64 i = thread; i < step.counter_count; i += blockDim.x) step.counters[i] = 0;
#pragma unroll 1
  for (u64 word = thread; word < step.status_words; word += u64{gridDim.x} * blockDim.x)
    static_cast<uint4*>(step.statuses.words)[word] = {};

  Team team(step.block);
  __builtin_assume(team.size == blockDim.x && team.size >= 32);
  const u32 lines =
      R::kSegments ? min(*step.listed.count, step.listed.capacity) : launch.problem.lines;
#pragma unroll 1
  for (u32 id = blockIdx.x; id < lines * launch.problem.ranks.value; id += gridDim.x) {
    QueryBlock<R>(launch, s, team, id).run();
    __syncthreads();
  }
}

}  // namespace wf
