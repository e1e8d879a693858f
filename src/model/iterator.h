#pragma once

#include <memory>
#include <vector>

#include "model/operator.h"

namespace wf {

enum class IteratorKind : int32_t {
  kPointer,
  kView,
  kCounting,
  kConstant,
  kDeviceConstant,
  kTransform,
  kTransformOutput,
  kZip,
  kPermutation,
  kReverse,
  kDiscard,
  kShuffle,
  kCustom,
};

// The values of wf_cache_modifier.
enum class CacheModifier : int32_t { kReadOnly, kAll, kGlobal, kStreaming, kVolatile };

struct Iterator {
  using Ptr = std::shared_ptr<const Iterator>;

  IteratorKind kind = IteratorKind::kPointer;
  Type type;
  std::vector<Ptr> children;
  std::optional<Operator> op;  // a transform's, or a custom iterator's advance
  std::optional<Operator> read, write;
  std::optional<Type> state;  // the host value in its own slot, if that is what the slot holds
  CacheModifier modifier = CacheModifier::kReadOnly;

  // These follow from the above.
  bool readable = false;
  bool writable = false;
  uint32_t slots = 0;
  uint32_t nodes = 1;
  uint32_t load_size = 0;  // bytes that a thread holds for an item between its load and its use
  Digest digest;

  // A pointer, view, counting, constant, device constant, discard or shuffle iterator.
  static Ptr leaf(IteratorKind kind, const Type& type,
                  CacheModifier modifier = CacheModifier::kReadOnly);
  static Ptr transform(Ptr base, const Operator& op, const Type& type);
  static Ptr transform_output(Ptr base, const Operator& op, const Type& type);
  static Ptr zip(std::vector<Ptr> parts);
  static Ptr permutation(Ptr values, Ptr indices);
  static Ptr reverse(Ptr base);
  static Ptr custom(const Type& type, const Type& state, const Operator& advance,
                    const Operator* read, const Operator* write);
};

// Whether `op` can be a transform between those types.
void check_map(const Operator& op, const Type& from, const Type& to);

// `what` names the iterator in the error.
void check_readable(const Iterator& iterator, std::string_view what);
void check_writable(const Iterator& iterator, std::string_view what);
void check_integer(const Iterator& iterator, std::string_view what);

}  // namespace wf
