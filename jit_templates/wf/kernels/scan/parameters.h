// What the host hands to the kernels of a scan. core/parameters.h gives the rules.
#pragma once

#include "wf/grid/parameters.h"
#include "wf/iterator/parameters.h"

namespace wf {

template <int Operands>
struct ScanLaunch {
  TileStatusArray statuses;
  Tickets tickets;
  i64 count;
  WideDivisor line;  // the length of each line along an axis
  u32 line_pattern;  // bit i is set if i is a multiple of that length
  i64 segments;
  u32* heads;   // a bit for each item that begins a segment
  u32* inside;  // a bit for each item in a segment, if there are separate ends
  // Where each line or segment has its own initial value.
  i64 line_step;  // from that of a line to that of the next
  u32* owners;    // for each item that begins a segment, that segment
  i64 origins[Operands];
};

template <int Operands>
struct WalksLaunch {
  i64 walks;
  i64 rows;
  i64 beside;         // the columns along the innermost dimension
  WideDivisor packs;  // that those make
  u32 pack_columns;
  StridedIndexer<Operands> indexer;
};

template <int Operands>
struct ColumnsLaunch {
  TileStatusArray statuses;  // by chunk, then by column
  Tickets tickets;
  i64 columns;
  i64 rows;
  u32 chunks;     // of a column: one, or one for each tile
  Divisor width;  // columns of a block
  Divisor column_tiles;
  u32 lanes;      // the threads that share a column
  u32 exchanges;  // whether items go through shared memory
  StridedIndexer<Operands> indexer;
};

}  // namespace wf
