// What the host hands to the kernels that reduce by labels or keys. core/parameters.h gives the
// rules.
#pragma once

#include "wf/core/parameters.h"

namespace wf {

// A warp finds the lanes that share a label through so many words of shared memory.
inline constexpr u32 kLabelSlots = 512;
inline constexpr int kLabelSlotBits = 9;

// The shared memory of a warp's table: its slots, its cells, and a flag for each cell.
constexpr u64 warp_table_bytes(u64 cells, u32 cell_size, bool flags, bool slots) {
  return ((slots ? 4 * kLabelSlots : 0) + cells * (cell_size + (flags ? 1 : 0)) + 63) / 64 * 64;
}

struct LabelsLaunch {
  i64 count;
  i64 index_base;
  u32 first_group, groups;  // the labels that this launch takes
  i64 warp_items;           // the share of a warp, in whole tiles

  // Tables.
  u32 for_each_lane;  // a lane has a table to itself
  u32 label_bits;
  u32 blocks;
  void* partials;  // by group, then by block

  // Atomics.
  u32 in_shared;  // a block has all the words in shared memory
  void* words;
  u32* present;  // a bit for each group, which is set only if its word may stay 0

  // The sort. The first two are null where the input serves as it is.
  u32* labels;
  void* items;
  i64* bounds;
};

// The most bytes of a key that a block keeps in shared memory, and how many it keeps.
inline constexpr u32 kMostCachedKeySize = 32;
constexpr u32 cached_keys(u32 key_size) { return key_size <= 8 ? 2048 : 1024; }

struct KeysLaunch {
  i64 count;
  u32 capacity;
  u32 slot_bits;
  u64 seed;      // of the hash; no result depends on it
  u64* firsts;   // for each slot of the hash table, the index of its key's first item
  u32* ranks;    // and its key's place among the distinct ones
  u32* found;    // the count of those, less one
  u32* slots;    // of each item, if labels are wanted
  u32 relabels;  // those become the labels, for a reduce
  void* listed;  // the distinct keys, each with a word that is not 0 in an unused place
  u32* listed_slots;
};

}  // namespace wf
