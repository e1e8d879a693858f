// Kinds of sort, each with a plain reference on the host.
#pragma once

#include "support/harness.h"

namespace client {

// Items `first`, `first + stride`, ... that are sorted together.
struct Line {
  int64_t first, length, stride = 1;
};

struct Sorted {
  Bytes keys, values;
};

struct Sorter {
  static constexpr int kLaws = 5;

  std::string name;
  Type key;
  bool (*less)(const unsigned char*, const unsigned char*);
  uint32_t flags = 0;
  Type value;            // null for none
  bool indexes = false;  // the values are the keys' indices, from 1
  bool keeps_keys = true;
  Op device_less;
  Op extract;
  Type extracted;

  size_t key_size() const { return size_of(key); }
  size_t value_size() const { return value ? size_of(value) : 0; }
  bool has_values() const { return value && !indexes; }

  // The iterators come from `make`. `desc` gives the other fields.
  Plan plan(wf_sort_desc desc = {}, Iter (*make)(const Type&) = pointer,
            const std::string& policy = {}) const;
  // By `law`: random, sorted, reversed, all equal or few distinct.
  Bytes draw(Random& random, int64_t count, int64_t law) const;
  // Items in no line are left poisoned.
  Sorted sort(const Bytes& keys, const Bytes& values, const std::vector<Line>& lines) const;
};

std::ostream& operator<<(std::ostream& stream, const Sorter& sorter);

const std::vector<Sorter>& sorters();
const Sorter& sorter(const std::string& name);

Bytes random_bytes(Random& random, size_t count);
// The items at `places`, and the other way around.
Bytes gathered(const Bytes& buffer, const std::vector<int64_t>& places, size_t size);
void scatter(const Bytes& items, const std::vector<int64_t>& places, size_t size, Bytes& buffer);

}  // namespace client
