// Merges sorted runs in global memory, by merge path. The output is cut into tiles, and a search
// along the diagonal at each cut finds which parts of the two runs make up a tile. A block loads
// those parts into shared memory, merges them there, and writes the tile. No block waits for
// another.
//
// Ties go to the first run, so the merge is stable. Whatever the comparison answers, every index
// stays within the runs, and every loop ends.
#pragma once

#include "wf/block/merge.cuh"
#include "wf/kernels/sort/sorting.cuh"
#include "wf/warp/shuffle.cuh"

namespace wf {

// The runs that a tile of the output comes from. With `offset` at their end, it has no items.
struct RunPair {
  i64 first, first_length;
  i64 second, second_length;
  i64 out;
  i64 offset;  // of the tile in their merge
  u32 step;    // for the problem's own use
};

// Returns how many of the merge's first `diagonal` items come from the first run, given that the
// answer lies in [low, high]. A whole warp calls, and each group of 2^lanes_log2 lanes makes one
// search, with a probe for each lane.
template <class Order, class Problem>
WF_INLINE i64 warp_merge_path_search(State s, const Problem& problem, const RunPair& runs,
                                     i64 diagonal, i64 low, i64 high, int lanes_log2) {
  const int lanes = 1 << lanes_log2, lane = threadIdx.x % 32 & (lanes - 1);
  const u32 group = kAllLanes >> (32 - lanes) << (threadIdx.x % 32 - lane);
  low = max(low, diagonal - runs.second_length);
  high = min(high, runs.first_length);
#pragma unroll 1
  while (__any_sync(kAllLanes, low < high)) {
    // The probes lie in the middles of equal parts.
    const i64 stride = (high - low + lanes - 1) >> lanes_log2, nearest = low + stride / 2;
    const i64 probe = nearest + lane * stride;
    const bool taken =
        probe < high &&
        !Order::precedes(s, problem.key(runs.step, true, runs.second + diagonal - 1 - probe),
                         problem.key(runs.step, false, runs.first + probe));
    const int passed = __popc(__ballot_sync(kAllLanes, taken) & group);
    if (passed < lanes) high = min(high, nearest + passed * stride);
    if (passed > 0) low = nearest + (passed - 1) * stride + 1;
  }
  return low;
}

// Finds the MergeTasks of `count` tiles, from `tile` on. Their searches run side by side, so that
// they wait for memory together. Each probe costs a sector of memory, so neighbouring tiles share
// the search for the edge between them, and the result for the first tile narrows the others'
// searches.
template <class Order, class P, class Problem>
WF_INLINE void find_tasks(State s, const Problem& problem, u32 tile, int count, MergeTask* tasks) {
  constexpr int kTile = P::kThreads * P::kItems;
  constexpr bool kNeighbours = !Problem::kUneven;
  constexpr int kEdgesOfTile = kNeighbours ? 1 : 2;
  __shared__ i64 crossings[2 * kMergeTasks];
  const auto runs_of = [&](int i) {
    return problem.runs(tile + i * (kNeighbours ? 1 : gridDim.x));
  };
  const auto diagonal = [](const RunPair& runs, int edge) {
    return min(runs.offset + edge * kTile, runs.first_length + runs.second_length);
  };
  // Searches for edges [begin, end). If `begin` is above 0, `origin` is the crossing of edge 0. It
  // is passed as a value, since the compiler would hoist a guarded read of shared memory to where
  // it races with the write.
  const auto find_edges = [&](int begin, int end, i64 origin) {
    // More lanes take fewer steps, but read more: they pay only where the edges are few.
    const int lanes_log2 = end <= 2 ? 5 : end <= 8 ? 2 : 0;
    const int search = threadIdx.x >> lanes_log2, searches = P::kThreads >> lanes_log2;
#pragma unroll 1
    for (int i = begin + search; i - search < end; i += searches) {
      const int owner = min(i / kEdgesOfTile, count - 1);
      const RunPair runs = i < end ? runs_of(owner) : RunPair{};
      const i64 edge = diagonal(runs, i - owner * kEdgesOfTile);
      const bool follows = begin > 0 && i < end && runs.offset >= i64{owner} * kTile;
      const i64 low = follows ? origin : 0;
      const i64 high = follows ? min(edge, low + i * kTile) : edge;
      const i64 crossing =
          warp_merge_path_search<Order>(s, problem, runs, edge, low, high, lanes_log2);
      if (i < end && threadIdx.x == search << lanes_log2) crossings[i] = crossing;
    }
    __syncthreads();
  };
  const int edges = kEdgesOfTile * count + kNeighbours;
  i64 origin = 0;
#pragma unroll 1
  for (int begin = 0, end = kNeighbours && edges > 8 ? 1 : edges; begin < edges;
       begin = end, end = edges) {
    find_edges(begin, end, origin);
    origin = crossings[0];
  }

#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += P::kThreads) {
    const RunPair runs = runs_of(i);
    const i64 items = diagonal(runs, 1) - diagonal(runs, 0), crossing = crossings[kEdgesOfTile * i];
    const bool is_last = diagonal(runs, 1) == runs.first_length + runs.second_length;
    const i64 next = is_last ? runs.first_length : crossings[kEdgesOfTile * i + 1];
    tasks[i] = {runs.first + crossing,   runs.second + runs.offset - crossing,
                runs.out + runs.offset,  static_cast<u16>(clamp(next - crossing, i64{0}, items)),
                static_cast<u16>(items), runs.step};
  }
  __syncthreads();
}

