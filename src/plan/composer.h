// Writes a skeleton: names iterators and operators in device code, and lays out their state.
#pragma once

#include "jit/program.h"
#include "model/iterator.h"
#include "plan/slots.h"

namespace wf {

// Operand 0, and one for each view that is walked (parameters.h). Further views go by their index.
inline constexpr uint32_t kMaxOperands = 9;

class Composer {
 public:
  enum class Use {
    kRead,
    kStridedRead,  // read, with an operand for each view
    kWrite,
    kStridedWrite,
  };

  // `header` is in jit_templates/wf/kernels.
  Composer(std::string_view header, Target target) : target_(target) {
    include(fmt::format("kernels/{}", header));
  }
  // One more, by its path in jit_templates/wf.
  void include(std::string_view header);

  // When the kernel may write memory that an iterator reads. Only memory that it never writes is
  // loaded through the read-only cache.
  enum class InPlace { kNever, kAnyTime, kAfterAllLoads };
  // For the iterators that are composed from now on.
  void allow_in_place(InPlace when = InPlace::kAnyTime) { in_place_ = when; }

  // Each returns a name in device code, and adds its slots to `list`.
  std::string iterator(const Iterator& root, Use use, SlotList& list) {
    return node(root, use, {}, list);
  }
  std::string map(const Operator& op, const Type& from, const Type& to, SlotList& list);
  // A predicate or a comparison, which `name` names in errors.
  std::string test(const Operator& op, std::string_view name, std::string_view arguments,
                   SlotList& list);
  // desc.equal, or if that is null the built-in equality of `type`.
  std::string equality(const Operator* equal, const Type& type, SlotList& list);
  // The Call of a custom operator, whose state, if it has one, becomes a slot of `list`.
  // `sizes`, if given, are those of its arguments, which C++ source may not exceed.
  std::string call(const Operator& op, std::string_view arguments, SlotList& list,
                   std::vector<uint32_t> sizes = {});

  void alias(std::string_view name, std::string_view type);
  // `function` gets a `launch` and the state. No name should be part of another, since the linker
  // keeps every kernel whose name contains the one that it is asked for.
  void kernel(const std::string& name, uint32_t threads, std::string_view launch,
              std::string_view function);

  // Keeps the next operand for the algorithm's own use.
  void add_operand() { ++operands_; }
  // Of the iterators that are walked.
  uint32_t operands() const { return operands_; }
  bool counts_items() const { return counts_items_ || operands_ == 1; }

  Program finish() const;

 private:
  // What lies between the algorithm's index and that of an iterator, as in Slot.
  struct Path {
    bool indirect;
    bool permuted;
    std::vector<uint32_t> reversals;
  };

  std::string node(const Iterator& it, Use use, const Path& path, SlotList& list);
  std::string addressed(const Iterator& it, Use use, const Path& path, SlotList& list);
  std::string cache_name(const Iterator& it) const;
  uint32_t reserve(uint32_t size, uint32_t alignment);
  uint32_t add_slot(SlotList& list, Slot::Kind kind, const Type& type);

  std::string includes_;
  Target target_;
  std::vector<Role> roles_;
  std::vector<std::string> kernels_;
  std::string body_;
  InPlace in_place_ = InPlace::kNever;
  uint32_t operands_ = 1;
  bool counts_items_ = false;  // some part of them reads operand 0
  uint32_t state_size_ = 0;
  uint32_t state_alignment_ = 8;
};

// The Members of all the built-in parts of a type, for the built-in `relation` that stands in for
// the null operator `name`.
std::string leaf_members(const Type& type, std::string_view name, std::string_view relation);

}  // namespace wf
