// What the host hands to kernels. Both compilers read this file, so the two sides cannot disagree.
// A struct that depends on `Streams` keeps that part last: the host fills the largest one, and the
// driver copies the prefix that the kernel declares.
#pragma once

namespace wf {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

// Dimensions of a layout, once those of extent 1 are dropped and neighbours are merged.
inline constexpr int kMaxMergedRank = 16;

// Division of a number below 2^31 by `value`: (high half of n * multiplier + n) >> shift.
struct Divisor {
  u32 value;
  u32 multiplier;
  u32 shift;
};

// The same for a number below 2^63.
struct WideDivisor {
  u64 value;
  u64 multiplier;
  u64 shift;
};

// The state of a view that is addressed by its row-major index. Dimensions run innermost first.
struct FlatLayout {
  char* data;
  i64 rank;
  struct {
    i64 stride;
    WideDivisor extent;
  } dims[kMaxMergedRank];
};

// Where blocks leave partial results for one another (mailbox.cuh).
struct Mail {
  void* boxes;
  u64 nonce;
};

// The counter from which blocks draw their tiles (tickets.cuh). It is null where all blocks fit on
// the GPU together, and their indices serve.
struct Tickets {
  u64* counter;
  u64 first;
};

// A box carries 8 bytes beside the nonce.
inline constexpr int kMailboxBytes = 16;
inline constexpr int kMailboxPayload = 8;

// An input is read through streams. Stream 0 counts items in row-major order, and each view of an
// axes plan has one more that counts bytes.
struct Stream {
  i64 origin;  // of the first item
  i64 step;    // between the items of a pack
};

template <int Streams>
struct RangeLaunch {
  Mail mail;
  i64 count;
  i64 index_base;
  i64 warp_packs;  // the share of each warp, when order is kept
  u32 workers;
  i64 origins[Streams];
};

// One dimension of the box that a block takes from the input at a time.
struct BoxAxis {
  i64 last;       // where the last tile starts: it is shifted back, so that every tile is whole
  i64 weight;     // in the output's index if the axis is kept, else in the index of an item
  Divisor box;    // the box's extent
  Divisor tiles;  // boxes along the axis
  u32 pitch;      // in shared memory, in bytes
  u32 slab;       // outputs or positions that one unit of shifting back repeats
};

// The slab of the first kept axis. What that axis repeats is not a prefix of the outputs, so it is
// counted apart, in the high half of the word.
inline constexpr u32 kInnerSlab = 1 << 16;

// A layout gains an axis of extent 1 if it has no kept one, or no reduced one.
inline constexpr int kMaxBoxRank = kMaxMergedRank + 1;

// A thread holds at most 64 items, so a box with more outputs than threads has fewer positions.
inline constexpr int kMaxFewPositions = 64;

// A block finds so many tiles at a time, and keeps twice as many.
inline constexpr int kTilesAhead = 16;

template <int Streams>
struct Box {
  i64 output_origin;
  u32 kept;         // axes [0, kept) are kept
  u32 rank;         // axes [kept, rank) are reduced
  u32 kept_inside;  // the first so many of each kind may have a box extent above 1
  u32 reduced_inside;
  u32 outputs;     // in a box
  u32 positions;   // in a box, for each output
  u32 lanes_log2;  // threads that share an output
  u32 table;       // byte offset in shared memory of the positions' offsets, or 0 for one axis
  u32 tiles;       // byte offset in shared memory of the tiles found ahead
  u32 run;         // items that lie one step apart
  u32 run_axes;    // bit mask of the axes that a run spans
  u32 packs;       // in a box
  Divisor run_packs;
  Divisor kept_tiles;
  u32 steps;                            // boxes along the reduced axes
  u16 few_positions[kMaxFewPositions];  // their byte offsets, if there are more outputs than
                                        // threads
  BoxAxis axes[kMaxBoxRank];
  struct {
    Stream stream;
    i64 strides[kMaxBoxRank];
  } inputs[Streams];
};

// How the tiles are dealt to blocks. A task is one split of the steps of one kept tile.
struct BoxSchedule {
  Mail mail;
  i64 index_base;
  u32 workers;
  u32 tasks;
  u32 splits;
  u32 full_splits;  // the splits after these are one step short
  Divisor task_steps;
  u32 outputs;  // in all; only set when there are several splits
  u32 finish_lanes_log2;
};

template <int Streams>
struct AxesLaunch {
  BoxSchedule schedule;
  Box<Streams> box;
};

// A small problem of one reduced dimension and up to two kept ones.
template <int Streams>
struct DirectLaunch {
  i64 index_base;
  i64 output_origin;
  i64 inner_weight, outer_weight;
  Divisor inner;  // the extent of the inner kept dimension
  u32 outputs;
  u32 positions;
  u32 lanes_log2;
  u32 outputs_log2;  // of a block, if neighbouring threads take neighbouring outputs; else 0
  struct {
    i64 origin, inner, outer, reduced;
  } strides[Streams];
};

struct SegmentsLaunch {
  Mail mail;
  i64 count;
  i64 segments;
  i64 index_base;
  i64* packed;  // offsets that the segments would have without gaps (segments.cuh)
  u32 workers;
};

struct LengthsLaunch {
  i64 count;
  i64 segments;
  i64 block_segments;
  i64* totals;
  i64* packed;
  u32 write_offsets;
};

// Tiles in a group of chain.cuh. A launch has a box for each tile, and two for each group.
inline constexpr int kChainGroup = 32;

template <int Streams>
struct ScanLaunch {
  Mail mail;
  Tickets tickets;
  i64 count;
  WideDivisor line;  // the length of each line along an axis
  u32 line_pattern;  // a bit for each multiple of it
  i64 segments;
  u32* heads;   // a bit for each item that begins a segment
  u32* inside;  // a bit for each item in a segment, if there are separate ends
  i64 origins[Streams];
};

// The dimensions of a shape from the innermost. There is at least one.
template <int Streams>
struct Walk {
  u32 rank;
  WideDivisor extents[kMaxMergedRank];
  struct {
    i64 origin;
    i64 step;  // along an axis that is left out of them
    i64 strides[kMaxMergedRank];
  } streams[Streams];
};

template <int Streams>
struct ColumnsLaunch {
  i64 columns;
  i64 rows;
  i64 chunk_rows;
  void* totals;   // by chunk, then by column
  Divisor width;  // columns of a block
  Divisor column_tiles;
  u32 lanes;      // threads on each column
  u32 exchanges;  // whether items go through shared memory
  Walk<Streams> walk;
};

template <int Streams>
struct TransformLaunch {
  i64 count;
  Walk<Streams> walk;
};

struct CompactLaunch {
  Mail mail;
  Tickets tickets;
  i64 count;
  i64 capacity;
};

inline constexpr int kMaxFindRank = 32;

// For a flat row-major index, the shape is given as one dimension.
struct FindLaunch : CompactLaunch {
  i64 index_base;
  i64 find_stride, axis_stride;
  u32 rank;
  Divisor find_lanes;  // that share a find, each with an axis of its own
  struct {
    WideDivisor extent;
    WideDivisor inner;  // the product of the later extents
  } axes[kMaxFindRank];
};

// bins / width is whole + fraction / 2^64, rounded up.
struct IntegerRange {
  u64 lower, width, whole, fraction;
};

// Edge i is (i * step + origin) * scale. The scale is 1, or 2 where upper - lower overflows.
struct FloatRange {
  double lower, upper, step, origin, scale, inverse;
};

struct HistogramLaunch {
  i64 count;
  void* totals;
  u32 bins;
  u32 cells;  // in each copy in shared memory; 0 if the bins do not fit there
  u32 copies_log2;
  IntegerRange integers;
  FloatRange floats;
};

struct SearchLaunch {
  i64 count;
  i64 needles;
  i64 index_base;
  u32 levels;  // of the search that are kept in shared memory
};

}  // namespace wf