// Merges this block's share of the tiles. `problem` says where the runs lie, and has:
//
// - kUneven: whether many neighbouring tiles may be empty, so that blocks must take turns
// - runs(tile): the RunPair of a tile
// - key(step, second, index) and tag(step, second, index)
// - put_key(step, index, key) and put_tag(step, index, tag)
template <class S, class P, class Problem>
WF_INLINE void merge_tiles(State s, const Problem& problem, u32 tiles, const TaskList& list) {
  using Key = typename S::Key;
  constexpr int kTile = P::kThreads * P::kItems;
  Key* const keys = shared_tile<P, Key, kTile>();
  __shared__ u16 sources[kTile];
  __shared__ MergeTask tasks[kMergeTasks];

  const bool listed = !Problem::kUneven && list.filled;
  const u32 share = listed ? 1 : tiles / gridDim.x, longer = tiles - share * gridDim.x;
  u32 tile = Problem::kUneven ? blockIdx.x : blockIdx.x * share + min(blockIdx.x, longer);
#pragma unroll 1
  for (int left = share + (blockIdx.x < longer); left > 0; left -= kMergeTasks) {
    const int found = min(left, kMergeTasks);
    const bool fills = !Problem::kUneven && !listed && list.tasks != nullptr;
    if (!listed)
      find_tasks<typename S::Order, P>(s, problem, tile, found, fills ? list.tasks + tile : tasks);
    tile += found * (Problem::kUneven ? gridDim.x : 1);
    if (fills) continue;
#pragma unroll 1
    for (int t = 0; t < found; ++t) {
      const MergeTask task = listed ? item_at<MergeTask>(list.tasks, blockIdx.x) : tasks[t];
      if (task.count == 0) continue;
      const int middle = task.first_count;
      const i64 shifted = task.second - middle;
      // The threads' offsets are added once, so that those of the rows are constants.
      const i64 own_first = task.first + threadIdx.x, own_second = shifted + threadIdx.x;
      Key loaded[P::kItems];
      for_rows<P>(task.count, [&](int j, int) {
        const int row = j * P::kThreads;
        const bool second = row >= middle - static_cast<int>(threadIdx.x);
        loaded[j] = problem.key(task.step, second, (second ? own_second : own_first) + row);
      });
      for_rows<P>(task.count, [&](int j, int i) { keys[i] = loaded[j]; });
      __syncthreads();

      const int place = threadIdx.x * P::kItems;
      if (place < task.count) {
        serial_merge<typename S::Order, P::kItems, true>(
            s, keys, 0, middle, task.count, place,
            merge_path_search<typename S::Order>(s, keys, 0, middle, task.count, place),
            [&](int j, const Key&, int source) { sources[place + j] = source; });
      }
      __syncthreads();

      // Neighbouring threads read neighbouring tags of the two runs, so tags need no shared memory.
      typename S::Tag tags[P::kItems];
      for_rows<P>(task.count, [&](int j, int i) {
        const int source = sources[i];
        if constexpr (S::kTagged) {
          const bool second = source >= middle;
          tags[j] = problem.tag(task.step, second, (second ? shifted : task.first) + source);
        }
        problem.put_key(task.step, task.out + i, keys[source]);
      });
      if constexpr (S::kTagged) {
        for_rows<P>(task.count,
                    [&](int j, int i) { problem.put_tag(task.step, task.out + i, tags[j]); });
      }
      __syncthreads();
    }
  }
}

}  // namespace wf
